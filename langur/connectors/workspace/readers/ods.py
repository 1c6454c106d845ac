"""What calamine passes over in an .ods file: merged cells, leading zeros, durations and missing results."""

import io
import re
import zipfile
from datetime import timedelta
from xml.etree import ElementTree

from langur.connectors.workspace.readers.archive import with_parts
from langur.connectors.workspace.sheet import Unreadable

Merges = list[tuple[tuple[int, int], tuple[int, int]]]  # the first and last row and column of each

CONTENT = "content.xml"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
CELLS = (f"{TABLE}table-cell", f"{TABLE}covered-table-cell")
FORMULA_WITHOUT_RESULT = re.compile(rb"<table:table-cell(?![^>]*value-type=)[^>]*table:formula=[^>]*/>")
PADDED_NUMBER = re.compile(rb'office:value-type="float" office:value="(\d+)"(?=[^<]*<text:p>0+\1</text:p>)')
DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")


def prepared(data: bytes, package: zipfile.ZipFile) -> bytes:
    """Return the file with each number that shows leading zeros as text. Refuse a formula with no result."""
    content, count = PADDED_NUMBER.subn(b'office:value-type="string"', package.read(CONTENT))
    if FORMULA_WITHOUT_RESULT.search(content):
        raise Unreadable("has a formula with no saved result. Open it in a spreadsheet program, and save it.")
    return with_parts(package, {CONTENT: content}) if count else data


def merges(package: zipfile.ZipFile) -> dict[str, Merges]:
    """Return the merged cells of each sheet, by its name."""
    found: dict[str, Merges] = {}
    if b"-spanned=" not in (content := package.read(CONTENT)):
        return found
    top, of_sheet = 0, Merges()
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag == f"{TABLE}table":
            found[element.get(f"{TABLE}name", "")], top, of_sheet = of_sheet, 0, []
        elif element.tag == f"{TABLE}table-row":
            left = 0
            for cell in (one for one in element if one.tag in CELLS):
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height * width > 1:
                    of_sheet.append(((top, left), (top + height - 1, left + width - 1)))
                left += _count(cell, "columns-repeated")
            top += _count(element, "rows-repeated")
            element.clear()
    return found


def duration_or_text(text: str) -> timedelta | str:
    """calamine gives a time that is negative, or of a day or more, as the file spells it."""
    if not (match := DURATION.fullmatch(text)):
        return text
    length = timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=float(match[4]))
    return -length if match[1] else length


def _count(element: ElementTree.Element, name: str) -> int:
    return int(element.get(f"{TABLE}number-{name}", 1))
