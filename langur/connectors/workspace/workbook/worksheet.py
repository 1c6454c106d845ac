"""Read and write the cells of one sheet."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, time
from functools import cached_property
from string import digits
from typing import NamedTuple

from langur.connectors.workspace.workbook.book import Book, SheetEntry
from langur.connectors.workspace.workbook.package import Element, add_child, is_true, new_element
from langur.connectors.workspace.workbook.references import Area, column_letters, column_number, copied, qualified
from langur.connectors.workspace.workbook.values import cell_value, in_place_of_date, in_place_of_number, serial_number

INLINE_TEXT = "inlineStr"

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_BEFORE_ESCAPE = re.compile(rf"(?={_ESCAPE.pattern})")


class CellFormat(NamedTuple):
    """How a cell looks, and whether it holds a number. With no style, it takes that of its row or column."""

    style: int | None = None
    numeric: bool = False


PLAIN = CellFormat()


class Worksheet:
    """Rows and columns are counted from 1."""

    def __init__(self, book: Book, entry: SheetEntry) -> None:
        self.book, self.name, self.part = book, entry.name, entry.part
        self.root = book.package.tree(entry.part)
        self._data = self.root.find("{*}sheetData")
        self._rows: dict[int, Element] = {}
        number = 0
        for row in self._data:
            number = int(row.get("r") or number + 1)  # A row or a cell need not give its place.
            self._rows[number] = row
        self.row_numbers = sorted(self._rows)

    @cached_property
    def merges(self) -> list[Area]:
        return _areas(self.root.iterfind("{*}mergeCells/{*}mergeCell"))

    @cached_property
    def arrays(self) -> list[Area]:
        """The areas of several cells that one array formula or data table fills."""
        areas = _areas(one for one in self._data.iter("{*}f") if one.get("t") in ("array", "dataTable"))
        return [area for area in areas if area.start != area.end]

    @cached_property
    def tables(self) -> list[tuple[Area, Element]]:
        """The ranges that Excel knows as tables."""
        package = self.book.package
        roots = [package.tree(part) for part in package.related(self.part, "table")]
        return list(zip(_areas(iter(roots)), roots, strict=True))

    @property
    def links(self) -> list[Area]:
        return _areas(self.root.iterfind("{*}hyperlinks/{*}hyperlink"))

    @property
    def notes(self) -> list[Area]:
        package = self.book.package
        roots = map(package.tree, package.related(self.part, "comments"))
        return _areas(note for root in roots for note in root.iter("{*}comment"))

    @cached_property
    def _pivot_tables(self) -> list[Area]:
        package = self.book.package
        return _areas(package.tree(part).find("{*}location") for part in package.related(self.part, "pivotTable"))

    @cached_property
    def _protected(self) -> bool:
        return any(is_true(one.get("sheet")) for one in self.root.iterfind("{*}sheetProtection"))

    def is_in_pivot_table(self, row: int, column: int) -> bool:
        return any(pivot.holds(row, column) for pivot in self._pivot_tables)

    def number_of(self, row: Element) -> int:
        return int(row.get("r") or next(number for number, other in self._rows.items() if other is row))

    def cells(self, row: int) -> Iterator[tuple[int, Element]]:
        """Yield each of a row's cells with its column."""
        column = 0
        if (element := self._rows.get(row)) is not None:
            for cell in element.iterchildren("{*}c"):
                place = cell.get("r")
                column = column_number(place.rstrip(digits)) if place else column + 1
                yield column, cell

    def constants(self, row: int) -> Iterator[tuple[int, str | float]]:
        """Yield the text and the numbers that were typed into a row, by column. A date is a number."""
        for column, cell in self.cells(row):
            if len(cell) and cell.find("{*}f") is None and (value := self._value(cell)) != "":
                yield column, value

    def formulas(self, row: int) -> dict[int, str]:
        """Return a row's formulas by column. Call `unshare_formulas` first."""
        if row not in self._rows or next(self._rows[row].iter("{*}f"), None) is None:  # far quicker than each cell
            return {}
        return {column: text for column, cell in self.cells(row) if (text := cell.findtext("{*}f")) is not None}

    def date_columns(self, row: int) -> set[int]:
        shows_date = self.book.styles.shows_date
        return {column for column, cell in self.cells(row) if _holds_number(cell) and shows_date(_style(cell))}

    def has_formulas(self) -> bool:
        return next(self._data.iter("{*}f"), None) is not None

    def style_of(self, row: int, column: int) -> int | None:
        cell = dict(self.cells(row)).get(column)
        return None if cell is None else _style(cell)

    def put(self, row: int, column: int, value: object, like: CellFormat = PLAIN) -> None:
        """Set a cell. An empty one with no style takes the format `like`.

        Text stays text, but for a date or a time where those are shown and plain digits where numbers stand: as text,
        those would be left out of the sums.
        """
        cell, style, held_number = self._emptied(row, column, value, like)
        if isinstance(value, str):
            if self.book.styles.shows_date(style):
                value = in_place_of_date(value)
            elif held_number or like.numeric or self.book.styles.shows_number(style):
                value = in_place_of_number(value)
        kind, text, new_style = stored(self.book, value, style)
        if new_style != style:
            cell.set("s", str(new_style))
        if text:
            _fill(cell, kind, text)

    def put_formula(self, row: int, column: int, formula: str, like: CellFormat, source: int) -> None:
        """Set a formula, which is an array formula if the column's cell in the row `source` has one."""
        model = dict(self.cells(source))[column]
        array, metadata = model.find("{*}f[@t='array']"), model.get("cm")
        cell, *_ = self._emptied(row, column, formula, like)
        (element := add_child(cell, "f")).text = formula
        if array is not None:
            element.attrib.update({"t": "array", "ref": copied(array.get("ref"), row - source)})
            if metadata:  # which makes it a dynamic array
                cell.set("cm", metadata)

    def remove(self, row: int, columns: range) -> None:
        """Remove cells with their styles, and the row too if none is left."""
        for column, cell in list(self.cells(row)):
            if column in columns:
                self._check_free(row, column, _style(cell), None)
                self._row(row).remove(cell)
        if row in self._rows and len(self._rows[row]) == 0:
            self._data.remove(self._rows.pop(row))
            del self.row_numbers[bisect_left(self.row_numbers, row)]

    def copy_row_format(self, source: int, row: int) -> None:
        """Give a row that does not exist yet the height and the style of another."""
        if source in self._rows and row not in self._rows:
            names = ("ht", "customHeight", "s", "customFormat", "outlineLevel")
            self._row(row).attrib.update({key: value for key, value in self._rows[source].items() if key in names})
            for merge in [one for one in self.merges if one.start.row == one.end.row == source]:
                merges = self.root.find("{*}mergeCells")
                add_child(merges, "mergeCell", ref=str(merge.with_rows(row, row)))
                merges.set("count", str(len(merges)))

    def shift_rows(self, after: int, count: int) -> None:
        """Move the rows below `after` down. References to them are the caller's to rewrite."""
        moved = self.row_numbers[bisect_left(self.row_numbers, after + 1) :]
        for number in reversed(moved):
            self._place(number, number + count)
            self._rows[number + count] = self._rows.pop(number)
        self.row_numbers = sorted(self._rows)
        for cached in ("merges", "arrays", "tables", "_pivot_tables"):
            self.__dict__.pop(cached, None)

    def unshare_formulas(self) -> None:
        """Spell out each formula that Excel stored once for a whole range, so that cells can change one by one."""
        shared = [formula for formula in self._data.iter("{*}f") if formula.get("t") == "shared"]
        if not shared:
            return
        places = {cell: (row, column) for row in self._rows for column, cell in self.cells(row) if len(cell)}
        sources = {one.get("si"): (one.text, *places[one.getparent()]) for one in shared if one.text}
        for formula in shared:
            (text, top, left), (row, column) = sources[formula.get("si")], places[formula.getparent()]
            formula.text = formula.text or copied(text, row - top, column - left)
            for name in ("t", "si", "ref"):
                formula.attrib.pop(name, None)

    def qualify_table_references(self) -> None:
        """Spell out the table's name in the formulas inside a table. Older files leave it out."""
        for area, table in self.tables:
            for row in range(area.start.row, area.end.row + 1):
                for column, cell in self.cells(row):
                    if area.holds(row, column) and "[" in (text := cell.findtext("{*}f") or ""):
                        cell.find("{*}f").text = qualified(text, table.get("displayName"))
            self.book.package.touch(self.part)

    def replace_results(self, text: str | None) -> None:
        """Give every formula this text as its result, or no result."""
        if not self.has_formulas():
            return
        for row in self.row_numbers:
            for column, cell in self.cells(row):
                if cell.find("{*}f") is not None or any(array.holds(row, column) for array in self.arrays):
                    for old in [*cell.iterchildren("{*}v", "{*}is")]:
                        cell.remove(old)
                    for name in ("t", "vm"):
                        cell.attrib.pop(name, None)
                    if text is not None:
                        cell.set("t", "str")
                        add_child(cell, "v").text = text
        self.book.package.touch(self.part)

    def widen(self, widths: list[int]) -> None:
        """Set the widths of the first columns, in characters, unless the sheet has widths already."""
        if widths and self.root.find("{*}cols") is None:
            self._data.addprevious(columns := new_element(self.root, "cols"))
            for number, width in enumerate(widths, 1):
                add_child(columns, "col", min=str(number), max=str(number), width=str(width), customWidth="1")

    def finish(self) -> None:
        """Mark the sheet as changed, and declare its size, which streaming readers believe."""
        self.book.package.touch(self.part)
        if self._data.xpath("boolean(*[not(@r)] | */*[not(@r)])"):  # formualizer needs every place written.
            for number in self.row_numbers:
                self._place(number, number)
        for dimension in self.root.iterfind("{*}dimension"):
            places = (row[-1].get("r", "") for row in self._data if len(row))
            width = max((column_number(place.rstrip(digits)) for place in places), default=1)
            dimension.set("ref", f"A1:{column_letters(width)}{max(self.row_numbers, default=1)}")

    def _value(self, cell: Element) -> str | float:
        kind, saved = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == INLINE_TEXT:
            return _text(cell.find("{*}is"))
        if not saved:
            return ""
        if kind == "s":
            return _text(self.book.shared_strings[int(saved)])
        return float(saved) if kind == "n" else str(saved)

    def _emptied(self, row: int, column: int, value: object, like: CellFormat) -> tuple[Element, int, bool]:
        """Return the cell, made if need be and with no content, its style, and whether it held a number."""
        parent, cell, following = self._row(row), None, None
        for place, found in self.cells(row):
            if place >= column:
                cell, following = (found, None) if place == column else (None, found)
                break
        if cell is None:
            cell = new_element(parent, "c", r=f"{column_letters(column)}{row}")
            if following is None:
                parent.append(cell)
            else:
                following.addprevious(cell)
            style = self._inherited_style(parent, column) if like.style is None else like.style
        else:
            style = _style(cell) or (0 if len(cell) else like.style or 0)
        self._check_free(row, column, style, value)
        place, held_number = cell.get("r"), _holds_number(cell)
        cell.clear()
        cell.set("r", place)
        if style:
            cell.set("s", str(style))
        return cell, style, held_number

    def _check_free(self, row: int, column: int, style: int, value: object) -> None:
        name = f"{column_letters(column)}{row} of {self.name!r}"
        if self._protected and self.book.styles.is_locked(style):
            raise ValueError(f"{name} is locked. Unprotect the sheet in Excel.")
        for merge in self.merges:
            if value is not None and merge.holds(row, column) and (row, column) != merge.start[:2]:
                raise ValueError(f"{name} is hidden by the merged cell {merge}. Use {merge.start}.")
        if self.is_in_pivot_table(row, column):
            raise ValueError(f"{name} is part of a pivot table. Change the data that it is made from.")
        for array in self.arrays:
            if array.holds(row, column):
                raise ValueError(f"{name} is part of the array formula in {array}.")

    def _inherited_style(self, row: Element, column: int) -> int:
        if is_true(row.get("customFormat")):
            return int(row.get("s", 0))
        for columns in self._column_formats:
            if int(columns.get("min")) <= column <= int(columns.get("max")):
                return int(columns.get("style", 0))
        return 0

    @cached_property
    def _column_formats(self) -> list[Element]:
        return [one for one in self.root.iterfind("{*}cols/{*}col") if one.get("style")]

    def _row(self, number: int) -> Element:
        """Return a row that is about to change, made if need be."""
        if number not in self._rows:
            row, index = new_element(self._data, "row", r=str(number)), bisect_left(self.row_numbers, number)
            if index == len(self.row_numbers):
                self._data.append(row)
            else:
                following = self._rows[self.row_numbers[index]]
                following.set("r", str(self.row_numbers[index]))
                following.addprevious(row)
            self._rows[number] = row
            self.row_numbers.insert(index, number)
        row = self._rows[number]
        if row.get("spans") or not row.get("r") or (len(row) and not row[-1].get("r")):
            self._place(number, number)
        return row

    def _place(self, number: int, new_number: int) -> None:
        """Write the place of a row and of each of its cells."""
        self._rows[number].set("r", str(new_number))
        self._rows[number].attrib.pop("spans", None)
        for column, cell in list(self.cells(number)):
            cell.set("r", f"{column_letters(column)}{new_number}")


