"""The audit: every fact and value, judged by the constraints and the rules together."""

import math
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter
from typing import cast

import numpy as np
from scipy import special

from reasoner.hooks import Hooks
from reasoner.kg.constraints.blame import Blame, Scene, accused, blame
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.facts import Fact
from reasoner.kg.constraints.mining.counted import Counted
from reasoner.kg.constraints.oddness import Oddness
from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.prediction.answers import Answerers, Prediction, judge, shortlisted
from reasoner.kg.prediction.audit import Suspect, Violation
from reasoner.kg.prediction.beliefs import TYPICAL, Belief, beliefs
from reasoner.kg.prediction.explanation import Reason

FACTS, BREACHES = 100_000, 10_000  # in an audit that nobody asked for


def most_suspect(
    answerers: Answerers,
    checker: Checker,
    data: Counted,
    number: int,
    relations: Collection[str] | None,
    confirmed: Collection[Fact],
    is_bounded: bool,
    workers: int | None,
    hooks: Hooks | None,
) -> list[Suspect]:
    """Without the rules' reasons. A fact's place follows from the rules' doubt, plus its blame.

    If it `is_bounded`, about `FACTS` facts and at most `BREACHES` breaches are looked at.
    """
    names, rules = checker.facts.vocabulary, answerers(0).rules
    wanted = [name for name in names.relations if relations is None or name in relations]
    # Blame is shared among relations, so it needs the doubt of all.
    judged = names.relations if checker.constraints else wanted
    parties, graph = accused(checker, data, BREACHES if is_bounded else None), data.graph
    needed = names.encode(cast(Triple, f) for f in parties.proposals if isinstance(f[2], str))
    own = beliefs(
        [answerers(arc_of(r)) for r in map(names.relation, judged) if rules.of(r)],
        min(FACTS / max(graph.sizes.sum(), 1), 1) if is_bounded else 1,
        Graph(needed, graph.num_entities, graph.num_relations),
        workers,
        hooks,
    )

    def place(fact: Fact) -> tuple[Belief, int] | None:
        if (belief := own.get(names.relation_ids.get(fact[1], -1))) is None:
            return None
        head, tail = (names.entity_ids[str(end)] for end in fact[::2])
        start, stop = belief.pairs[:, 0].searchsorted([head, head + 1])
        return belief, int(start + belief.pairs[start:stop, 1].searchsorted(tail))

    def doubt(fact: Fact) -> float:
        if not isinstance(fact[2], str):
            return oddness(fact)
        found = place(fact)
        return _doubt(found[0].log_odds[found[1]]) if found else 0.0

    oddness = Oddness(data)
    blamed = blame(checker, parties, doubt, confirmed)
    scores = {fact: each.score for fact, each in blamed.items()}
    for relation, belief in own.items():
        for row in np.argsort(belief.log_odds, kind="stable")[
            : shortlisted(number) + len(blamed) + len(confirmed)
        ]:
            head, tail = (names.entities[end] for end in belief.pairs[row])
            scores.setdefault((head, names.relations[relation], tail), _doubt(belief.log_odds[row]))
    listed = (f for f in scores if f not in confirmed and (relations is None or f[1] in relations))
    is_corrected = rules.is_corrected
    first = sorted(listed, key=lambda f: -scores[f])[
        : shortlisted(number) if is_corrected else number
    ]
    chances = _probabilities(answerers, [fact for fact in first if place(fact)])
    for fact, chance in chances.items() if is_corrected else ():  # The network may believe it.
        if chance is not None:
            scores[fact] -= max(doubt(fact) - _doubt(special.logit(min(chance, 0.999))), 0)
    first = sorted(first, key=lambda fact: -scores[fact])[:number]
    suspects = (Suspect(checker.facts.shown(fact), chances.get(fact)) for fact in first)
    return [
        _blamed(each, blamed[fact], checker) if fact in blamed and blamed[fact].mends else each
        for fact, each in zip(first, suspects, strict=True)
    ]


def bounds_in_words(facts: int, checker: Checker) -> str:
    """What a bounded audit of so many facts leaves out, if anything."""
    said = []
    if facts > FACTS:
        said.append(
            f"The rules judged about {FACTS:,} of the facts: those with the least usual tails, and"
            " those that break a constraint."
        )
    if sum(each.exceptions for each in checker.constraints) > BREACHES:
        said.append(f"Only {BREACHES:,} exceptions, to the surest constraints, were looked at.")
    return " ".join(said)


def _probabilities(answerers: Answerers, facts: list[Fact]) -> dict[Fact, float | None]:
    names, found = answerers(0).rules.vocabulary, dict[Fact, float | None]()
    for name, group in groupby(sorted(facts, key=itemgetter(1)), itemgetter(1)):
        own = list(group)
        pairs = np.array([[names.entity_ids[str(end)] for end in fact[::2]] for fact in own])
        verdicts = judge(answerers, names.relation_ids[name], pairs)
        found |= {fact: verdicts.probability(row) for row, fact in enumerate(own)}
    return found


def _doubt(log_odds: float) -> float:
    """Far from the typical, the rules' odds are a guess, so they count by their logarithm."""
    return math.asinh(TYPICAL - log_odds)


def _blamed(suspect: Suspect, found: Blame, checker: Checker) -> Suspect:
    def violation(index: int) -> Violation:
        each, labels = checker.constraints[index], checker.facts.vocabulary.labels
        others, lacking = found.beside.get(index, Scene())
        shown, counts = checker.facts.shown, (each.cases, each.exceptions)
        facts = tuple(map(shown, others)), shown(lacking) if lacking else None
        return Violation(each.text(labels), str(each.clause), each.kind, *counts, *facts)

    broken = sorted(found.broken, key=lambda index: -checker.constraints[index].weight)
    because = (_typo(suspect.fact),) if found.is_typo else ()
    instead = [Prediction(checker.facts.shown(r), 0.0, None, False) for r in [found.repair] if r]
    violates = tuple(map(violation, broken))
    return Suspect(
        suspect.fact, suspect.probability, because, tuple(instead), violates, found.is_runner_up
    )


def _typo(fact: Triple) -> Reason:
    return Reason(
        0.0, name="typo", note="no other fact has this tail, and many have one very like it"
    )
