"""Queries of several atoms. A docstring's first line is a title."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from launch.reproduce.lab import Lab
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.kg import Dataset, Predictor
from reasoner.kg.data.arcs import inverse, orient, relation_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.logic.terms import Atom, Term, Var
from reasoner.run import Run

Shape = tuple[Any, ...]  # the branches that lead into a node; a constant has none

_HOP: Shape = ((),)
SHAPES: dict[str, Shape] = {
    "two hops": (_HOP,),
    "three hops": ((_HOP,),),
    "two branches": ((), ()),
    "three branches": ((), (), ()),
    "a hop, then branches": (_HOP, ()),
    "branches, then a hop": (((), ()),),
}
_QUERIES = 200  # of a shape
_TIMED = 20  # of those
_MAX_HARD = 100  # answers that need a held-out fact
_DEPTH = 200  # wrong answers that are listed
_DRAWS = 200  # for each query


class Tree(NamedTuple):
    entity: int  # what the node was drawn as
    branches: tuple[tuple[int, "Tree"], ...]  # each after the arc that leads from it to here


class Question(NamedTuple):
    tree: Tree
    answers: np.ndarray  # all, in the whole graph
    hard: np.ndarray  # those that need a held-out fact


def hops(lab: Lab) -> Table:
    """Filtered MRR of queries with several atoms."""
    rows = []
    for graph in lab.graphs(["umls", "codex-s", "fb15k-237"]):
        runs = zip(lab.grid(graph), graph.seeds, strict=True)
        results = [lab.remember(r / "eval/hops.json", partial(_measure, r, s)) for r, s in runs]
        for shape in filter(results[0].__contains__, SHAPES):
            row: Row = {"Data": graph.name, "Query": shape}
            for figure in results[0][shape]:
                row[figure] = Mean.of(each[shape][figure] for each in results if shape in each)
            rows.append(row)
    return Table(
        f"{_QUERIES} queries of each shape are drawn from all splits. Only answers that"
        " the training and validation facts do not give are ranked, with all true answers filtered"
        f" out; a query has 1 to {_MAX_HARD} of them, and counts once. The predictor knows only the"
        f" training facts. An answer behind {_DEPTH} wrong ones counts 0. Popularity multiplies an"
        " entity's numbers of facts in the atoms about the answer. Seconds are the median for ten"
        " answers with their reasons.",
        rows,
        Plot("Query", "All rules", ("Data",)),
    )


def _measure(run: Path, seed: int) -> dict[str, Any]:
    dataset, found = Run.open(run).dataset, {}
    predictors = {"Rulebook": _predictor(run, True), "All rules": _predictor(run, False)}
    names = dataset.vocabulary
    for shape in SHAPES:
        if not (asked := list(questions(dataset, shape, seed, _QUERIES))):
            continue
        seconds = [_seconds(predictors["All rules"], atoms(q.tree, names)) for q in asked[:_TIMED]]
        figures = {"Popularity": statistics.fmean(_by_popularity(dataset.graph, q) for q in asked)}
        for name, predictor in predictors.items():
            figures[name] = statistics.fmean(reciprocal_rank(predictor, names, q) for q in asked)
        found[shape] = figures | {"Seconds": statistics.median(seconds)}
    return found


def _predictor(folder: Path, rulebook: bool) -> Predictor:
    """One that knows only the training facts, also where the run split one file."""
    run = Run.open(folder)
    theory = run.rulebook if rulebook else run
    if run.dataset.one_source:
        theory = Run.of(run.dataset.measured, theory.rule_set.measured)
    return theory.predictor


def questions(dataset: Dataset, shape: str, seed: int, number: int) -> Iterator[Question]:
    """Each is drawn backwards from a random entity: a random arc, then a random fact of it."""
    rng, whole, seen = random.Random(f"{shape} {seed}"), dataset.known, set[Any]()
    before = Graph(np.r_[dataset.train, dataset.valid], whole.num_entities, whole.num_relations)
    into: dict[int, list[int]] = defaultdict(list)
    for arc in range(2 * whole.num_relations):
        for entity in whole.adjacency(arc).targets.ids.tolist():
            into[entity].append(arc)

    def draw(branches: Shape, entity: int, onward: int) -> Tree | None:
        arcs, drawn = [arc for arc in into[entity] if arc != inverse(onward)], []
        for branch in branches if arcs else ():
            source = rng.choice(
                whole.adjacency(inverse(arc := rng.choice(arcs))).neighbours(entity)
            )
            if tree := draw(branch, source, arc):
                drawn.append((arc, tree))
        return Tree(entity, tuple(drawn)) if len(set(drawn)) == len(branches) else None

    for _ in range(_DRAWS * number):
        tree = draw(SHAPES[shape], rng.randrange(whole.num_entities), -1)
        if tree is None or (key := frozenset(atoms(tree, dataset.vocabulary))) in seen:
            continue
        answers = _reached(whole, tree)
        if 0 < len(hard := np.flatnonzero(answers & ~_reached(before, tree))) <= _MAX_HARD:
            seen.add(key)
            yield Question(tree, np.flatnonzero(answers), hard)
            if len(seen) == number:
                return


def atoms(tree: Tree, names: Vocabulary, node: str = "X") -> list[Atom]:
    found = []
    for index, (arc, branch) in enumerate(tree.branches):
        name = f"_{node}{index}"
        source: Term = Var(name) if branch.branches else names.entities[branch.entity]
        found += atoms(branch, names, name)
        found.append(Atom(names.relations[relation_of(arc)], orient(arc, source, Var(node))))
    return found


def reciprocal_rank(predictor: Predictor, names: Vocabulary, question: Question) -> float:
    """The mean over the hard answers. A tie counts as its mean rank."""
    listed = len(question.answers) + _DEPTH
    scores = np.zeros(len(names.entities))
    for answer in predictor.query(atoms(question.tree, names), top_k=listed, reasons=0):
        scores[names.entity(answer.bindings["X"])] = answer.probability or 0
    return float(np.mean((scores[question.hard] > 0) / _ranks(scores, question)))


def _by_popularity(graph: Graph, question: Question) -> float:
    counts = [
        graph.adjacency(inverse(arc)).degree.dense() + 0.1 for arc, _ in question.tree.branches
    ]
    return float(np.mean(1 / _ranks(np.prod(counts, axis=0), question)))


def _ranks(scores: np.ndarray, question: Question) -> np.ndarray:
    others, own = np.delete(scores, question.answers), scores[question.hard, None]
    return 1 + ((others > own).sum(axis=1) + (others >= own).sum(axis=1)) / 2


def _reached(graph: Graph, tree: Tree) -> np.ndarray:
    """[E] whether each entity is an answer."""
    if not tree.branches:
        return np.arange(graph.num_entities) == tree.entity
    each = [_reached(graph, branch) @ graph.adjacency(arc).matrix for arc, branch in tree.branches]
    return np.min(each, axis=0) > 0


def _seconds(predictor: Predictor, query: list[Atom]) -> float:
    started = time.perf_counter()
    predictor.query(query)
    return time.perf_counter() - started
