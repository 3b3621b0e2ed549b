"""The search for definitions. A docstring's first line is a title."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grid_jax.config import Config
from launch.reproduce import planting
from launch.reproduce.lab import Lab
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.hooks import Hooks
from reasoner.kg import Dataset
from reasoner.kg.mining.corpus import build_corpus
from reasoner.kg.mining.search import search_definitions
from reasoner.kg.mining.training_data import TrainingData
from reasoner.runtime.workers import Workers

_SEEDS = 3
_SEARCHES = (  # what changes rules, whether it is guided, and multiples of the default budget
    ("edits", True, (1 / 3, 1)),
    ("walks", False, (1, 5)),
    ("edits", False, (1, 5)),
)


def planted(lab: Lab) -> Table:
    """Planted rules that are found, against rules grounded and against time."""
    rows = []
    for graph in lab.graphs(["codex-s"]):
        seeds = lab.seeds_used[graph.name] = list(lab.seeds or range(_SEEDS))
        results = []
        for seed in seeds:
            name = f"search-{graph.name}-{graph.dataset.checksum[:6]}-{lab.effort}-{seed}.json"
            measure = partial(_measure, graph.dataset, lab.effort, seed)
            results.append(lab.remember(lab.workdir / "runs" / name, measure)["searches"])
        for each in zip(*results, strict=True):
            row: Row = {
                "Data": graph.name,
                "Changes by": each[0]["by"],
                "Guidance": each[0]["guidance"],
            }
            row["Grounded"] = round(np.mean([search["grounded"] for search in each]))
            row["Seconds"] = float(np.mean([search["seconds"] for search in each]))
            rows.append(row | {"Found": Mean.of(search["found"] for search in each)})
    return Table(
        f"Each seed plants {len(planting.ATOMS)} rules of 3 to 5 atoms, and all relations are"
        " searched. `walks` grounds the commonest walks, and changes none. Seconds leave out the"
        " walks.",
        rows,
        Plot("Grounded", "Found", ("Changes by", "Guidance"), lines=True, other_x="Seconds"),
    )


def _measure(dataset: Dataset, effort: str, seed: int) -> dict[str, Any]:
    return {"searches": list(_searches(dataset, effort, seed))}


def _searches(dataset: Dataset, effort: str, seed: int) -> Iterator[dict[str, Any]]:
    dataset, rules = planting.plant(dataset, seed)
    default, data = Config.for_dataset(dataset, effort, seed=seed), TrainingData(dataset)
    with Workers(data) as workers:
        corpus = build_corpus(workers, default)
        for by, guidance, factors in _SEARCHES:
            rounds = default.search_rounds if by == "edits" else 0
            for factor in factors:
                budget, started = round(factor * default.search), time.monotonic()
                config = replace(default, search=budget, search_rounds=rounds, guidance=guidance)
                walks = [corpus.commonest_first(r, config.max_atoms) for r in data.heads]
                found = search_definitions(workers, {"walk": walks}, config, Hooks())
                yield {
                    "by": by,
                    "guidance": "guided" if guidance else "blind",
                    "grounded": found.grounded,
                    "seconds": time.monotonic() - started,
                    "found": planting.number_found(data.grounder, rules, found.origins),
                }
