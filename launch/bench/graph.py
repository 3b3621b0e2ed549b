"""The benchmarks on a knowledge graph: counting, ranking, generating and the whole of learning."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import loky
import numpy as np

from grid_jax.config import Config
from launch.bench import baseline
from launch.bench.timing import Measurement, Work, race
from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.data.arcs import relation_of
from reasoner.kg.files.anyburl import parse_anyburl
from reasoner.kg.grounding.counting import count_all
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.mining.corpus import walk_rules
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.evaluation import rank_test_facts
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import Weight, Weighting
from reasoner.runtime import storage
from reasoner.runtime.text import read_text
from reasoner.runtime.workers import Workers

Paths = Mapping[Rule, float]  # with their weights

_WALKS, _WALK_RULES = 1000, 20  # for each relation, without a rule file
_BODIES = 20_480
_GRAIN = 1024  # Weights are multiples of its inverse, so that sums are exact in any order.


def scaled(dataset: Dataset, factor: float) -> Dataset:
    """A graph with about `factor` times the training facts, for time and memory only.

    A smaller one is a sample. In a larger one, each new fact has the relation and the tail of a
    real fact and the head of another, or any head if that is taken, so that hubs grow in step.
    """
    rng, train = np.random.default_rng(0), dataset.train
    if factor <= 1:
        kept = rng.permutation(len(train))[: math.ceil(factor * len(train))]
        return replace(dataset, train=train[np.sort(kept)])
    new = train[rng.integers(len(train), size=round((factor - 1) * len(train)))]
    sizes = dataset.graph.sizes
    new[:, 0] = train[(sizes.cumsum() - sizes)[new[:, 1]] + rng.integers(sizes[new[:, 1]]), 0]
    taken = ~_is_new(dataset.facts, new)
    new[taken, 0] = rng.integers(dataset.graph.num_entities, size=taken.sum())
    return replace(dataset, train=np.r_[train, new[_is_new(dataset.facts, new)]])


def _is_new(known: np.ndarray, facts: np.ndarray) -> np.ndarray:
    firsts = np.unique(np.r_[known, facts], axis=0, return_index=True)[1]
    return np.isin(len(known) + np.arange(len(facts)), firsts)


def read_paths(dataset: Dataset, path: Path | None) -> Paths:
    """The rules of a file that are paths, by their confidence; without one, the commonest walks."""
    rules: dict = {}
    if path is None:
        data, config, rng = (
            TrainingData(dataset),
            Config.for_dataset(dataset, graph_like=False, max_walk_length=3),
            np.random.default_rng(0),
        )
        for relation in range(data.graph.num_relations):
            found = walk_rules(data, relation, _WALKS, config, rng)
            rules |= {rule: times / _WALKS for rule, times in found.most_common(_WALK_RULES)}
    elif path.suffix == ".jsonl":
        rules = {w.rule: w.counts.confidence for w in RuleSet.load(path, dataset.vocabulary)}
    else:
        rules = parse_anyburl(read_text(path), dataset.vocabulary, str(path))
    paths = sorted(rule for rule in rules if rule.shape == "linear")
    if not paths:
        raise InputError(f"{path or 'the graph'}: has no rule that is a path")
    return {rule: math.ceil(rules[rule] * _GRAIN) / _GRAIN for rule in paths}


def counting(dataset: Dataset, rules: Paths, repeats: int) -> list[Measurement]:
    """Exact support and body size. gridhorn takes the PCA and held-out counts too."""
    return _race(_count, baseline.count, dataset, rules, "rules", repeats)


def ranking(dataset: Dataset, rules: Paths, repeats: int) -> list[Measurement]:
    """Every test fact, in both directions."""
    if not len(dataset.test):
        raise InputError("ranking needs test facts")
    return _race(_rank, baseline.rank, dataset, rules, "queries", repeats)


def fitting(dataset: Dataset, effort: str, repeats: int) -> list[Measurement]:
    """All host stages of learning from walks: the corpus, the weights and the last counts."""
    return race(_by_cores(partial(_fit, replace(dataset), effort)), "rules", repeats, apart=True)


def generation(dataset: Dataset, repeats: int) -> list[Measurement]:
    """Bodies from an untrained model of the default size: with compilation, and after it."""
    work = _Generation(replace(dataset))
    cold = race({"gridhorn": work}, "bodies", repeats, apart=True)
    return cold + race({"compiled": work}, "bodies", repeats, apart=True, warm=True)


def learning(dataset: Dataset, effort: str) -> list[Measurement]:
    """The whole of `launch.grid`, once."""
    with tempfile.TemporaryDirectory() as folder:
        for split in ("train", "valid", "test"):
            triples = dataset.vocabulary.decode(getattr(dataset, split))
            text = "".join("\t".join(triple) + "\n" for triple in triples)
            storage.write_text(Path(folder, f"{split}.txt"), text)
        flags = [f"--dataset={folder}", f"--workdir={folder}/run", f"--effort={effort}"]

        def learn() -> int:
            command = [sys.executable, "-m", "launch.grid", *flags]
            subprocess.run(command, stdout=sys.stderr, check=True)
            return len(dataset.train)

        return race({"gridhorn": learn}, "facts", 1)


def _race(
    ours: Callable[[Dataset, Paths, int], np.ndarray],
    theirs: Callable[[Dataset, Paths], np.ndarray],
    dataset: Dataset,
    rules: Paths,
    unit: str,
    repeats: int,
) -> list[Measurement]:
    dataset = replace(dataset)  # without what it has cached
    systems = _by_cores(partial(ours, dataset, rules))
    return race(systems | {"scipy": partial(theirs, dataset, rules)}, unit, repeats, apart=True)


def _by_cores(work: Callable[[int], np.ndarray]) -> dict[str, Work]:
    return {f"gridhorn/{cores}": partial(work, cores) for cores in sorted({1, loky.cpu_count()})}


def _count(dataset: Dataset, rules: Paths, workers: int) -> np.ndarray:
    ordered = list(rules)
    with Workers(Grounder(dataset.graph), workers) as pool:
        tasks = [ordered[start : start + 128] for start in range(0, len(ordered), 128)]
        return np.concatenate(pool.run_stage("", _count_some, tasks, list(map(len, tasks))))


def _count_some(grounder: Grounder, rules: list[Rule]) -> np.ndarray:
    counted = count_all(grounder, rules, Budget(work=math.inf)).values()
    return np.array([(each.support, each.body_size) for each in counted if each])


def _fit(dataset: Dataset, effort: str, workers: int) -> np.ndarray:
    from grid_jax import learn

    config = Config.for_dataset(dataset, effort, source="walks")
    return np.array([rule.weights for rule in learn(dataset, config, workers=workers)])


def _rank(dataset: Dataset, rules: Paths, workers: int) -> np.ndarray:
    weightings = [Weighting() for _ in range(dataset.graph.num_relations)]
    for rule, weight in rules.items():
        weightings[rule.relation].rules[rule] = Weight(weight)
    ranks = rank_test_facts(dataset, lambda arc: weightings[relation_of(arc)], Hooks(), workers)
    return np.concatenate([each.ranks for each in ranks])


class _Generation:
    """It keeps its model, since a new one would be compiled again."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._model: tuple[Any, Any] | None = None

    def __call__(self) -> int:
        from grid_jax.model.network import create_model
        from grid_jax.training.generation import generate  # Only this benchmark waits for JAX.

        config, data = (
            Config.for_dataset(self._dataset, samples=_BODIES),
            TrainingData(self._dataset),
        )
        model, params = self._model = self._model or create_model(config, data.shares)
        parts = generate(model, params, data.shares, data.arcs_together, config, Hooks())
        return sum(len(part.heads) for part in parts)
