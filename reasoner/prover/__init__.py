"""Proves queries over Datalog programs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reasoner.prover.program import Program
from reasoner.prover.proof import Proof
from reasoner.prover.proving import Prover, Result

if TYPE_CHECKING:
    from reasoner.prover.checking import check_proof
    from reasoner.prover.guide import Guide
    from reasoner.prover.why_not import Miss

__all__ = ["Guide", "Miss", "Program", "Proof", "Prover", "Result", "check_proof"]

# A small query is mostly the time to start. Only a guide needs NumPy, which would double that.
_ON_DEMAND = {"Guide": "guide", "Miss": "why_not", "check_proof": "checking"}


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
