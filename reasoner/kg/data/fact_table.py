"""Facts from the rows of a table, whether a file or a DataFrame holds it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Integral
from os import PathLike
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.columns import ROLES, TITLE_ROWS, Layout, Row, find_layout
from reasoner.kg.data.vocabulary import Triple

Rows = Iterable[Iterable[str | int]]  # triples as a caller has them, or a DataFrame

_log = logging.getLogger(__name__)


class FactTable:
    """It can be read once. A list of edges gets the name `relation`."""

    def __init__(
        self,
        source: str,
        rows: Iterable[Row],
        columns: Sequence[str] | None = None,
        *,
        relation: str = "edge",
        titled: bool = False,
        layout: Layout | None = None,
    ) -> None:
        self.source, self._relation, rows = source, relation, iter(rows)
        top = list(islice(rows, TITLE_ROWS + 1))
        trimmed = [(number, _trimmed(cells)) for number, cells in top]
        self.layout = layout or find_layout(source, trimmed, columns or (), titled and bool(top))
        self.is_guessed = not (layout or columns or (self.layout.header and not titled))
        self._rows, self._is_fixed = chain(top, rows), layout is not None

    def __iter__(self) -> Iterator[tuple[int, Triple]]:
        """Each fact after its line. Rows that lack a name are left out, with a warning."""
        left_out, first, is_empty = 0, "", True
        for number, fact in self.with_gaps(short_rows=False):
            if "" in fact:
                left_out += 1
                first = first or f"{self.place(number)}: the {ROLES[fact.index('')]} is empty"
            else:
                is_empty = False
                yield number, fact
        if left_out and is_empty:
            raise InputError(f"{first}, and no row has all three names; give --columns")
        if left_out:
            rows = "1 such row is" if left_out == 1 else f"{left_out:,} such rows are"
            _log.warning("warning: %s; %s left out", first, rows)

    def with_gaps(self, short_rows: bool = True) -> Iterator[tuple[int, Triple]]:
        """Also the rows with an empty name, and those that end too soon."""
        head, relation, tail, width, header, start = self.layout
        needed, titles = max(head, relation or 0, tail), header and header[1]
        for number, cells in self._rows:
            if number <= start:
                if header and number < start and len(_trimmed(cells)) >= 3:
                    _log.warning(
                        "warning: %s: is above the header, and is not read", self.place(number)
                    )
                continue
            if len(cells) > width:
                cells = cells[:width] + _trimmed(cells[width:])
            if cells == titles:  # Files were joined.
                continue
            if short_rows and len(cells) <= needed:
                cells = cells + [""] * (width - len(cells))
            if not needed < len(cells) <= width:
                raise self._misfit(number, cells)
            fact = cells[head], self._relation if relation is None else cells[relation], cells[tail]
            if "\n" in "".join(fact):
                raise InputError(
                    f"{self.place(number)}: a name runs over several lines; is a quote left open?"
                )
            yield number, fact

    def place(self, number: int) -> str:
        return self.source if self._is_fixed else f"{self.source}:{number}"

    def describe(self) -> str | None:
        """The columns, where the format has any."""

        def column(place: int) -> str:
            titles = self.layout.header[1] if self.layout.header else []
            return f"column {place + 1}" + "".join(f" ({t})" for t in titles[place : place + 1])

        head, relation, tail = self.layout[:3]
        named = f"{self._relation!r} for all" if relation is None else column(relation)
        text = f"head: {column(head)}; relation: {named}; tail: {column(tail)}"
        return None if self._is_fixed else text

    def _misfit(self, number: int, cells: list[str]) -> InputError:
        width = self.layout.width
        hint = "for a table with more columns, give --columns"
        return InputError(
            f"{self.place(number)}: expected head, relation and tail in {width} cells, found"
            f" {len(cells)}: {str(cells)[1:-1]:.100};"
            f" {hint if len(cells) > width else 'a cell is missing or empty'}"
        )


def is_frame(value: object) -> bool:
    return hasattr(value, "itertuples")  # pandas is no dependency.


def frame_table(frame: Any, columns: Sequence[str] | None = None) -> FactTable:
    """Rows are numbered from 1."""
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    rows = enumerate(chain([frame.columns], cells))
    texts = ((number, list(map(cell_text, row))) for number, row in rows)
    return FactTable("DataFrame", texts, columns, titled=True)


def cell_text(value: object) -> str:
    """A gap in a column of whole numbers makes pandas store them as floats."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def as_triples(rows: Rows, with_gaps: bool = False) -> Iterator[Triple]:
    """A whole number stands for the name that is spelled that way."""
    if is_frame(rows):
        table = frame_table(rows)
        yield from (fact for _, fact in (table.with_gaps() if with_gaps else table))
        return
    if isinstance(rows, str | PathLike):
        raise InputError(f"expected triples or a DataFrame, not {rows!r:.60}")
    for row in rows:
        match (row,) if isinstance(row, str | Mapping) else tuple(row):
            case (str(h), str(r), str(t)) if with_gaps or (h and r and t):
                yield h, r, t
            case (a, b, c) if all(isinstance(n, str | Integral) and n != "" for n in (a, b, c)):
                yield str(a), str(b), str(c)
            case (a, b, c) if with_gaps:
                yield cell_text(a), cell_text(b), cell_text(c)
            case _:
                raise InputError(f"{row!r} is not a head, a relation and a tail, each a name")


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty ones at the end."""
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]
