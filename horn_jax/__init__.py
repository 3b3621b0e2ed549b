"""Learns a guide for the prover from embeddings in which atoms that unify lie close together."""

from typing import TYPE_CHECKING, Any

from horn_jax.config import Config

if TYPE_CHECKING:
    from horn_jax.learning import learn

__all__ = ["Config", "learn"]


def __getattr__(name: str) -> Any:
    # Making programs and comparing strategies need no JAX, which takes seconds to import.
    if name == "learn":
        from horn_jax.learning import learn

        return learn
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
