"""The number formats of an Excel file that carry meaning: leading zeros, percent signs and currencies.

calamine gives the bare number, so these are taken from the file itself.
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache

from langur.connectors.workspace.sheet import Cell, Row
from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.references import column_number
from langur.connectors.workspace.workbook.styles import FORMAT_LITERALS

Formatter = Callable[[int | float], Cell]

ZERO_PADDED = re.compile(r"00[0\\ -]*")  # a postcode, or the like
CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<![\[_])([$£¥\u20a0-\u20c0])")
REFERENCE = re.compile(rb'\sr="([A-Z]+)(\d+)"')


def apply_number_formats(book: Book, sheet_name: str, rows: list[Row], *, with_units: bool) -> None:
    """Replace numbers by the text that shows their leading zeros and, if asked, their percent or currency sign."""
    codes = book.styles.number_formats if book.package.related(book.package.main, "styles") else []
    formatters = {b"%d" % style: one for style, code in enumerate(codes) if (one := _formatter(code, with_units))}
    if not formatters:
        return
    styled_cell = re.compile(rb'<(?:\w+:)?c(?=\s)[^>]*?\ss="(%b)"[^>]*>' % b"|".join(formatters))
    for cell in styled_cell.finditer(book.package.read(book.worksheet(sheet_name).part)):
        if not (reference := REFERENCE.search(cell[0])):
            continue
        _apply(formatters[cell[1]], rows, int(reference[2]) - 1, column_number(reference[1].decode()) - 1)


def apply_formats_by_place(cells: Iterable[tuple[int, int, str]], rows: list[Row], *, with_units: bool) -> None:
    """Do the same for an .xls or .xlsb file, given the row, the column and the format's code of each number."""
    for row, column, code in cells:
        if formatter := _formatter(code, with_units):
            _apply(formatter, rows, row, column)


def _apply(formatter: Formatter, rows: list[Row], row: int, column: int) -> None:
    if row < len(rows) and column < len(rows[row]) and isinstance(value := rows[row][column], int | float):
        rows[row][column] = formatter(value)


@lru_cache
def _formatter(code: str, with_units: bool) -> Formatter | None:
    if ZERO_PADDED.fullmatch(code):
        return lambda value: str(value).zfill(code.count("0")) if isinstance(value, int) else value
    if not with_units:
        return None
    if "%" in FORMAT_LITERALS.sub("", code):
        return lambda value: f"{Decimal(str(value)).scaleb(2):f}%"
    if currency := CURRENCY.search(code):
        return lambda value: f"{value} {currency[1] or currency[2]}"
    return None
