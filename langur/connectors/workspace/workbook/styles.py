"""Look up cell styles, and derive the ones that dates need."""

import re
from copy import deepcopy
from datetime import date, datetime, time

from langur.connectors.workspace.workbook.package import Element, Package, add_child, namespace_of, new_element

# The built-in number formats for dates and times, the East Asian ones included (ECMA-376 part 1, 18.8.30).
_DATE_FORMATS = {*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)}
_NUMBER_FORMATS = {*range(1, 14), *range(37, 45), 48}
PERCENT_FORMATS = {9: "0%", 10: "0.00%"}
_FIRST_CUSTOM_FORMAT = 164
FORMAT_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_EMPTY = """<styleSheet xmlns="{}"><fonts count="1"><font/></fonts>
<fills count="1"><fill><patternFill patternType="none"/></fill></fills><borders count="1"><border/></borders>
</styleSheet>"""


class Styles:
    """A style is the index that a cell's `s` attribute holds."""

    def __init__(self, package: Package) -> None:
        self._package = package
        if parts := package.related(package.main, "styles"):
            self._part = parts[0]
        else:
            namespace = namespace_of(package.tree(package.main))
            self._part = package.add("styles", "styles", _EMPTY.format(namespace)).part
        self._root = package.tree(self._part)
        self._styles: list[Element] = self._root.findall("{*}cellXfs/{*}xf")
        self._codes = {
            int(one.get("numFmtId")): one.get("formatCode", "") for one in self._root.iterfind("{*}numFmts/{*}numFmt")
        }
        self._derived: dict[tuple[int, str], int] = {}

    @property
    def number_formats(self) -> list[str]:
        """The code of each style's number format. Of the built-in ones, only percentages are spelt out."""
        numbers = (int(style.get("numFmtId", 0)) for style in self._styles)
        return [self._codes.get(number) or PERCENT_FORMATS.get(number, "") for number in numbers]

    def shows_date(self, style: int) -> bool:
        return self._shows(style, "[dmyhs]", _DATE_FORMATS)

    def shows_number(self, style: int) -> bool:
        return self._shows(style, "[0#]", _NUMBER_FORMATS)

    def is_locked(self, style: int) -> bool:
        protection = self._styles[style].find("{*}protection") if style < len(self._styles) else None
        return protection is None or protection.get("locked") not in ("0", "false")

    def for_date(self, style: int, value: date | time) -> int:
        """Return this style if it shows dates, and otherwise a copy of it that does."""
        if self.shows_date(style):
            return style
        code = "yyyy-mm-dd"
        if isinstance(value, datetime):
            code = "yyyy-mm-dd hh:mm:ss"
        elif isinstance(value, time):
            code = "hh:mm:ss"
        if (style, code) not in self._derived:
            self._derived[style, code] = self._derive(style, code)
        return self._derived[style, code]

    def _shows(self, style: int, signs: str, built_in: set[int]) -> bool:
        number = int(self._styles[style].get("numFmtId", 0)) if style < len(self._styles) else 0
        if number in self._codes:
            return re.search(signs, FORMAT_LITERALS.sub("", self._codes[number]), re.IGNORECASE) is not None
        return number in built_in

    def _derive(self, style: int, code: str) -> int:
        if not self._styles:
            self._styles.append(add_child(add_child(self._root, "cellXfs"), "xf"))
        derived = deepcopy(self._styles[style if style < len(self._styles) else 0])
        derived.attrib.update({"numFmtId": str(self._format_number(code)), "applyNumberFormat": "1"})
        for index, existing in enumerate(self._styles):
            if _description(existing) == _description(derived):
                return index
        self._styles[-1].addnext(derived)
        self._styles.append(derived)
        derived.getparent().set("count", str(len(self._styles)))
        self._package.touch(self._part)
        return len(self._styles) - 1

    def _format_number(self, code: str) -> int:
        for number, existing in self._codes.items():
            if existing == code:
                return number
        if (formats := self._root.find("{*}numFmts")) is None:
            self._root.insert(0, formats := new_element(self._root, "numFmts"))
        # Conditional formats have number formats too, numbered in the same series.
        taken = (int(one.get("numFmtId")) for one in self._root.iter("{*}numFmt"))
        number = max([_FIRST_CUSTOM_FORMAT - 1, *taken]) + 1
        add_child(formats, "numFmt", numFmtId=str(number), formatCode=code)
        formats.set("count", str(len(formats)))
        self._codes[number] = code
        return number


def _description(style: Element) -> list[tuple[str, dict[str, str]]]:
    return [(element.tag, dict(element.attrib)) for element in style.iter()]
