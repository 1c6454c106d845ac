"""Finding the table among a sheet's rows, whatever kind of file they came from."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice, zip_longest
from typing import Any

from langur.connectors.workspace.columns import Column, Kind, Value
from langur.connectors.workspace.numbers import CURRENCY
from langur.connectors.workspace.sheet import Cell, Row, Sheet, check_cells
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import Total, confirm_totals, find_totals
from langur.errors import did_you_mean

HEADER_WITHIN = 50
UNIT = re.compile(rf"[-%]|{CURRENCY}|\([^\d()]{{1,5}}\)|\[[^\d\]]{{1,5}}\]")
FIGURE = re.compile(r"(?!(19|20)\d\d$)[\W\d]*\d[\W\d]*")  # A year is as likely to be a column's name.

Numbered = tuple[int, Row]


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: list[str]
    body: Iterator[Numbered]


def find_table(sheet: Sheet, wanted: Sequence[str] = ()) -> Table | None:
    """The rows from the header on, or nothing for an empty sheet."""
    rows = ((number, row) for number, row in enumerate(sheet.rows, 1) if row.count("") < len(row))
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        return None
    keys = set(map(_key, wanted))
    naming = (index for index, (_, row) in enumerate(top) if keys and keys <= set(map(_key, row)))
    likely = _likely_header(top)
    # A title can repeat a column's name, so the likely header is asked first.
    start = likely if keys <= set(map(_key, top[likely][1])) else next(naming, likely)
    header = [" ".join(str(cell).split()) for cell in top[start][1]]
    return Table(sheet, header, chain(top[start + 1 :], rows))


def read_records(
    sheets: Sequence[Sheet], columns: Mapping[str, Kind] | None, sheet_name: str | None
) -> list[dict[str, Any]]:
    table = _choose(sheets, list(columns or ()), sheet_name)
    if table is None:
        return []
    values = _typed(table, columns) if columns else _untyped(table)
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def as_rows(records: Sequence[Mapping[str, object]], columns: Sequence[str] | None) -> list[Sequence[object]]:
    """A header, by default of every key in order of first appearance, and a row for each record."""
    keys = dict.fromkeys(chain.from_iterable(records))
    header = list(keys if columns is None else columns)
    if records and columns is not None:
        # An empty column is harmless, unless it stands for a key that would be dropped.
        absent, dropped = [name for name in header if name not in keys], list(keys.keys() - set(header))
        if dropped and (absent or not header):
            raise ValueError(f"the columns {header[:50]} do not fit the rows' keys, {list(keys)[:50]}.")
    check_cells(len(header) * len(records))
    return [header, *([record.get(name) for name in header] for record in records)] if header else []


def _choose(sheets: Sequence[Sheet], wanted: Sequence[str], name: str | None) -> Table | None:
    if name is not None:
        names = [sheet.name for sheet in sheets if sheet.name]
        sheets = [sheet for sheet in sheets if _key(sheet.name) == _key(name)]
        if not sheets:
            raise ValueError(f"has no sheet {name!r}. Its sheets are {names}.")
    tables = [table for sheet in sheets if (table := find_table(sheet, wanted))]
    fitting = [table for table in tables if set(map(_key, wanted)) <= set(map(_key, table.header))]
    if len(fitting) > 1:
        raise ValueError(f"has several tables. Pass sheet= one of {[table.sheet.name for table in fitting]}.")
    return next(iter(fitting or tables), None)


def _likely_header(top: Sequence[Numbered]) -> int:
    """The first row that is not a title, a line of export details, or a row of group names."""
    # An empty corner cell counts as a name: the column under it labels the rows.
    widths = [len(_filled(row)) + (row[0] == "" and row[1] != "") for _, row in top]
    widest = max(widths)
    full = widths.index(widest)
    after_gap = full > 0 and top[full][0] > top[full - 1][0] + 1
    # Several wide rows above a gap are a table of their own, which must not be dropped as a title.
    if after_gap and (full == 1 or widths[0] == 1) and not _figures(top[full][1]):
        return full
    for index, (_, row) in enumerate(top[: full + 1]):
        if index == full or (widths[index] * 2 > widest and not str(_filled(row)[0]).endswith(":")):
            break
    # If that row holds data, what was skipped is a header with names missing, not a title.
    return 0 if _figures(row) * 2 >= len(_filled(row)) else index


def _gather(table: Table) -> tuple[list[list[Cell]], Sequence[int]]:
    """The body as columns of equal length, and the number of each row in the file."""
    columns: list[list[Cell]] = [[] for _ in table.header]
    numbers = array("L")
    for number, row in table.body:
        if len(row) != len(columns):
            if table.sheet.separator and _filled(row[len(columns) :]):
                raise ValueError(
                    f"row {number} has {len(row)} cells, but the header {table.header} has {len(columns)}. "
                    f"Quote values that hold {table.sheet.separator!r}, or name the header with columns=."
                )
            while _filled(row[len(columns) :]):
                columns.append([""] * len(numbers))
                check_cells(len(numbers) * len(columns))
            row += [""] * (len(columns) - len(row))
        for column, cell in zip(columns, row, strict=False):
            column.append(cell)
        numbers.append(number)
        check_cells(len(numbers) * len(columns))
    return columns, numbers


def _untyped(table: Table) -> dict[str, Sequence[Value]]:
    values: dict[str, Sequence[Value]] = {}
    for place, (name, cells) in enumerate(zip_longest(table.header, _gather(table)[0], fillvalue=""), 1):
        if name or _filled(cells):
            name = name or f"column {place}"
            while name in values:
                name += f" {place}"
            values[name] = list(map(str, cells))
    return values


def _typed(table: Table, kinds: Mapping[str, Kind]) -> dict[str, Sequence[Value]]:
    places = {name: _place(table.header, name) for name in kinds}
    columns, numbers = _gather(replace(table, body=dropwhile(_holds_units, table.body)))
    totals = find_totals(columns, numbers)
    values = {}
    for name, place in places.items():
        cells = _cells(columns, place, kinds[name], totals)
        values[name] = Column(name, cells, numbers, table.sheet.separator, columns).typed(kinds[name])
    sums = [column for name, column in values.items() if "number" in kinds[name]]
    typed_places = {place for name, place in places.items() if kinds[name] != "text"}
    if not (dropped := confirm_totals(totals, sums, typed_places)):
        return values
    return {name: [cell for at, cell in enumerate(cells) if at not in dropped] for name, cells in values.items()}


def _cells(columns: list[list[Cell]], place: int, kind: Kind, totals: Sequence[Total]) -> list[Cell]:
    """A column without the words of its total rows, which would not pass as numbers or dates."""
    cells = list(columns[place])
    for total in totals:
        if kind != "text" and (place in total.words or ("date" in kind and total.firm)):
            cells[total.index] = ""
    return cells


def _holds_units(numbered: Numbered) -> bool:
    """The column that names the rows has no unit, which tells this row from one of currencies."""
    row = numbered[1]
    return row[0] == "" and all(UNIT.fullmatch(str(cell)) for cell in _filled(row))


def _place(header: list[str], name: str) -> int:
    places = [place for place, found in enumerate(header) if found == name]
    places = places or [place for place, found in enumerate(header) if _key(found) == _key(name)]
    if not places:
        raise ValueError(f"has no column {name!r}.{did_you_mean(name, header)} Its columns are {header[:50]}.")
    if len(places) > 1:
        raise ValueError(f"has {len(places)} columns named {name!r}. Rename one, or read it without columns=.")
    return places[0]


def _key(name: Cell) -> str:
    return re.sub(r"[\s_]+", "", tidy(str(name))).casefold()


def _filled(cells: Iterable[Cell]) -> Row:
    return [cell for cell in cells if cell != ""]


def _figures(row: Row) -> int:
    return sum(bool(FIGURE.fullmatch(str(cell)[:100])) for cell in row)
