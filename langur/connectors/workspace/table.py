"""Read a table as records, with cells as text or typed by column."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice
from typing import Any

from langur.connectors.workspace.columns import Column, Kind, Value, is_amount
from langur.connectors.workspace.layout import Table, find_table, key, place_of
from langur.connectors.workspace.numbers import CURRENCY
from langur.connectors.workspace.sheet import NO_RESULT, Cell, Numbered, Row, Sheet, check_cells, filled
from langur.connectors.workspace.totals import Candidate, CandidateFinder, Doubtful, confirm

BATCH = 200  # rows that are turned into columns at once
SAMPLE_ROWS = 1_000
SHARED_TEXTS = 50_000  # of one column, after which it must show that its texts repeat
UNIT = re.compile(rf"[-%]|{CURRENCY}|\([^\d()]{{1,5}}\)|\[[^\d\]]{{1,5}}\]")


@dataclass
class TableBody:
    """The columns that are needed, by their place in the row. All are equally long."""

    columns: dict[int, list[Cell]]
    numbers: MutableSequence[int] = field(default_factory=lambda: array("I"))  # of the rows in the file
    sample: list[Row] = field(default_factory=list)  # the first rows, whole


def read_records(
    sheets: Sequence[Sheet],
    columns: Mapping[str, Kind] | None,
    sheet_name: str | None,
    doubtful_totals: Doubtful | None = None,
) -> list[dict[str, Any]]:
    table = choose_table(sheets, list(columns or ()), sheet_name, doubtful_totals)
    if table is None:
        return []
    return _records(_typed(table, columns, doubtful_totals) if columns else _untyped(table))


def choose_table(
    sheets: Sequence[Sheet], wanted: Sequence[str], name: str | None, answer: Doubtful | None
) -> Table | None:
    if name is not None:
        names = [sheet.name for sheet in sheets if sheet.name]
        exact = [sheet for sheet in sheets if sheet.name == name]
        sheets = exact or [sheet for sheet in sheets if key(sheet.name) == key(name)]
        if not sheets:
            raise ValueError(f"has no sheet {name!r}. Its sheets are {names}.")
    tables = [table for sheet in sheets if (table := find_table(sheet, wanted, answer))]
    fitting = [table for table in tables if table.has(wanted)]
    if len(fitting) > 1:
        raise ValueError(f"has several tables. Pass sheet= one of {[table.sheet.name for table in fitting]}.")
    return next(iter(fitting or tables), None)


def _records(values: dict[str, list[Value]]) -> list[dict[str, Any]]:
    """Turn columns into records. The columns are emptied on the way, so that the table is not in memory twice."""

    class SharedKeys:
        """The attribute dicts of one class share their keys (PEP 412), which makes each about half as large."""

    names, columns = list(values), list(values.values())
    records = []
    while columns and columns[0]:
        for row in reversed(list(zip(*(column[-BATCH:] for column in columns), strict=True))):
            record = vars(SharedKeys())
            record.update(zip(names, row, strict=True))
            records.append(record)
        for column in columns:
            del column[-BATCH:]
    records.reverse()
    return records


def _batches(table: Table) -> Iterator[tuple[Sequence[int], Sequence[Row]]]:
    """Yield the body's row numbers and rows, a batch at a time. A short row is filled up to the header's width."""
    width = len(table.header)
    while batch := list(islice(table.body, BATCH)):
        for number, row in batch:
            if len(row) < width:
                row += [""] * (width - len(row))
            elif len(row) > width and table.sheet.separator:
                if filled(row[width:]):
                    raise ValueError(
                        f"row {number} has {len(row)} cells, but the header {table.header} has {width}. "
                        f"Quote values that hold {table.sheet.separator!r}, or name the header with columns=."
                    )
                del row[width:]
        numbers, rows = zip(*batch, strict=True)
        yield numbers, rows


def _gather(table: Table, places: Collection[int], finder: CandidateFinder | None) -> TableBody:
    body = TableBody({place: [] for place in places})
    # Equal texts share one string, to save memory. A stored 1 and 1.0 must stay two.
    shared: dict[int, dict[Cell, Cell]] = {place: {} for place in places if table.sheet.separator}
    for numbers, rows in _batches(table):
        body.numbers.extend(numbers)
        check_cells(len(body.numbers) * len(table.header))
        if len(body.sample) < SAMPLE_ROWS:
            body.sample += rows
        if finder:
            finder.add(numbers, rows)
        for place, cells in enumerate(zip(*rows, strict=True)):
            if place in shared:
                body.columns[place] += map(shared[place].setdefault, cells, cells)
                if len(shared[place]) > max(SHARED_TEXTS, 0.99 * len(body.numbers)):  # as in a column of ids
                    del shared[place]
            elif place in body.columns:
                body.columns[place] += cells
    return body


def _untyped(table: Table) -> dict[str, list[Value]]:
    body = _gather(table, range(len(table.header)), None)
    _check_calculated(table, body, body.columns)
    values: dict[str, list[Value]] = {}
    for place, name in enumerate(table.header):
        cells = body.columns.pop(place)
        if name or filled(cells):
            name = name or f"column {place + 1}"
            while name in values:
                name += f" {place + 1}"
            values[name] = list(map(str, cells))
    return values


def _typed(table: Table, kinds: Mapping[str, Kind], doubtful_totals: Doubtful | None) -> dict[str, list[Value]]:
    places = {name: place_of(table.header, name) for name in kinds}
    if table.sheet.header is not None:
        body = _gather(table, set(places.values()), None)
    else:
        amounts = {places[name]: kind for name, kind in kinds.items() if is_amount(kind)}
        finder = CandidateFinder()
        # With no column of numbers asked for, any column may be the one that shows a row to be a total.
        needed = set(places.values()) if amounts else range(len(table.header))
        body = _gather(replace(table, body=dropwhile(_holds_units, table.body)), needed, finder)
        if candidates := finder.finish():
            _drop_rows(body, confirm(candidates, _amounts(table, body, amounts, candidates), doubtful_totals))
    _check_calculated(table, body, places.values())
    values = {}
    for name, place in places.items():
        values[name] = Column(name, body.columns[place], body.numbers, body.sample).typed(kinds[name])
    return values


def _check_calculated(table: Table, body: TableBody, places: Iterable[int]) -> None:
    for place in places:
        if not table.sheet.separator and NO_RESULT in body.columns[place]:
            raise ValueError(
                f"row {body.numbers[body.columns[place].index(NO_RESULT)]}, column {table.header[place]!r} is a "
                "formula that cannot be calculated here. Open the workbook in a spreadsheet program, and save it."
            )


def _amounts(
    table: Table, body: TableBody, kinds: Mapping[int, Kind], candidates: Sequence[Candidate]
) -> dict[int, list[Value]]:
    """Read the columns that totals are checked against, without the rows that may be totals."""

    def read(place: int, kind: Kind) -> list[Value]:
        cells = list(body.columns[place])
        for candidate in candidates:
            cells[candidate.index] = ""
        return Column(table.header[place], cells, body.numbers, body.sample).typed(kind)

    amounts = {place: read(place, kind) for place, kind in kinds.items()}
    if not amounts:
        for place in body.columns:
            with suppress(ValueError):
                amounts[place] = read(place, "number")
    return amounts


def _drop_rows(body: TableBody, indexes: Collection[int]) -> None:
    if indexes:
        body.numbers = array("I", (number for index, number in enumerate(body.numbers) if index not in indexes))
        for cells in body.columns.values():
            cells[:] = (cell for index, cell in enumerate(cells) if index not in indexes)


def _holds_units(numbered: Numbered) -> bool:
    """The column that names the rows has no unit, which tells this row from one of currencies."""
    row = numbered[1]
    return row[0] == "" and all(UNIT.fullmatch(str(cell)) for cell in filled(row))
