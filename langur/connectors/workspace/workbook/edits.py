"""The changes that a plan can make to a workbook. Each takes the file's bytes and returns new ones."""

from collections.abc import Mapping, Sequence

from langur.connectors.workspace.layout import key
from langur.connectors.workspace.matching import Changes
from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.totals import total_label_of
from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.creation import check_fits, column_widths, write_new_sheet
from langur.connectors.workspace.workbook.extent import TOTALS_WITHIN, Header, find_header, narrowed
from langur.connectors.workspace.workbook.formulas import opening, save_calculated
from langur.connectors.workspace.workbook.growth import is_referred_to, pivot_sources
from langur.connectors.workspace.workbook.references import MAX_COLUMNS, Area
from langur.connectors.workspace.workbook.table_editor import TableEditor
from langur.connectors.workspace.workbook.worksheet import CellFormat, Worksheet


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
        _editor(sheet, header, names).append(rows)
        return _save(sheet)


def update_rows(data: bytes, names: Sequence[str], changes: Changes, name: str) -> bytes:
    with opening(data) as book:
        sheet = Worksheet(book, book.worksheet(name))
        if (header := find_header(sheet, names)) is None:
            raise ValueError(f"the sheet {name!r} has no header that is typed in. Use set_cells.")
        _editor(sheet, header, names).update(changes)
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


def _editor(sheet: Worksheet, header: Header, names: Sequence[str]) -> TableEditor:
    if missing := header.missing(names):
        found = list(header.names.values())[:50]
        raise ValueError(f"the sheet {sheet.name!r} has no column {missing[0]!r}. Its columns are {found}.")
    return TableEditor(sheet, narrowed(header, names), names)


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
    like = CellFormat(sheet.style_of(header.row, header.columns[-1]))
    for column, name in added.items():
        sheet.put(header.row, column, name, like)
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
