"""Typing a column. One cell can be ambiguous (1.234, 01/02/2024), so the whole column decides."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NoReturn

from langur.connectors.workspace.dates import read_date
from langur.connectors.workspace.numbers import CURRENCY, PLAIN, exact_number, plain_value, read_decimal, read_number
from langur.connectors.workspace.sheet import Cell, Row

Kind = Literal[
    "text",
    "number",
    "decimal",
    "date",
    "number_point",
    "number_comma",
    "decimal_point",
    "decimal_comma",
    "date_dmy",
    "date_mdy",
]
Value = Cell | None

# The accounting format shows nothing as a dash beside its currency.
MISSING = re.compile(rf"(?:{CURRENCY})?\s*+[-–—]+\s*+(?:{CURRENCY})?|(?i:n/?a|nan|null|none)|\\N|")
LONGEST_VALUE = 100
DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.(19|20)\d\d\b")
YEAR = re.compile(r"(19|20)\d\d")  # as likely to be a column's name as a value
YEAR_FIRST = re.compile(r"(1[3-9]|2\d)[-/.](\d\d)[-/.](\d\d)\b")


@dataclass(frozen=True)
class Notation:
    """A type of value that is written in two rival styles."""

    styles: tuple[Kind, Kind]
    read: Callable[[Cell], tuple[Value, Value]]
    # Whether the table shows the first style to be meant, given the cells that fit both and the table's first rows.
    implies_first: Callable[[list[str], Sequence[Row]], bool]


def _implies_point(_: list[str], sample: Sequence[Row]) -> bool:
    """Tell whether other columns have a decimal point, and none has a decimal comma or a date with dots."""
    texts = {cell for row in sample for cell in row if isinstance(cell, str) and len(cell) <= LONGEST_VALUE}
    styles = {int(point is None) for point, comma in map(read_number, texts) if (point is None) != (comma is None)}
    return styles == {0} and not any(map(DOTTED_DATE.match, texts))


def _implies_day_first(doubtful: list[str], _: Sequence[Row]) -> bool:
    """Every country that writes dates with dots puts the day first."""
    return all(re.match(r"\D*\d+\.", text) for text in doubtful)


def _is_plain(cell: Cell) -> bool:
    return (not cell or PLAIN.fullmatch(cell) is not None) if isinstance(cell, str) else not isinstance(cell, Decimal)


def _number_readings(cell: Cell) -> tuple[Value, Value]:
    if isinstance(cell, Decimal) and cell.is_finite():
        cell = exact_number(str(cell))
    return read_number(cell) if isinstance(cell, str) else (cell, cell)


def _decimal_readings(cell: Cell) -> tuple[Value, Value]:
    return read_decimal(cell) if isinstance(cell, str) else (cell, cell)


def figure_kind(cell: Cell) -> Literal["number", "date"] | None:
    """Tell whether a cell reads as a number, as a date, or as neither."""
    if len(text := str(cell)) > LONGEST_VALUE or YEAR.fullmatch(text):
        return None
    if read_number(text) != (None, None) and not text[0].isalpha():  # R1 is a name sooner than one rand
        return "number"
    return "date" if any(read_date(text)) else None


def is_amount(kind: Kind) -> bool:
    return kind.startswith(("number", "decimal"))


NOTATIONS = {
    "number": Notation(("number_point", "number_comma"), _number_readings, _implies_point),
    "decimal": Notation(("decimal_point", "decimal_comma"), _decimal_readings, _implies_point),
    "date": Notation(("date_dmy", "date_mdy"), lambda cell: read_date(str(cell)), _implies_day_first),
}


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[Cell]
    row_numbers: Sequence[int]
    sample: Sequence[Row]  # the table's first rows

    def typed(self, kind: Kind) -> list[Value]:
        if kind == "text":
            return list(map(str, self.cells))
        if kind in ("number", "number_point") and all(map(_is_plain, self.cells)):  # Most leave nothing to settle.
            return [(plain_value(cell) if cell else None) if isinstance(cell, str) else cell for cell in self.cells]
        noun = kind.partition("_")[0]
        notation = NOTATIONS[noun]
        readings = {
            cell: notation.read(cell) if len(str(cell)) <= LONGEST_VALUE else (None, None)
            for cell in dict.fromkeys(self.cells)
            if not MISSING.fullmatch(str(cell))
        }
        style = notation.styles.index(kind) if kind in notation.styles else self._style(notation, readings)
        for cell, reading in readings.items():
            if reading[style] is None:
                self._refuse(cell, f'is not a {kind}. Correct it, or read the column as "text".')
        if is_amount(kind):
            self._check_one_currency(list(readings))
        elif kind == "date":
            self._check_year_is_last(list(readings))
        values = [readings[cell][style] if cell in readings else None for cell in self.cells]
        if noun == "decimal":  # 1.5 and 1.50 are one key of the readings, so a stored number is taken from its cell.
            for index, cell in enumerate(self.cells):
                if not isinstance(cell, str) and values[index] is not None:
                    values[index] = Decimal(str(cell))
        return values

    def _style(self, notation: Notation, readings: dict[Cell, tuple[Value, Value]]) -> int:
        telling: dict[int, Cell] = {}
        doubtful = []
        for cell, (first, second) in readings.items():
            if (first is None) != (second is None):
                telling.setdefault(int(first is None), cell)
            elif first != second:
                doubtful.append(cell)
        if len(telling) == 2:
            one, other = telling.values()
            self._refuse(other, f'is written in another style than {one!r}. Correct it, or read it as "text".')
        if telling:
            return next(iter(telling))
        if doubtful and not notation.implies_first(list(map(str, doubtful)), self.sample):
            choices = zip(notation.styles, readings[doubtful[0]], strict=True)
            fixes = " or ".join(f'"{name}" for {value}' for name, value in choices)
            self._refuse(doubtful[0], f"can be read in two ways. Give the column's type as {fixes}.")
        return 0

    def _check_one_currency(self, cells: Sequence[Cell]) -> None:
        find = re.compile(CURRENCY).search
        marked = (cell for cell in cells if isinstance(cell, str) and not (cell[0] + cell[-1]).isdigit())
        examples = {currency[0]: cell for cell in marked if (currency := find(cell))}
        if len(examples) > 1:
            one, other, *_ = examples.values()
            self._refuse(other, f'has another currency sign than {one!r}. Read the column as "text".')

    def _check_year_is_last(self, cells: Sequence[Cell]) -> None:
        """26/01/15, 26/01/16 and 26/02/03 are days of one year sooner than the 26th in three years."""
        found = [match for cell in cells if (match := YEAR_FIRST.match(str(cell)))]
        firsts, lasts = ({match[part] for match in found} for part in (1, 3))
        if len(found) == len(cells) and len(firsts) <= 2 < len(lasts):
            self._refuse(cells[0], 'may start with the year. If so read the column as "text", else as "date_dmy".')

    def _refuse(self, cell: Cell, reason: str) -> NoReturn:
        row = self.row_numbers[self.cells.index(cell)]
        raise ValueError(f"row {row}, column {self.name!r}: {str(cell)[:LONGEST_VALUE]!r} {reason}")
