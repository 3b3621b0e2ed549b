"""Algorithm 1's `Score`, which the paper leaves undefined: the choices, on held-out counts."""

from collections.abc import Callable

from reasoner.kg.rules.counts import UNSEEN, Counts


def _confidence(counts: Counts) -> float:
    return counts.held_out.smoothed_confidence


# A higher power lets one good rule outweigh many weak ones that repeat each other. The first
# is taken where validation facts cannot tell them apart.
SCORES: dict[str, Callable[[Counts], float]] = {
    "confidence_fourth": lambda counts: _confidence(counts) ** 4,
    "confidence_squared": lambda counts: _confidence(counts) ** 2,
    "confidence": _confidence,
    "pca_confidence": lambda counts: (
        counts.held_out.support / (counts.held_out.pca_body_size + UNSEEN)
    ),
    "quality": lambda counts: counts.held_out.quality,
}
