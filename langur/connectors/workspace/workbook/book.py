"""A workbook's list of sheets, and what they share."""

import re
from functools import cached_property
from typing import NamedTuple

from langur.connectors.workspace.workbook.package import Element, Package, add_child, is_true, namespace_of, new_element
from langur.connectors.workspace.workbook.styles import Styles
from langur.errors import did_you_mean

_SHEET_NAME = re.compile(r"(?!')[^\\/?*\[\]:\0-\x1f]{1,31}(?<!')")
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


class SheetEntry(NamedTuple):
    name: str
    part: str
    visible: bool
    has_cells: bool  # A chart sheet has none.


class Book:
    def __init__(self, data: bytes) -> None:
        self.package = Package(data)
        self.root = self.package.tree(self.package.main)
        parts = {one.id: one for one in self.package.relationships(self.package.main)}
        self.sheets: list[SheetEntry] = []
        for sheet in self.root.iterfind("{*}sheets/{*}sheet"):
            if link := parts.get(next((value for key, value in sheet.items() if key.endswith("}id")), "")):
                visible = sheet.get("state", "visible") == "visible"
                self.sheets.append(SheetEntry(sheet.get("name"), link.part, visible, link.kind == "worksheet"))
        if not self.sheets:
            raise ValueError("is not an Excel workbook: it has no sheets.")

    @cached_property
    def styles(self) -> Styles:
        return Styles(self.package)

    @cached_property
    def shared_strings(self) -> list[Element]:
        parts = self.package.related(self.package.main, "sharedStrings")
        return self.package.tree(parts[0]).findall("{*}si") if parts else []

    @cached_property
    def from_1904(self) -> bool:
        return any(is_true(one.get("date1904")) for one in self.root.iterfind("{*}workbookPr"))

    @property
    def worksheets(self) -> list[SheetEntry]:
        return [sheet for sheet in self.sheets if sheet.has_cells]

    def find(self, name: str) -> SheetEntry | None:
        """Return the sheet of this name. As in Excel, case does not count."""
        return next((sheet for sheet in self.sheets if sheet.name.lower() == name.lower()), None)

    def worksheet(self, name: str) -> SheetEntry:
        if (sheet := self.find(name)) and sheet.has_cells:
            return sheet
        names = [sheet.name for sheet in self.worksheets]
        raise ValueError(f"has no worksheet {name!r}.{did_you_mean(name, names) or f' It has: {names}.'}")

    def add_sheet(self, name: str) -> SheetEntry:
        check_sheet_name(name)
        if any(is_true(one.get("lockStructure")) for one in self.root.iterfind("{*}workbookProtection")):
            raise ValueError("is protected against new sheets. Unprotect it in Excel.")
        xml = f'<worksheet xmlns="{namespace_of(self.root)}"><sheetData/></worksheet>'
        link = self.package.add("worksheet", "worksheets/sheet", xml)
        sheets = self.root.find("{*}sheets")
        number = max(int(sheet.get("sheetId")) for sheet in sheets) + 1
        attribute = next(key for key in sheets[0].attrib if key.endswith("}id"))
        add_child(sheets, "sheet", name=name, sheetId=str(number)).set(attribute, link.id)
        self.package.touch(self.package.main)
        self.sheets.append(SheetEntry(name, link.part, visible=True, has_cells=True))
        return self.sheets[-1]

    def calculate_on_opening(self) -> None:
        """Have Excel calculate every formula when it opens the file."""
        if (settings := self.root.find("{*}calcPr")) is None:
            earlier = [element for name in _BEFORE_CALCULATION for element in self.root.iterfind(f"{{*}}{name}")]
            earlier[-1].addnext(settings := new_element(self.root, "calcPr"))
        settings.set("fullCalcOnLoad", "1")
        self.package.touch(self.package.main)


def check_sheet_name(name: str) -> None:
    if not _SHEET_NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a sheet. Use 1 to 31 characters, and none of \\ / ? * [ ] :")
