"""A Horn program, numbered and indexed for search."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

from reasoner.errors import InputError
from reasoner.logic.builtins import refusal
from reasoner.logic.names import quote
from reasoner.logic.parser import Signature, Source, parse_source
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Term, Var
from reasoner.prover.index import Index
from reasoner.prover.proof import Proof
from reasoner.prover.rows import Row, canonical
from reasoner.runtime.suggestions import did_you_mean
from reasoner.runtime.text import read_text

SAME, DIFFERS, QUERY = range(3)  # the symbols of `=`, of `\=`, and of a query's own head
BUILT_IN = -1  # the clause that proves a comparison

_ALWAYS_FALSE = {("fail", 0), ("false", 0)}

_log = logging.getLogger(__name__)


class Program:
    """Facts and rules, in order."""

    def __init__(self, clauses: Iterable[Clause], declared: Iterable[Signature] = ()) -> None:
        """`declared` lists predicates that may be asked about although they have no clause."""
        self.clauses = list(clauses)
        self.symbols = _Symbols()
        self._declared = sorted(declared)
        for signature in ((EQUAL, 2), (DIFFERENT, 2), ("?-", -1), *self._declared):
            self.symbols[signature]
        self.rows: list[tuple[Row, ...]] = []  # each clause's head and body
        # Entries are a head and its clause's number.
        self.facts: dict[int, Index] = defaultdict(Index)
        self.rules: dict[int, Index] = defaultdict(Index)
        self.facts[SAME].add(((SAME, -1, -1), BUILT_IN))
        number_of, ground = self.symbols.__getitem__, defaultdict(list)
        for number, ((predicate, args), body) in enumerate(self.clauses):
            if body or Var in map(type, args):
                rows, _ = self.encode([Atom(predicate, args), *body])
                (self.rules if body else self.facts)[rows[0][0]].add((rows[0], number))
            else:
                rows = (tuple(map(number_of, ((predicate, len(args)), *args))),)
                ground[rows[0][0]].append((rows[0], number))
            self.rows.append(rows)
        for symbol, entries in ground.items():
            self.facts[symbol].add_ground(entries)

    @classmethod
    def parse(cls, text: str, source: str = "<text>") -> Self:
        """Reads Prolog text. Raises InputError for anything but function-free Horn clauses."""
        return cls.link([parse_source(text, source)])

    @classmethod
    def load(cls, *paths: str | Path) -> Self:
        """Reads one program from Prolog files."""
        return cls.link([parse_source(read_text(Path(path)), str(path)) for path in paths])

    @classmethod
    def link(
        cls,
        sources: Sequence[Source],
        given: Iterable[Clause] = (),
        declared: Iterable[Signature] = (),
    ) -> Self:
        """One program from `given` clauses and parsed texts, whose calls are checked."""
        declared = set(declared).union(*(source.declared for source in sources))
        program = cls(chain(given, *(source.clauses for source in sources)), declared)
        defined = [_spell(program.symbols.names[p]) for p in {*program.facts, *program.rules}]
        for source in sources:
            for signature, token in source.calls.items():
                symbol = program.symbols[signature]
                if symbol > QUERY and not (program.defines(symbol) or signature in declared):
                    if cause := refusal(signature):
                        source.tokens.fail(token, cause)
                    if signature not in _ALWAYS_FALSE:
                        place, name = source.tokens.place(token), _spell(signature)
                        hint = did_you_mean(name, defined)
                        _log.warning("%s: warning: %s has no clauses%s", place, name, hint)
        return program

    def __str__(self) -> str:
        """Prolog text, in which each predicate without clauses is declared."""
        called = dict.fromkeys(row[0] for rows in self.rows for row in rows[1:])
        called |= dict.fromkeys(self.symbols[signature] for signature in self._declared)
        empty = (self.symbols.names[p] for p in called if p > QUERY and not self.defines(p))
        lines = [f":- dynamic {_spell(name)}." for name in empty if name not in _ALWAYS_FALSE]
        return "".join(f"{line}\n" for line in (*lines, *self.clauses))

    def defines(self, predicate: int) -> bool:
        return predicate in self.facts or predicate in self.rules

    def check_query(self, goals: Iterable[Atom], place: str = "<query>") -> None:
        """Raises InputError, with the nearest names, for a predicate that the program lacks."""
        for goal in goals:
            signature = (goal.predicate, len(goal.args))
            if signature not in self.symbols and signature not in _ALWAYS_FALSE:
                known = (_spell(s) for s in self.symbols.names[QUERY + 1 :] if type(s) is tuple)
                name = _spell(signature)
                cause = refusal(signature) or f"unknown predicate {name}{did_you_mean(name, known)}"
                raise InputError(f"{place}: {cause}")

    def encode(self, atoms: Iterable[Atom]) -> tuple[tuple[Row, ...], dict[Var, int]]:
        """Rows that share their variables, and each variable's number."""
        numbers: dict[Var, int] = {}

        def number(term: Term) -> int:
            if isinstance(term, Var):
                return numbers.setdefault(term, ~len(numbers))
            return self.symbols[term]

        rows = ((self.symbols[name, len(args)], *map(number, args)) for name, args in atoms)
        return tuple(rows), numbers

    def terms(self, row: Iterable[int]) -> tuple[Term, ...]:
        names = self.symbols.names
        return tuple([names[t] if t >= 0 else Var(f"_{~t}") for t in row])

    def atom(self, row: Row) -> Atom:
        return Atom(self.symbols.names[row[0]][0], self.terms(canonical(row)[1:]))

    def proof(self, row: Row, clause: int, premises: tuple[Proof, ...]) -> Proof:
        return Proof(self.atom(row), None if clause == BUILT_IN else self.clauses[clause], premises)

    def matching_facts(self, pattern: Row) -> list[tuple[Any, ...]]:
        """Each unifying fact, as an instance of `pattern` and a clause number."""
        return self.facts[pattern[0]].matching(pattern) if pattern[0] in self.facts else []

    def matching_rules(self, pattern: Row) -> list[int]:
        index = self.rules.get(pattern[0])
        return sorted([entry[1] for entry in index.matching(pattern)]) if index else []


class _Symbols(dict[Any, int]):
    """Numbers constants, and predicates as (name, arity), when they are first looked up."""

    def __init__(self) -> None:
        self.names: list[Any] = []

    def __missing__(self, name: Any) -> int:
        number = self[name] = len(self.names)
        self.names.append(name)
        return number


def _spell(signature: Signature) -> str:
    return f"{quote(signature[0])}/{signature[1]}"
