"""Make room for rows at the end of a table, and update everything that points at or below it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from string import digits

from langur.connectors.workspace.workbook.book import Book
from langur.connectors.workspace.workbook.extent import Extent
from langur.connectors.workspace.workbook.package import Element
from langur.connectors.workspace.workbook.references import MAX_ROWS, Area, column_number, references, rewrite
from langur.connectors.workspace.workbook.worksheet import Worksheet

_FORMULA_TAGS = ("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName", "{*}calculatedColumnFormula")
_RULE_TAGS = ("{*}conditionalFormatting", "{*}dataValidation", "{*}ignoredError", "{*}protectedRange")
_RANGE_TAGS = ("{*}table", "{*}autoFilter", "{*}sortState", "{*}sortCondition")
_PLACE_TAGS = ("{*}mergeCell", "{*}hyperlink", "{*}comment", "{*}threadedComment", "{*}location")
_ROW_NUMBER = re.compile(r"[0-9]{1,7}")


@dataclass(frozen=True)
class Growth:
    """The data of a table now ends at `new_last`. The rows below its spare ones move down, if they must."""

    sheet: Worksheet
    extent: Extent
    new_last: int

    @property
    def inserted(self) -> int:
        return max(self.new_last - self.extent.spare, 0) if self.extent.has_rows_below else 0

    def apply(self) -> None:
        sheet, package = self.sheet, self.sheet.book.package
        if max([self.new_last, *(row + self.inserted for row in sheet.row_numbers[-1:])]) > MAX_ROWS:
            raise ValueError(f"Excel holds {MAX_ROWS:,} rows. Write a .csv file.")
        if self.inserted:
            for array in sheet.arrays:
                if array.start.row <= self.extent.spare < array.end.row:
                    raise ValueError(f"new rows would split the array formula in {array} of {sheet.name!r}.")
        for part in formula_parts(sheet):
            if self._update_formulas(package.tree(part), local=part == sheet.part):
                package.touch(part)
        self._update_places(sheet.root)
        for part in package.related(sheet.part, "table"):
            self._update_formulas(package.tree(part), local=True)
            self._update_places(package.tree(part))
            package.touch(part)
        for part, source in pivot_sources(sheet):
            self._update_attribute(source, "ref", grows=True)
            package.touch(part)
        if self.inserted:
            kinds = ("drawing", "comments", "threadedComment", "pivotTable", "vmlDrawing")
            for part in package.related(sheet.part, *kinds):
                self._update_places(package.tree(part))
                package.touch(part)
        sheet.shift_rows(self.extent.spare, self.inserted)

    @cached_property
    def _whole_columns(self) -> set[Area]:
        """The areas that the first row of data reads down to the last, as B2/SUM(B2:B9) does."""
        extent = self.extent
        formulas = self.sheet.formulas(extent.first).values()
        return {area for text in formulas for _, area in references(text) if area.end.row >= extent.last > extent.first}

    def _row(self, row: int) -> int:
        return row + self.inserted if row > self.extent.spare else row

    def _moved(self, area: Area, *, grows: bool) -> Area:
        """Return the area after the move. If it may grow and ended with the data, it takes in the new rows."""
        end = self._row(area.end.row)
        if grows and area.end.row >= max(self.extent.last, 1) and area.overlaps(self.extent.header.columns):
            end = max(end, self.new_last)
        return area.with_rows(self._row(area.start.row), end)

    def _covers_data(self, area: Area) -> bool:
        # It may skip one row, such as an opening balance.
        from_top = area.start.row <= self.extent.first or area.start.row == self.extent.first + 1 < self.extent.last
        return area.is_range and from_top and area.end.row >= self.extent.first

    def _update_formulas(self, root: Element, *, local: bool) -> bool:
        """Rewrite the formulas under an element, and return whether any changed."""
        changed = False
        for element in root.iter(*_FORMULA_TAGS):
            # Most formulas of a long table are about earlier rows, and need not be parsed.
            if max(map(int, _ROW_NUMBER.findall(text := element.text or "")), default=0) < self.extent.last:
                continue
            place = self._place_of(element) if local else None
            element.text = rewrite(text, partial(self._reference, text, place, local))
            changed = changed or element.text != text
        for link in root.iter("{*}hyperlink"):
            if text := link.get("location"):
                link.set("location", rewrite(text, partial(self._reference, text, None, local)))
                changed = changed or link.get("location") != text
        return changed

    def _place_of(self, formula: Element) -> tuple[int, int] | None:
        """Return the row and column of a formula's cell. The formula of a rule stands for each row of data."""
        cell = formula.getparent()
        if cell.tag.endswith("}c"):
            place = cell.get("r")
            column = column_number(place.rstrip(digits)) if place else cell.getparent().index(cell) + 1
            return self.sheet.number_of(cell.getparent()), column
        if cell.tag.endswith("}cfRule"):
            return self.extent.last, self.extent.header.columns.start
        return None

    def _reference(self, text: str, place: tuple[int, int] | None, local: bool, name: str | None, area: Area) -> Area:
        if name != self.sheet.name.lower() and not (local and name is None):
            return area
        extent, grows = self.extent, self._covers_data(area)
        if place is None:
            return self._moved(area, grows=grows)
        row, column = place
        if row in extent.totals:
            if area.is_range:
                grows = area.start.row <= extent.spare
            elif area.end.row == extent.last >= extent.first and area.overlaps(extent.header.columns):
                return self._last_cell(text, area, row)
        elif area.start.row <= row <= extent.spare and not area.end.fixed_row:
            # A running sum such as SUM(B$2:B9) belongs to its row. A figure beside the table is about all of it.
            is_running = column in extent.header.columns or (area.start.fixed_row and row == area.end.row)
            grows = grows and (not is_running or area in self._whole_columns)
        return self._moved(area, grows=grows)

    def _last_cell(self, formula: str, area: Area, row: int) -> Area:
        """Handle a total that names the last row's cell by itself."""
        if formula == str(area):  # a closing balance
            return area.with_rows(self.new_last, self.new_last)
        if formula.upper() == f"SUM({area})":
            return area.with_rows(area.start.row, self.new_last)
        raise ValueError(
            f"the total ={formula[:60]} in row {row} of {self.sheet.name!r} names cells one by one, so it would "
            "leave out the new rows. Make it a sum over a range."
        )

    def _update_places(self, root: Element) -> None:
        """Update the attributes and elements that say where something is on the sheet."""
        for element in root.iter(*_RULE_TAGS):
            self._update_attribute(element, "sqref", grows=True)
        for element in root.iter("{*}sqref"):
            element.text = self._areas(element.text or "", grows=not element.getparent().tag.endswith("}sparkline"))
        for element in root.iter(*_RANGE_TAGS):
            self._update_attribute(element, "ref", grows=True)
        if not self.inserted:
            return
        for element in root.iter(*_PLACE_TAGS):
            self._update_attribute(element, "ref", grows=False)
        for formula in root.iter("{*}f"):
            if formula.get("ref"):
                for name in ("ref", "r1", "r2"):
                    self._update_attribute(formula, name, grows=False)
        for page_break in root.iterfind("{*}rowBreaks/{*}brk"):
            page_break.set("id", str(self._row(int(page_break.get("id", 0)))))
        self._update_anchors(root)

    def _update_anchors(self, root: Element) -> None:
        """Move the pictures, charts and notes that start below the new rows. Their rows count from 0."""
        for start in root.iter("{*}from"):
            rows = start.getparent().findall("*/{*}row")
            if rows and int(rows[0].text) >= self.extent.spare:
                for row in rows:
                    row.text = str(int(row.text) + self.inserted)
        for note in root.iter("{*}ClientData"):
            row, anchor = note.find("{*}Row"), note.find("{*}Anchor")
            if row is not None and int(row.text) >= self.extent.spare:
                row.text = str(int(row.text) + self.inserted)
                if anchor is not None:
                    numbers = [int(number) for number in anchor.text.split(",")]
                    numbers[2] += self.inserted
                    numbers[6] += self.inserted
                    anchor.text = ", ".join(map(str, numbers))

    def _update_attribute(self, element: Element, name: str, *, grows: bool) -> None:
        if element.get(name):
            element.set(name, self._areas(element.get(name), grows=grows))

    def _areas(self, text: str, *, grows: bool) -> str:
        def moved(_: str | None, area: Area) -> Area:
            # The style of a header is not for the rows below it.
            in_data = area.start.row <= self.extent.spare and area.end.row >= self.extent.first
            return self._moved(area, grows=grows and in_data)

        return rewrite(text, moved)


