"""GRiD: learns graph-like rules with a discrete diffusion model."""

from typing import TYPE_CHECKING, Any

from grid_jax.config import Config

if TYPE_CHECKING:
    from grid_jax.learning import learn

__all__ = ["Config", "learn"]


def __getattr__(name: str) -> Any:
    # Worker processes import this package for its host code, and must not wait for JAX.
    if name == "learn":
        from grid_jax.learning import learn

        return learn
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
