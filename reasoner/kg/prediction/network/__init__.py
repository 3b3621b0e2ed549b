"""The evidence network without JAX: what it sees, its pass in NumPy, and its term of a score."""
