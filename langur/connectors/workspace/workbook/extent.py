"""Find a table on a sheet: its header, its last row of data, and the total rows below it."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from langur.connectors.workspace.dates import read_date
from langur.connectors.workspace.layout import HEADER_WITHIN, key
from langur.connectors.workspace.totals import is_only_a_total, is_total_label
from langur.connectors.workspace.workbook.package import Element
from langur.connectors.workspace.workbook.references import Area, copied, references
from langur.connectors.workspace.workbook.worksheet import Worksheet

TOTALS_WITHIN = 30  # rows of a table's end
NEW_GROUP = 3  # So many rows of data below a total show that it was a subtotal.

_CLOSING_BALANCE = re.compile(
    r"((closing|ending|final|current) )?balance( c/[fd])?:?|(balance )?carried (forward|down):?"
    r"|(end|schluss)(saldo|bestand):?|(saldo|solde)( final)?:?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    row: int
    names: dict[int, str]  # by column
    table: tuple[Area, Element] | None = None  # if Excel knows it as a table

    @property
    def columns(self) -> range:
        return range(min(self.names), max(self.names) + 1)

    def missing(self, wanted: Collection[str]) -> list[str]:
        present = set(map(key, self.names.values()))
        return [name for name in wanted if key(name) not in present]


@dataclass(frozen=True)
class Extent:
    """Rows `first` to `last` hold data, and the empty ones from there to `spare` are ready for more."""

    header: Header
    last: int
    spare: int
    totals: list[int] = field(default_factory=list)
    has_rows_below: bool = False

    @property
    def first(self) -> int:
        return self.header.row + 1

    @property
    def body(self) -> range:
        return range(self.first, self.last + 1)


def find_header(sheet: Worksheet, wanted: Collection[str]) -> Header | None:
    """Return the row of names that has the most of those wanted, or None for an empty sheet."""
    tables = [
        Header(area.start.row, _names(sheet, area.start.row, area), (area, table))
        for area, table in sheet.tables
        if table.get("headerRowCount") != "0"
    ]
    rows = (_runs(row, _names(sheet, row)) for row in sheet.row_numbers)
    others = [header for runs in islice(filter(None, rows), HEADER_WITHIN) for header in runs]
    candidates = [table for table in tables if table.names]
    candidates += [one for one in others if not any(area.holds(one.row, min(one.names)) for area, _ in sheet.tables)]
    return max(candidates, key=lambda header: (-len(header.missing(wanted)), len(header.names)), default=None)


def _names(sheet: Worksheet, row: int, within: Area | None = None) -> dict[int, str]:
    return {
        column: value if isinstance(value, str) else f"{value:g}"
        for column, value in sheet.constants(row)
        if within is None or within.holds(row, column)
    }


def _runs(row: int, names: dict[int, str]) -> list[Header]:
    """Return each run of neighbouring names, and the whole row, since an empty column may be only a spacer."""
    runs: list[dict[int, str]] = []
    for column, name in names.items():
        if column - 1 not in names:
            runs.append({})
        runs[-1][column] = name
    headers = [Header(row, run) for run in runs]
    return [*headers, Header(row, names)] if len(runs) > 1 else headers


def narrowed(header: Header, wanted: Collection[str]) -> Header:
    """Leave out the names that an empty column sets apart from the wanted ones: a note, or another table."""
    places = [column for column, name in header.names.items() if key(name) in set(map(key, wanted))]
    if header.table or not places:
        return header
    left, right = min(places), max(places)
    while left - 1 in header.names:
        left -= 1
    while right + 1 in header.names:
        right += 1
    return Header(header.row, {column: name for column, name in header.names.items() if left <= column <= right})


def with_unnamed_columns(sheet: Worksheet, header: Header) -> Header:
    """Add the columns at the right that have no name, but a formula that is copied down the rows."""
    if header.table:
        return header
    first, second = (sheet.formulas(header.row + step) for step in (1, 2))
    names, column = dict(header.names), header.columns.stop
    while column in first and second.get(column) == copied(first[column], 1):
        names[column] = ""
        column += 1
    return Header(header.row, names)


class ExtentFinder:
    """Tells rows of data from spare rows, totals and notes."""

    def __init__(self, sheet: Worksheet, header: Header, given: Collection[int], *, typed_totals: bool) -> None:
        """`given` are the columns that are about to get values. Without `typed_totals`, only formulas make a total."""
        self._typed_totals = typed_totals
        self._sheet, self._header, self._columns, self._given = sheet, header, header.columns, given
        self._formulas = cache(self._find_formulas)

    def find(self) -> Extent:
        below = [row for row in self._sheet.row_numbers if row > self._header.row]
        if self._header.table:
            area, table = self._header.table
            end = area.end.row - int(table.get("totalsRowCount", 0))
            if end < area.end.row:
                last = next((row for row in reversed(below) if row <= end and self._is_used(row)), self._header.row)
                return Extent(self._header, last, end, [area.end.row], has_rows_below=True)
        used = [row for row in below if self._is_used(row)]
        rows = list(self._until_notes(used))
        totals = self._closing_totals(rows)
        last = max((row for row in rows if not totals or row < totals[0]), default=self._header.row)
        following = next((row for row in used if row > last), None)

        spare = last
        while spare + 1 != following and self._formulas(spare + 1):
            spare += 1
        ends = [area.end.row for row in totals for area in self._areas_above(row)]
        if self._header.table:
            ends.append(self._header.table[0].end.row)
        spare = max([spare, *(end for end in ends if following is None or end < following)])
        return Extent(self._header, last, spare, totals, has_rows_below=following is not None)

    def is_total(self, row: int) -> bool:
        """Whether a row sums up others: by a formula that its neighbours do not share, or by its label."""
        words = self._words(row)
        labelled = any(map(is_total_label, words))
        if own := self._own_formulas(row):
            if labelled or self._is_closing_balance(row) or self._reads_table_from_below(row, own):
                return True
            if any(area.is_range and self._reaches(area, row) for area in self._areas_above(row)):
                return True
        # A company may be called Total, but then its row says more than a name and some amounts.
        if not (self._typed_totals and labelled and len(words) == 1) or self._date_columns(row):
            return False
        return is_only_a_total(words[0]) or any(
            value == self.column_sum(column, self._header.row + 1, row - 1)
            for column, value in self.constants(row).items()
        )

    def constants(self, row: int) -> dict[int, str | float]:
        return {column: value for column, value in self._sheet.constants(row) if column in self._columns}

    def typed_sums(self, extent: Extent) -> Iterator[tuple[int, int]]:
        """Yield the row and column of each total that is a typed number.

        One that is not the sum is refused, unless it stands among formulas, where it may be a rate.
        """
        for row in extent.totals:
            if not any(map(is_total_label, self._words(row))):
                continue
            for column, claim in self.constants(row).items():
                if not isinstance(claim, float):
                    continue
                if math.isclose(claim, self.column_sum(column, extent.first, extent.last), abs_tol=0.005):
                    yield row, column
                elif not self._formulas(row):
                    raise ValueError(
                        f"row {row} of {self._sheet.name!r} is a typed total, but not the sum of the typed "
                        "numbers above it. Make it a formula, or remove it."
                    )

    def column_sum(self, column: int, first: int, last: int) -> float:
        values = (self.constants(row).get(column) for row in range(first, last + 1))
        return round(math.fsum(value for value in values if isinstance(value, float)), 10)

    def _find_formulas(self, row: int) -> dict[int, str]:
        return {column: text for column, text in self._sheet.formulas(row).items() if column in self._columns}

    def _is_used(self, row: int) -> bool:
        """A row with only the formulas of the calculated columns is spare."""
        if any(column in self._columns for column, _ in self._sheet.constants(row)):
            return True
        formulas = self._formulas(row)
        return bool(formulas) and (not formulas.keys().isdisjoint(self._given) or self.is_total(row))

    def _words(self, row: int) -> list[str]:
        return [value for value in self.constants(row).values() if isinstance(value, str)]

    def _date_columns(self, row: int) -> set[int]:
        return self._sheet.date_columns(row) & self.constants(row).keys()

    def _is_closing_balance(self, row: int) -> bool:
        """Whether a row is called a balance, has no amount of its own, and reads the rows above."""
        if not any(map(_CLOSING_BALANCE.fullmatch, self._words(row))):
            return False
        numbers = {column for column, value in self.constants(row).items() if isinstance(value, float)}
        return numbers <= self._date_columns(row) and bool(self._areas_above(row))

    def _is_below_table(self, row: int) -> bool:
        return self._header.table is not None and row > self._header.table[0].end.row

    def _reads_table_from_below(self, row: int, formulas: list[str]) -> bool:
        """Whether a row under an Excel table reads it by its name."""
        name = self._header.table[1].get("displayName") if self._header.table else ""
        return self._is_below_table(row) and any(f"{name}[".lower() in text.lower() for text in formulas)

    def _own_formulas(self, row: int) -> list[str]:
        """Return the formulas that are not copies of the one above or below, as a running balance is."""
        return [
            text
            for column, text in self._formulas(row).items()
            if all(self._formulas(row + step).get(column) != copied(text, step) for step in (-1, 1))
        ]

    def _areas_above(self, row: int) -> list[Area]:
        """Return the parts of the table above a row that its own formulas read."""
        return [
            area
            for text in self._own_formulas(row)
            for name, area in references(text)
            if name in (None, self._sheet.name.lower())
            and self._header.row < area.end.row < row
            and area.overlaps(self._columns)
        ]

    def _reaches(self, area: Area, row: int) -> bool:
        """Whether no data lies between an area and the row that reads it."""
        between = range(area.end.row + 1, row)
        return not any(self.constants(other) and not self.is_total(other) for other in islice(between, TOTALS_WITHIN))

    def _until_notes(self, used: list[int]) -> Iterator[int]:
        """Yield rows until, after an empty one, something begins that is neither data nor a total."""
        previous, data = self._header.row, None
        areas = (area for row in used[-TOTALS_WITHIN:] for area in self._areas_above(row))
        summed = [range(area.start.row, area.end.row + 1) for area in areas]
        for row in used:
            # What one total sums up with the rows above belongs to them, such as the heading of a group.
            is_apart = row > previous + 1 and not any(previous in rows and row in rows for rows in summed)
            if is_apart and not self.is_total(row):
                if previous > self._header.row and not self.is_total(previous):
                    data = previous
                if self._is_below_table(row) or not (self._is_like(row, data) or self._heads_month(row)):
                    return
            elif data is None and not self.is_total(row):
                data = row
            yield (previous := row)

    def _is_like(self, row: int, data: int | None) -> bool:
        """Whether a row has the shape of a row of data."""
        values = self.constants(row)
        model = self.constants(data) if data else {}
        if data and len(values) > 2 and self._date_columns(row) & self._date_columns(data):
            return True
        if len(values) == 1 and len(self._columns) > 1 and any(" " in word for word in self._words(row)):
            return False
        return not any(isinstance(model.get(place), float) and isinstance(values[place], str) for place in values)

    def _heads_month(self, row: int) -> bool:
        """Whether a row holds only a heading such as "May 2026"."""
        return len(self.constants(row)) == 1 and any(any(read_date(f"1 {word}")) for word in self._words(row))

    def _closing_totals(self, rows: list[int]) -> list[int]:
        """Return the rows from the total that closes the data to the last that is derived from it."""
        tail, totals, closing = rows[-TOTALS_WITHIN:], list[int](), None
        for index, row in enumerate(tail):
            starts = [area.start.row for area in self._areas_above(row)]
            derived = any(start in totals for start in starts)  # such as VAT, or a sum of subtotal and shipping
            if derived or self.is_total(row):
                if closing is None or (not derived and tail[index - 1] not in totals):
                    closing = row
                totals.append(row)
        if closing is None:
            return []
        data = max((row for row in rows if row < closing), default=None)
        after = [row for row in tail if row > totals[-1] and self._is_like(row, data)]
        # A total in the first row heads the data.
        if len(after) >= NEW_GROUP or (after and data is None):
            return []
        if after:
            raise ValueError(
                f"row {after[0]} of {self._sheet.name!r} looks like data but follows the total in row {totals[-1]}, "
                "so it is unclear where the table ends. Use set_cells."
            )
        return [row for row in tail if closing <= row <= totals[-1]]
