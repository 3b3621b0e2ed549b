"""Facts from a table, whether a file, a frame or a caller's rows hold it."""

import logging
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.columns import ROLES, Columns, as_order, find_columns
from reasoner.kg.data.triples import Triples
from reasoner.kg.data.vocabulary import Triple
from reasoner.runtime.wording import counted
from reasoner.tables import Table, cell_text, is_frame, read_table
from reasoner.tables.frames import typed_cell
from reasoner.tables.layouts import find_layout, id_space
from reasoner.tables.qualifiers import WORDS, Qualifiers
from reasoner.tables.table import listed

Rows = Iterable[Iterable[str | int]]  # triples as a caller has them, or a frame

_log = logging.getLogger(__name__)


class FactTable:
    """Iterating gives each fact after its line, and logs how the table was read.

    Args:
        columns: The header's titles for the head, the relation and the tail; or what each column
            holds, with `_` for one to ignore.
        relation: For rows that have none.
        is_fixed: Whether the format settles everything, so that there is nothing to describe.
    """

    def __init__(
        self,
        table: Table,
        columns: Sequence[str] = (),
        relation: str = "edge",
        is_fixed: bool = False,
    ) -> None:
        self.source, self.is_fixed, self._relation = table.source, is_fixed, relation
        if is_fixed or not len(table):
            self.columns = Columns(0, 1, 2)
            table = table if len(table) else replace(table, columns=[[], [], []], header=None)
        else:
            self.columns = find_columns(table, columns)
        found = find_layout(table.header or ())
        self._layout = found and found[0]
        self.table = table = _one_name_a_cell(self._without_nodes(table), self.columns[:3])
        self.marks = marks = self._qualifiers()
        self._denials, self._directions = marks.denials(), marks.directions()
        self._false, self._both_ways = marks.rows(self._denials), marks.rows(self._directions)
        if self._layout and self._layout.undirected:
            self._both_ways = set(range(len(table)))
        self._types = self._types_of_ends()
        self._apart = with_types(self.typed_ids())
        self._rows, self._unnamed = self._named_rows()

    def __iter__(self) -> Iterator[tuple[int, Triple]]:
        """Without the rows that are marked false, or that lack a name."""
        return self._facts(self._false)

    def triples(self) -> Triples:
        """Those that iterating gives."""
        return self._kept(self._false, "false")[1]

    @property
    def has_types(self) -> bool:
        """Or id spaces."""
        return bool(self._types)

    @property
    def has_truths(self) -> bool:
        """Whether a column says which rows are false, even if none is."""
        return bool(self._denials)

    def negatives(self) -> list[Triple]:
        """Of a table that lists false facts: all its rows, unless it marks some as true."""
        if self._denials and not self._false:
            raise InputError(f"{self.source}: says which rows are false, and none of them is")
        true = set(range(len(self.table))) - self._false if self._false else set()
        return [fact for _, fact in self._facts(true, "true")]

    def affirmed(self) -> Iterator[tuple[int, Triple]]:
        """As iterating does, but without the rows whose truth is left empty."""
        if unjudged := self.marks.unjudged():
            return self._facts(self._false | unjudged, "false or not at all")
        return iter(self)

    def denied(self) -> list[Triple]:
        """The rows that are marked false."""
        rows = [self._rows[row] for row in sorted(self._false)]
        return rows + [self._rows[row][::-1] for row in sorted(self._false & self._both_ways)]

    def mirrored(self) -> set[Triple]:
        """Both facts of each undirected edge."""
        rows = (self._rows[row] for row in self._both_ways - self._false)
        return {each for fact in rows if all(fact) for each in (fact, fact[::-1])}

    def complete(self) -> Iterator[tuple[int, Triple]]:
        """As iterating does, but with the rows that are marked false."""
        return self._facts(set())

    def with_gaps(self) -> Iterator[tuple[int, Triple]]:
        """Every row as it stands, even one that is marked false or has an empty name."""
        self._report([])
        return zip(self.table.lines, self._rows, strict=True)

    def typed_ids(self) -> set[tuple[str, str]]:
        """Each entity that has a type or an id space, after that."""
        ends = (zip(t, self._names(at), strict=True) for at, t in self._types.items())
        return {pair for pairs in ends for pair in pairs if all(pair)}

    def keep_apart(self, entities: Container[str]) -> None:
        """Also writes an id with its type, as in `Film:1`, if `entities` has it so."""
        typed = (f"{kind}:{name}" for kind, name in self.typed_ids())
        if more := {name for name in typed if name in entities} - self._apart:
            self._apart |= more
            self._rows, self._unnamed = self._named_rows()

    def place(self, line: int) -> str:
        return self.source if self.is_fixed else f"{self.source}:{line}"

    def _named_rows(self) -> tuple[Triples, int]:
        """Also how many of them are edges without a relation of their own."""
        head, relation, tail = self.columns[:3]
        names = {at: self._names(at) for at in (head, relation, tail)}
        for at, types in self._types.items() if self._apart else ():
            cells = zip(types, names[at], strict=True)
            names[at] = [f"{t}:{n}" if f"{t}:{n}" in self._apart else n for t, n in cells]
        # Between its ends, a relation is part of a triple, and is missing if it is empty.
        is_edges = self._layout and self._layout.is_edges and not head < (relation or 0) < tail
        if unnamed := names[relation].count("") if is_edges or relation is None else 0:
            names[relation] = [name or self._relation for name in names[relation]]
        return Triples.of_columns([names[head], names[relation], names[tail]]), unnamed

    def _facts(self, denied: set[int], mark: str = "false") -> Iterator[tuple[int, Triple]]:
        return zip(*self._kept(denied, mark), strict=True)

    def _kept(self, denied: set[int], mark: str) -> tuple[Sequence[int], Triples]:
        """Lines, and their facts."""
        rows, lines = self._rows, self.table.lines
        gaps = np.flatnonzero(rows.has({""}, slice(None)).any(axis=0)).tolist()
        self._check_gaps(gaps)
        if gone := denied.union(gaps):
            kept = np.delete(np.arange(len(rows)), list(gone))
            rows, lines = rows[kept], [lines[row] for row in kept.tolist()]
        notes = [f"left out {counted(len(denied), 'row')} marked {mark}"] * bool(denied)
        is_logged = not self.is_fixed and _log.isEnabledFor(logging.INFO)
        if is_logged and (repeats := rows.repeats()):
            notes.append(f"{counted(repeats, 'repeat')} of a fact")
        if back := sorted(self._both_ways - gone):
            notes.append(f"{counted(len(back), 'undirected edge')}, read both ways")
            rows = rows + self._rows[np.array(back)].reversed()
            lines = [*lines, *(self.table.lines[row] for row in back)]
        self._report(notes)
        return lines, rows

    def _check_gaps(self, gaps: list[int]) -> None:
        """A row may leave a cell empty. One that ends too soon may have lost a separator."""
        table, needed = self.table, max(at or 0 for at in self.columns[:3]) + 1
        for row in gaps:
            if table.lengths and table.lengths[row] < needed:
                raise InputError(
                    f"{table.place(row)}: expected head, relation and tail in {len(table.columns)}"
                    f" cells, found {table.lengths[row]}: {listed(table.row(row))}; a cell is"
                    " missing or empty"
                )
        if gaps:
            role = ROLES[self._rows[gaps[0]].index("")]
            first = f"{self.place(table.lines[gaps[0]])}: the {role} is empty"
            if len(gaps) == len(table):
                raise InputError(f"{first}, and no row has all three names; give --columns")
            rows = "1 such row is" if len(gaps) == 1 else f"{len(gaps):,} such rows are"
            _log.warning("warning: %s; %s left out", first, rows)

    def _report(self, notes: list[str]) -> None:
        def column(place: int | None) -> str:
            if place is None:
                return f"{self._relation!r} for all"
            titles = (self.table.header or ())[place : place + 1]
            return f"column {place + 1}" + "".join(f" ({title})" for title in titles if title)

        if self.is_fixed or not len(self.table):
            return
        roles: list[tuple[str, int | None]] = list(zip(ROLES, self.columns[:3], strict=True))
        roles += [("false rows", at) for at in self._denials]
        if self._apart:
            names = counted(len(self._apart), "id")
            notes = [f"types keep {names} apart, as in {min(self._apart)}", *notes]
        if self._unnamed and self.columns.relation is not None:
            rows = counted(self._unnamed, "row")
            notes = [f"{self._relation!r} for {rows} without a relation", *notes]
        parts = [f"{role}: {column(at)}" for role, at in roles]
        _log.info("%s: %s", self.source, self.table.describe())
        _log.info("%s: %s", self.source, "; ".join(parts + notes))

    def _names(self, place: int | None) -> list[str]:
        if place is None:
            return [""] * len(self.table)
        column = self.table.columns[place]
        if self.table.separator and all(column):
            return column
        if self.table.name:  # A file's cells have lost their outer spaces, or are exact.
            return [cell if type(cell) is str else cell_text(cell) for cell in column]
        return [cell_text(cell) if self.is_fixed else cell_text(cell).strip() for cell in column]

    def _without_nodes(self, table: Table) -> Table:
        if not (self._layout and self._layout.lists_nodes):
            return table
        ends = zip(
            *(table.columns[at] for at in (self.columns.head, self.columns.tail)), strict=True
        )
        nodes = [row for row, pair in enumerate(ends) if pair == (None, None)]
        note = f"left out {counted(len(nodes), 'node')}"
        return table.without(nodes).noting(note) if nodes else table

    def _qualifiers(self) -> Qualifiers:
        titles = list(self.table.header or [""] * len(self.table.columns))
        words = dict(enumerate(self.columns.words[: len(titles)]))
        for at, word in words.items():
            if word in WORDS or (id_space(word) and word != titles[at].lower()):
                titles[at] = word
        ignored = [at for at, word in words.items() if word == "_"]
        return Qualifiers(self.table, titles, self.columns[:3], ignored)

    def _types_of_ends(self) -> dict[int, list[str]]:
        """For the head's column and the tail's, if they have any: each row's type."""
        found = {}
        spaces = self._layout.spaces if self._layout else {}
        for role, end in (("head", self.columns.head), ("tail", self.columns.tail)):
            title = self.marks.titles[end]
            if space := id_space(title) or spaces.get(title.lower()):
                found[end] = [space] * len(self.table)
            elif (at := self.marks.type_of(end, role)) is not None:
                found[end] = self._names(at)
        return found


