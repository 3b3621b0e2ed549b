"""Tabled search, for a first answer, for all answers and for the most confident proofs."""
