"""Find the number formats in an .xlsb file. The numbers of records and the places of fields are those of [MS-XLSB]."""

import posixpath
import zipfile
from collections.abc import Iterator
from struct import unpack_from
from xml.etree import ElementTree

from langur.connectors.workspace.readers.findings import Findings
from langur.connectors.workspace.workbook.styles import PERCENT_FORMATS

WORKBOOK = "xl/workbook.bin"
_RELATIONS, _STYLES = "xl/_rels/workbook.bin.rels", "xl/styles.bin"
_ROW, _SHORT_NUMBER, _FLOAT, _FORMULA = 0, 2, 5, 9
_NUMBER_FORMAT, _STYLE, _SHEET, _CELL_STYLES = 44, 47, 156, 617


def survey(package: zipfile.ZipFile) -> Findings:
    found = Findings()
    if not any(styles := _formats_by_style(package)):
        return found
    for sheet, part in enumerate(_sheet_parts(package)):
        row = 0
        for kind, body in _records(package.read(part) if part in package.namelist() else b""):
            if kind == _ROW:
                (row,) = unpack_from("<I", body)
            elif kind in (_SHORT_NUMBER, _FLOAT, _FORMULA):
                column, style = unpack_from("<IH", body)
                if style < len(styles) and (code := styles[style]):
                    found.number_formats.setdefault(sheet, []).append((row, column, code))
    return found


def _formats_by_style(package: zipfile.ZipFile) -> list[str | None]:
    codes, styles = dict(PERCENT_FORMATS), list[str | None]()
    for kind, body in _records(package.read(_STYLES) if _STYLES in package.namelist() else b""):
        if kind == _NUMBER_FORMAT:
            codes[unpack_from("<H", body)[0]] = _text(body, 2)
        elif kind == _CELL_STYLES:  # Those before it are the named styles, which no cell refers to.
            styles.clear()
        elif kind == _STYLE:
            styles.append(codes.get(unpack_from("<H", body, 2)[0]))
    return styles


def _sheet_parts(package: zipfile.ZipFile) -> Iterator[str]:
    targets = {one.get("Id"): one.get("Target", "") for one in ElementTree.fromstring(package.read(_RELATIONS))}
    for kind, body in _records(package.read(WORKBOOK)):
        if kind == _SHEET and (target := targets.get(_text(body, 8))):
            yield posixpath.normpath(posixpath.join("/xl", target))[1:]


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(data):
        kind, position = _number(data, position)
        size, position = _number(data, position)
        yield kind, data[position : position + size]
        position += size


def _number(data: bytes, start: int) -> tuple[int, int]:
    """Return a number that is stored seven bits to the byte, and where it ends."""
    value = 0
    for count, byte in enumerate(data[start : start + 4]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, start + count + 1
    return value, start + 4


def _text(body: bytes, start: int) -> str:
    (length,) = unpack_from("<I", body, start)
    return body[start + 4 : start + 4 + 2 * length].decode("utf-16-le", "replace")
