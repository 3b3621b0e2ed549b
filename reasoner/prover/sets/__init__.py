"""Finds all answers a set at a time, with NumPy."""
