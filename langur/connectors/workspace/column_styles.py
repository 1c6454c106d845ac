"""How the columns of a CSV file spell their numbers and dates, so that new values can match."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Self

from langur.connectors.workspace.columns import DOTTED_DATE, LONGEST_VALUE
from langur.connectors.workspace.numbers import read_number
from langur.connectors.workspace.sheet import Cell, Row
from langur.connectors.workspace.workbook.values import date_or_text
from langur.data.json_output import as_text

SAMPLE_ROWS = 200  # at each end of the table
SIGNS_SWAPPED = str.maketrans(".,", ",.")
DATE_PATTERNS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d")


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


def column_styles(rows: Sequence[Row], width: int, separator: str) -> list[ColumnStyle]:
    """Return the style of each of the first `width` columns. One that no row fills takes the file's decimal sign."""
    samples = [*rows[:SAMPLE_ROWS], *rows[SAMPLE_ROWS:][-SAMPLE_ROWS:]]
    columns = [{str(row[place]) for row in samples if place < len(row)} - {""} for place in range(width)]
    usual_sign = _usual_sign(set().union(*columns), separator)
    return [ColumnStyle.of(cells, usual_sign) for cells in columns]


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
