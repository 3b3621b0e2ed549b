"""The one policy on which row of a table is its header.

1. A format that names its columns has a header, and `--header` or `--noheader` settles any other.
2. A row of known titles, or of those that `--columns` names, is the header. Comments and titles may
   stand above it.
3. Otherwise the manual's default holds. If the whole table contradicts it, the table is refused.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from reasoner.errors import InputError
from reasoner.tables.layouts import known_titles, usual_titles
from reasoner.tables.table import Table, cell_text, counted, is_value, listed

TITLE_ROWS = 10  # that may stand above a header

_COMMENT = re.compile("[#%]+ ")
_RULE = re.compile(r":?-+:?|=+")
_INDEX = re.compile(r"|Unnamed: 0")  # as pandas writes it, and as it reads that back


def with_header(
    table: Table, given: bool | None, default: bool | None, named: Collection[str]
) -> Table:
    """Takes the header, and what stands above it, off the rows. `named` is in lower case.

    A `default` of None is no header, without a check.
    """
    expected = bool(default if given is None else given)
    comments = _comments(table, expected)
    top = range(0 if given is False else min(comments + TITLE_ROWS + 1, len(table)))
    at = next((row for row in top if _is_known(table, row, comments, named, given)), None)
    if at is None and given is None and comments < len(table) and _has_index(table, comments):
        at = comments
    start = comments if at is None else at
    if start:
        table = table.below(start).noting(f"left out {counted(start, 'row')} at the top")
    if not len(table):
        return table
    if at is None and given is None and default is not None:
        (_check_header if default else _check_first_row)(table)
    if at is None and not expected:
        return table
    titles = [cell_text(column[0]) for column in table.columns]
    width = table.lengths[0] if table.lengths else len(titles)
    table = replace(table.below(1), header=tuple(titles[:width]), index=_has_index(table, 0))
    if len(table) and _is_rule(table.row(0), len(table.header or ())):
        table = table.below(1).noting("left out the dashes under the header")
    return table


def without_repeated_header(table: Table) -> Table:
    """As files have that were joined."""
    titles = [title or None for title in table.header or ()]
    if len(titles) < 2 or titles[1] not in table.columns[1]:
        return table
    rows = enumerate(zip(*table.columns[: len(titles)], strict=True))
    again = [row for row, cells in rows if list(cells) == titles]
    note = f"left out {counted(len(again), 'repeat')} of the header"
    return table.without(again).noting(note) if again else table


def _comments(table: Table, has_header: bool) -> int:
    """How many rows at the top are such. `# of items` may be a title, and `#tag` a name."""
    width = len(table.row(len(table) - 1)) if len(table) else 0
    for row in range(len(table)):
        cells = table.row(row) or [""]
        is_narrow = len(cells) == 1 < width and cells[0].startswith(("#", "%"))
        may_be_header = has_header and len(cells) == width
        is_marked = _COMMENT.match(cells[0] + " " * (table.separator == " "))
        if not (is_narrow or (is_marked and not may_be_header)):
            return row
    return len(table)


def _is_known(
    table: Table, row: int, comments: int, named: Collection[str], given: bool | None
) -> bool:
    titles = table.row(row)
    lower = [title.lower() for title in titles]
    is_named = bool(named) and set(named) <= set(lower)
    known = list(map(lower.index, named)) if is_named else known_titles(titles)
    if not known or (row < comments and len(titles) < len(table.row(len(table) - 1))):
        return False
    is_sure = is_named or len(known) > 2
    above = (table.row(other) for other in range(comments, row))
    if any(len(cells) >= len(titles) and all(cells[at] for at in known) for cells in above):
        if is_named or (is_sure and not given):
            raise InputError(
                f"{table.place(row)}: {listed(titles)} looks like a header, but rows stand above"
                " it; move it to the top, or give --noheader if it is a row like the others"
            )
        return False
    return is_sure or not any(_is_elsewhere(table, titles, at) for at in known)


def _is_elsewhere(table: Table, titles: list[str], place: int) -> bool:
    """Two words, such as `start` and `end`, are names if other rows have them too."""
    column, title = table.columns[place], titles[place]
    return column.count(title) > 1 and any(
        cell == title and table.row(row) != titles for row, cell in enumerate(column)
    )


def _has_index(table: Table, row: int) -> int:
    """1 if the row is a header above a DataFrame's row numbers, else 0."""
    first, *others = table.row(row) or [""]
    if not (_INDEX.fullmatch(first) and others and all(others)):
        return 0
    numbers = table.columns[0][row + 1 :]
    return int(bool(numbers) and all(cell_text(cell).isdecimal() for cell in numbers))


