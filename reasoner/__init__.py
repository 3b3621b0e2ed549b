"""Logic, knowledge graphs and proving, on the host. Nothing here imports JAX."""

from reasoner.errors import InputError, LimitError

__all__ = ["InputError", "LimitError"]
