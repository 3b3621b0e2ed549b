"""Counts a rule's predictions, exactly or from a sample, within a budget."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.space import spans
from reasoner.kg.grounding.grounder import Budget, Frontier, Grounder
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import Path, first_arc, plan
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule import Rule

FOLDS = 5
UNSUPPORTED = Counts(0, 0, 0, 0, 0)

_MAX_SKIPPED = 4
_PROBES = 16


@dataclass(frozen=True)
class _Facts:
    """Facts of a relation by subject. Subjects are shuffled, so any first few are a sample."""

    subjects: np.ndarray  # [S]
    starts: np.ndarray  # [S + 1] where each subject's facts begin
    rows: np.ndarray  # [N] index into subjects
    tails: np.ndarray  # [N]
    folds: np.ndarray  # [N]


def count(
    grounder: Grounder,
    rule: Rule,
    budget: Budget,
    *,
    max_rows: int | None = None,
    min_support: int = 0,
) -> Counts | None:
    """Counts a rule exactly if the budget and `max_rows` allow, and from sampled rows if not.

    Returns UNSUPPORTED if the held-out support is below `min_support`, and None if the rule is too
    costly: more than a few rows are each over the budget by themselves.
    """
    return count_all(grounder, [rule], budget, max_rows=max_rows, min_support=min_support)[rule]


def count_all(
    grounder: Grounder,
    rules: Iterable[Rule],
    budget: Budget,
    *,
    max_rows: int | None = None,
    min_support: int = 0,
    singly: bool = False,
) -> dict[Rule, Counts | None]:
    """The `count` of each rule, in their order. Those that begin alike share their first steps.

    If `singly`, a fact that is lost with its fold is tried again with only itself hidden.
    """
    counted: dict[Rule, Counts | None] = dict.fromkeys(rules)
    groups = defaultdict(list)
    for rule in counted:
        path = plan(rule)
        groups[rule.relation, first_arc(path)].append((path, rule))
    for (relation, arc), group in groups.items():
        facts, others = _subjects(grounder, relation, arc)
        starts = [Frontier(grounder, each[:max_rows], budget) for each in (facts.subjects, others)]
        for _, rule in sorted(group, key=str) if len(group) > 1 else group:
            counted[rule] = _count(grounder, rule, facts, len(others), starts, min_support, singly)
    return counted


def _count(
    grounder: Grounder,
    rule: Rule,
    facts: _Facts,
    others: int,
    starts: list[Frontier],
    min_support: int,
    singly: bool,
) -> Counts | None:
    """`starts` stand on the relation's subjects, and on the `others` that the body may leave."""
    path, budget = plan(rule), starts[0].budget
    known = _predictions(starts[0], path, facts)
    if known is None:
        return None
    sizes, supported = known
    sampled = sizes >= 0
    scale = len(facts.tails) / max(sampled[facts.rows[: len(supported)]].sum(), 1)
    held_out = supported
    if rule.is_recursive and supported.sum() * scale >= min_support:
        held_out = _held_out(grounder, rule.relation, path, facts, supported, budget)
        if singly:
            lost = np.flatnonzero(supported & ~held_out)
            held_out[_found_alone(grounder, rule.relation, path, facts, lost, budget)] = True
    if held_out.sum() * scale < min_support:
        return UNSUPPORTED

    unknown = _predictions(starts[1], path)
    if unknown is None:
        return None
    other_sizes = unknown[0][unknown[0] >= 0]
    pca_body_size = round(sizes[sampled].sum() * scale)
    fired = np.flatnonzero(sizes > 0)
    outline = [facts.subjects[fired], sizes[fired], facts.tails[np.flatnonzero(held_out)]]
    return Counts(
        support=round(supported.sum() * scale),
        body_size=pca_body_size + round(other_sizes.sum() * others / max(len(other_sizes), 1)),
        pca_body_size=pca_body_size,
        head_size=int(grounder.graph.sizes[rule.relation]),
        held_out_support=round(held_out.sum() * scale),
        exact=int(sampled.sum()) == len(facts.subjects) and len(other_sizes) == others,
        fingerprint=zlib.crc32(np.concatenate(outline).tobytes()),
    )


