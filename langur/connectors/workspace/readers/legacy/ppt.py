"""Survey a .ppt file. The numbers of records and the places of fields are those of [MS-PPT]."""

from collections.abc import Iterator
from struct import iter_unpack, unpack_from

from langur.connectors.workspace.readers.findings import Findings

_WIDE_TEXT, _NARROW_TEXT, _TEXT_STYLES, _TAG_DATA, _MARGINS, _STRING = 0xFA0, 0xFA8, 0xFA1, 0x138B, 0xFD9, 0xFBA
_PARTS = {0x2EE0: "comments", 0xFCC: "embedded objects", 0xFCE: "embedded objects"}
# The bits that announce each optional field of a style, with its size.
_PARAGRAPH_FIELDS = {0xF: 2, 0x20: 4} | dict.fromkeys(
    (0x10, 0x40, 0x80, 0x100, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000), 2
)
_TAB_STOPS, _FIELDS_AFTER_TABS = 0x100000, dict.fromkeys((0x10000, 0xE0000, 0x200000), 2)
_CHARACTER_FIELDS = {0x40000: 4} | dict.fromkeys((0xFFFF, 0x10000, 0x20000, 0x200000, 0x400000, 0x800000), 2)
_POSITION = 0x80000


def survey(stream: bytes, found: Findings) -> None:
    position, text, margins_end = 0, "", 0
    while position + 8 <= len(stream):
        version, kind, size = unpack_from("<HHI", stream, position)
        position += 8
        if kind in _PARTS:
            found.unread.add(_PARTS[kind])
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
