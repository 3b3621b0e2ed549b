"""Horn clauses, numbered and indexed for search."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from reasoner.logic.flattening import INTERNAL, External
from reasoner.logic.goals import Signature
from reasoner.logic.modes import Needs
from reasoner.logic.order import Optimum
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Term, Var
from reasoner.logic.unification import substitute
from reasoner.prover.database.index import Entry, Index
from reasoner.prover.database.rows import DIFFERS, QUERY, SAME, Row, Rows, canonical

BUILT_IN = -1  # the clause that proves a comparison, or any other external


class Database:
    """What a search looks up. A `Compiler` fills it."""

    def __init__(
        self, declared: Iterable[Signature], optima: Mapping[Signature, Optimum], needs: Needs
    ) -> None:
        self.symbols = _Symbols()
        for signature in ((EQUAL, 2), (DIFFERENT, 2), ("?-", -1), *declared):
            self.symbols[signature]
        self.optima = {self.symbols[name]: optimum for name, optimum in optima.items()}
        # For each helper, the positions in its rows that a call must bind.
        self.needs = {self.symbols[name]: [1 + at for at in own] for name, own in needs.items()}
        self.clear()

    def clear(self) -> None:
        """Drops all clauses. The symbols stay."""
        self.rows: list[Rows] = []  # each clause's head and body
        # Entries are a head and its clause's number.
        self.facts: dict[int, Index] = defaultdict(Index)
        self.rules: dict[int, Index] = defaultdict(Index)
        self.externals: dict[int, External] = {}
        self.cycles: dict[int, frozenset[int]] = {}  # of `optima`: the predicates on their cycles
        self._reach_optima: dict[int, bool] = {}
        self.facts[SAME].add(((SAME, -1, -1), BUILT_IN))

    def add(self, clause: Clause) -> None:
        rows, _ = self.encode([clause.head, *clause.body])
        (self.rules if clause.body else self.facts)[rows[0][0]].add((rows[0], len(self.rows)))
        self.rows.append(rows)

    def is_named(self, symbol: int) -> bool:
        """Whether it is a predicate that a user can call."""
        name = self.symbols.names[symbol]
        return symbol > QUERY and type(name) is tuple and not name[0].startswith(INTERNAL)

    def defines(self, predicate: int) -> bool:
        return predicate in self.facts or predicate in self.rules

    def is_test(self, predicate: int) -> bool:
        return predicate == DIFFERS or predicate in self.externals

    def waits(self, row: Row) -> Row:
        """The terms that must be bound before the goal is tried."""
        if external := self.externals.get(row[0]):
            return row[1 : 1 + len(external.inputs)]
        return row[1:] if row[0] == DIFFERS else tuple(row[at] for at in self.needs.get(row[0], ()))

    def matching_facts(self, pattern: Row) -> list[Entry]:
        """Each unifying fact, as an instance of `pattern` and a clause number."""
        return self.facts[pattern[0]].matching(pattern) if pattern[0] in self.facts else []

    def matching_rules(self, pattern: Row) -> list[int]:
        index = self.rules.get(pattern[0])
        return sorted([entry[1] for entry in index.matching(pattern)]) if index else []

    def rules_of(self, predicate: int) -> list[int]:
        arity = self.symbols.names[predicate][1]
        return self.matching_rules((predicate, *range(-1, -1 - arity, -1)))

    def has_optima(self, query: Sequence[Row]) -> bool:
        """Whether its goals lead to a table with a mode, other than by way of an external."""
        return bool(self.optima) and any(self._reaches_optimum(goal[0]) for goal in query[1:])

    def encode(self, atoms: Iterable[Atom]) -> tuple[Rows, dict[Var, int]]:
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