def formula_parts(sheet: Worksheet) -> Iterator[str]:
    """Yield the parts whose formulas may refer to the sheet: itself, the defined names, other sheets and charts."""
    book, package = sheet.book, sheet.book.package
    yield package.main
    for entry in book.sheets:
        if entry.part == sheet.part:
            yield entry.part
            continue
        if entry.has_cells and _may_mention(book, entry.part, sheet.name):
            Worksheet(book, entry).unshare_formulas()
            yield entry.part
        yield from package.related(entry.part, "table")
    for entry in book.sheets:
        for drawing in package.related(entry.part, "drawing"):
            yield from package.related(drawing, "chart", "chartEx")


def pivot_sources(sheet: Worksheet) -> Iterator[tuple[str, Element]]:
    """Yield the part and the source of each pivot cache that may read the sheet."""
    package = sheet.book.package
    for part in package.related(package.main, "pivotCacheDefinition"):
        source = package.tree(part).find("{*}cacheSource/{*}worksheetSource")
        if source is not None and source.get("sheet", sheet.name).lower() == sheet.name.lower():
            yield part, source


def is_referred_to(sheet: Worksheet) -> bool:
    """Whether a formula, a name, a chart or a pivot table reads the sheet."""
    trees = map(sheet.book.package.tree, formula_parts(sheet))
    texts = (element.text or "" for tree in trees for element in tree.iter(*_FORMULA_TAGS))
    named = any(name == sheet.name.lower() for text in texts for name, _ in references(text))
    return named or any(source.get("sheet") for _, source in pivot_sources(sheet))


def _may_mention(book: Book, part: str, name: str) -> bool:
    """Tell without parsing, by the longest piece of the name that has only one spelling in XML."""
    piece = max(re.findall(r"[0-9A-Za-z]*", name), key=len)
    return piece.lower().encode() in book.package.read(part).lower()
