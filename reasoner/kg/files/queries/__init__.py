"""Clauses as SQL and SPARQL queries over a user's own data."""
