"""Write a new workbook or a new sheet. Its XML is made as text, which takes far less memory than a tree."""

import io
from collections.abc import Sequence
from itertools import chain
from xml.sax.saxutils import escape

from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.workbook.book import Book, check_sheet_name
from langur.connectors.workspace.workbook.package import namespace_of
from langur.connectors.workspace.workbook.references import MAX_COLUMNS, MAX_ROWS, column_letters
from langur.connectors.workspace.workbook.worksheet import INLINE_TEXT, has_loose_space, stored
from langur.data.json_output import as_text
from langur.system.extras import require

NARROWEST, WIDEST, SAMPLE_ROWS = 12, 50, 200


def new_workbook(names: Sequence[str], rows: Rows, name: str | None) -> bytes:
    empty, data = require("openpyxl", "documents").Workbook(), io.BytesIO()
    if name is not None:
        check_sheet_name(name)
        empty.remove(empty.active)
        empty.create_sheet(name)
    empty.save(data)
    book = Book(data.getvalue())
    write_new_sheet(book, book.sheets[0].part, names, rows)
    return book.package.to_bytes()


def write_new_sheet(book: Book, part: str, names: Sequence[str], rows: Rows) -> None:
    check_fits(names, rows)
    xml = io.BytesIO()
    xml.write(f'<worksheet xmlns="{namespace_of(book.root)}">'.encode())
    if names:
        columns = (
            f'<col min="{column}" max="{column}" width="{width}" customWidth="1"/>'
            for column, width in enumerate(column_widths(names, rows), 1)
        )
        last = f"{column_letters(len(names))}{len(rows) + 1}"
        xml.write(f'<dimension ref="A1:{last}"/><cols>{"".join(columns)}</cols>'.encode())
    xml.write(b"<sheetData>")
    for row, values in enumerate(chain([names], rows), 1):
        cells = (_cell(book, f"{column_letters(column)}{row}", value) for column, value in enumerate(values, 1))
        xml.write(f'<row r="{row}">{"".join(cells)}</row>'.encode())
    xml.write(b"</sheetData></worksheet>")
    book.package.replace(part, xml.getvalue())


def check_fits(names: Sequence[str], rows: Rows) -> None:
    if len(rows) >= MAX_ROWS or len(names) > MAX_COLUMNS:
        raise ValueError(f"Excel holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells. Write a .csv file.")


def column_widths(names: Sequence[str], rows: Rows) -> list[int]:
    """Return widths that fit the first rows. Excel shows a date in a column that is too narrow as ####."""
    lengths = (max(len(as_text(value)) for value in column) for column in zip(names, *rows[:SAMPLE_ROWS], strict=True))
    return [min(max(length + 2, NARROWEST), WIDEST) for length in lengths]


def _cell(book: Book, place: str, value: object) -> str:
    kind, text, style = stored(book, value, 0)
    if not text:
        return ""
    if kind == INLINE_TEXT:
        space, text = ' xml:space="preserve"' if has_loose_space(text) else "", escape(text, {"\r": "&#13;"})
        return f'<c r="{place}" t="{kind}"><is><t{space}>{text}</t></is></c>'
    return f'<c r="{place}" s="{style}" t="{kind}"><v>{text}</v></c>'
