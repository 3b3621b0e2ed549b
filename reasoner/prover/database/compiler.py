"""Turns clauses, tables and queries, as they are written, into a database's Horn clauses."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count, repeat

from reasoner.logic import goals as meaning
from reasoner.logic.facts.table import Column, Facts
from reasoner.logic.flattening import Flattener
from reasoner.logic.goals import Signature, signature_of
from reasoner.logic.modes import Helpers
from reasoner.logic.strata import stratify
from reasoner.logic.terms import Atom, Clause, Var, variables
from reasoner.prover.database.cells import FILLED, FILLED_TEST, Gaps, Repeats
from reasoner.prover.database.clauses import Database
from reasoner.prover.database.rows import QUERY, Row, Rows


class Compiler:
    """Fills an empty database.

    That gets a Horn clause for each written clause and each row of a table, in order; and after
    those, the further branches of disjunctions and the auxiliary clauses.
    """

    def __init__(
        self, database: Database, helpers: Helpers, overridden: Container[Signature]
    ) -> None:
        self._database, self._helpers, self._overridden = database, helpers, overridden
        self._flattener = Flattener(overridden, helpers.needs)
        self.origins: dict[int, int] = {}  # the clause of each further branch
        self.repeats = Repeats(database)
        self.gaps: Gaps | None = None  # if some cell is empty

    def add_program(
        self, clauses: Sequence[Clause], tables: Sequence[Facts], places: Mapping[int, str]
    ) -> int:
        """Returns the number of clauses and rows. `places` is by the index of a clause."""
        database, branches = self._database, self._add_clauses(clauses, places)
        self._add_tables(tables)
        number = len(database.rows)
        for origin, branch in branches:
            self.origins[len(database.rows)] = origin
            database.add(branch)
        if self._flattener.externals or database.optima:
            self._stratify()
        self._add_internal()
        self._guard(0)
        return number

    def query(self, goals: Sequence[Atom], place: str) -> tuple[list[Var], Rows]:
        """A disjunction becomes one auxiliary goal."""
        ways = meaning.branches(goals, self._overridden, place)
        shown = {variable for way in ways for variable in meaning.visible(way)}
        named = [v for v in variables(goals) if v in shown and v.name != "_"]
        bodies = [tuple(goals)]
        if len(ways) > 1 or self._helpers.may_wait(goals, checked=True):
            bodies = [self._flattener.clauses(Clause(Atom(""), way), place)[0].body for way in ways]
        if len(bodies) > 1:
            head = Atom(self._flattener.new_name(), tuple(named))
            self._flattener.auxiliary += (Clause(head, body) for body in bodies)
            bodies = [(head,)]
        first = len(self._database.rows)
        self._add_internal()
        rows, numbers = self._database.encode(bodies[0])
        self._guard(first)
        clause = ((QUERY, *(numbers[variable] for variable in named)), *rows)
        return named, self.gaps.guarded(clause) if self.gaps else clause

    def _add_clauses(
        self, clauses: Sequence[Clause], places: Mapping[int, str]
    ) -> list[tuple[int, Clause]]:
        """Returns the further branches, each after the number of its clause."""
        database = self._database
        number_of, ground, further = database.symbols.__getitem__, defaultdict(list), []
        for number, clause in enumerate(clauses):
            (predicate, args), body = clause
            if not body and len(args) == 2 and type(args[0]) is type(args[1]) is str:
                row: Row = number_of((predicate, 2)), number_of(args[0]), number_of(args[1])
            elif not body and Var not in map(type, args):
                row = tuple(map(number_of, ((predicate, len(args)), *args)))
            elif not self._helpers.may_wait(body, checked=number in places):
                database.add(clause)
                continue
            else:
                first, *others = self._flattener.clauses(clause, places.get(number) or str(clause))
                database.add(first)
                further += [(number, other) for other in others]
                continue
            ground[row[0]].append((row, number))
            database.rows.append((row,))
        for symbol, entries in ground.items():
            database.facts[symbol].add_ground(entries)
        return further

    def _add_tables(self, tables: Sequence[Facts]) -> None:
        """No step runs Python code for each row, which would take three times as long."""
        database = self._database
        may_repeat = set()
        for table in tables:
            symbol, columns, most_new = database.symbols[table.signature], [], 0
            for column in table.columns:
                known = len(database.symbols)
                columns.append(self._numbered(column))
                most_new = max(most_new, len(database.symbols) - known)
            rows = list(zip(repeat(symbol), *columns, strict=False))
            database.facts[symbol].add_ground(list(zip(rows, count(len(database.rows)))))
            database.rows += zip(rows)
            self.repeats.rows[symbol] += rows
            if most_new < len(rows):  # Otherwise some column tells all rows apart.
                may_repeat.add(symbol)
        self.repeats.keep(may_repeat)

    def _numbered(self, column: Column) -> Iterable[int]:
        symbols = self._database.symbols
        if not (meanings := column.meanings):
            return symbols.numbers(column.cells)
        numbers = dict(zip(meanings, symbols.numbers(meanings.values()), strict=True))
        return map(numbers.__getitem__, column.cells)

    def _add_internal(self) -> None:
        database = self._database
        new = self._flattener
        while new.auxiliary:
            database.add(new.auxiliary.pop(0))
        database.externals |= {database.symbols[name]: each for name, each in new.externals.items()}
        new.externals.clear()

    def _stratify(self) -> None:
        database = self._database
        names = database.symbols.names
        flat = [[names[row[0]] for row in rows] for rows in database.rows if len(rows) > 1]
        groups = stratify(flat, self._flattener)
        for predicate in database.optima:
            own = groups.get(names[predicate])
            members = (database.symbols[name] for name, group in groups.items() if group == own)
            database.cycles[predicate] = frozenset([predicate, *members])

    def _guard(self, first: int) -> None:
        """Keeps empty cells out of the joins of the rules from that number on."""
        database = self._database
        if None not in database.symbols:
            return
        if not self.gaps:
            database.externals[database.symbols[FILLED]] = FILLED_TEST
            self.gaps, first = Gaps(database), 0
        given: dict[int, Sequence[int]] = dict(database.needs)
        for external in database.externals.values():
            for head in external.inner:
                given[database.symbols[signature_of(head)]] = range(1, 1 + len(external.inputs))
        for number, rows in enumerate(database.rows[first:], first):
            if len(rows) > 1:
                database.rows[number] = self.gaps.guarded(rows, given.get(rows[0][0], ()))
