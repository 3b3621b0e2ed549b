"""The columns that change what a row says: that it is false, undirected, or about some type."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from reasoner.errors import InputError
from reasoner.tables import layouts
from reasoner.tables.layouts import places, plain
from reasoner.tables.table import Table, cell_text, is_value

WORDS = ("truth", "negated", "directed", "head_type", "tail_type")  # of `--columns`

_TRUE = {"1", "+1", "1.0", "true", "t", "yes", "y"}
_FALSE = {"0", "-1", "0.0", "-1.0", "false", "f", "no", "n"}
_UNDIRECTED = {"undirected", "mutual"}
_GEPHI = {"directed", "mixed", *_UNDIRECTED}
_NO_MARK = {"na", "nan", "null", "none"}  # as R, pandas and databases write an empty cell
_FEW = 3  # other words, such as `unknown`, in a column of truth values


@dataclass(frozen=True)
class Qualifiers:
    table: Table
    titles: Sequence[str]  # of all columns, as the header or `--columns` gives them
    taken: Collection[int | None]  # the places of the head, the relation and the tail
    ignored: Collection[int]  # by `_`, which hides no clear mark of a false row

    def denials(self) -> dict[int, set[str]]:
        """For each column that can mark a row as false, the words that do."""
        found = dict.fromkeys(self.vague_truths(), _FALSE)
        for title, word in layouts.DENIALS.items():
            for at in (at for at in places(self.titles, [title]) if at not in self.taken):
                if words := {w for w in words_in(self.table, at) if word in w.split("|")}:
                    found[at] = words  # The Gene Ontology writes `NOT|enables`.
        for titles, words in ((layouts.TRUTHS, _FALSE), (layouts.NEGATIONS, _TRUE)):
            for at in (at for at in places(self.titles, titles) if at not in self.taken):
                odd = words_in(self.table, at) - _TRUE - _FALSE - _NO_MARK
                if odd and at not in self.ignored:
                    raise self._neither(at, odd)
                found |= {} if odd else {at: words}
        return found

    def unjudged(self) -> set[int]:
        """The rows whose truth is left empty. An empty mark of negation says that a row is true."""
        truths = (at for at, words in self.denials().items() if words == _FALSE)
        return self.rows({at: {"", *_NO_MARK} for at in truths})

    def vague_truths(self) -> list[int]:
        """Columns such as `label`, if they hold truth values. One that nearly does is refused."""
        found = self._places(layouts.VAGUE_TRUTHS)
        for at in found:
            words = words_in(self.table, at) - _NO_MARK
            odd = words - _TRUE - _FALSE
            has_both = words & {*_TRUE, "positive"} and words & {*_FALSE, "negative"}
            if has_both and 0 < len(odd) <= _FEW and not any(map(is_value, odd)):
                raise self._neither(at, odd)
        return [at for at in found if is_truth(self.table, at)]

    def directions(self) -> dict[int, set[str]]:
        """For each column that can mark a row as undirected, the words that do."""
        found = {}
        for at in self._places(layouts.DIRECTIONS):
            title = plain(self.titles[at])
            if is_direction(self.table, at, self.titles):
                found[at] = _UNDIRECTED | (_TRUE if title.endswith("undirected") else _FALSE)
            elif title.endswith("directed") and (odd := _odd_directions(self.table, at)):
                raise self._neither(at, odd)
        return found

    def type_of(
        self, end: int, role: str, endings: Sequence[str] = layouts.TYPE_ENDINGS
    ) -> int | None:
        """The place of `source_type`, for `source` or `source_id`."""
        title = plain(self.titles[end]) if self.titles[end:] else role
        stems = title, title.removesuffix("id"), title.removesuffix("name"), role
        titles = [stem + ending for stem in stems for ending in endings]
        return next(iter(self._places(titles)), None)

    def rows(self, marks: dict[int, set[str]]) -> set[int]:
        """Those that have one of the marks."""
        found: set[int] = set()
        for at, words in marks.items():
            cells = enumerate(self.table.columns[at])
            found.update(row for row, cell in cells if _word(cell) in words)
        return found

    def _neither(self, at: int, odd: set[str]) -> InputError:
        row = min(self.rows({at: odd}))
        return InputError(
            f"{self.table.place(row)}: {self.titles[at]} is"
            f" {cell_text(self.table.columns[at][row])!r:.60}, which is neither true nor false;"
            " write one of those, or to ignore the column, give --columns with _ in its place"
        )

    def _places(self, titles: Iterable[str]) -> list[int]:
        found = places(self.titles, list(titles))
        return [at for at in found if at not in self.taken and at not in self.ignored]


def words_in(table: Table, place: int) -> set[str]:
    """A column's different cells, in lower case."""
    column = table.columns[place]
    return set(map(_word, set(column) if table.separator else column)) - {""}


def is_truth(table: Table, place: int) -> bool:
    return set() < words_in(table, place) - _NO_MARK <= _TRUE | _FALSE


def is_direction(table: Table, place: int, titles: Sequence[str] = ()) -> bool:
    """Gephi's `Type`, or a column that says if an edge is `directed`."""
    title = plain((titles or table.header or ())[place])
    if title not in layouts.DIRECTIONS:
        return False
    if title.endswith("directed"):
        return bool(words_in(table, place)) and not _odd_directions(table, place)
    return set() < words_in(table, place) <= _GEPHI


def _odd_directions(table: Table, place: int) -> set[str]:
    return words_in(table, place) - _GEPHI - _TRUE - _FALSE - _NO_MARK


def _word(cell: object) -> str:
    return cell_text(cell).strip().lower()
