"""Entities that look like one thing twice, by their links and values."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reasoner.kg.data.vocabulary import Triple, Vocabulary

_COMMON = 30  # entities with one link or value, beyond which it alone suggests no pair
_SINGLE = 0.95  # entities for each fact, from which a relation is taken to have one end
_PAIRS = 50_000  # that are compared at once
_SHOWN = 3  # shared facts


@dataclass(frozen=True)
class Duplicate:
    entities: tuple[str, str]
    score: float  # from 0 to 1: how much of what is known of them they share
    shared: int  # links and values
    because: tuple[Triple, ...]  # the rarest of those, as facts of the first


def likeliest_duplicates(names: Vocabulary, facts: np.ndarray, number: int) -> list[Duplicate]:
    """By the cosine of their links and values, each of which counts by its rarity in nats.

    Two that a fact links are two things. Each difference where an entity has only one end or value
    halves the score, and so does sharing no more than it takes to name a pair.
    """
    size, values = len(names.entities), names.values
    heads, relations, tails = facts.T.astype(np.int64)
    codes = np.unique(values.numbers, return_inverse=True)[1]
    kinds = np.r_[2 * relations, 2 * relations + 1, 2 * len(names.relations) + values.kinds]
    _, firsts, columns = np.unique(
        kinds << 32 | np.r_[tails, heads, codes], return_index=True, return_inverse=True
    )
    owners = np.r_[heads, tails, values.owners]
    has = sparse.csr_array((np.ones(len(owners)), (owners, columns)), (size, len(firsts))).sign()
    holders = has.sum(axis=0)
    nats = np.log(size / holders)
    rare = has[:, np.flatnonzero(holders <= _COMMON)]
    left, right = sparse.triu(rare @ rare.T, 1).nonzero()
    apart = ~np.isin(
        left.astype(np.int64) << 32 | right, np.r_[heads << 32 | tails, tails << 32 | heads]
    )
    left, right, totals = left[apart], right[apart], has @ nats
    kind_of = sparse.csr_array((np.ones(len(firsts)), (np.arange(len(firsts)), kinds[firsts])))
    has_kind = (has @ kind_of).sign()
    is_single = (holders @ kind_of) * _SINGLE <= has_kind.sum(axis=0)

    def score(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        both, asked = has[first].multiply(has[second]), has_kind[first].multiply(has_kind[second])
        conflicts = (asked - (both @ kind_of).sign()) @ is_single
        norms = np.sqrt(totals[first] * totals[second]) + 2 * np.log(size)
        return both @ nats / norms / 2**conflicts

    parts = (slice(start, start + _PAIRS) for start in range(0, len(left), _PAIRS))
    scores = np.concatenate([[], *(score(left[part], right[part]) for part in parts)])

    def fact_of(entity: int, column: int) -> Triple:
        if (row := int(firsts[column])) >= 2 * len(facts):
            return names.entities[entity], *names.value_fact(row - 2 * len(facts))[1:]
        ids = facts[row % len(facts)].copy()
        ids[2 * (row >= len(facts))] = entity
        return names.decode(ids[None])[0]

    found = []
    for at in np.argsort(-scores, kind="stable")[:number].tolist():
        first, second = int(left[at]), int(right[at])
        shared = sorted(has[[first]].multiply(has[[second]]).indices, key=lambda c: -nats[c])
        because = tuple(fact_of(first, column) for column in shared[:_SHOWN])
        pair = names.entities[first], names.entities[second]
        found.append(Duplicate(pair, float(scores[at]), len(shared), because))
    return found