def stored(book: Book, value: object, style: int) -> tuple[str, str, int]:
    """Return the type, the text and the style of a cell that is given this value. An empty cell has no text."""
    match cell_value(value):
        case str(text):
            return INLINE_TEXT, _BEFORE_ESCAPE.sub("_x005F", text), style
        case bool(truth):
            return "b", str(int(truth)), style
        case int() | float() as number:
            return "n", repr(number).removesuffix(".0"), style
        case date() | time() as moment:
            return stored(book, serial_number(moment, from_1904=book.from_1904), book.styles.for_date(style, moment))
    return "n", "", style


def has_loose_space(text: str) -> bool:
    """Whether a text has white space that Excel drops unless the XML says to preserve it."""
    return text != text.strip() or "\n" in text


def _areas(elements: Iterator[Element]) -> list[Area]:
    return [area for element in elements if (area := Area.parse(element.get("ref", "")))]


def _style(cell: Element) -> int:
    return int(cell.get("s", 0))


def _holds_number(cell: Element) -> bool:
    return len(cell) > 0 and cell.get("t", "n") == "n" and bool(cell.findtext("{*}v"))


def _text(string: Element) -> str:
    """Return a string's text without its phonetic guides."""
    if string is None:
        return ""
    text = "".join(one.text or "" for one in string.iter("{*}t") if not one.getparent().tag.endswith("}rPh"))
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).strip()


def _fill(cell: Element, kind: str, text: str) -> None:
    if kind != "n":
        cell.set("t", kind)
    element = add_child(add_child(cell, "is"), "t") if kind == INLINE_TEXT else add_child(cell, "v")
    element.text = text
    if has_loose_space(text):
        element.set(_SPACE, "preserve")
