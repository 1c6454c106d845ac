"""What calamine and anydoc pass over in Office's binary formats: .xls, .doc and .ppt.

The numbers of records and the places of fields are those of [MS-XLS], [MS-DOC] and [MS-PPT].
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from struct import iter_unpack, unpack_from

from langur.connectors.workspace.readers.archive import OLE_SIGNATURE
from langur.connectors.workspace.readers.raised_styles import raised_styles
from langur.system.extras import require

_NUMBER = re.compile(r"[-+\u2212]?\d+")
_LAST_WORD = re.compile(r"\w{0,20}\Z")

_BOF, _NOTE, _SHEET, _FORMULA, _OBJECT, _CALCULATED_BY = 0x809, 0x1C, 0x85, 0x06, 0x5D, 0x1C1
_XLS_OBJECTS = {5: "charts", 6: "text boxes", 8: "pictures", 25: "comments"}
_EMPTY_RESULT, _ZERO_RESULT = b"\x03\0\0\0\0\0\xff\xff", bytes(8)
_ASKS_FOR_CALCULATION = 0b11

_DOC_PARTS = {0x54: "headers and footers", 0x5C: "comments", 0x1DE: "floating shapes"}  # where the size of each is
_DOC_POSITION, _DOC_STYLE = 0x2A48, 0x4A30  # formats of characters
_DOC_RAISED, _DOC_CHARACTER_STYLE = 1, 2
_DOC_VALUE_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # by a format's top three bits; None where the value gives its size
_DOC_PAGE = 512

_WIDE_TEXT, _NARROW_TEXT, _TEXT_STYLES, _TAG_DATA, _MARGINS, _STRING = 0xFA0, 0xFA8, 0xFA1, 0x138B, 0xFD9, 0xFBA
_PPT_PARTS = {0x2EE0: "comments", 0xFCC: "embedded objects", 0xFCE: "embedded objects"}
# The bits that announce each optional field of a style, with its size.
_PARAGRAPH_FIELDS = {0xF: 2, 0x20: 4} | dict.fromkeys(
    (0x10, 0x40, 0x80, 0x100, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000), 2
)
_TAB_STOPS, _FIELDS_AFTER_TABS = 0x100000, dict.fromkeys((0x10000, 0xE0000, 0x200000), 2)
_CHARACTER_FIELDS = {0x40000: 4} | dict.fromkeys((0xFFFF, 0x10000, 0x20000, 0x200000, 0x400000, 0x800000), 2)
_POSITION = 0x80000


@dataclass
class Omissions:
    unread: set[str] = field(default_factory=set)  # kinds of content, such as "comments"
    raised: list[tuple[str, str]] = field(default_factory=list)  # each raised number, after the word that it joins
    uncalculated: dict[int, list[tuple[int, int]]] = field(default_factory=dict)  # rows and columns, by sheet number

    def note_raised(self, before: str, text: str) -> None:
        if (number := _NUMBER.match(text)) and (word := _LAST_WORD.search(before)) and word[0]:
            self.raised.append((word[0], number[0]))


def omissions(data: bytes) -> Omissions:
    """Survey a file. One in any other format has none."""
    found = Omissions()
    if not data.startswith(OLE_SIGNATURE):
        return found
    with require("olefile", "documents").OleFileIO(io.BytesIO(data)) as file:
        if file.exists("WordDocument"):
            main = file.openstream("WordDocument").read()
            _survey_doc(main, file.openstream("1Table" if main[11] & 2 else "0Table").read(), found)
            if any(path[0] == "ObjectPool" for path in file.listdir()):
                found.unread.add("embedded objects")
        elif file.exists("PowerPoint Document"):
            _survey_ppt(file.openstream("PowerPoint Document").read(), found)
            if file.exists("Pictures") and file.get_size("Pictures"):
                found.unread.add("pictures")
        elif name := next(filter(file.exists, ("Workbook", "Book")), None):
            _survey_xls(file.openstream(name).read(), found)
    return found


def _survey_xls(stream: bytes, found: Omissions) -> None:
    """A script that writes a formula saves zero or empty text as its result. So does Excel, where that is true."""
    starts: dict[int, int] = {}
    placeholders: dict[int, list[tuple[int, int]]] = {}
    position, sheet, calculated = 0, -1, False
    while position + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, position)
        body = stream[position + 4 : position + 4 + size]
        if kind == _SHEET:
            starts[int.from_bytes(body[:4], "little")] = len(starts)
        elif kind == _BOF:
            sheet = starts.get(position, sheet)  # A chart inside a sheet has a beginning too.
        elif kind == _FORMULA:
            row, column, _, result, flags = unpack_from("<HHH8sH", body)
            if result == _EMPTY_RESULT or (result == _ZERO_RESULT and flags & _ASKS_FOR_CALCULATION):
                placeholders.setdefault(sheet, []).append((row, column))
        elif kind == _CALCULATED_BY:
            calculated = True
        elif kind == _NOTE:
            found.unread.add("comments")
        elif kind == _OBJECT and (name := _XLS_OBJECTS.get(int.from_bytes(body[4:6], "little"))):
            found.unread.add(name)
        position += 4 + size
    if not calculated:
        found.uncalculated = placeholders


def _survey_doc(main: bytes, table: bytes, found: Omissions) -> None:
    found.unread.update(name for place, name in _DOC_PARTS.items() if unpack_from("<I", main, place)[0])
    pieces, styles = list(_doc_pieces(main, table)), _raised_doc_styles(main, table)
    start, size = unpack_from("<II", main, 0xFA)  # the list of the pages that hold the formats of characters
    for (number,) in iter_unpack("<I", table[start + size // 8 * 4 + 4 : start + size]):
        page = main[number * _DOC_PAGE : (number + 1) * _DOC_PAGE]
        count = page[-1]
        edges = unpack_from(f"<{count + 1}I", page)
        for run, half in enumerate(page[4 * count + 4 : 5 * count + 4]):
            formats = _doc_formats(page[2 * half + 1 : 2 * half + 1 + page[2 * half]]) if half else {}
            if formats.get(_DOC_POSITION, _DOC_RAISED if formats.get(_DOC_STYLE) in styles else 0) == _DOC_RAISED:
                for span, encoding in pieces:
                    if (edge := edges[run]) in span:
                        before, text = main[max(span.start, edge - 40) : edge], main[edge : edges[run + 1]]
                        found.note_raised(before.decode(encoding, "replace"), text.decode(encoding, "replace"))


def _doc_formats(data: bytes) -> dict[int, int]:
    formats, position = {}, 0
    while position + 2 < len(data):
        (kind,) = unpack_from("<H", data, position)
        size = _DOC_VALUE_SIZES[kind >> 13] or 1 + data[position + 2]
        formats[kind] = int.from_bytes(data[position + 2 : position + 2 + size], "little")
        position += 2 + size
    return formats


def _raised_doc_styles(main: bytes, table: bytes) -> set[int]:
    (position,) = unpack_from("<I", main, 0xA2)
    header_size, count, base_size = unpack_from("<HHH", table, position)
    position += 2 + header_size
    parents, raises = {}, {}
    for number in range(count):
        (size,) = unpack_from("<H", table, position)
        style = table[position + 2 : position + 2 + size]
        position += 2 + size + size % 2
        if not style or style[2] & 0xF != _DOC_CHARACTER_STYLE:
            continue
        parents[number] = unpack_from("<H", style, 2)[0] >> 4
        after_name = base_size + 4 + 2 * unpack_from("<H", style, base_size)[0]
        length = int.from_bytes(style[after_name : after_name + 2], "little")
        if _DOC_POSITION in (formats := _doc_formats(style[after_name + 2 : after_name + 2 + length])):
            raises[number] = formats[_DOC_POSITION] == _DOC_RAISED
    return raised_styles(parents, raises)


def _doc_pieces(main: bytes, table: bytes) -> Iterator[tuple[range, str]]:
    """Yield where each piece of the text lies in the main stream, and its encoding."""
    (position,) = unpack_from("<I", main, 0x1A2)
    while table[position] == 1:  # formats, which come first
        position += 3 + unpack_from("<H", table, position + 1)[0]
    count = unpack_from("<I", table, position + 1)[0] // 12
    edges = unpack_from(f"<{count + 1}I", table, position + 5)
    for number in range(count):
        (place,) = unpack_from("<I", table, position + 11 + 4 * count + 8 * number)
        length = edges[number + 1] - edges[number]
        if place & 1 << 30:
            yield range(start := (place ^ 1 << 30) // 2, start + length), "cp1252"
        else:
            yield range(place, place + 2 * length), "utf-16-le"


def _survey_ppt(stream: bytes, found: Omissions) -> None:
    position, text, margins_end = 0, "", 0
    while position + 8 <= len(stream):
        version, kind, size = unpack_from("<HHI", stream, position)
        position += 8
        if kind in _PPT_PARTS:
            found.unread.add(_PPT_PARTS[kind])
        elif kind == _MARGINS:
            margins_end = position + size
        if version & 0xF == 0xF or kind == _TAG_DATA:  # Its body is more records.
            continue
        body = stream[position : position + size]
        if kind == _STRING and body and position < margins_end:
            found.unread.add("headers and footers")
        elif kind == _WIDE_TEXT:  # Styles count in units of 16 bits.
            text = "".join(chr(unit) for (unit,) in iter_unpack("<H", body))
        elif kind == _NARROW_TEXT:
            text = body.decode("latin-1")
        elif kind == _TEXT_STYLES:
            if any(map(str.isdigit, text)):
                for start, end in _raised_runs(body, len(text)):
                    found.note_raised(text[max(0, start - 20) : start], text[start:end])
            text = ""
        position += size


def _raised_runs(styles: bytes, length: int) -> Iterator[tuple[int, int]]:
    """Skip the styles of a text's paragraphs, and yield the span of each raised run of characters."""
    position = covered = 0
    while covered <= length and position < len(styles):
        count, _, mask = unpack_from("<IHI", styles, position)
        position += 10 + _size(mask, _PARAGRAPH_FIELDS)
        if mask & _TAB_STOPS:
            position += 2 + 4 * unpack_from("<H", styles, position)[0]
        position += _size(mask, _FIELDS_AFTER_TABS)
        covered += count
    covered = 0
    while covered < length and position < len(styles):
        count, mask = unpack_from("<II", styles, position)
        position += 8 + _size(mask, _CHARACTER_FIELDS)
        if mask & _POSITION:
            if unpack_from("<h", styles, position)[0] > 0:
                yield covered, covered + count
            position += 2
        covered += count


def _size(mask: int, fields: dict[int, int]) -> int:
    return sum(size for bits, size in fields.items() if mask & bits)
