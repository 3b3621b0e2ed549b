"""Small worlds whose true facts are all known, and files that lack some of them."""

import numpy as np

from reasoner.kg.data.vocabulary import Triple


def homes(seed: int, noise: float = 0.0, people: int = 1000) -> set[Triple]:
    """Everyone was born, lives and works in one city, but for a share of `noise`."""
    rng, true = np.random.default_rng(seed), set()
    for person in range(people):
        home = rng.integers(50)
        for relation in ("born_in", "lives_in", "works_in"):
            moved = relation != "born_in" and rng.random() < noise
            true.add((f"p{person}", relation, f"c{rng.integers(50) if moved else home}"))
    return true


def copies(seed: int, noise: float = 0.0) -> set[Triple]:
    """Three relations with many answers are the same, but for a share of `noise`."""
    rng, true = np.random.default_rng(seed), set()
    for good, shop in sorted({(i % 300, rng.integers(80)) for i in range(900)}):
        for relation in ("made_at", "sold_at", "kept_at"):
            moved = relation != "made_at" and rng.random() < noise
            true.add((f"g{good}", relation, f"s{rng.integers(80) if moved else shop}"))
    return true


def sample(true: set[Triple], lacking: float, seed: int) -> list[Triple]:
    """Without a random share of the facts."""
    rng = np.random.default_rng([seed, 1])
    return [fact for fact in sorted(true) if rng.random() >= lacking]
