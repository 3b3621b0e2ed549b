"""From facts to a `Run`, in one call."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from grid_jax.learning import learn
from reasoner.errors import InputError
from reasoner.kg import Dataset, load_dataset
from reasoner.kg.files.labels import with_labels
from reasoner.kg.files.sources import Source, source_path
from reasoner.kg.mining.own_source import RuleSource
from reasoner.run import Run
from reasoner.run.carrying import Carried, carried_over
from reasoner.run.editing import Rules, read_own_rules
from reasoner.run.folder import config_of


def learn_run(
    facts: Source | Dataset,
    effort: str = "standard",
    *,
    labels: Mapping[str, str] | Iterable[str | Path] = (),
    schema: str | Path | Mapping[str, Any] | None = None,
    rules: Rules = (),
    decisions: Run | None = None,
    relations: Iterable[str] | None = None,
    sources: Mapping[str, RuleSource] | None = None,
    workers: int | None = None,
    **settings: Any,
) -> Run:
    """Learns as `launch.grid` does, and writes nothing.

    Args:
        facts: A `Dataset`, or whatever `load_dataset` takes.
        labels: Readable names by id, or files of them.
        schema: As `load_dataset` takes it.
        rules: Your own, to weigh with the rest: as text, or in a `Path`.
        decisions: A run whose vetoes and verdicts on facts are carried over.
        relations: With `sources` and `workers`, as `learn` takes them.
        settings: Any fields of `Config`, such as `source="walks"`.
    """
    seed = Config(**settings).seed
    if schema is not None and isinstance(facts, Dataset):
        raise InputError("a Dataset is already a graph; give the schema to load_dataset")
    dataset = with_labels(
        facts if isinstance(facts, Dataset) else load_dataset(facts, seed=seed, schema=schema),
        labels,
    )
    dataset, vetoes, decided = carried_over(decisions, dataset) if decisions else Carried(dataset)
    config, names = Config.for_dataset(dataset, effort, **settings), dataset.vocabulary
    heads = None if relations is None else sorted(names.labels.relations.ids(relations))
    imported = list(read_own_rules(rules, names))
    learned = learn(
        dataset,
        config,
        imported=imported,
        vetoes=vetoes,
        relations=heads,
        sources=sources,
        workers=workers,
    )
    name = source_path(facts).stem if isinstance(facts, str | Path) else "facts"
    record = config_of(
        dataset, {"effort": effort, **asdict(config)}, settings, name, heads, imported
    )
    return Run.of(
        dataset, learned, config=record, workers=workers, banned=vetoes, decisions=decided
    )
