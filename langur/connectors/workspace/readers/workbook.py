"""Excel and OpenDocument workbooks, through calamine."""

import io
import re
import zipfile
from typing import Any

from langur.connectors.workspace.readers import legacy, ods, office, xlsb
from langur.connectors.workspace.readers.archive import open_package
from langur.connectors.workspace.readers.number_formats import apply_formats_by_place, apply_number_formats
from langur.connectors.workspace.readers.ods import Merges
from langur.connectors.workspace.sheet import NO_RESULT, Cell, Row, Sheet, Unreadable, check_cells, sheet_lines, to_cell
from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.formulas import with_fresh_results
from langur.connectors.workspace.workbook.values import DIGITS
from langur.system.extras import require

UNREAD_PARTS = {
    "pictures": re.compile(r"xl/media/.|Pictures/."),
    "charts": re.compile(r"xl/charts/.|Object \d+/."),
    "form controls": re.compile(r"xl/(ctrlProps|activeX)/."),
    "comments": re.compile(r"xl/(comments|threadedComments/)."),
}


def sheets(data: bytes, name: str | None) -> list[Sheet]:
    """Read the visible sheets, or else the one with this name, even if it is hidden."""
    with open_package(data) as package:
        reader = WorkbookReader(data, package)
        names = reader.sheet_names(visible=True)
        if name is not None:
            every = names + reader.sheet_names(visible=False)
            names = [one for one in every if one.casefold() == name.casefold()] or names
        return [reader.sheet(one, with_units=False) for one in names]


def text(data: bytes) -> str:
    """Write out each visible sheet under its name, and then a mark for all else that the workbook holds."""
    lines = []
    with open_package(data) as package:
        reader = WorkbookReader(data, package)
        for name in reader.sheet_names(visible=True):
            lines += [f"# {name}", *sheet_lines(reader.sheet(name, with_units=True)), ""]
        unread = [f"the hidden sheet {name!r}" for name in reader.sheet_names(visible=False)]
        unread += _unread_objects(package) + sorted(reader.findings.unread)
    if unread:
        lines.append(f"[not read: {', '.join(unread)}]\n")
    return "\n".join(lines)


class WorkbookReader:
    def __init__(self, data: bytes, package: zipfile.ZipFile) -> None:
        self._calamine = require("python_calamine", "documents")
        self._is_ods = ods.CONTENT in package.namelist()
        self._ods_merges = ods.merges(package) if self._is_ods else {}
        self._excel: Book | None = None
        self._cell_count = 0
        if self._is_ods:
            data = ods.prepared(data, package)
        elif "xl/workbook.xml" in package.namelist():
            try:
                self._excel = Book(data := with_fresh_results(data))
            except ValueError as error:
                raise Unreadable(str(error)) from error
        try:
            self._book = self._calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        except self._calamine.CalamineError:
            # Given bytes, calamine reports every failure as an unknown format. anydoc's error names the cause.
            office.parse(data, package, "xlsx")
            raise
        self.findings = xlsb.survey(package) if xlsb.WORKBOOK in package.namelist() else legacy.survey(data)

    def sheet_names(self, *, visible: bool) -> list[str]:
        return [
            sheet.name
            for sheet in self._book.sheets_metadata
            if sheet.typ == self._calamine.SheetTypeEnum.WorkSheet
            and (sheet.visible == self._calamine.SheetVisibleEnum.Visible) == visible
        ]

    def sheet(self, name: str, *, with_units: bool) -> Sheet:
        """Read a sheet. `with_units` shows the percent and currency signs of numbers."""
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
        number = self._book.sheet_names.index(name)
        uncalculated = self.findings.uncalculated.get(number, [])
        last_row, last_column = map(max, zip(sheet.end or (0, 0), *uncalculated, strict=True))
        self._cell_count += (last_row + 1) * (last_column + 1)
        check_cells(self._cell_count)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for row in rows:
            row[:] = map(self._cell, row)
        if uncalculated:
            _mark_uncalculated(rows, uncalculated, last_row + 1, last_column + 1)
        if self._excel:
            apply_number_formats(self._excel, name, rows, with_units=with_units)
        apply_formats_by_place(self.findings.number_formats.get(number, []), rows, with_units=with_units)
        merges = self._ods_merges.get(name, []) if self._is_ods else sheet.merged_cell_ranges
        _empty_covered_cells(rows, merges)
        _repeat_merged_labels(rows, merges)
        return Sheet(rows, name)

    def _cell(self, value: Any) -> Cell:
        if type(value) is float:
            return _rounded(value)
        if self._is_ods and type(value) is str:
            value = ods.duration_or_text(value)
        return str(value.value) if type(value) is self._calamine.CellError else to_cell(value)


def _mark_uncalculated(rows: list[Row], places: list[tuple[int, int]], height: int, width: int) -> None:
    rows += ([] for _ in range(height - len(rows)))
    for cells in rows:
        cells += [""] * (width - len(cells))
    for row, column in places:
        rows[row][column] = NO_RESULT


def _rounded(value: float) -> int | float:
    """Round to the digits that a spreadsheet shows, so that 0.1 + 0.2 reads as 0.3."""
    shown = float(f"{value:.{DIGITS}g}")
    return int(shown) if shown.is_integer() and abs(shown) < 10**DIGITS else shown


def _empty_covered_cells(rows: list[Row], merges: Merges) -> None:
    for (top, left), (bottom, right) in merges:
        for number, row in enumerate(rows[top : bottom + 1], top):
            covered = slice(left + 1 if number == top else left, right + 1)
            row[covered] = [""] * len(row[covered])


def _repeat_merged_labels(rows: list[Row], merges: Merges) -> None:
    """Copy a label into every row that it spans. A number is not copied, or a sum would count it again."""
    for (top, column), (bottom, _) in merges:
        if top < len(rows) and column < len(rows[top]) and isinstance(label := rows[top][column], str):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = label


def _unread_objects(package: zipfile.ZipFile) -> list[str]:
    parts = package.namelist()
    unread = [kind for kind, pattern in UNREAD_PARTS.items() if any(map(pattern.match, parts))]
    drawings = (package.read(part) for part in parts if re.fullmatch(r"xl/drawings/\w+\.xml", part))
    if any(b"txBody>" in drawing for drawing in drawings):
        unread.append("text boxes")
    if ods.CONTENT in parts and b"<office:annotation" in package.read(ods.CONTENT):
        unread.append("comments")
    return unread
