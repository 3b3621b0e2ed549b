"""Where tables follow SQL: an empty cell joins with nothing, and a sum takes each equal row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from operator import itemgetter

from reasoner.logic.flattening import INTERNAL, External
from reasoner.logic.terms import Builtin, Var
from reasoner.prover.database.clauses import Database
from reasoner.prover.database.rows import SAME, Row

Place = tuple[int, int]  # a predicate, and a position in its rows

# The test that is added to a clause for each variable that must not be empty. No proof shows it.
FILLED = INTERNAL + "filled", 1
FILLED_TEST = External(Builtin.of("atomic", Var("X")), (Var("X"),), (), "", None)


class Gaps:
    """Follows empty cells from the facts through the rules."""

    def __init__(self, program: Database) -> None:
        self._program, self._empty = program, program.symbols[None]
        stated = set[Place]()
        for predicate, index in program.facts.items():
            rows = list(map(itemgetter(0), index.without_variables))
            for at in range(1, len(rows[0]) if rows else 0):
                if self._empty in map(itemgetter(at), rows):
                    stated.add((predicate, at))
        self._places = _spread(program, stated, self._passed)

    def guarded(self, rows: Sequence[Row], given: Iterable[int] = ()) -> tuple[Row, ...]:
        """With its tests. At the `given` positions, the head has values from its caller."""
        head, *body = rows
        uses, passed = self._uses(body), [head[at] for at in given]
        uses.update(passed)
        joined = {term for term in self._doubtful(body, self._places, passed) if uses[term] > 1}
        joined |= {self._empty} & uses.keys()
        return (*rows, *((self._program.symbols[FILLED], term) for term in sorted(joined)))

    def _uses(self, body: Sequence[Row]) -> Counter[int]:
        """An external or a helper sees to its inputs itself."""
        program, uses = self._program, Counter[int]()
        for goal in body:
            if goal[0] not in program.externals:
                inputs = program.needs.get(goal[0], ())
                uses.update(term for at, term in enumerate(goal) if at not in inputs)
        return uses

    def _doubtful(
        self, body: Sequence[Row], places: Container[Place], given: Iterable[int] = ()
    ) -> set[int]:
        """The variables that may be empty, since no column without gaps has them too."""
        program, found, filled = self._program, set(given), set()
        for goal in body:
            is_stated = goal[0] not in program.rules and goal[0] in program.facts
            for at, term in enumerate(goal):
                if (goal[0], at) in places:
                    found.add(term)
                elif is_stated and program.facts[goal[0]].ground is not None:
                    filled.add(term)
        return {term for term in found - filled if term < 0}

    def _passed(self, body: Sequence[Row], places: Container[Place]) -> set[int]:
        uses = self._uses(body)
        return {term for term in self._doubtful(body, places) if uses[term] == 1}


class Repeats:
    """A predicate is a set, so a row that a table has twice is one fact, with a weight of two."""

    def __init__(self, program: Database) -> None:
        self._program = program
        self.rows: dict[int, list[Row]] = defaultdict(list)  # of each predicate's tables
        self.merged: dict[int, int] = {}  # how many repeat another, where any do

    def keep(self, suspects: Iterable[int]) -> None:
        """Only the `rows` of those of these predicates that have repeats."""
        sizes = {p: len(self.rows[p]) - len(set(self.rows[p])) for p in suspects}
        self.merged = {predicate: size for predicate, size in sizes.items() if size}
        self.rows = {predicate: self.rows[predicate] for predicate in self.merged}

    @cached_property
    def weights(self) -> dict[int, Counter[Row]]:
        return {predicate: Counter(rows) for predicate, rows in self.rows.items()}

    def lost(self, body: Sequence[Row], summed: Iterable[int]) -> int | None:
        """A table whose values reach the `summed` variables through a rule, which merges them."""
        program = self._program
        direct = {
            t
            for goal in body
            if goal[0] in program.facts.keys() - program.rules.keys()
            for t in goal
        }
        for table, places in self._reached.items():
            derived = {place for place in places if place[0] in program.rules}
            if not self._passed(body, derived, direct).isdisjoint(summed):
                return table
        return None

    @cached_property
    def _reached(self) -> dict[int, set[Place]]:
        program = self._program
        return {
            table: _spread(
                program,
                {(table, 1 + at) for at in range(program.symbols.names[table][1])},
                self._passed,
            )
            for table in self.merged
        }

    def _passed(
        self, body: Sequence[Row], places: Container[Place], safe: Container[int] = ()
    ) -> set[int]:
        """Also through arithmetic, but not through an aggregate or a table with a mode."""
        program = self._program
        plain = (goal for goal in body if goal[0] not in program.optima)
        found = {t for goal in plain for at, t in enumerate(goal) if (goal[0], at) in places}
        found = {term for term in found if term < 0 and term not in safe}
        steps = [goal[1:] for goal in body if goal[0] == SAME]
        steps += [step[::-1] for step in steps]
        for predicate, *terms in body:
            if (own := program.externals.get(predicate)) and own.output and not own.inner:
                steps.append(tuple(terms))
        while new := {s[-1] for s in steps if s[-1] < 0 and not found.isdisjoint(s)} - found:
            found |= new
        return found


def _spread(
    program: Database, places: set[Place], passed: Callable[[Sequence[Row], set[Place]], set[int]]
) -> set[Place]:
    """Adds each place in a head that holds a variable which its body has `passed` on."""
    rules, size = [rows for rows in program.rows if len(rows) > 1], 0
    while size < len(places):
        size = len(places)
        for head, *body in rules:
            own = passed(body, places)
            places.update((head[0], at) for at, term in enumerate(head) if term in own)
    return places
