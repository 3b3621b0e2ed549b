"""A learned run as one object: what can be asked of it, its edits and its folder."""

from reasoner.run.constraints import LearnedConstraint
from reasoner.run.listing import LearnedRule
from reasoner.run.results import Results
from reasoner.run.run import Run
from reasoner.run.theory import Theory

__all__ = ["LearnedConstraint", "LearnedRule", "Results", "Run", "Theory"]
