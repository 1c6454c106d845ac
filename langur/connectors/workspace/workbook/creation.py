"""Write a new workbook. This streams, so it takes far more rows than can be edited in place."""

import io
from collections.abc import Sequence
from typing import Any

from langur.connectors.workspace.json_output import as_text
from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.workbook.book import check_sheet_name
from langur.connectors.workspace.workbook.references import MAX_COLUMNS, MAX_ROWS, column_letters
from langur.connectors.workspace.workbook.values import cell_value
from langur.system.extras import require

NARROWEST, WIDEST, SAMPLE_ROWS = 12, 50, 200


def new_workbook(names: Sequence[str], rows: Rows, name: str | None) -> bytes:
    openpyxl = require("openpyxl", "documents")
    check_fits(names, rows)
    if name is not None:
        check_sheet_name(name)
    # Checked beforehand, since a workbook that is abandoned halfway leaves a temporary file.
    values = [[cell_value(value) for value in row] for row in [names, *rows]]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(name)
    for column, width in enumerate(column_widths(names, rows), 1):
        sheet.column_dimensions[column_letters(column)].width = width

    def cell(value: object) -> Any:
        made = openpyxl.cell.WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            made.data_type = "s"  # The library would store "=1+1" as a formula.
        return made

    for row in values:
        sheet.append([cell(value) for value in row])
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def check_fits(names: Sequence[str], rows: Rows) -> None:
    if len(rows) >= MAX_ROWS or len(names) > MAX_COLUMNS:
        raise ValueError(f"Excel holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells. Write a .csv file.")


def column_widths(names: Sequence[str], rows: Rows) -> list[int]:
    """Return widths that fit the first rows. Excel shows a date in a column that is too narrow as ####."""
    lengths = (max(len(as_text(value)) for value in column) for column in zip(names, *rows[:SAMPLE_ROWS], strict=True))
    return [min(max(length + 2, NARROWEST), WIDEST) for length in lengths]
