"""Other facts than those that a run learned from."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.kg import Dataset, load_dataset
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.labels import with_labels
from reasoner.kg.files.rdf import BLANK
from reasoner.kg.files.schema import Schema
from reasoner.kg.files.sources import Source
from reasoner.logic.labels import iri_parts
from reasoner.tables.addresses import is_url, without_password

_log = logging.getLogger(__name__)


def load(
    graph: Source | Dataset,
    learned: Dataset,
    labels: Iterable[str | Path],
    reading: dict[str, Any],
) -> Dataset:
    """With a name for each of the run's relations, the run's labels, and those of some files."""
    own = learned.vocabulary
    if isinstance(graph, Dataset):
        other = graph
    else:
        source = Path(graph) if isinstance(graph, str) and not is_url(graph) else graph
        other = load_dataset(source, schema=_choices(learned), **reading)
        other = _with_own_blank_nodes(other, own)
    if own.relation_ids.keys().isdisjoint(other.vocabulary.relations):
        place = f"{without_password(str(graph))}:" if isinstance(graph, str | Path) else "the graph"
        raise InputError(f"{place} has none of the run's relations, such as {own.relations[0]!r}")
    new = other.vocabulary.display_names.items()
    table = {**own.display_names, **{n: t for n, t in new if not _says_less(n, t, own)}}
    return with_labels(other.with_relations(own.relations).labelled(table), labels)


def without_learned_tests(other: Dataset, own: Dataset) -> Dataset:
    """Test facts that the run has learned from only filter the ranks."""
    learned = set(own.vocabulary.decode(own.for_learning().facts))
    seen = np.array([fact in learned for fact in other.vocabulary.decode(other.test)], bool)
    if seen.any():
        _log.warning("warning: the run learned from %d test facts, which are left out", seen.sum())
    return replace(other, valid=np.r_[other.valid, other.test[seen]], test=other.test[~seen])


def _choices(learned: Dataset) -> Schema:
    """A relation holds what it held in the run, however the new facts look."""
    names = learned.vocabulary
    kinds = dict.fromkeys(names.relations, "links") | dict.fromkeys(names.values.ids, "values")
    return Schema({**(learned.schema or {}), "relations": kinds}, "the run's schema", True)


def _says_less(name: str, label: str, own: Vocabulary) -> bool:
    """The end of an IRI only stands in for a label."""
    return name in own.display_names and label == iri_parts(name)[-1]


def _with_own_blank_nodes(other: Dataset, own: Vocabulary) -> Dataset:
    """Those of two files are never the same."""
    if other.vocabulary == own:
        return other
    entities = tuple(
        f"{name}_graph" if name.startswith(BLANK) and name in own.entity_ids else name
        for name in other.vocabulary.entities
    )
    return replace(other, vocabulary=replace(other.vocabulary, entities=entities))
