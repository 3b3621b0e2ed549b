"""Triplets of an anchor, an atom that unifies with it, and one that does not (section 4.2)."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from horn_jax.config import Config
from horn_jax.policies import POLICIES, Editor, anchor_type
from reasoner.errors import InputError
from reasoner.prover.database.rows import Row, unifier
from reasoner.prover.guide import Lexicon

_MIX = {"easy": 0.4, "medium": 0.5, "hard": 0.1}
_MIN_ANCHORS = 20  # Random partners are drawn from among the anchors.
_TRIES = 30


class Triplet(NamedTuple):
    anchor: Row
    positive: Row
    negative: Row
    difficulty: str  # a key of the mix, or "random" under the earlier method


def draw_triplets(lexicon: Lexicon, config: Config, number: int, stream: str) -> list[Triplet]:
    """`number` triplets, each checked by unification. `stream` names an independent sample."""
    rng = random.Random(f"triplets {config.seed} {stream}")
    editor = Editor(lexicon, rng)
    wanted = max(-(-number // config.triplets_per_anchor), _MIN_ANCHORS)
    chance = config.repeat_chance if config.repeated_terms else 0
    distinct: dict[Row, None] = {}
    for _ in range(_TRIES * wanted):
        if len(distinct) < wanted:
            distinct[editor.atom(chance)] = None
    anchors = list(distinct)
    draw = _balanced(editor, rng) if config.balanced_triplets else _at_random(anchors, rng)

    def all_triplets() -> Iterator[Triplet]:
        barren = 0
        for anchor in cycle(anchors):  # A small lexicon has fewer anchors than are wanted.
            found = [t for _ in range(config.triplets_per_anchor) if (t := draw(anchor))]
            barren = 0 if found else barren + 1
            if barren >= len(anchors):
                raise InputError("all atoms of this program unify, so a guide has nothing to learn")
            yield from found

    return list(islice(all_triplets(), number))


def as_features(lexicon: Lexicon, triplets: Sequence[Triplet]) -> np.ndarray:
    """[N, 3, 1 + max arity]."""
    atoms = [atom for triplet in triplets for atom in triplet[:3]]
    return lexicon.features(atoms).reshape(len(triplets), 3, -1)


def _find(anchor: Row, propose: Callable[[], Row], unifies: bool) -> Row | None:
    proposals = (propose() for _ in range(_TRIES))
    return next((p for p in proposals if (unifier(anchor, p) is not None) == unifies), None)


def _balanced(editor: Editor, rng: random.Random) -> Callable[[Row], Triplet | None]:
    def partner(anchor: Row, policies: Sequence[str], unifies: bool) -> Row | None:
        if not policies:
            return None
        return _find(anchor, lambda: editor.apply(rng.choice(policies), anchor), unifies)

    def draw(anchor: Row) -> Triplet | None:
        easy_positive, hard_positive, easy_negative, hard_negative = POLICIES[anchor_type(anchor)]
        medium = [
            ("medium", easy_positive, hard_negative),
            ("medium", hard_positive, easy_negative),
        ]
        rng.shuffle(medium)
        # Each difficulty falls back on the ones after it.
        ladder = [
            ("hard", hard_positive, hard_negative),
            *medium,
            ("easy", easy_positive, easy_negative),
        ]
        (difficulty,) = rng.choices(list(_MIX), list(_MIX.values()))
        for name, positives, negatives in ladder[{"hard": 0, "medium": 1, "easy": 3}[difficulty] :]:
            positive = partner(anchor, positives, unifies=True)
            if positive and (negative := partner(anchor, negatives, unifies=False)):
                return Triplet(anchor, positive, negative, name)
        return None

    return draw


def _at_random(atoms: list[Row], rng: random.Random) -> Callable[[Row], Triplet | None]:
    """The earlier method: both partners are drawn from the list of anchors."""
    by_predicate = defaultdict(list)
    for atom in atoms:
        by_predicate[atom[0]].append(atom)

    def draw(anchor: Row) -> Triplet | None:
        positive = _find(anchor, lambda: rng.choice(by_predicate[anchor[0]]), unifies=True)
        negative = _find(anchor, lambda: rng.choice(atoms), unifies=False)
        return Triplet(anchor, positive, negative, "random") if positive and negative else None

    return draw
