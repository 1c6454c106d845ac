"""Survey an .xls file. The numbers of records and the places of fields are those of [MS-XLS]."""

from collections.abc import Iterator
from struct import unpack_from

from langur.connectors.workspace.readers.findings import Findings
from langur.connectors.workspace.workbook.styles import PERCENT_FORMATS

_BOF, _NOTE, _SHEET, _FORMULA, _OBJECT, _CALCULATED_BY = 0x809, 0x1C, 0x85, 0x06, 0x5D, 0x1C1
_NUMBER_FORMAT, _STYLE, _FLOAT, _SHORT_NUMBER, _SHORT_NUMBERS = 0x41E, 0xE0, 0x203, 0x27E, 0xBD
_BIFF8 = b"\0\6"
_OBJECTS = {5: "charts", 6: "text boxes", 8: "pictures", 25: "comments"}
_EMPTY_RESULT, _ZERO_RESULT = b"\x03\0\0\0\0\0\xff\xff", bytes(8)
_ASKS_FOR_CALCULATION = 0b11


def survey(stream: bytes, found: Findings) -> None:
    """A script that writes a formula saves zero or empty text as its result. So does Excel, where that is true."""
    placeholders: dict[int, list[tuple[int, int]]] = {}
    calculated = False
    for sheet, kind, body in _records(stream):
        if kind == _FORMULA:
            row, column, _, result, flags = unpack_from("<HHH8sH", body)
            if result == _EMPTY_RESULT or (result == _ZERO_RESULT and flags & _ASKS_FOR_CALCULATION):
                placeholders.setdefault(sheet, []).append((row, column))
        elif kind == _CALCULATED_BY:
            calculated = True
        elif kind == _NOTE:
            found.unread.add("comments")
        elif kind == _OBJECT and (name := _OBJECTS.get(int.from_bytes(body[4:6], "little"))):
            found.unread.add(name)
    if not calculated:
        found.uncalculated = placeholders
    _find_number_formats(stream, found)


def _records(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield the sheet's number, the kind and the body of each record."""
    starts: dict[int, int] = {}
    position, sheet = 0, -1
    while position + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, position)
        body = stream[position + 4 : position + 4 + size]
        if kind == _SHEET:
            starts[int.from_bytes(body[:4], "little")] = len(starts)
        elif kind == _BOF:
            sheet = starts.get(position, sheet)  # A chart inside a sheet has a beginning too.
        yield sheet, kind, body
        position += 4 + size


def _find_number_formats(stream: bytes, found: Findings) -> None:
    codes, styles = dict(PERCENT_FORMATS), []
    for sheet, kind, body in _records(stream):
        if kind == _NUMBER_FORMAT and stream[4:6] == _BIFF8:
            codes[unpack_from("<H", body)[0]] = body[5:].decode("utf-16-le" if body[4] & 1 else "latin-1", "replace")
        elif kind == _STYLE:
            styles.append(codes.get(unpack_from("<H", body, 2)[0]))
        elif kind in (_FLOAT, _SHORT_NUMBER, _SHORT_NUMBERS, _FORMULA):
            row, first = unpack_from("<HH", body)
            for column, place in enumerate(range(4, len(body) - 2, 6) if kind == _SHORT_NUMBERS else [4], first):
                (style,) = unpack_from("<H", body, place)
                if style < len(styles) and (code := styles[style]):
                    found.number_formats.setdefault(sheet, []).append((row, column, code))
