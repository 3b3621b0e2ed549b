"""What the cells of a table hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from reasoner.kg.data.values import as_date, as_number
from reasoner.tables.database import Stored
from reasoner.tables.table import is_value

READERS = {"number": as_number, "date": as_date}

_MOST = 0.9  # of a column's cells, for the others to be slips
_GAPS = frozenset(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "-", "?"])
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")
_PADDED = re.compile(r"0[0-9]+")


class Column:
    """Its `cells` are `""` where they are empty, or hold one of its `gaps`."""

    def __init__(self, cells: Sequence[str], declared: str | None, empty: Collection[str]) -> None:
        spellings = set(cells) - {""}
        self.declared, self.gaps = declared, spellings.intersection(empty)
        if (marks := spellings & _GAPS) and (rest := spellings - marks - self.gaps):
            # Among numbers NA is a gap, and among names it is Namibia.
            self.gaps |= marks if all(map(_is_value, rest)) else set()
        self.cells = [c if c not in self.gaps else "" for c in cells] if self.gaps else cells
        self.counts = Counter(filter(None, self.cells))
        self.filled = self.counts.total()

    @cached_property
    def is_whole(self) -> bool:
        return bool(self.counts) and all(map(_WHOLE.fullmatch, self.counts))

    @cached_property
    def has_points(self) -> bool:
        """Whether it has whole numbers as `7.0`, as pandas stores them beside a gap."""
        return self.is_whole and any("." in cell for cell in self.counts)

    @cached_property
    def names(self) -> Sequence[str]:
        """The cells, as parts of ids."""
        return [cell.partition(".")[0] for cell in self.cells] if self.has_points else self.cells

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.names) - {""}

    @cached_property
    def value_type(self) -> str | None:
        """`number` or `date`, if nearly all cells are. One `007` makes them all codes."""
        if self.declared != "number" and any(map(_PADDED.fullmatch, self.counts)):
            return None
        for kind in READERS:
            strays = sum(self.counts[cell] for cell in self.strays(kind))
            if strays <= (1 - (0.5 if self.declared == kind else _MOST)) * self.filled:
                return kind if self.filled else None
        return None

    @cached_property
    def misspelled(self) -> str | None:
        """A number or a date such as `1,200`, in a column that mostly has cells of such a look."""
        alike = [cell for cell in self.counts if is_value(cell)]
        if self.value_type or 2 * len(alike) <= len(self.counts):
            return None
        odd = [cell for cell in alike if not cell.isdecimal()]
        fallback = odd[0] if 2 * len(odd) > len(self.counts) else None
        return next((cell for cell in odd if not _is_value(cell)), fallback)

    @property
    def repeats(self) -> bool:
        """Whether most cells share their text with another."""
        return 2 * sum(n for n in self.counts.values() if n > 1) > self.filled

    @cached_property
    def mean_length(self) -> float:
        return sum(len(cell) * n for cell, n in self.counts.items()) / max(self.filled, 1)

    def strays(self, kind: str) -> list[str]:
        """The cells that are no number, or no date."""
        return sorted(cell for cell in self.counts if READERS[kind](cell) is None)


class Cells:
    """Of one table."""

    def __init__(self, stored: Stored, empty: Collection[str]) -> None:
        self.stored, self.size = stored, len(stored)
        self.columns = {
            name: Column(cells, stored.types.get(name), empty)
            for name, cells in stored.columns.items()
        }
        self._counts: dict[tuple[str, ...], Counter[tuple[str, ...]]] = {}

    def __getitem__(self, column: str) -> Column:
        return self.columns[column]

    def rows(self, columns: Iterable[str]) -> Iterable[tuple[str, ...]]:
        return zip(*(self.columns[name].names for name in columns), strict=True)

    def counts(self, columns: Sequence[str]) -> Counter[tuple[str, ...]]:
        """Of the rows that have all these cells."""
        if (key := tuple(columns)) not in self._counts:
            self._counts[key] = Counter(filter(all, self.rows(key)))
        return self._counts[key]

    def is_complete(self, columns: Iterable[str]) -> bool:
        return all(self.columns[name].filled == self.size for name in columns)

    def is_unique(self, columns: Sequence[str]) -> bool:
        """And complete. A row that is there twice counts once."""
        return self.is_complete(columns) and len(self.counts(columns)) == self._distinct_rows

    @cached_property
    def _distinct_rows(self) -> int:
        return len(set(self.rows(self.columns)))


def _is_value(cell: str) -> bool:
    return any(read(cell) is not None for read in READERS.values())
