"""Datalog clauses and their Prolog syntax."""

from reasoner.logic.parser import parse_clauses, parse_query
from reasoner.logic.terms import Atom, Clause, Real, Text, Var

__all__ = ["Atom", "Clause", "Real", "Text", "Var", "parse_clauses", "parse_query"]
