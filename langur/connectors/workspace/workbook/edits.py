"""The changes that a plan can make to a workbook. Each takes the file's bytes and returns new ones."""

from collections.abc import Mapping, Sequence

from langur.connectors.workspace.layout import key, places_of
from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.totals import total_label_of
from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.creation import check_fits, column_widths, write_new_sheet
from langur.connectors.workspace.workbook.extent import TOTALS_WITHIN, ExtentFinder, Header, find_header, narrowed
from langur.connectors.workspace.workbook.formulas import opening, save_calculated
from langur.connectors.workspace.workbook.growth import Growth, is_referred_to, pivot_sources
from langur.connectors.workspace.workbook.references import MAX_COLUMNS, Area, copied, references
from langur.connectors.workspace.workbook.worksheet import CellFormat, Worksheet

FORMATS_WITHIN = 20  # rows above the last, for a column whose last cells are empty


def set_cells(data: bytes, cells: Mapping[str, object], name: str | None) -> bytes:
    with opening(data) as book:
        visible = [entry for entry in book.worksheets if entry.visible]
        if name is None and len(visible) != 1:
            raise ValueError(f"has the sheets {[entry.name for entry in visible]}. Pass sheet=.")
        sheet = Worksheet(book, visible[0] if name is None else book.worksheet(name))
        sheet.unshare_formulas()
        for place, value in cells.items():
            area = Area.parse(place)
            if area is None or area.is_range or not area.start.row:
                raise ValueError(f"{place!r} is not a cell. Write one such as 'B2'.")
            row, column = area.start[:2]
            for table_area, table in sheet.tables:
                if table_area.holds(row, column) and row < table_area.start.row + int(table.get("headerRowCount", 1)):
                    raise ValueError(f"{place} names a column of an Excel table, which formulas rely on.")
            sheet.put(row, column, value)
        return _save(sheet)


def append_rows(data: bytes, names: Sequence[str], rows: Rows, name: str | None) -> bytes:
    with opening(data) as book:
        sheet = Worksheet(book, book.worksheet(name)) if name is not None else _sheet_with(book, names)
        if (header := find_header(sheet, names)) is None:
            return _write_whole(sheet, names, rows)
        if missing := header.missing(names):
            found = list(header.names.values())[:50]
            raise ValueError(f"the sheet {sheet.name!r} has no column {missing[0]!r}. Its columns are {found}.")
        TableEditor(sheet, narrowed(header, names), names).append(rows)
        return _save(sheet)


def replace_rows(data: bytes, names: Sequence[str], rows: Rows, name: str | None) -> bytes:
    """Replace the table on one sheet, which is added if there is none of that name."""
    with opening(data) as book:
        if name is None and len(book.sheets) > 1:
            raise ValueError(
                f"has the sheets {[entry.name for entry in book.sheets]}, which a new workbook would destroy. "
                "Pass sheet= to replace one, or use append_rows."
            )
        name = book.sheets[0].name if name is None else name
        if not book.find(name):
            write_new_sheet(book, book.add_sheet(name).part, names, rows)
            return save_calculated(book, inputs_changed=False)
        sheet = Worksheet(book, book.worksheet(name))
        if (header := find_header(sheet, names)) is None:
            return _write_whole(sheet, names, rows)
        header = narrowed(header, names)
        present = list(map(key, header.names.values()))
        if present != list(map(key, names[: len(present)])) and _is_bare(sheet):
            return _write_whole(sheet, names, rows)
        if not names:
            names = [text for column, text in header.names.items() if column not in sheet.formulas(header.row + 1)]
        # If the new rows bring their own totals, the typed ones that are there are rows like any other.
        typed_totals = not any(map(total_label_of, rows[-TOTALS_WITHIN:]))
        TableEditor(sheet, _with_new_columns(sheet, header, names), names, typed_totals=typed_totals).replace(rows)
        return _save(sheet)


