"""Ranked answers to a query of several atoms, each of them known or predicted."""
