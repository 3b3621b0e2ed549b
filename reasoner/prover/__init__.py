"""Proves queries over Horn programs."""

from reasoner.prover.guide import Guide
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, check_proof
from reasoner.prover.proving import Prover, Result

__all__ = ["Guide", "Program", "Proof", "Prover", "Result", "check_proof"]
