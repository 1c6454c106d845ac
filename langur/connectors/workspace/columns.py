"""Typing a column. One cell can be ambiguous (1.234, 01/02/2024), so the whole column decides."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

from langur.connectors.workspace.dates import read_date
from langur.connectors.workspace.numbers import CURRENCY, PLAIN, plain_value, read_number
from langur.connectors.workspace.sheet import Cell

Kind = Literal["text", "number", "date", "number_point", "number_comma", "date_dmy", "date_mdy"]
Value = Cell | None

# The accounting format shows nothing as a dash beside its currency.
MISSING = re.compile(rf"(?:{CURRENCY})?\s*+[-–—]+\s*+(?:{CURRENCY})?|(?i:n/?a|nan|null|none)|\\N|")
LONGEST_VALUE = 100
TELLING_ROWS = 1_000
DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.(19|20)\d\d\b")
LARGE_COUNT = re.compile(r"-?\d{4,}")
SMALL_COUNT = re.compile(r"-?[1-9]\d{0,2}")
YEAR_FIRST = re.compile(r"(1[3-9]|2\d)[-/.](\d\d)[-/.](\d\d)\b")


@dataclass(frozen=True)
class Notation:
    """A type of value that is written in two rival styles."""

    styles: tuple[Kind, Kind]
    read: Callable[[Cell], tuple[Value, Value]]
    # Whether custom puts these cells in the first style, when none of their column tells.
    customary: Callable[[list[str], "Column"], bool]


def _point_is_customary(doubtful: list[str], column: "Column") -> bool:
    others = [cell for cells in column.table for cell in cells[:TELLING_ROWS] if isinstance(cell, str)]
    readings = [read_number(cell) for cell in others if len(cell) <= LONGEST_VALUE]
    with_comma = any(point is None and comma is not None for point, comma in readings)
    if column.separator == ";" or with_comma or any(map(DOTTED_DATE.match, others)):
        return False
    ungrouped = (LARGE_COUNT.fullmatch(str(cell)) for cell in column.cells)
    if any(point is not None and comma is None for point, comma in readings) or any(ungrouped):
        return True
    # Any country's spreadsheets separate by tabs, and some by commas. There, 987 beside 1.234 is a count.
    dotted = [cell for cell in doubtful if "." in cell]
    counts = (SMALL_COUNT.fullmatch(str(cell)) for cell in column.cells)
    return column.separator == "," and not (dotted and (any(counts) or any(map(re.compile(CURRENCY).search, dotted))))


NOTATIONS = {
    "number": Notation(
        ("number_point", "number_comma"),
        lambda cell: read_number(cell) if isinstance(cell, str) else (cell, cell),
        _point_is_customary,
    ),
    "date": Notation(
        ("date_dmy", "date_mdy"),
        lambda cell: read_date(str(cell)),
        lambda doubtful, _: all(re.match(r"\D*\d+\.", text) for text in doubtful),
    ),
}


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[Cell]
    row_numbers: Sequence[int]
    separator: str | None
    table: Sequence[Sequence[Cell]]  # every column, this one too

    def typed(self, kind: Kind) -> Sequence[Value]:
        texts = list(map(str, self.cells))
        if kind == "text":
            return texts
        if kind in ("number", "number_point") and all(map(PLAIN.fullmatch, filter(None, texts))):
            return [plain_value(text) if text else None for text in texts]  # Most columns leave nothing to settle.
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
        if noun == "number":
            self._check_one_currency(list(readings))
        elif kind == "date":
            self._check_year_is_last(list(readings))
        return [readings[cell][style] if cell in readings else None for cell in self.cells]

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
        if doubtful and not notation.customary(list(map(str, doubtful)), self):
            choices = zip(notation.styles, readings[doubtful[0]], strict=True)
            fixes = " or ".join(f'"{style}" for {value}' for style, value in choices)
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
