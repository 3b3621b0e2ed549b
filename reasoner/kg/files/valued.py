"""Which relations of a list of facts hold values, and which link entities."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.triples import Triples
from reasoner.kg.data.values import as_date, as_number
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.misreadings import warn_of_values
from reasoner.kg.files.rdf import Literals, iri_labels
from reasoner.kg.files.schema import Schema
from reasoner.runtime.wording import counted
from reasoner.tables.table import listed

_MOST = 0.9  # of a relation's tails, for the others to look like slips

_log = logging.getLogger(__name__)


def with_values(
    source: str,
    splits: Sequence[Sequence[Triple]],
    schema: Schema,
    seed: int,
    literals: Literals | None = None,
) -> Dataset:
    """Of one list of facts, which is then split; or of training, validation and test facts.

    `literals` are those of the training facts, if these are RDF, which needs no guess.
    """
    train, *held_out = every = list(map(Triples.of, splits))
    if schema.tables and not schema.is_of_a_run:
        raise schema.error(f"{source} is a list of facts, so `tables` has no meaning")
    by_relation = train.by_relation()
    relations = set(by_relation)
    if literals is None:
        chosen = _guess(source, train, by_relation, schema.relations)
        values = [fact for name in sorted(chosen) for fact in by_relation[name]]
    else:
        chosen = literals.typed - relations - schema.relations.keys()
        chosen |= {name for name, kind in schema.relations.items() if kind == "values"}
        values = [fact for fact in literals.facts if fact[1] in chosen]
        if left_out := len(literals.facts) - len(values):
            _log.info("%s: left out %d statements with a literal", source, left_out)
    if not schema.is_of_a_run:
        known = relations.union(fact[1] for fact in (literals.facts if literals else ()))
        schema.check_names(schema.relations, known, f"{source} has no relation")
    links = [split[~split.has(chosen, 1)] if chosen else split for split in every]
    if train and not links[0]:
        raise InputError(
            f"{source}: all its relations hold values, so there is no link to learn from; if some"
            " are ids, say so with --schema"
        )
    values = _of_one_type(source, values)
    if held_out:
        dataset = Dataset.from_triples(*links, values=values)
    else:
        dataset = Dataset.from_facts(links[0], seed, values=values)
    labels = iri_labels(dataset.vocabulary, literals)
    _report(source, dataset, labels, sum(map(len, held_out)) - sum(map(len, links[1:])))
    if literals is None:
        guessed = relations - chosen - schema.relations.keys()
        warn_of_values(source, {name: by_relation[name] for name in guessed})
    if values or schema.relations or literals is not None:
        names = dataset.vocabulary
        kinds = dict.fromkeys(sorted(relations - chosen), "links")
        kinds |= dict.fromkeys(names.values.ids, "values")
        mixed = {fact[1] for fact in literals.facts} & set(names.relations) if literals else ()
        about = {"with_literals": sorted(mixed)}
        dataset = replace(dataset, schema={"relations": kinds, "source": about})
    return dataset.labelled(labels) if labels else dataset


def _guess(
    source: str, facts: Triples, by_relation: Mapping[str, Triples], given: Mapping[str, str]
) -> set[str]:
    """Those whose tails are all numbers or all dates, none of which is ever a head."""
    is_head = np.bincount(facts.codes[0], minlength=len(facts.names)) > 0
    chosen, whole = {name for name in by_relation if given.get(name) == "values"}, set[str]()
    for name, some in by_relation.items():
        if name in given or is_head[some.codes[2]].any():
            continue
        are_whole = all(map(str.isdecimal, own := some.named(some.distinct(2))))
        if (are_whole and all(head.isdecimal() for head, _, _ in some)) or not (
            kinds := _kinds(own)
        ):
            continue
        if len(kinds) == 1 and None not in kinds:
            (whole if are_whole else chosen).add(name)
        elif kinds[None]:
            _log.warning(
                "warning: %s: %s is read as links, since %r is no number and no date; --schema can"
                " make it values",
                *(source, name, min(tail for tail in own if not _kind(tail))),
            )
    return chosen if chosen | whole == by_relation.keys() else chosen | whole


def _kinds(texts: Collection[str]) -> Counter[str | None]:
    """Empty as soon as too many are neither numbers nor dates."""
    found = Counter[str | None]()
    for text in texts:
        found[_kind(text)] += 1
        if found[None] > (1 - _MOST) * len(texts):
            return Counter()
    return found


def _kind(text: str) -> str | None:
    if as_number(text) is not None:
        return "number"
    return None if as_date(text) is None else "date"


def _of_one_type(source: str, facts: Iterable[Triple]) -> list[Triple]:
    """Each relation keeps its numbers or its dates, whichever it has more of."""
    by_relation: dict[str, dict[str | None, list[Triple]]] = defaultdict(lambda: defaultdict(list))
    for fact in facts:
        by_relation[fact[1]][_kind(fact[2])].append(fact)
    kept = []
    for name, own in sorted(by_relation.items()):
        kept += own.pop(kind := max(("number", "date"), key=lambda kind: len(own[kind])))
        if strays := sorted(fact[2] for others in own.values() for fact in others):
            size, some = counted(len(strays), "fact"), listed(strays[:3])
            _log.warning(
                "warning: %s: left out %s of %s without a %s: %s", source, size, name, kind, some
            )
    return kept


def _report(source: str, dataset: Dataset, labels: Mapping[str, str], held_out: int) -> None:
    values = dataset.vocabulary.values
    for is_date, kind in enumerate(["numbers", "dates"]):
        if own := [labels.get(a.name, a.name) for a in values.attributes if a.is_date == is_date]:
            _log.info("%s: read as %s, unless --schema says links: %s", source, kind, listed(own))
    if held_out:
        _log.info("%s: left out %s with a value", source, counted(held_out, "held-out fact"))
