"""Counts which rules proofs use, and lets validation queries choose the search's heuristic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.logic.terms import Atom
from reasoner.prover import Guide, Program, Prover, Result
from reasoner.prover.backward.strategies import Scorer, Scores
from reasoner.prover.database.rows import Row
from reasoner.prover.proof import steps

_MAX_NODES = 50_000  # for a query
_FIRST_BATCH = 8
# Seconds would choose differently from run to run, so time is counted in nodes.
_CALL_NODES, _CLAUSE_NODES = 5, 0.1  # that a call of the scorer is worth, and each of its clauses
_MARGIN = 0.8  # of the unguided work, which a heuristic must stay below


def with_usage(guide: Guide, program: Program, queries: Sequence[Atom], hooks: Hooks) -> Guide:
    """Each batch of queries is proved with the help of those before it."""
    usage, done = Counter[str](), 0
    with hooks.stage("usage", len(queries)) as advance:
        while batch := queries[done : max(2 * done, _FIRST_BATCH)]:
            so_far = replace(guide, usage=usage, heuristic="usage" if usage else "none")
            prover = Prover(program, guide=so_far, max_nodes=_MAX_NODES)
            for query in batch:
                clauses = (step.clause for step in steps(_attempt(prover, query).proofs))
                usage.update(str(clause) for clause in clauses if clause and clause.body)
                advance(1)
            done += len(batch)
    return replace(guide, usage=dict(usage))


def validated(guide: Guide, program: Program, queries: Sequence[Atom], hooks: Hooks) -> Guide:
    """With the heuristic that takes least work, if that clearly beats none and fails no more."""
    with hooks.stage("validate", 3) as advance:
        trials = {"none": (plain := _trial(replace(guide, heuristic="none"), program, queries))}
        best, bar = "none", _MARGIN * plain["work"]
        advance(1)
        for heuristic in ("usage", "scorer"):
            own = _trial(replace(guide, heuristic=heuristic), program, queries, bar)
            if own["work"] < bar and own["fails"] <= plain["fails"]:
                best, bar = heuristic, own["work"]
            trials[heuristic] = own
            advance(1)
    return replace(guide, heuristic=best, trials=trials)


@dataclass(frozen=True, eq=False)
class _Metered(Guide):
    calls: Counter[int] = field(default_factory=Counter)  # of the scorer, by their clauses

    def scorer(self, program: Program) -> Scorer:
        score = super().scorer(program)

        def counted(pattern: Row, clauses: Sequence[int]) -> Scores:
            self.calls[len(clauses)] += 1
            return score(pattern, clauses)

        return counted


def _trial(
    guide: Guide, program: Program, queries: Sequence[Atom], bar: float = float("inf")
) -> dict[str, Any]:
    """Totals over the first `queries`. It stops once it has lost."""
    metered = _Metered(guide.encoder, guide.layers, guide.usage, guide.heuristic)
    prover = Prover(program, guide=metered, max_nodes=_MAX_NODES)
    totals = {"queries": 0, "nodes": 0, "fails": 0, "work": 0}
    for query in queries:
        result = _attempt(prover, query)
        totals["queries"] += 1
        totals["nodes"] += result.nodes
        totals["fails"] += result.status != "proved"
        scoring = sum(n * (_CALL_NODES + _CLAUSE_NODES * size) for size, n in metered.calls.items())
        totals["work"] = totals["nodes"] + round(scoring)
        if totals["work"] >= bar:
            break
    return totals


def _attempt(prover: Prover, query: Atom) -> Result:
    try:
        return prover.prove([query])
    except InputError:  # An arithmetic error teaches nothing.
        return Result("false", [], 0)
