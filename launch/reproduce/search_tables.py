"""The search for definitions, with and without the model. A docstring's first line is a title."""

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
from reasoner.kg.mining.search import Search
from reasoner.kg.mining.training_data import TrainingData
from reasoner.runtime.workers import Workers

_SEEDS = 3
_TUNING_RATES = np.full(20, 2e-3)  # after each round
_SHARPNESS = 8  # the power of a rule's merit that is its reward
_BUDGETS = {True: (1 / 3, 1), False: (1, 5)}  # times the default, with guidance and without


def planted(lab: Lab) -> Table:
    """Planted rules that are found, against rules grounded and against time."""
    rows = []
    for graph in lab.graphs(["codex-s"]):
        seeds = lab.seeds_used[graph.name] = list(lab.seeds or range(_SEEDS))
        results = []
        for seed in seeds:
            name = f"planted-{graph.name}-{graph.dataset.checksum[:6]}-{lab.effort}-{seed}.json"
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
        " searched. `walks` grounds the commonest walks, and changes none. The tuned model learns"
        " from the best rules of each round. Seconds leave out the walks and pre-training.",
        rows,
        Plot("Grounded", "Found", ("Changes by", "Guidance"), lines=True, other_x="Seconds"),
    )


def _measure(dataset: Dataset, effort: str, seed: int) -> dict[str, Any]:
    return {"searches": list(_searches(dataset, effort, seed))}


def _searches(dataset: Dataset, effort: str, seed: int) -> Iterator[dict[str, Any]]:
    from grid_jax.model.network import create_model  # The other tables do not wait for JAX.
    from grid_jax.training.completion import missing_atoms
    from grid_jax.training.pretraining import imitate, pretrain
    from grid_jax.training.tuning import rewarded_corpus

    dataset, rules = planting.plant(dataset, seed)
    default, data, hooks = (
        Config.for_dataset(dataset, effort, seed=seed),
        TrainingData(dataset),
        Hooks(),
    )
    with Workers(data) as workers:
        corpus = build_corpus(workers, default)
        model, blank = create_model(default, data.shares)
        pretrained = pretrain(model, blank, corpus, default, hooks)
        missing_atoms(model, pretrained, default, rules)  # Compiling is no part of a search.

        def search(by: str, config: Config) -> Search:
            walks = [corpus.commonest_first(r, config.max_atoms) for r in data.heads]
            found, params = Search(workers, {"walk": walks}, config, hooks), pretrained
            while not found.is_over:
                prior = None if by == "edits" else partial(missing_atoms, model, params, default)
                found.step({by: prior})
                if by == "tuned model" and (merits := found.merits()):
                    shares = 1e-6 + (
                        np.bincount([r.relation for r in merits], None, len(walks)) > 0
                    )
                    rewards = {rule: merit**_SHARPNESS for rule, merit in merits.items()}
                    best, stage = (
                        rewarded_corpus(corpus, rewards, shares, default),
                        f"tune-{found.grounded}",
                    )
                    params = imitate(model, params, best, _TUNING_RATES, stage, default, hooks)
            return found

        for guidance, factors in _BUDGETS.items():
            for by in ("walks", "edits", "pre-trained model", "tuned model")[guidance:]:
                rounds = 0 if by == "walks" else default.search_rounds
                for factor in factors:
                    budget, started = round(factor * default.search), time.monotonic()
                    found = search(
                        by, replace(default, search=budget, search_rounds=rounds, guidance=guidance)
                    )
                    yield {
                        "by": by,
                        "guidance": "guided" if guidance else "blind",
                        "grounded": found.grounded,
                        "seconds": time.monotonic() - started,
                        "found": planting.number_found(data.grounder, rules, found.best()),
                    }
