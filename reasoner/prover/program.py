"""A program, numbered and indexed for search."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count, islice, repeat
from pathlib import Path
from typing import Any, Self

from reasoner.errors import InputError
from reasoner.logic import goals as meaning
from reasoner.logic import linking
from reasoner.logic.builtins import refusal
from reasoner.logic.directives import NUMERALS
from reasoner.logic.facts.table import Column, Facts
from reasoner.logic.flattening import INTERNAL, External, Flattener
from reasoner.logic.goals import OVERRIDABLE, Signature, signature_of, spell
from reasoner.logic.linking import ALWAYS_FALSE
from reasoner.logic.modes import Helpers
from reasoner.logic.order import Optimum
from reasoner.logic.parser import Source, parse_source
from reasoner.logic.strata import stratify
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Term, Var, variables
from reasoner.logic.unification import substitute
from reasoner.prover.cells import FILLED, FILLED_TEST, Gaps, Repeats
from reasoner.prover.index import Index
from reasoner.prover.proof import HIDDEN, Proof, shown
from reasoner.prover.rows import DIFFERS, QUERY, SAME, Row, canonical
from reasoner.runtime.suggestions import did_you_mean

BUILT_IN = -1  # the clause that proves a comparison, or any other external

Tables = Mapping[str, Iterable[Iterable[Any]]]  # rows or a DataFrame, by predicate


class Program:
    """Facts and rules, in order.

    `rows` has a Horn clause for each of `clauses`, and after those the further branches of
    disjunctions and the auxiliary clauses.
    """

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
        self.symbols, self.declared = _Symbols(), sorted(declared)
        for signature in ((EQUAL, 2), (DIFFERENT, 2), ("?-", -1), *self.declared):
            self.symbols[signature]
        self.number_places: set[tuple[int, int]] = set()  # with `numerals`: of tables, for output
        self.optima = {self.symbols[name]: optimum for name, optimum in (optima or {}).items()}
        self.overridden = self._overridden()
        self._helpers = Helpers(self._written, self._places, self.overridden)
        # For each helper, the positions in its rows that a call must bind.
        self.needs = {self.symbols[s]: [1 + at for at in n] for s, n in self._helpers.needs.items()}
        self.version, self._keys = 0, None
        if self.tables:
            from reasoner.logic.facts.keys import Keys  # A program without tables starts sooner.

            compared = [(name, each.position - 1) for name, each in (optima or {}).items()]
            self._keys = Keys(self._written, self.tables, self.overridden, numerals, compared)
            for goals in queries:
                self._keys.join(goals)
            self._written, self.tables = self._keys.typed()
        self._build()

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

    def is_named(self, symbol: int) -> bool:
        """Whether it is a predicate that a user can call."""
        name = self.symbols.names[symbol]
        return symbol > QUERY and type(name) is tuple and not name[0].startswith(INTERNAL)

    def waits(self, row: Row) -> Row:
        """The terms that must be bound before the goal is tried."""
        if external := self.externals.get(row[0]):
            return row[1 : 1 + len(external.inputs)]
        return row[1:] if row[0] == DIFFERS else tuple(row[at] for at in self.needs.get(row[0], ()))

    def has_optima(self, query: Sequence[Row]) -> bool:
        """Whether its goals lead to a table with a mode, other than by way of an external."""
        return bool(self.optima) and any(self._reaches_optimum(goal[0]) for goal in query[1:])

    def is_test(self, predicate: int) -> bool:
        return predicate == DIFFERS or predicate in self.externals

    def defines(self, predicate: int) -> bool:
        return predicate in self.facts or predicate in self.rules

    def check_query(self, goals: Iterable[Atom], place: str = "<query>") -> None:
        """Raises InputError, with the nearest names, for a predicate that the program lacks."""
        for goal in meaning.called(goals, self.overridden):
            signature = (goal.predicate, len(goal.args))
            if signature not in self.symbols and signature not in ALWAYS_FALSE:
                known = (spell(s) for s, symbol in self.symbols.items() if self.is_named(symbol))
                name = spell(signature)
                cause = refusal(signature) or f"unknown predicate {name}{did_you_mean(name, known)}"
                raise InputError(f"{place}: {cause}")

    def query(self, goals: Sequence[Atom], place: str) -> tuple[list[Var], tuple[Row, ...]]:
        """The variables to report, and a clause with those in its head.

        A disjunction becomes one auxiliary goal.
        """
        self.check_query(goals, place)
        if self._keys:
            present = self._written, self.tables
            if self._keys.join(goals) and (typed := self._keys.typed()) != present:
                self._written, self.tables = typed
                self._build()
            goals = self._keys.typed_goals(goals)
        ways = meaning.branches(goals, self.overridden, place)
        shown = {variable for way in ways for variable in meaning.visible(way)}
        named = [v for v in variables(goals) if v in shown and v.name != "_"]
        bodies = [tuple(goals)]
        if len(ways) > 1 or self._helpers.may_wait(goals, checked=True):
            bodies = [self._flattener.clauses(Clause(Atom(""), way), place)[0].body for way in ways]
        if len(bodies) > 1:
            head = Atom(self._flattener.new_name(), tuple(named))
            self._flattener.auxiliary += (Clause(head, body) for body in bodies)
            bodies = [(head,)]
        first = len(self.rows)
        self._add_internal()
        rows, numbers = self.encode(bodies[0])
        self._guard(first)
        clause = ((QUERY, *(numbers[variable] for variable in named)), *rows)
        return named, self._gaps.guarded(clause) if self._gaps else clause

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
        """For an external, its goal."""
        terms = self.terms(canonical(row)[1:])
        if not (external := self.externals.get(row[0])):
            return Atom(self.symbols.names[row[0]][0], terms)
        own = zip(external.inputs + external.output, terms, strict=True)
        values: dict[Var, Term] = {
            v: t for v, t in own if isinstance(v, Var) and not isinstance(t, Var)
        }
        return substitute(external.goal, values)

    def clause(self, number: int) -> Clause | None:
        """That one of `rows` was written as. None for one of our own."""
        number = self.origins.get(number, number)
        if not 0 <= number < self.num_clauses:
            return None
        return self._written[number] if number < len(self._written) else self._fact(number)

    def proof(self, row: Row, clause: int, premises: tuple[Proof, ...]) -> Proof:
        if not self._gaps:
            return Proof(self.atom(row), self.clause(clause), premises)
        if self.is_hidden(row):
            return HIDDEN
        return Proof(self.atom(row), self.clause(clause), shown(premises))

    def is_hidden(self, goal: Row) -> bool:
        """Whether it is a test of our own that a cell is not empty."""
        return goal[0] == self.symbols.get(FILLED)

    def matching_facts(self, pattern: Row) -> list[tuple[Any, ...]]:
        """Each unifying fact, as an instance of `pattern` and a clause number."""
        return self.facts[pattern[0]].matching(pattern) if pattern[0] in self.facts else []

    def matching_rules(self, pattern: Row) -> list[int]:
        index = self.rules.get(pattern[0])
        return sorted([entry[1] for entry in index.matching(pattern)]) if index else []

    def rules_of(self, predicate: int) -> list[int]:
        arity = self.symbols.names[predicate][1]
        return self.matching_rules((predicate, *range(-1, -1 - arity, -1)))

    def _fact(self, number: int) -> Clause:
        return Clause(self.atom(self.rows[number][0]))

    def _overridden(self) -> set[Signature]:
        """Those built-in predicates that the program has a definition of."""
        names = {name for name, _ in OVERRIDABLE}
        own = {(name, len(args)) for (name, args), _ in self._written if name in names}
        return OVERRIDABLE & own.union(self.declared, (table.signature for table in self.tables))

    def _build(self) -> None:
        """Again whenever a query joins columns of different types. The symbols stay."""
        self.version += 1
        vars(self).pop("clauses", None)
        self.rows: list[tuple[Row, ...]] = []  # each clause's head and body
        # Entries are a head and its clause's number.
        self.facts: dict[int, Index] = defaultdict(Index)
        self.rules: dict[int, Index] = defaultdict(Index)
        self.externals: dict[int, External] = {}
        self.origins: dict[int, int] = {}  # the clause of each further branch
        self.cycles: dict[int, frozenset[int]] = {}  # of `optima`: the predicates on their cycles
        self.repeats = Repeats(self)
        self._gaps: Gaps | None = None
        self._reach_optima: dict[int, bool] = {}
        self._flattener = Flattener(self.overridden, self._helpers.needs)
        self.facts[SAME].add(((SAME, -1, -1), BUILT_IN))
        branches = self._add_clauses()
        self._add_tables()
        self.num_clauses = len(self.rows)
        for origin, branch in branches:
            self.origins[len(self.rows)] = origin
            self._add(branch)
        if self._flattener.externals or self.optima:
            self._stratify()
        self._add_internal()
        self._guard(0)

    def _guard(self, first: int) -> None:
        """Keeps empty cells out of the joins of the rules from that number on."""
        if None not in self.symbols:
            return
        if not self._gaps:
            self.externals[self.symbols[FILLED]], self._gaps, first = FILLED_TEST, Gaps(self), 0
        given: dict[int, Sequence[int]] = dict(self.needs)
        for external in self.externals.values():
            for head in external.inner:
                given[self.symbols[signature_of(head)]] = range(1, 1 + len(external.inputs))
        for number, rows in enumerate(self.rows[first:], first):
            if len(rows) > 1:
                self.rows[number] = self._gaps.guarded(rows, given.get(rows[0][0], ()))

    def _stratify(self) -> None:
        names = self.symbols.names
        flat = [[names[row[0]] for row in rows] for rows in self.rows if len(rows) > 1]
        groups = stratify(flat, self._flattener)
        for predicate in self.optima:
            own = groups.get(names[predicate])
            members = (self.symbols[name] for name, group in groups.items() if group == own)
            self.cycles[predicate] = frozenset([predicate, *members])

    def _reaches_optimum(self, predicate: int) -> bool:
        if predicate not in self._reach_optima:
            self._reach_optima[predicate] = not self.optima.keys().isdisjoint(
                self._reached(predicate)
            )
        return self._reach_optima[predicate]

    def _reached(self, predicate: int) -> set[int]:
        """It, and those that its rules call in turn, other than by way of an external."""
        found, left = {predicate}, [predicate]
        while left:
            rules = (self.rows[number] for number in self.rules_of(left.pop()))
            left += (new := {goal[0] for rows in rules for goal in rows[1:]} - found)
            found |= new
        return found

    def _add_clauses(self) -> list[tuple[int, Clause]]:
        """Returns the further branches, each after the number of its clause."""
        number_of, ground, further = self.symbols.__getitem__, defaultdict(list), []
        places = self._places
        for number, clause in enumerate(self._written):
            (predicate, args), body = clause
            if not body and len(args) == 2 and type(args[0]) is type(args[1]) is str:
                row: Row = number_of((predicate, 2)), number_of(args[0]), number_of(args[1])
            elif not body and Var not in map(type, args):
                row = tuple(map(number_of, ((predicate, len(args)), *args)))
            elif not self._helpers.may_wait(body, checked=number in places):
                self._add(clause)
                continue
            else:
                first, *others = self._flattener.clauses(clause, places.get(number) or str(clause))
                self._add(first)
                further += [(number, other) for other in others]
                continue
            ground[row[0]].append((row, number))
            self.rows.append((row,))
        for symbol, entries in ground.items():
            self.facts[symbol].add_ground(entries)
        return further

    def _add_tables(self) -> None:
        """No step runs Python code for each row, which would take three times as long."""
        may_repeat = set()
        for table in self.tables:
            symbol, columns, most_new = self.symbols[table.signature], [], 0
            for column in table.columns:
                known = len(self.symbols)
                columns.append(self._numbered(column))
                most_new = max(most_new, len(self.symbols) - known)
            rows = list(zip(repeat(symbol), *columns, strict=False))
            self.facts[symbol].add_ground(list(zip(rows, count(len(self.rows)))))
            self.rows += zip(rows)
            self.repeats.rows[symbol] += rows
            if most_new < len(rows):  # Otherwise some column tells all rows apart.
                may_repeat.add(symbol)
        self.repeats.keep(may_repeat)

    def _numbered(self, column: Column) -> Iterable[int]:
        if not (meanings := column.meanings):
            return self.symbols.numbers(column.cells)
        numbers = dict(zip(meanings, self.symbols.numbers(meanings.values()), strict=True))
        return map(numbers.__getitem__, column.cells)

    def _add(self, clause: Clause) -> None:
        rows, _ = self.encode([clause.head, *clause.body])
        (self.rules if clause.body else self.facts)[rows[0][0]].add((rows[0], len(self.rows)))
        self.rows.append(rows)

    def _add_internal(self) -> None:
        new = self._flattener
        while new.auxiliary:
            self._add(new.auxiliary.pop(0))
        self.externals |= {self.symbols[name]: each for name, each in new.externals.items()}
        new.externals.clear()


def _tables(facts: Tables | None) -> list[Facts]:
    if not facts:
        return []
    from reasoner.logic.facts.reading import from_rows

    return [from_rows(name, rows) for name, rows in facts.items()]


class _Symbols(dict[Any, int]):
    """Numbers constants, and predicates as (name, arity), when they are first looked up."""

    def __init__(self) -> None:
        self.names: list[Any] = []

    def __missing__(self, name: Any) -> int:
        number = self[name] = len(self.names)
        self.names.append(name)
        return number

    def numbers(self, names: Iterable[Any]) -> list[int]:
        """Of many at once, in one pass: a new name gets the size that the table has just then."""
        found = list(map(self.setdefault, names, iter(self.__len__, -1)))
        self.names += islice(self, len(self.names), None)
        return found