def with_types(typed_ids: Collection[tuple[str, str]]) -> set[str]:
    """The names of ids that several types have. If there are any, then of all numbered ids too."""
    shared = {name for name, types in Counter(n for _, n in typed_ids).items() if types > 1}
    return {f"{t}:{n}" for t, n in typed_ids if n in shared or (shared and n.isdecimal())}


def read_fact_table(
    source: Any, columns: Sequence[str] | None = None, relation: str | None = None, **reading: Any
) -> FactTable:
    """Of anything that `read_table` takes. By default edges are named after their file."""
    given = [word.strip().lower() for word in columns or ()]
    if given and not as_order(given) and reading.get("header") is None:
        reading["header"] = True
    table = read_table(source, width=len(given) if given[3:] else 3, titles=given, **reading)
    return FactTable(table, given, relation or table.name or "edge")


def as_triples(rows: Rows, with_gaps: bool = False) -> Iterator[Triple]:
    """A whole number stands for the name that is spelled that way."""
    if is_frame(rows):
        table = read_fact_table(rows)
        yield from (fact for _, fact in (table.with_gaps() if with_gaps else table))
        return
    if isinstance(rows, str | PathLike):
        raise InputError(f"expected triples or a DataFrame, not {rows!r:.60}")
    for row in rows:
        if type(row) is tuple and len(row) == 3:  # Several times as quick as the patterns below.
            h, r, t = row
            if type(h) is type(r) is type(t) is str and h and r and t:
                yield row  # type: ignore[misc]
                continue
        match (
            row if type(row) is tuple else (row,) if isinstance(row, str | Mapping) else tuple(row)
        ):
            case (str(h), str(r), str(t)) if with_gaps or (h and r and t):
                yield h, r, t
            case (a, b, c) if all(isinstance(n, str | Integral) and n != "" for n in (a, b, c)):
                yield str(a), str(b), str(c)
            case (a, b, c) if with_gaps:
                yield cell_text(typed_cell(a)), cell_text(typed_cell(b)), cell_text(typed_cell(c))
            case _:
                raise InputError(f"{row!r} is not a head, a relation and a tail, each a name")


def as_negatives(rows: Rows) -> Iterable[Triple]:
    """Facts that are known to be false."""
    return read_fact_table(rows).negatives() if is_frame(rows) else as_triples(rows)


def _one_name_a_cell(table: Table, places: Sequence[int | None]) -> Table:
    """A list of names gives a row for each."""
    used = [at for at in places if at is not None]
    if table.separator or not any({tuple, dict} & set(map(type, table.columns[at])) for at in used):
        return table
    rows, lines = [], []
    for row, cells in enumerate(zip(*table.columns, strict=True)):
        lists = (
            c or [None] if at in used and type(c) is tuple else [c] for at, c in enumerate(cells)
        )
        for each in product(*lists):
            if odd := [each[at] for at in used if type(each[at]) in (tuple, dict)]:
                raise InputError(f"{table.place(row)}: expected a name, found {odd[0]!r:.60}")
            rows.append(each)
            lines.append(table.lines[row])
    columns = list(map(list, zip(*rows, strict=True)))
    table = replace(table, columns=columns, lines=lines, lengths=None)
    return table.noting("a list of names gives a row for each")
