"""The one training loop: it restores, steps, records and saves."""

from collections.abc import Callable, Mapping
from typing import Any

from reasoner.hooks import Hooks, Snapshot, State

Curves = Mapping[str, Any]  # scalars by name; empty where a step records nothing


def train(
    stage: str,
    step: Callable[[Snapshot[State]], tuple[Snapshot[State], Curves]],
    first: Snapshot[State],
    total: int,
    hooks: Hooks,
) -> Snapshot[State]:
    """Goes on from the stage's checkpoint, or from `first`, until `total` steps are done.

    A step that must wait may return its snapshot as it was.
    """
    now = hooks.restore(stage, first.state) or first
    with hooks.stage(stage, total, now.step) as advance:
        while (before := now.step) < total:
            now, curves = step(now)
            if curves:
                hooks.record(stage, now.step, {name: float(x) for name, x in curves.items()})
            if now.step == total or (hooks.checkpoint_due() and now.step):
                hooks.save(stage, now)
            advance(now.step - before)
    return now
