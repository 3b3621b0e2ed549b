"""GRiD: learns graph-like rules with a discrete diffusion model."""

from typing import TYPE_CHECKING, Any

from grid_jax.config import Config

if TYPE_CHECKING:
    from grid_jax.learning import learn
    from grid_jax.runs import learn_run

__all__ = ["Config", "learn", "learn_run"]


def __getattr__(name: str) -> Any:
    # Worker processes import this package for its host code, and must not wait for JAX.
    if name == "learn":
        from grid_jax.learning import learn

        return learn
    if name == "learn_run":
        from grid_jax.runs import learn_run

        return learn_run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
