"""Write a CSV or TSV file, or add rows to one in the file's own style."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Self

from langur.connectors.workspace import delimited
from langur.connectors.workspace.columns import DOTTED_DATE, LONGEST_VALUE
from langur.connectors.workspace.editing import TextFile
from langur.connectors.workspace.formats import FENCED
from langur.connectors.workspace.json_output import as_text
from langur.connectors.workspace.layout import find_table, places_of
from langur.connectors.workspace.numbers import read_number
from langur.connectors.workspace.sheet import Cell, Numbered, Row, Rows, filled
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import CandidateFinder, confirm
from langur.connectors.workspace.workbook.values import date_or_text

SAMPLE_ROWS = 200  # at each end of the table
SIGNED_NUMBER = re.compile(r"[+-][0-9.,]+([eE][+-]?[0-9]+)?%?")
SIGNS_SWAPPED = str.maketrans(".,", ",.")
DATE_PATTERNS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d")


def new_table(names: Sequence[str], rows: Rows, separator: str) -> bytes:
    return _lines(names, [names, *rows] if names else [], separator).encode()


def append_rows(data: bytes, names: Sequence[str], rows: Rows, usual_separator: str, code_page: str | None) -> bytes:
    file = TextFile(data, code_page)
    text = tidy(file.text.removeprefix("\ufeff"))
    if FENCED.fullmatch(text) or text.endswith("\x1a"):
        raise ValueError("ends with a code fence or a Ctrl-Z, which rows cannot follow. Read it, and write it whole.")
    sheet = delimited.read(text, usual_separator)
    old_rows, separator = list(sheet.rows), sheet.separator or usual_separator
    if (table := find_table(replace(sheet, rows=old_rows), names, "drop")) is None:
        return new_table(names, rows, usual_separator)
    places, width, body = places_of(table.header, names), len(table.header), list(table.body)
    for _, row in body:
        row += [""] * (width - len(row))

    samples = [row for _, row in body[:SAMPLE_ROWS] + body[SAMPLE_ROWS:][-SAMPLE_ROWS:]]
    columns = [{str(row[place]) for row in samples} - {""} for place in range(width)]
    usual_sign = _usual_sign(set().union(*columns), separator)
    styles = [ColumnStyle.of(cells, usual_sign) for cells in columns]
    if body:
        _refuse_notes(old_rows[body[-1][0] :])
        _refuse_total(body, styles)

    lines = []
    for values in rows:
        cells = {place: styles[place].text(value) for place, value in zip(places, values, strict=True)}
        lines.append([cells.get(place, "") for place in range(width)])
    start = "" if text.endswith("\n") else "\n"
    return file.with_added(start + _lines(table.header, lines, separator))


@dataclass(frozen=True)
class ColumnStyle:
    """How a column spells its numbers and dates."""

    decimal_sign: str
    holds_fractions: bool
    date_pattern: str | None

    @classmethod
    def of(cls, cells: Collection[str], usual_sign: str) -> Self:
        sign = _decimal_sign(cells)
        holds_fractions = sign is not None and all(read_number(cell) != (None, None) for cell in cells)
        patterns = [pattern for pattern in DATE_PATTERNS if all(_is_date(cell, pattern) for cell in cells)]
        # Where the day and the month could be either way round, ISO is the one form that nobody misreads.
        return cls(sign or usual_sign, holds_fractions, patterns[0] if len(patterns) == 1 else None)

    def number(self, cell: Cell) -> float | None:
        return read_number(str(cell))[self.decimal_sign == ","]

    def text(self, value: object) -> str:
        if isinstance(value, float | Decimal):
            return as_text(value).replace(".", self.decimal_sign)
        if isinstance(value, str) and self.holds_fractions and _decimal_sign([value]) not in (None, self.decimal_sign):
            return value.translate(SIGNS_SWAPPED)
        if self.date_pattern:
            day = date_or_text(value) if isinstance(value, str) else value
            if isinstance(day, date) and not isinstance(day, datetime):
                return day.strftime(self.date_pattern)
        return as_text(value)


def _refuse_notes(below: Sequence[Row]) -> None:
    if notes := filled(chain.from_iterable(below)):
        raise ValueError(
            f"has {str(notes[0])[:60]!r} below its table, which rows cannot follow. Read the table, and write it whole."
        )


def _refuse_total(body: Sequence[Numbered], styles: Sequence[ColumnStyle]) -> None:
    """Refuse a table whose first or last row is one that `read_table` takes for a total."""
    finder = CandidateFinder()
    finder.add([number for number, _ in body], [row for _, row in body])
    candidates = finder.finish()
    if not (at_ends := [one for one in candidates if one.index in (0, len(body) - 1)]):
        return
    skipped = {one.number for one in candidates}
    amounts = {
        place: [None if number in skipped else style.number(row[place]) for number, row in body]
        for place, style in enumerate(styles)
        if any(style.number(one.row[place]) is not None for one in at_ends)
    }
    totals = confirm(candidates, amounts, "drop")
    if total := next((one for one in at_ends if one.index in totals), None):
        raise ValueError(
            f"has a total in row {total.number}, which new rows would make wrong. Read the table, and write it whole."
        )


def _usual_sign(cells: Collection[str], separator: str) -> str:
    """Return the decimal sign for a column that shows none. Semicolons and dotted dates go with a comma."""
    return _decimal_sign(cells) or ("," if separator == ";" or any(map(DOTTED_DATE.match, cells)) else ".")


def _decimal_sign(cells: Iterable[str]) -> str | None:
    """Return the sign that the numbers agree on. One such as 1.200 fits both, and says nothing."""
    readings = (read_number(cell) for cell in cells if len(cell) <= LONGEST_VALUE)
    signs = {"," if point is None else "." for point, comma in readings if (point is None) != (comma is None)}
    return signs.pop() if len(signs) == 1 else None


def _is_date(text: str, pattern: str) -> bool:
    try:
        datetime.strptime(text, pattern)
    except ValueError:
        return False
    return True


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
