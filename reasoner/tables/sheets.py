"""Excel's workbooks."""

import io
import re
import shlex
import warnings
from dataclasses import replace
from typing import Any

from reasoner.errors import InputError, LimitError
from reasoner.tables.frames import typed_cell
from reasoner.tables.table import Table, from_rows

_PADDED = re.compile("00+")  # a number format that shows 7 as 007
_MAX_CELLS, MAX_BYTES = 10**7, 2**30


def read_sheet(source: str, data: bytes, name: str | None) -> Table:
    """The sheet of that name, or the only visible one that holds anything."""
    sheet = _chosen(source, _workbook(source, data, values=False), name)
    if sheet.max_row * sheet.max_column > _MAX_CELLS:
        raise LimitError(
            f"{source}: spans {sheet.dimensions}, and the limit is {_MAX_CELLS:,} cells; save it"
            " as CSV"
        )
    formulas = [cell.coordinate for row in sheet.rows for cell in row if cell.data_type == "f"]
    if formulas:
        sheet = _workbook(source, data, values=True)[sheet.title]
    for place in formulas:
        if sheet[place].value is None and sheet[place].data_type == "n":
            raise InputError(
                f"{source}: the formula in {place} has no stored result; open the file in a"
                " spreadsheet and save it"
            )
    rows = [list(map(_cell, row)) for row in sheet.rows]
    for merged in sheet.merged_cells.ranges:  # A cell that spans rows holds for each of them.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    table = from_rows(source, f"the sheet {sheet.title!r}", rows, range(1, len(rows) + 1))
    return replace(table, typed=True)


def _workbook(source: str, data: bytes, values: bool) -> Any:
    import zipfile

    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_BYTES:
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                return openpyxl.load_workbook(io.BytesIO(data), data_only=values)
    except Exception as error:  # openpyxl passes on whatever a damaged part causes.
        raise InputError(f"{source}: cannot be read as an Excel workbook: {error}") from None
    raise LimitError(f"{source}: holds more than the limit of {MAX_BYTES >> 30} GiB of text")


def _chosen(source: str, workbook: Any, name: str | None) -> Any:
    sheets = workbook.worksheets
    if name is None:
        visible = (sheet for sheet in sheets if sheet.sheet_state == "visible")
        found = [s for s in visible if any(v is not None for row in s.values for v in row)]
    else:
        found = [sheet for sheet in sheets if sheet.title == name]
    if len(found) == 1:
        return found[0]
    if not found and name is None:
        raise InputError(f"{source}: has no visible sheet that holds anything")
    flags = " or ".join(f"--sheet={shlex.quote(sheet.title)}" for sheet in found or sheets)
    cause = "has several sheets" if name is None else f"has no sheet {name!r}"
    raise InputError(f"{source}: {cause}; give {flags}")


def _cell(cell: Any) -> Any:
    """An error, such as `#N/A`, is no value."""
    if type(cell.value) is int and _PADDED.fullmatch(cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return None if cell.data_type == "e" else typed_cell(cell.value)
