"""A program as its user wrote it: clauses, tables and directives."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from reasoner.errors import InputError
from reasoner.logic import goals as meaning
from reasoner.logic import linking
from reasoner.logic.builtins import refusal
from reasoner.logic.directives import NUMERALS
from reasoner.logic.facts.table import Facts
from reasoner.logic.goals import OVERRIDABLE, Signature, signature_of, spell
from reasoner.logic.linking import ALWAYS_FALSE
from reasoner.logic.modes import Helpers
from reasoner.logic.order import Optimum
from reasoner.logic.parser import Source, parse_source
from reasoner.logic.terms import Atom, Clause, Var
from reasoner.prover.database.cells import FILLED
from reasoner.prover.database.clauses import Database
from reasoner.prover.database.compiler import Compiler
from reasoner.prover.database.rows import Row, Rows
from reasoner.prover.proof import HIDDEN, Proof, shown
from reasoner.runtime.suggestions import did_you_mean

Tables = Mapping[str, Iterable[Iterable[Any]]]  # rows or a DataFrame, by predicate


class Program(Database):
    """Facts and rules, in order. A clause has the same number in `clauses` and in `rows`."""

    def __init__(
        self,
        clauses: Iterable[Clause],
        declared: Iterable[Signature] = (),
        *,
        tables: Iterable[Facts] = (),
        places: Mapping[int, str] | None = None,
        numerals: bool = False,
        optima: Mapping[Signature, Optimum] | None = None,
        queries: Sequence[Sequence[Atom]] = (),
    ) -> None:
        """
        Args:
            declared: Predicates that may be asked about although they have no clause.
            places: For messages, by the index of a clause.
            numerals: A name such as '42' is a number in arithmetic, whose results are such names.
            optima: The predicates that keep only their least or their greatest values.
            queries: Those that are known to follow, whose joins decide the tables' types too.
        """
        self._written, self.numerals, self._places = list(clauses), numerals, places or {}
        self.tables = [table for table in tables if table.columns]
        self.declared = sorted(declared)
        self.number_places: set[tuple[int, int]] = set()  # with `numerals`: of tables, for output
        self.overridden = self._overridden()
        self._helpers = Helpers(self._written, self._places, self.overridden)
        super().__init__(self.declared, optima or {}, self._helpers.needs)
        self.version, self._keys = 0, None
        if self.tables:
            from reasoner.logic.facts.keys import Keys  # A program without tables starts sooner.

            compared = [(name, each.position - 1) for name, each in (optima or {}).items()]
            self._keys = Keys(self._written, self.tables, self.overridden, numerals, compared)
            for goals in queries:
                self._keys.join(goals)
            self._written, self.tables = self._keys.typed()
        self._compile()

    @classmethod
    def parse(cls, text: str, source: str = "<text>", *, facts: Tables | None = None) -> Self:
        """Reads Prolog text. `facts` has rows or a DataFrame for each of some predicates."""
        return cls.link([parse_source(text, source)], tables=_tables(facts))

    @classmethod
    def load(cls, *paths: str | Path, facts: Tables | None = None) -> Self:
        """Reads one program from Prolog files."""
        return cls.link(linking.read_sources(paths), tables=_tables(facts))

    @classmethod
    def link(
        cls,
        sources: Sequence[Source],
        given: Iterable[Clause] = (),
        declared: Iterable[Signature] = (),
        *,
        tables: Iterable[Facts] = (),
        numerals: bool = False,
        queries: Sequence[Sequence[Atom]] = (),
    ) -> Self:
        """One program from `given` clauses, parsed texts and tables, whose calls are checked.

        `queries` has those that are known to follow.
        """
        declared = set(declared).union(*(source.directives.declared for source in sources))
        tables, clauses, places = list(tables), list(given), dict[int, str]()
        empty = {each.predicate for each in tables if not each.columns}  # Its calls give its width.
        calls = [call for source in sources for call in source.calls]
        declared.update(call for call in calls if call[0] in empty)
        for source in sources:
            rules = (pair for pair in source.starts.items() if source.clauses[pair[0]].body)
            places |= {len(clauses) + index: source.tokens.place(start) for index, start in rules}
            clauses += source.clauses
        linking.check_modules(sources, tables)
        program = cls(
            clauses,
            declared,
            tables=tables,
            places=places,
            numerals=numerals or any(source.directives.numerals for source in sources),
            optima=linking.optima_of(sources),
            queries=queries,
        )
        calls += (signature_of(goal) for goals in queries for goal in meaning.called(goals, ()))
        program._helpers.check_called(calls)
        predicates = (p for p in (*program.facts, *program.rules) if program.is_named(p))
        defined = dict.fromkeys(program.symbols.names[p] for p in predicates)
        for source in sources:
            linking.check_calls(source, defined, declared)
            linking.warn_of_singletons(source)
            linking.warn_of_strings(source, tables)
        return program

    @cached_property
    def clauses(self) -> list[Clause]:
        """A table's rows become clauses only here, since that takes longer than reading them."""
        return [*self._written, *map(self._fact, range(len(self._written), self.num_clauses))]

    def __str__(self) -> str:
        """Prolog text, in which each predicate without clauses is declared."""
        called = dict.fromkeys(row[0] for rows in self.rows for row in rows[1:])
        called |= dict.fromkeys(self.symbols[signature] for signature in self.declared)
        empty = (self.symbols.names[p] for p in called if self.is_named(p) and not self.defines(p))
        lines = [f":- dynamic {spell(name)}." for name in empty if name not in ALWAYS_FALSE]
        lines += [f":- {NUMERALS}."] * bool(self.numerals and (self.externals or self.optima))
        for predicate, (kind, position) in self.optima.items():
            name, arity = self.symbols.names[predicate]
            modes = (kind if at == position else Var("_") for at in range(1, 1 + arity))
            lines.append(f":- table {Atom(name, tuple(modes))}.")
        return "".join(f"{line}\n" for line in (*lines, *self.clauses))

    def check_query(self, goals: Iterable[Atom], place: str = "<query>") -> None:
        """Raises InputError, with the nearest names, for a predicate that the program lacks."""
        for goal in meaning.called(goals, self.overridden):
            signature = (goal.predicate, len(goal.args))
            if signature not in self.symbols and signature not in ALWAYS_FALSE:
                known = (spell(s) for s, symbol in self.symbols.items() if self.is_named(symbol))
                name = spell(signature)
                cause = refusal(signature) or f"unknown predicate {name}{did_you_mean(name, known)}"
                raise InputError(f"{place}: {cause}")

    def query(self, goals: Sequence[Atom], place: str) -> tuple[list[Var], Rows]:
        """The variables to report, and a clause with those in its head."""
        self.check_query(goals, place)
        if self._keys:
            present = self._written, self.tables
            if self._keys.join(goals) and (typed := self._keys.typed()) != present:
                self._written, self.tables = typed
                self._compile()
            goals = self._keys.typed_goals(goals)
        return self._compiler.query(goals, place)

    def clause(self, number: int) -> Clause | None:
        """That one of `rows` was written as. None for one of our own."""
        number = self._compiler.origins.get(number, number)
        if not 0 <= number < self.num_clauses:
            return None
        return self._written[number] if number < len(self._written) else self._fact(number)

    def proof(self, row: Row, clause: int, premises: tuple[Proof, ...]) -> Proof:
        if not self._compiler.gaps:
            return Proof(self.atom(row), self.clause(clause), premises)
        if self.is_hidden(row):
            return HIDDEN
        return Proof(self.atom(row), self.clause(clause), shown(premises))

    def is_hidden(self, goal: Row) -> bool:
        """Whether it is a test of our own that a cell is not empty."""
        return goal[0] == self.symbols.get(FILLED)

    def _fact(self, number: int) -> Clause:
        return Clause(self.atom(self.rows[number][0]))

    def _overridden(self) -> set[Signature]:
        """Those built-in predicates that the program has a definition of."""
        names = {name for name, _ in OVERRIDABLE}
        own = {(name, len(args)) for (name, args), _ in self._written if name in names}
        return OVERRIDABLE & own.union(self.declared, (table.signature for table in self.tables))

    def _compile(self) -> None:
        """Again whenever a query joins columns of different types."""
        self.version += 1
        vars(self).pop("clauses", None)
        self.clear()
        self._compiler = Compiler(self, self._helpers, self.overridden)
        self.num_clauses = self._compiler.add_program(self._written, self.tables, self._places)
        self.repeats = self._compiler.repeats


def _tables(facts: Tables | None) -> list[Facts]:
    if not facts:
        return []
    from reasoner.logic.facts.reading import from_rows

    return [from_rows(name, rows) for name, rows in facts.items()]
