"""Backward chaining on lists of goals: depth first, as in the Horn paper, and best first."""