class TableEditor:
    """Writes rows under a header, in the formats and with the formulas of the rows that are there."""

    def __init__(self, sheet: Worksheet, header: Header, names: Sequence[str], *, typed_totals: bool = True) -> None:
        if sheet.is_in_pivot_table(header.row, header.columns.start):
            raise ValueError(f"{sheet.name!r} holds a pivot table. Change the data that it is made from.")
        sheet.unshare_formulas()
        self._sheet, self._header = sheet, header
        columns = list(header.names)
        self._given = [columns[place] for place in places_of(list(header.names.values()), names)]
        self._finder = ExtentFinder(sheet, header, self._given, typed_totals=typed_totals)
        self._extent = self._finder.find()
        self._formats = {column: self._format(column) for column in header.columns}

    def append(self, rows: Rows) -> None:
        self._refuse_second_total(rows)
        self._write(rows, self._extent.last + 1)

    def replace(self, rows: Rows) -> None:
        sheet, extent = self._sheet, self._extent
        self._refuse_second_total(rows)
        body, calculated = range(extent.first, extent.last + 1), self._calculated_columns()
        for row in body:
            formulas = sheet.formulas(row)
            if formulas and self._finder.is_total(row):
                raise ValueError(f"row {row} of {sheet.name!r} is a subtotal, which new rows would destroy.")
            for column, text in self._header.names.items():
                if column in self._given and any(references(formulas.get(column, ""))):
                    raise ValueError(f"the column {text!r} of {sheet.name!r} holds formulas. Leave it out of the rows.")
        for column, text in self._header.names.items():
            if column not in [*self._given, *calculated] and any(column in self._finder.constants(row) for row in body):
                raise ValueError(f"the rows lack the column {text!r} of {sheet.name!r}, whose values would be lost.")
        self._write(rows, extent.first)

    def _write(self, rows: Rows, top: int) -> None:
        """Write the rows from `top` on, as the end of the data."""
        sheet, extent, new_last = self._sheet, self._extent, top + len(rows) - 1
        typed_sums, calculated = list(self._finder.typed_sums(extent)), self._calculated_columns()
        growth = Growth(sheet, extent, new_last)
        if new_last > extent.last:
            growth.apply()
        formulas = {column: text for column, text in sheet.formulas(extent.last).items() if column in calculated}
        for row, values in enumerate(rows, top):
            self._write_row(row, dict(zip(self._given, values, strict=True)), formulas)
        for row in range(new_last + 1, extent.last + 1):
            self._clear_row(row, keep=calculated if row == extent.first else [])
        for row, column in typed_sums:
            sheet.put(row + growth.inserted, column, self._finder.column_sum(column, extent.first, new_last))

    def _write_row(self, row: int, values: dict[int, object], formulas: dict[int, str]) -> None:
        sheet, last = self._sheet, self._extent.last
        if last >= self._extent.first:
            sheet.copy_row_format(last, row)
        ready = sheet.formulas(row)
        for column, like in self._formats.items():
            value = values.get(column)
            if value is None and column in ready and (row > last or column not in values):
                continue
            if value is None and column in formulas:
                sheet.put_formula(row, column, copied(formulas[column], row - last), like)
            elif column in values or (like and like.style):
                sheet.put(row, column, value, like)

    def _clear_row(self, row: int, keep: Sequence[int]) -> None:
        if self._extent.has_rows_below or self._header.table or keep:
            for column, _ in list(self._sheet.cells(row)):
                if column in self._header.columns and column not in keep:
                    self._sheet.put(row, column, None)
        else:
            self._sheet.remove(row, self._header.columns)

    def _format(self, column: int) -> CellFormat | None:
        """Return the style of the column's last cell, and whether the last that holds something is a number."""
        rows = range(self._extent.last, self._header.row, -1)[:FORMATS_WITHIN]
        formats = [found for row in rows if (found := self._sheet.format_of(row, column))]
        values = [value for row in rows if (value := self._finder.constants(row).get(column)) is not None]
        return CellFormat(formats[0].style, bool(values) and isinstance(values[0], float)) if formats else None

    def _calculated_columns(self) -> list[int]:
        """Return the columns whose last cell has a formula that is meant for every row."""
        first, last = self._extent.first, self._extent.last
        if last < first:
            return []
        above = self._sheet.formulas(last - 1)
        return [
            column
            for column, text in self._sheet.formulas(last).items()
            if column in self._header.columns
            and (above.get(column) == text or any(references(text)) or "[" in text)
            and (column in above or last <= first + 1)
        ]

    def _refuse_second_total(self, rows: Rows) -> None:
        if rows and self._extent.totals and total_label_of(rows[-1]):
            raise ValueError(
                f"the last row is a total, and {self._sheet.name!r} has its own in row {self._extent.totals[0]}, "
                "which would count it. Leave it out."
            )


