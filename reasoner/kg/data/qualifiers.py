"""The columns that change what a row says: that it is false, undirected, or about some type."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from reasoner.errors import InputError
from reasoner.tables import Table, cell_text, layouts
from reasoner.tables.layouts import places, plain

WORDS = ("truth", "negated", "directed", "head_type", "tail_type")  # of `--columns`

_TRUE = {"1", "+1", "1.0", "true", "t", "yes", "y"}
_FALSE = {"0", "-1", "0.0", "-1.0", "false", "f", "no", "n"}
_UNDIRECTED = {"undirected", "mutual"}
_NO_MARK = {"na", "nan", "null", "none"}  # as R, pandas and databases write an empty cell


@dataclass(frozen=True)
class Qualifiers:
    table: Table
    titles: Sequence[str]  # of all columns, as the header or `--columns` gives them
    taken: Collection[int | None]  # the places of the head, the relation and the tail
    ignored: Collection[int]  # by `_`, which hides no clear mark of a false row

    def denials(self) -> dict[int, set[str]]:
        """For each column that can mark a row as false, the words that do."""
        found = {
            at: _FALSE for at in self._places(layouts.VAGUE_TRUTHS) if is_truth(self.table, at)
        }
        for title, word in layouts.DENIALS.items():
            found |= {
                at: {word} for at in self._places([title]) if word in words_in(self.table, at)
            }
        for titles, words in ((layouts.TRUTHS, _FALSE), (layouts.NEGATIONS, _TRUE)):
            for at in (at for at in places(self.titles, titles) if at not in self.taken):
                odd = words_in(self.table, at) - _TRUE - _FALSE - _NO_MARK
                if odd and at not in self.ignored:
                    raise InputError(
                        f"{self.table.place(min(self.rows({at: odd})))}: {self.titles[at]} is"
                        f" {min(odd)!r:.60}, which is neither true nor false; to ignore the"
                        " column, give --columns with _ in its place"
                    )
                found |= {} if odd else {at: words}
        return found

    def directions(self) -> dict[int, set[str]]:
        """For each column that can mark a row as undirected, the words that do."""
        found = self._places(layouts.DIRECTIONS)
        return {
            at: _UNDIRECTED | _FALSE for at in found if is_direction(self.table, at, self.titles)
        }

    def type_of(self, end: int, role: str) -> int | None:
        """The place of `source_type`, for `source` or `source_id`."""
        title = plain(self.titles[end]) if self.titles[end:] else role
        stems = title, title.removesuffix("id"), title.removesuffix("name"), role
        titles = [stem + ending for stem in stems for ending in layouts.TYPE_ENDINGS]
        return next(iter(self._places(titles)), None)

    def rows(self, marks: dict[int, set[str]]) -> set[int]:
        """Those that have one of the marks."""
        found: set[int] = set()
        for at, words in marks.items():
            cells = enumerate(self.table.columns[at])
            found.update(row for row, cell in cells if _word(cell) in words)
        return found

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
    is_gephis = set() < words_in(table, place) <= {"directed", "mixed", *_UNDIRECTED}
    return is_gephis or (title.endswith("directed") and is_truth(table, place))


def _word(cell: object) -> str:
    return cell_text(cell).strip().lower()
