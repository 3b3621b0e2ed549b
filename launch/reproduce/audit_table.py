"""Finding wrong facts. A docstring's first line is a title."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from launch.reproduce.lab import Lab, Subject
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.errors import InputError
from reasoner.kg import Dataset, load_predictor
from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.sources import data_folder
from reasoner.kg.files.triples import read_triples
from reasoner.run import Run
from reasoner.runtime import storage

_PLANTED = 200
_JUDGES = ("popularity", "rules", "rules, with the other negatives")


def audit(lab: Lab) -> Table:
    """False facts that are planted among the training facts, and found by their probability."""
    rows = []
    for graph in lab.graphs(["codex-s"]):
        negatives, results = _negatives(graph, lab.data_dir), []
        for seed in graph.seeds:
            order = np.random.default_rng(seed).permutation(len(negatives)).tolist()
            false = [negatives[index] for index in order]
            (run,) = lab.grid(_with_facts(lab, graph, false[:_PLANTED], seed))
            measure = partial(_measure, run, set(false[:_PLANTED]), false[_PLANTED:])
            results.append(lab.remember(run / "eval" / "audit.json", measure))
        for judge in _JUDGES:
            row: Row = {"Data": graph.name, "Judged by": judge}
            for figure in results[0][judge]:
                row[figure] = Mean.of(each[judge][figure] for each in results)
            rows.append(row)
    return Table(
        f"Each seed plants {_PLANTED} of `valid_negatives.txt` before the rules are learned. All"
        " training facts are then put in the order of `--suspect`. Popularity is the share of the"
        " relation's other facts that have the tail, times the share that have the head. The last"
        " row calibrates on the negatives that were not planted.",
        rows,
        Plot("Data", "AUC", ("Judged by",)),
    )


def _negatives(graph: Subject, data_dir: str | None) -> list[Triple]:
    folders = Path(graph.source).expanduser(), data_folder(data_dir) / graph.source
    for path in (folder / "valid_negatives.txt" for folder in folders):
        if path.exists():
            return sorted(set(read_triples(path)))
    raise InputError(f"{path}: is missing; this table needs facts that are known to be false")


def _with_facts(lab: Lab, graph: Subject, facts: list[Triple], seed: int) -> Subject:
    folder, dataset = lab.workdir / "graphs" / f"{graph.name}-false-{seed}", graph.dataset
    splits = list(map(dataset.vocabulary.decode, (dataset.train, dataset.valid, dataset.test)))
    splits[0] += facts
    for name, split in zip(("train", "valid", "test"), splits, strict=True):
        keys = "head", "relation", "tail"
        storage.write_json_lines(
            folder / f"{name}.jsonl", (dict(zip(keys, f, strict=True)) for f in split)
        )
    return Subject(str(folder), folder.name, Dataset.from_triples(*splits), [seed])


def _measure(run: Path, planted: set[Triple], others: list[Triple]) -> dict[str, Any]:
    dataset, found = Run.open(run).dataset, {}
    facts = dataset.vocabulary.decode(dataset.train)
    is_false = np.array([fact in planted for fact in facts])
    for judge, negatives in zip(_JUDGES, (None, None, others), strict=True):
        started = time.monotonic()
        if judge == "popularity":
            belief = _popularity(dataset)
        else:
            suspects = load_predictor(run, negatives=negatives).suspects(len(facts))
            places = {each.fact: place for place, each in enumerate(suspects)}
            belief = np.array([places.get(fact, len(facts)) for fact in facts])
        found[judge] = _figures(belief, is_false) | {"Seconds": time.monotonic() - started}
    return found


def _popularity(dataset: Dataset) -> np.ndarray:
    graph, belief = dataset.graph, np.ones(len(dataset.train))
    for relation, size in enumerate(graph.sizes.tolist()):
        own = dataset.train[:, 1] == relation
        for end in (X, Y):
            counts = graph.adjacency(arc_of(relation, end)).degree[dataset.train[own, 2 * end]]
            belief[own] *= (counts - 0.5) / size
    return belief


def _figures(belief: np.ndarray, is_false: np.ndarray) -> dict[str, float]:
    from scipy import stats  # --list must not wait for it.

    true, false = belief[~is_false], belief[is_false]
    return {
        "AUC": float(stats.mannwhitneyu(true, false).statistic / len(true) / len(false)),
        "In the most suspect tenth": float(
            (stats.rankdata(belief)[is_false] <= len(belief) / 10).mean()
        ),
    }
