"""A table whose cells are constants. An empty cell is None."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from reasoner.logic.goals import Signature
from reasoner.logic.terms import Constant

Kinds = frozenset[type]  # of constants

NAMES: Kinds = frozenset([str])


class Doubt(NamedTuple):
    """Why a column's names cannot serve as the numbers that they look like."""

    message: str
    is_readable: bool  # whether a decimal mark would make them numbers


class Column(NamedTuple):
    cells: Sequence[Constant]  # as they are spelled, in a table of text
    kinds: Kinds = NAMES  # of its terms
    meanings: Mapping[Constant, Constant] = MappingProxyType({})  # if any, of every cell
    doubt: Doubt | None = None

    def terms(self) -> Sequence[Constant]:
        return list(map(self.meanings.__getitem__, self.cells)) if self.meanings else self.cells

    def distinct(self) -> Mapping[Constant, Constant]:
        """Each cell with its term."""
        return self.meanings or dict(zip(self.cells, self.cells, strict=True))


class Facts(NamedTuple):
    predicate: str
    columns: list[Column]  # none if it is empty and has no header
    source: str = ""  # a file
    lines: Sequence[int] = ()  # of its rows
    notes: tuple[str, ...] = ()  # on how it was read

    @property
    def signature(self) -> Signature:
        return self.predicate, len(self.columns)
