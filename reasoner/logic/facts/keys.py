"""A type belongs to the columns that are joined, so that 12, 12.0 and '12' are then one key.

A *key* is a set of argument places that rules and queries join, with their columns and constants.
Where those agree in their types, nothing changes. Otherwise a name that is spelled as a number is
usually written is that number, a whole float is an integer, and a number that is spelled like one
of the remaining names, such as 401.10, is that name.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial

from reasoner.errors import InputError
from reasoner.logic.arithmetic import constant, number_of
from reasoner.logic.facts.table import NAMES, Column, Facts, Kinds
from reasoner.logic.goals import Signature, resolved, signature_of
from reasoner.logic.order import TYPES
from reasoner.logic.terms import (
    AGGREGATE,
    AND,
    IDENTITIES,
    NOT,
    OR,
    ORDERS,
    Atom,
    Builtin,
    Clause,
    Constant,
    Real,
    Term,
    Var,
    format_term,
    variables,
)

_ARITHMETIC: Kinds = frozenset([complex])  # of a variable there: some number


class _Key:
    def __init__(self) -> None:
        self.parent: _Key | None = None
        self.places = 0
        self.columns: list[Column] = []
        self.kinds: set[Kinds] = set()  # of each column and constant
        self.spellings: set[str] = set()  # constants that are names, and numerals but no integers

    def root(self) -> "_Key":
        key = self
        while key.parent:
            key = key.parent
        return key

    def join(self, other: "_Key") -> None:
        small, large = sorted((self.root(), other.root()), key=lambda key: key.places)
        if small is not large:
            small.parent, large.places = large, large.places + small.places
            large.columns += small.columns
            large.kinds |= small.kinds
            large.spellings |= small.spellings

    @property
    def is_mixed(self) -> bool:
        kinds = self.kinds - {_ARITHMETIC}
        has_names = _ARITHMETIC in self.kinds and any(str in each for each in kinds)
        return bool(self.columns) and (len(kinds) > 1 or has_names)


_Typing = Callable[[Constant, Constant], Constant]  # from a spelling and its own term


class Keys:
    """The joins of each query are added to those of the rules."""

    def __init__(
        self,
        clauses: Sequence[Clause],
        tables: Sequence[Facts],
        defined: Container[Signature],
        numerals: bool,
        compared: Iterable[tuple[Signature, int]] = (),
    ) -> None:
        """With `numerals`, every term is a name. `compared` has further places of numbers."""
        self._clauses, self._tables, self._compared = clauses, tables, list(compared)
        self._defined, self._numerals = defined, numerals
        self._typings: dict[_Key, _Typing] = {}
        self._typed_state: list[object] = []  # of the keys, when the program was last typed
        self._start()

    def join(self, goals: Sequence[Atom]) -> bool:
        """Whether the program's types may have changed."""
        self._visit(goals, defaultdict(_Key), self._note)
        try:
            self._check()
        except InputError:
            self._start()
            raise
        if is_new := self._state() != self._typed_state:
            self._typings = {}
        return is_new

    def typed_goals(self, goals: Sequence[Atom]) -> tuple[Atom, ...]:
        """Of a query that has been joined."""
        self._visit(goals, own := defaultdict[Var, _Key](_Key), self._note)
        return self._visit(goals, own, self._constant)

    def typed(self) -> tuple[list[Clause], list[Facts]]:
        self._check()
        self._typed_state, clauses = self._state(), list(self._clauses)
        for number in self._concerned if any(self._typed_state) and not self._numerals else ():
            head, *body = self.typed_goals((clauses[number].head, *clauses[number].body))
            clauses[number] = Clause(head, tuple(body))
        return clauses, [
            table._replace(
                columns=list(map(self._column, self._keys(table.signature), table.columns))
            )
            for table in self._tables
        ]

    def _start(self) -> None:
        self._places: dict[Signature, list[_Key]] = {}
        self._typings, self._typed_state = {}, []
        for table in self._tables:
            for key, column in zip(self._keys(table.signature), table.columns, strict=True):
                key.columns.append(column)
                key.kinds |= {column.kinds} - {frozenset()}
        for signature, at in self._compared:
            self._keys(signature)[at].kinds.add(_ARITHMETIC)
        self._concerned = [
            number
            for number, (head, body) in enumerate(self._clauses)
            if body or not all(type(t) is str and number_of(t) is None for t in head.args)
        ]
        for head, body in map(self._clauses.__getitem__, self._concerned):
            self._visit((head, *body), defaultdict(_Key), self._note)

    def _keys(self, signature: Signature) -> list[_Key]:
        if signature not in self._places:
            self._places[signature] = [_Key() for _ in range(signature[1])]
            for key in self._places[signature]:
                key.places = 1
        return [key.root() for key in self._places[signature]]

    def _of_tables(self) -> list[_Key]:
        return [key for table in self._tables for key in self._keys(table.signature)]

    def _state(self) -> list[object]:
        return [
            k.is_mixed and (k.places, len(k.kinds), len(k.spellings)) for k in self._of_tables()
        ]

    def _check(self) -> None:
        for key in self._of_tables():
            has_numbers = any(kinds & {int, Real} for kinds in key.kinds)
            for doubt in filter(None, (column.doubt for column in key.columns)):
                if _ARITHMETIC in key.kinds or (has_numbers and doubt.is_readable):
                    raise InputError(doubt.message)

    def _visit(
        self, atoms: Iterable[Atom], own: dict[Var, _Key], visit: Callable[[_Key, Constant], Term]
    ) -> tuple[Atom, ...]:
        """Joins each variable with its places, and replaces each constant that has a place."""

        def at(key: _Key, term: Term) -> Term:
            if not isinstance(term, Var):
                return visit(key.root(), term)
            own[term].join(key)
            return term

        def visited(atom: Atom) -> Atom:
            name, parts = goal = resolved(atom, self._defined)
            is_built_in = isinstance(goal, Builtin)
            if goal.is_comparison or (is_built_in and name in (*IDENTITIES, *ORDERS)):
                return atom._replace(args=tuple(map(partial(at, _Key()), parts)))
            if not isinstance(goal, Builtin):
                return Atom(name, tuple(map(at, self._keys(signature_of(goal)), parts)))
            if name in (AND, OR, NOT):
                return Builtin.of(name, *map(visited, goal.parts)) if goal is atom else atom
            figures = Atom("", parts[::2]) if name == AGGREGATE else goal
            for variable in () if name in TYPES else variables([figures]):
                own[variable].root().kinds.add(_ARITHMETIC)
            if name == AGGREGATE and goal is atom:
                return Builtin.of(name, parts[0], visited(goal.parts[1]), parts[2])
            return atom

        return tuple(map(visited, atoms))

    def _note(self, key: _Key, term: Constant) -> Term:
        if isinstance(term, int | Real):
            key.kinds.add(frozenset([type(term)]))
        elif isinstance(term, str) and (number := number_of(term)) is not None:
            key.kinds.add(NAMES)
            key.spellings |= {term} - {format_term(number) if isinstance(number, int) else ""}
        return term

    def _constant(self, key: _Key, term: Constant) -> Term:
        return self._typing(key)(term, term) if key.is_mixed and not self._numerals else term

    def _column(self, key: _Key, column: Column) -> Column:
        if not (key.is_mixed or (self._numerals and column.kinds - NAMES)):
            return column
        typing = self._typing(key)
        meanings = {cell: typing(cell, term) for cell, term in column.distinct().items()}
        if meanings == column.distinct():
            return column
        if self._numerals:  # Its kinds say how to show it.
            return column._replace(meanings=meanings)
        kinds = frozenset(map(type, meanings.values())) - {type(None)}
        return column._replace(kinds=kinds, meanings=meanings)

    def _typing(self, key: _Key) -> _Typing:
        if key not in self._typings:
            names = key.spellings.union(*(c.cells for c in key.columns if str in c.kinds))
            kinds = frozenset().union(*key.kinds) if key.is_mixed else frozenset()
            typing = _as_name if self._numerals else _as_key
            self._typings[key] = partial(typing, names, bool(kinds & {int, str}))
        return self._typings[key]


def _as_key(
    names: Container[Constant], has_integers: bool, cell: Constant, term: Constant
) -> Constant:
    if isinstance(term, Real) and _spelling(cell, term) in names:
        term = _spelling(cell, term)
    if isinstance(term, str):
        if (number := number_of(term)) is None or term != repr(number):
            return term
        if isinstance(number, float) and number.is_integer() and str(int(number)) in names:
            return term  # Two names never become one.
        term = constant(number)
    return _whole(term) if has_integers else term


def _as_name(
    names: Container[Constant], has_integers: bool, cell: Constant, term: Constant
) -> Constant:
    if not isinstance(term, int | Real):
        return term
    if has_integers and _spelling(cell, term) not in names and isinstance(_whole(term), int):
        return format_term(_whole(term))
    return _spelling(cell, term)


def _spelling(cell: Constant, number: int | Real) -> str:
    """The cell's own, unless it takes a decimal comma or the like to read that."""
    value = number.value if isinstance(number, Real) else number
    return cell if isinstance(cell, str) and number_of(cell) == value else repr(value)


def _whole(term: Constant) -> Constant:
    return int(term.value) if isinstance(term, Real) and term.value.is_integer() else term
