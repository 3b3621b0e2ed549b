"""The terms of a score, and what follows from it: ranks, probabilities and explanations."""
