"""Write a CSV or TSV file, or add rows to one in the file's own style."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Self

from langur.connectors.workspace import delimited
from langur.connectors.workspace.editing import TextFile
from langur.connectors.workspace.formats import FENCED
from langur.connectors.workspace.json_output import as_text
from langur.connectors.workspace.layout import find_table, places_of
from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import total_label_of
from langur.connectors.workspace.workbook.values import date_or_text

SAMPLE_ROWS = 200
SIGNED_NUMBER = re.compile(r"[+-][0-9.,]+([eE][+-]?[0-9]+)?%?")
# Three digits after the sign could as well be thousands.
DECIMAL_SIGN = re.compile(r"\D{0,5}(?:\d+|\d{1,3}(?:[.,' \xa0]\d{3})+)([.,])(?:\d{1,2}|\d{4,})\D{0,5}")
DATE_PATTERNS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d")


def new_table(names: Sequence[str], rows: Rows, separator: str) -> bytes:
    return _lines(names, [names, *rows] if names else [], separator).encode()


def append_rows(data: bytes, names: Sequence[str], rows: Rows, usual_separator: str, code_page: str | None) -> bytes:
    file = TextFile(data, code_page)
    text = tidy(file.text.removeprefix("\ufeff"))
    if FENCED.fullmatch(text) or text.endswith("\x1a"):
        raise ValueError("ends with a code fence or a Ctrl-Z, which rows cannot follow. Read it, and write it whole.")
    sheet = delimited.read(text, usual_separator)
    if (table := find_table(sheet, names)) is None:
        return new_table(names, rows, usual_separator)
    separator = sheet.separator or usual_separator
    places = places_of(table.header, names)
    samples = [[str(cell) for cell in row] for _, row in islice(table.body, SAMPLE_ROWS)]
    if samples and len(table.header) > 1:
        _refuse_closing_total(text, separator)

    usual_sign = _decimal_sign(cell for row in samples for cell in row) or "."
    styles = [ColumnStyle.of([row[place] for row in samples if place < len(row)], usual_sign) for place in places]
    lines = []
    for row in rows:
        cells = {place: style.text(value) for place, style, value in zip(places, styles, row, strict=True)}
        lines.append([cells.get(place, "") for place in range(len(table.header))])
    start = "" if text.endswith("\n") else "\n"
    return file.with_added(start + _lines(table.header, lines, separator))


@dataclass(frozen=True)
class ColumnStyle:
    """How a column spells its numbers and dates."""

    decimal_sign: str
    date_pattern: str | None

    @classmethod
    def of(cls, cells: Sequence[str], usual_sign: str) -> Self:
        distinct = set(filter(None, cells))
        patterns = [pattern for pattern in DATE_PATTERNS if all(_is_date(cell, pattern) for cell in distinct)]
        # Where the day and the month could be either way round, ISO is the one form that nobody misreads.
        return cls(_decimal_sign(distinct) or usual_sign, patterns[0] if len(patterns) == 1 else None)

    def text(self, value: object) -> str:
        if isinstance(value, float | Decimal):
            return as_text(value).replace(".", self.decimal_sign)
        if self.date_pattern:
            day = date_or_text(value) if isinstance(value, str) else value
            if isinstance(day, date) and not isinstance(day, datetime):
                return day.strftime(self.date_pattern)
        return as_text(value)


def _refuse_closing_total(text: str, separator: str) -> None:
    last_line = text.rstrip(f" \n{separator}").rpartition("\n")[2]
    cells = next(csv.reader([last_line], delimiter=separator))
    if (label := total_label_of(cells)) and not any(map(_is_any_date, cells)):
        raise ValueError(
            f"ends with the row {label!r}, which new rows would make wrong. Read the table, and write it whole."
        )


def _decimal_sign(cells: Iterable[str]) -> str | None:
    signs = {match[1] for cell in cells if (match := DECIMAL_SIGN.fullmatch(cell))}
    return signs.pop() if len(signs) == 1 else None


def _is_date(text: str, pattern: str) -> bool:
    try:
        datetime.strptime(text, pattern)
    except ValueError:
        return False
    return True


def _is_any_date(text: str) -> bool:
    return any(_is_date(text, pattern) for pattern in ("%Y-%m-%d", *DATE_PATTERNS))


def _lines(header: Sequence[str], rows: Rows, separator: str) -> str:
    # Quotes keep another separator, inside the values, from looking like the table's own.
    doubtful = len(header) == 1 or set(delimited.SEPARATORS) & set("".join(header))
    others = re.compile(f"[{delimited.SEPARATORS.replace(separator, '')}]")
    quote_all = doubtful and any(others.search(as_text(value)) for row in rows for value in row)
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    )
    writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue()


def _escape_formula(value: object) -> str:
    text = tidy(as_text(value))
    return f"'{text}" if delimited.FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text