def _sheet_with(book: Book, names: Sequence[str]) -> Worksheet:
    sheets = [Worksheet(book, entry) for entry in book.worksheets if entry.visible]
    if len(sheets) == 1:
        return sheets[0]
    headers = {sheet.name: header for sheet in sheets if (header := find_header(sheet, names))}
    fitting = [sheet for sheet in sheets if sheet.name in headers and not headers[sheet.name].missing(names)]
    if not fitting and headers:
        columns = {name: list(header.names.values())[:50] for name, header in headers.items()}
        raise ValueError(f"has no sheet with the columns {list(names[:50])}. Its sheets have {columns}.")
    if len(fitting) != 1:
        which = [sheet.name for sheet in fitting or sheets]
        raise ValueError(f"{'each' if fitting else 'none'} of {which} has the columns {list(names)[:50]}. Pass sheet=.")
    return fitting[0]


def _is_bare(sheet: Worksheet) -> bool:
    """Whether a sheet holds only a table of values that starts in its first row, and nothing depends on it."""
    if sheet.has_formulas() or sheet.tables or sheet.merges:
        return False
    first_row = {column for column, _ in sheet.constants(1)}
    under_names = all(column in first_row for row in sheet.row_numbers for column, _ in sheet.constants(row))
    return under_names and not is_referred_to(sheet)


def _with_new_columns(sheet: Worksheet, header: Header, names: Sequence[str]) -> Header:
    """Add the names that the header lacks at its right, if those columns are empty."""
    added = dict(enumerate(header.missing(names), header.columns.stop))
    if not added:
        return header
    taken = any(
        column in added
        for row in sheet.row_numbers
        if row >= header.row
        for column in [*dict(sheet.constants(row)), *sheet.formulas(row)]
    )
    if header.table or taken or len(added) == len(names):
        raise ValueError(
            f"the sheet {sheet.name!r} holds more than a table, and its columns {list(header.names.values())[:50]} "
            f"lack {added[header.columns.stop]!r}. Use those columns, or write to a new sheet."
        )
    like = sheet.format_of(header.row, header.columns[-1])
    for column, name in added.items():
        sheet.put(header.row, column, name, like and CellFormat(like.style))
    return Header(header.row, header.names | added)


def _write_whole(sheet: Worksheet, names: Sequence[str], rows: Rows) -> bytes:
    check_fits(names, rows)
    if sheet.has_formulas():
        raise ValueError(f"the sheet {sheet.name!r} has formulas but no header. Use set_cells, or a new sheet.")
    if any(next(sheet.constants(row), None) for row in sheet.row_numbers):
        for row in reversed(list(sheet.row_numbers)):
            sheet.remove(row, range(1, MAX_COLUMNS + 1))
    sheet.widen(column_widths(names, rows))
    for row, values in enumerate([names, *rows], 1):
        for column, value in enumerate(values, 1):
            if value is not None:
                sheet.put(row, column, value)
    return _save(sheet)


def _save(sheet: Worksheet) -> bytes:
    sheet.finish()
    for part, _ in pivot_sources(sheet):
        sheet.book.package.tree(part).set("refreshOnLoad", "1")
        sheet.book.package.touch(part)
    # A formula that was overwritten must also leave the calculation chain, or Excel takes the file for damaged.
    sheet.book.package.remove("calcChain")
    inputs_changed = sheet.has_formulas() or bool(sheet.tables) or is_referred_to(sheet)
    return save_calculated(sheet.book, inputs_changed=inputs_changed)
