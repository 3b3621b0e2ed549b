"""Backward chaining, a goal at a time: depth first, best first and tabled."""
