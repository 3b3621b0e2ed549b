"""Proves queries over Horn programs."""

from typing import TYPE_CHECKING, Any

from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, check_proof
from reasoner.prover.proving import Prover, Result

if TYPE_CHECKING:
    from reasoner.prover.guide import Guide

__all__ = ["Guide", "Program", "Proof", "Prover", "Result", "check_proof"]


def __getattr__(name: str) -> Any:
    # Only a guide needs NumPy, which would be half the time of a small query.
    if name == "Guide":
        from reasoner.prover.guide import Guide

        return Guide
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
