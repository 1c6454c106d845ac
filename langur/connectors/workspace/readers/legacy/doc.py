"""Survey a .doc file. The places of fields and the numbers of formats are those of [MS-DOC]."""

from collections.abc import Iterator
from struct import iter_unpack, unpack_from

from langur.connectors.workspace.readers.findings import DELETED_TEXT, FORM_FIELDS, HIDDEN_TEXT, Findings
from langur.connectors.workspace.readers.style_inheritance import styles_with

_PARTS = {0x54: "headers and footers", 0x5C: "comments", 0x1DE: "floating shapes"}  # where the size of each is
_POSITION, _STYLE, _HIDDEN = 0x2A48, 0x4A30, 0x083C  # formats of characters
_UNSEEN = {0x0800: DELETED_TEXT, _HIDDEN: HIDDEN_TEXT}  # likewise
_ON = (0x01, 0x81)  # the second is the opposite of what the style has
_RAISED, _PARAGRAPH_STYLE, _CHARACTER_STYLE = 1, 1, 2
_CHARACTER_PAGES, _PARAGRAPH_PAGES = 0xFA, 0x102  # where the lists of the pages that hold their formats are
_VALUE_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # by a format's top three bits; None where the value gives its size
_PAGE = 512


def survey(main: bytes, table: bytes, found: Findings) -> None:
    found.unread.update(name for place, name in _PARTS.items() if unpack_from("<I", main, place)[0])
    fields = (name.encode(code) for name in ("FORMCHECKBOX", "FORMDROPDOWN") for code in ("cp1252", "utf-16-le"))
    if any(field in main for field in fields):
        found.unread.add(FORM_FIELDS)
    pieces = list(_pieces(main, table))
    raised, hidden = _styles_with(main, table, _POSITION, (_RAISED,)), _styles_with(main, table, _HIDDEN, _ON)
    if hidden and hidden.intersection(_paragraph_styles(main, table)):
        found.unread.add(HIDDEN_TEXT)
    for page in _pages(main, table, _CHARACTER_PAGES):
        count = page[-1]
        edges = unpack_from(f"<{count + 1}I", page)
        for run, half in enumerate(page[4 * count + 4 : 5 * count + 4]):
            formats = _formats(page[2 * half + 1 : 2 * half + 1 + page[2 * half]]) if half else {}
            found.unread.update(name for kind, name in _UNSEEN.items() if formats.get(kind) in _ON)
            if formats.get(_STYLE) in hidden:
                found.unread.add(HIDDEN_TEXT)
            if formats.get(_POSITION, _RAISED if formats.get(_STYLE) in raised else 0) == _RAISED:
                for span, encoding in pieces:
                    if (edge := edges[run]) in span:
                        before, text = main[max(span.start, edge - 40) : edge], main[edge : edges[run + 1]]
                        found.note_raised(before.decode(encoding, "replace"), text.decode(encoding, "replace"))


def _pages(main: bytes, table: bytes, place: int) -> Iterator[bytes]:
    start, size = unpack_from("<II", main, place)
    for (number,) in iter_unpack("<I", table[start + size // 8 * 4 + 4 : start + size]):
        yield main[number * _PAGE : (number + 1) * _PAGE]


def _paragraph_styles(main: bytes, table: bytes) -> Iterator[int]:
    for page in _pages(main, table, _PARAGRAPH_PAGES):
        count = page[-1]
        for half in filter(None, page[4 * count + 4 : 17 * count + 4 : 13]):
            after_size = 2 * half + (1 if page[2 * half] else 2)
            yield unpack_from("<H", page, after_size)[0]


def _formats(data: bytes) -> dict[int, int]:
    formats, position = {}, 0
    while position + 2 < len(data):
        (kind,) = unpack_from("<H", data, position)
        size = _VALUE_SIZES[kind >> 13] or 1 + data[position + 2]
        formats[kind] = int.from_bytes(data[position + 2 : position + 2 + size], "little")
        position += 2 + size
    return formats


def _styles_with(main: bytes, table: bytes, kind: int, values: tuple[int, ...]) -> set[int]:
    """Return the styles that give a format of characters one of these values."""
    (position,) = unpack_from("<I", main, 0xA2)
    header_size, count, base_size = unpack_from("<HHH", table, position)
    position += 2 + header_size
    parents, settings = {}, {}
    for number in range(count):
        (size,) = unpack_from("<H", table, position)
        style = table[position + 2 : position + 2 + size]
        position += 2 + size + size % 2
        if not style or style[2] & 0xF not in (_PARAGRAPH_STYLE, _CHARACTER_STYLE):
            continue
        parents[number] = unpack_from("<H", style, 2)[0] >> 4
        start = base_size + 4 + 2 * unpack_from("<H", style, base_size)[0]  # after its name
        length = int.from_bytes(style[start : start + 2], "little")
        if style[2] & 0xF == _PARAGRAPH_STYLE:  # The paragraph's own formats come first.
            start += 2 + length + length % 2
            length = int.from_bytes(style[start : start + 2], "little")
        if kind in (formats := _formats(style[start + 2 : start + 2 + length])):
            settings[number] = formats[kind] in values
    return styles_with(settings, parents)


def _pieces(main: bytes, table: bytes) -> Iterator[tuple[range, str]]:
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
