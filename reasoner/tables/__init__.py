"""The one reader and writer of tables. A library is imported only when a source needs it.

`read_table(source)` takes a path, a pandas, polars or Arrow frame, or rows, and gives a `Table`:

    table = read_table(Path("pay.csv"), header=None, file_format=None, sheet=None)
    table.name          # "pay"
    table.header        # ("name", "salary"), or None
    table.columns       # [["ann", "bob"], ["007", None]]: an empty cell is None
    table.typed         # False: every cell is text, as spelled. True for xlsx, Parquet and frames
    table.separator     # "," or another mark for a text table, else None
    table.index         # how many leading columns are a DataFrame's index
    table.place(1)      # "pay.csv:3", for a message about the second row
    table.describe()    # "commas; header: name, salary; 2 rows", and what was left out

Typed cells are `str`, `int`, `float` or `bool`, and a date is its ISO text; `cell_text` spells any
of them. Equal rows are all kept. What a text means as a number is the caller's to decide.
`reasoner.tables.header` has the one policy on headers. Its refusals name `--header`, `--noheader`,
`--file_format` and `--sheet`, which a command passes on under those names.

`TableWriter(file)` writes rows with tabs, and `format_row` gives one such line. Pass each name
through `as_text`, so that a spreadsheet does not run it. `read_table` undoes both.
"""

from typing import TYPE_CHECKING, Any

from reasoner.tables.table import Cell, Table, cell_text, is_value
from reasoner.tables.writing import TableWriter, as_text, format_row, from_text

if TYPE_CHECKING:
    from reasoner.tables.reading import FORMATS, extension, is_frame, read_table

__all__ = [
    "FORMATS",
    "Cell",
    "Table",
    "TableWriter",
    "as_text",
    "cell_text",
    "extension",
    "format_row",
    "from_text",
    "is_frame",
    "is_value",
    "read_table",
]


def __getattr__(name: str) -> Any:
    # The readers would add a tenth to the time of a small query, which only writes.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reasoner.tables import reading

    return getattr(reading, name)
