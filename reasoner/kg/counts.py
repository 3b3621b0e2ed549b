"""Support, coverage, confidence and PCA confidence (GRiD, Definitions 4 to 7).

Plain counts flatter a rule such as `r(X, Y) :- r(X, A), r(B, A), r(B, Y)`, which proves every
fact from itself. So each is also taken with the predicted fact hidden, and those `held_out`
figures drive every reward and score.
"""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.kg.graph import Graph
from reasoner.kg.grounding import Budget, sweep
from reasoner.kg.plan import Meet, Path, plan
from reasoner.kg.rule import Rule

FOLDS = 5


class Counts(NamedTuple):
    """Numbers of distinct pairs (X, Y)."""

    support: int  # the body and the head hold
    body_size: int  # the body holds
    pca_body_size: int  # the body holds, and X is the subject of some fact of the relation
    head_size: int  # the head holds
    held_out_support: int  # the head holds, and the body too with that fact's fold hidden
    exact: bool = True  # false where these are estimates from sampled rows
    fingerprint: int = 0  # equal for rules that make the same predictions

    @property
    def coverage(self) -> float:
        return self.support / max(self.head_size, 1)

    @property
    def confidence(self) -> float:
        return self.support / max(self.body_size, 1)

    @property
    def pca_confidence(self) -> float:
        return self.support / max(self.pca_body_size, 1)

    @property
    def held_out(self) -> "Counts":
        """The counts without the pairs that the rule proves only from hidden facts."""
        circular = self.support - self.held_out_support
        return self._replace(
            support=self.held_out_support,
            body_size=self.body_size - circular,
            pca_body_size=self.pca_body_size - circular,
        )

    @property
    def quality(self) -> float:
        """The geometric mean of Eq. 15."""
        return (self.coverage * self.confidence * self.pca_confidence) ** (1 / 3)


@dataclass(frozen=True)
class _Facts:
    """A relation's facts by subject. Subjects are shuffled, so any first few are a sample."""

    subjects: np.ndarray  # [S]
    starts: np.ndarray  # [S + 1] where each subject's facts begin
    rows: np.ndarray  # [N] index into subjects
    tails: np.ndarray  # [N]
    folds: np.ndarray  # [N]


def count(
    graph: Graph,
    rule: Rule,
    budget: Budget,
    *,
    max_rows: int | None = None,
    min_support: int = 0,
) -> Counts | None:
    """Counts a rule exactly if the budget and `max_rows` allow, and from sampled rows if not.

    Returns None if even one row is over the budget, or if the held-out support is below
    `min_support`.
    """
    path, facts = plan(rule.body), _facts(graph, rule.relation)
    known = _predictions(graph, path, facts.subjects[:max_rows], budget, facts)
    if known is None:
        return None
    sizes, supported = known
    scale = len(facts.tails) / max(len(supported), 1)
    held_out = supported
    if rule.is_recursive and supported.sum() * scale >= min_support:
        held_out = _held_out(graph, rule.relation, path, facts, supported, budget)
    if held_out.sum() * scale < min_support:
        return None

    others = _other_subjects(graph, path, rule.relation)
    unknown = _predictions(graph, path, others[:max_rows], budget)
    if unknown is None:
        return None
    pca_body_size = round(sizes.sum() * scale)
    return Counts(
        support=round(supported.sum() * scale),
        body_size=pca_body_size + round(unknown[0].sum() * len(others) / max(len(unknown[0]), 1)),
        pca_body_size=pca_body_size,
        head_size=len(facts.tails),
        held_out_support=round(held_out.sum() * scale),
        exact=len(sizes) == len(facts.subjects) and len(unknown[0]) == len(others),
        fingerprint=zlib.crc32(sizes.tobytes()) << 31 ^ zlib.crc32(held_out.tobytes()),
    )


def _facts(graph: Graph, relation: int) -> _Facts:
    def build() -> _Facts:
        heads, tails = graph.pairs(relation).T
        order = _shuffled(graph)
        subjects = order[graph.adjacency(2 * relation).degree[order] > 0]
        row_of = np.zeros(graph.num_entities, np.int32)
        row_of[subjects] = np.arange(len(subjects))
        by_row = np.argsort(row_of[heads], kind="stable")
        rows = row_of[heads][by_row]
        starts = rows.searchsorted(np.arange(len(subjects) + 1))
        return _Facts(subjects, starts, rows, tails[by_row], graph.folds(relation, FOLDS)[by_row])

    return graph.cached(("by subject", relation), build, 28 * graph.sizes[relation])


def _shuffled(graph: Graph) -> np.ndarray:
    size = graph.num_entities
    return graph.cached(
        "shuffled", lambda: np.random.default_rng(0).permutation(size).astype(np.int32), 4 * size
    )


def _other_subjects(graph: Graph, path: Path, relation: int) -> np.ndarray:
    """The entities that might start `path` and are not subjects of the relation, shuffled."""
    label = _first_label(path)

    def build() -> np.ndarray:
        possible = graph.adjacency(2 * relation).degree == 0
        if label is not None:
            possible &= graph.adjacency(label).degree > 0
        order = _shuffled(graph)
        return order[possible[order]]

    size = graph.num_entities if label is None else len(graph.adjacency(label).sources.ids)
    return graph.cached(("other subjects", relation, label), build, 4 * size)


def _first_label(path: Path) -> int | None:
    for step in path:
        if isinstance(step, int):
            return step
        if isinstance(step, Meet):
            return _first_label(step.paths[0])
    return None


def _predictions(
    graph: Graph, path: Path, subjects: np.ndarray, budget: Budget, facts: _Facts | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """How many tails, and which facts, are reached by the first subjects that the budget covers."""
    sizes, supported = [np.zeros(0, np.int64)], [np.zeros(0, bool)]
    spent = 0.0
    for rows, block, work in sweep(graph, path, subjects, budget):
        if block is None:
            return None
        sizes.append(block.row_sizes())
        if facts is not None:
            span = slice(facts.starts[rows.start], facts.starts[rows.stop])
            supported.append(block.holds(facts.rows[span] - rows.start, facts.tails[span]))
        spent += work
        if spent > budget.work:
            break
    return np.concatenate(sizes), np.concatenate(supported)


def _held_out(
    graph: Graph, relation: int, path: Path, facts: _Facts, supported: np.ndarray, budget: Budget
) -> np.ndarray:
    """Which of the supported facts the body still reaches with their fold hidden."""
    held_out = np.zeros_like(supported)
    for fold in range(FOLDS):
        hidden = np.flatnonzero(supported & (facts.folds[: len(supported)] == fold))
        needed, rows = np.unique(facts.rows[hidden], return_inverse=True)
        rest = graph.without_fold(relation, fold, FOLDS)
        for run, block, _ in sweep(rest, path, facts.subjects[needed], budget):
            if block is not None:
                span = slice(*rows.searchsorted([run.start, run.stop]))
                held_out[hidden[span]] = block.holds(
                    rows[span] - run.start, facts.tails[hidden[span]]
                )
    return held_out
