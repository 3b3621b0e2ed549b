"""Proves queries over Datalog programs."""

from typing import TYPE_CHECKING, Any

from reasoner.prover.checking import check_proof
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.proving import Prover, Result
from reasoner.prover.why_not import Miss

if TYPE_CHECKING:
    from reasoner.prover.guide import Guide

__all__ = ["Guide", "Miss", "Program", "Proof", "Prover", "Result", "check_proof"]


def __getattr__(name: str) -> Any:
    # Only a guide needs NumPy, which would be half the time of a small query.
    if name == "Guide":
        from reasoner.prover.guide import Guide

        return Guide
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