def _is_rule(cells: list[str], width: int) -> bool:
    filled = list(filter(None, cells))
    return len(filled) >= max(2, width - 2) and all(map(_RULE.fullmatch, filled))


def _check_header(table: Table) -> None:
    """Refuses a first row that is a header only by default, and looks like none."""
    titles = table.row(0)
    width = Counter(len(table.row(row)) for row in range(min(len(table), 50))).most_common(1)[0][0]
    if len(list(filter(None, titles))) < width - (not titles[0]):
        raise InputError(
            f"{table.place(0)}: the header has empty cells: {listed(titles)}; remove a title that"
            " stands above it, or give --header or --noheader"
        )
    numbers = [title for title in titles if is_value(title)]
    if numbers and titles != list(map(str, range(len(titles)))):
        cause = f"{numbers[0]} is a number or a date"
    elif name := _used_below(titles, table):
        cause = f"other rows have {name} too"
    elif numbers:
        cause = "it is all numbers"
    else:
        return
    raise InputError(
        f"{table.place(0)}: {listed(titles)} does not look like a header, since {cause}; give"
        " --noheader if it is a row like the others, or else --header"
    )


def _used_below(titles: list[str], table: Table) -> str | None:
    """A title that its own column has again, or one that holds the same kind of thing."""
    below, words = [column[1:] for column in table.columns], set(titles)
    for column in below:
        for title in sorted(words.intersection(column)):
            if not set(column).isdisjoint(filter(None, below[titles.index(title)])):
                return title
    return None


def _check_first_row(table: Table) -> None:
    """Refuses a first row that is data only by default, and looks like a header."""
    titles = table.row(0)
    is_counted = len(titles) > 1 and titles == list(map(str, range(len(table.columns))))
    if is_counted and len(table) > 1 and not any(map(is_value, table.row(1)[:2])):
        raise maybe_a_header(table, "it numbers the columns, as pandas does")
    is_short = table.lengths and table.lengths[0] < table.lengths[-1]  # That is its own error.
    if len(table) < 2 or is_short or not all(titles) or any(map(is_value, titles)):
        return

    def below(columns: int | None = None) -> Iterator[Iterator[object]]:
        return (filter(None, islice(column, 1, None)) for column in table.columns[:columns])

    def are_values(cells: Iterator[object]) -> bool:
        return is_value(next(cells, None)) and all(map(is_value, cells))

    is_two_facts = (len(table), len(titles)) == (2, 3)  # Their tails may well differ in kind.
    if not is_two_facts and any(map(are_values, below(len(titles)))):
        cause = "it has a word above a column of numbers or dates"
    elif words := usual_titles(titles):
        cause = f"no other row has {' or '.join(words)}"
    elif all(title[0].isupper() for title in titles) and not any(
        cell_text(cell)[0].isupper() for cells in below() for cell in cells
    ):
        cause = "no other row has capitals"
    else:
        return
    if all(map(set(titles).isdisjoint, below())):
        raise maybe_a_header(table, cause)


def maybe_a_header(table: Table, cause: str) -> InputError:
    return InputError(
        f"{table.place(0)}: {listed(table.row(0))} looks like a header, since {cause}; give"
        " --header if it is one, or else --noheader"
    )