def is_affordable(grounder: Grounder, rule: Rule, budget: Budget) -> bool:
    """Whether a few typical queries fit one budget together, in each of the two directions."""
    pairs = grounder.graph.pairs(rule.relation)
    probes = pairs[:: max(1, len(pairs) // _PROBES)][:_PROBES]
    for start in (X, Y):
        spent = 0.0
        for _, block, work in grounder.sweep(plan(rule, start), probes[:, start], budget):
            spent += work
            if block is None or spent > budget.work:
                return False
    return True


def _subjects(grounder: Grounder, relation: int, arc: int | None) -> tuple[_Facts, np.ndarray]:
    """The entities with an edge of `arc`: the relation's subjects, and the others, shuffled."""
    graph, cache = grounder.graph, grounder.cache

    def shuffle() -> np.ndarray:
        return np.random.default_rng(0).permutation(graph.num_entities).astype(np.int32)

    def build() -> tuple[_Facts, np.ndarray]:
        order = (graph.everything if arc is None else graph.adjacency(arc).sources).ids
        order = order[cache.get("shuffled", shuffle, 4 * graph.num_entities)[order].argsort()]
        relation_edges = graph.adjacency(arc_of(relation))
        degree = relation_edges.degree[order]
        subjects, sizes = order[degree > 0], degree[degree > 0]
        starts = np.concatenate([[0], sizes.cumsum()])
        rows = np.repeat(np.arange(len(subjects)), sizes)
        # `pairs` is sorted by subject, as the matrix is.
        index = spans(relation_edges.starts[relation_edges.sources.places(subjects)], sizes)
        tails, folds = graph.pairs(relation)[index, 1], graph.folds(relation, FOLDS)[index]
        return _Facts(subjects, starts, rows, tails, folds), order[degree == 0]

    size = graph.num_entities if arc is None else graph.adjacency(arc).sources.size
    return cache.get(("subjects", relation, arc), build, 12 * size + 20 * graph.sizes[relation])


def _predictions(
    subjects: Frontier, path: Path, facts: _Facts | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """How many tails, and which facts, are reached by the first subjects that the budget covers.

    A subject that is over the budget by itself has -1 tails.
    """
    sizes, supported = [np.zeros(0, np.int64)], [np.zeros(0, bool)]
    spent, skipped = 0.0, 0
    for rows, block, work in subjects.sweep(path):
        skipped += block is None
        if skipped > _MAX_SKIPPED or skipped == len(subjects.entities):
            return None
        sizes.append(np.array([-1]) if block is None else block.row_sizes())
        if facts is not None:
            span = slice(facts.starts[rows.start], facts.starts[rows.stop])
            asked = facts.rows[span] - rows.start, facts.tails[span]
            supported.append(
                np.zeros(len(asked[0]), bool) if block is None else block.holds(*asked)
            )
        spent += work
        if spent > subjects.budget.work and block is not None:
            break
    return np.concatenate(sizes), np.concatenate(supported)


def _held_out(
    grounder: Grounder,
    relation: int,
    path: Path,
    facts: _Facts,
    supported: np.ndarray,
    budget: Budget,
) -> np.ndarray:
    """Which of the supported facts the body still reaches with their fold hidden."""
    held_out = np.zeros_like(supported)
    for fold in range(FOLDS):
        hidden = np.flatnonzero(supported & (facts.folds[: len(supported)] == fold))
        needed, rows = np.unique(facts.rows[hidden], return_inverse=True)
        rest = grounder.without_fold(relation, fold, FOLDS)
        for run, block, _ in rest.sweep(path, facts.subjects[needed], budget):
            if block is not None:
                span = slice(*rows.searchsorted([run.start, run.stop]))
                held_out[hidden[span]] = block.holds(
                    rows[span] - run.start, facts.tails[hidden[span]]
                )
    return held_out


def _found_alone(
    grounder: Grounder, relation: int, path: Path, facts: _Facts, lost: np.ndarray, budget: Budget
) -> np.ndarray:
    """Those of the `lost` facts that the body reaches from all other facts, within the budget."""
    hidden = Hidden(arc_of(relation), facts.subjects[facts.rows[lost]], facts.tails[lost])
    found, spent = np.zeros(len(lost), bool), 0.0
    for rows, block, work in Frontier(grounder, hidden.sources, budget, hidden).sweep(path):
        if block is not None:
            found[rows] = block.picked(hidden.targets[rows]) > 0
        if (spent := spent + work) > budget.work:
            break
    return lost[found]
