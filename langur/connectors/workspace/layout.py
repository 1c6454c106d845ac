"""Finding the table among a sheet's rows, between the titles above it and the notes below."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, pairwise

from langur.connectors.workspace.columns import figure_kind
from langur.connectors.workspace.notes import without_notes
from langur.connectors.workspace.sheet import Cell, Numbered, Row, Sheet, filled
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import Doubtful
from langur.errors import did_you_mean

HEADER_WITHIN = 50
NOTES_WITHIN = 200  # rows of the end
RULER = re.compile(r"[-=*_:+]{3,}")


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: list[str]
    body: Iterator[Numbered]

    def has(self, names: Iterable[str]) -> bool:
        return _names(self.header, names)


def find_table(sheet: Sheet, wanted: Sequence[str] = (), answer: Doubtful | None = "keep") -> Table | None:
    """Return the header and the rows of data, or None for an empty sheet. `answer` settles what may be a note."""
    if sheet.header is not None:
        return Table(sheet, sheet.header, enumerate(sheet.rows, 1)) if sheet.header else None
    rows = ((number, row) for number, row in enumerate(sheet.rows, 1) if row.count("") < len(row))
    if not (top := list(islice(rows, HEADER_WITHIN))):
        return None
    likely = _likely_header(top)
    # A title can repeat a column's name, so the likely header is asked first.
    named = next((index for index in (likely, *range(len(top))) if wanted and _names(top[index][1], wanted)), None)
    if named is None and _holds_data(top, likely):
        header = [f"column {place}" for place in range(1, len(top[likely][1]) + 1)]
        return Table(sheet, header, _data(list(header), top[likely][0] - 1, chain(top[likely:], rows), answer))
    start = likely if named is None else named
    below = dropwhile(_is_ruler, top[start + 1 :])
    header = [" ".join(str(cell).split()) for cell in top[start][1]]
    return Table(sheet, header, _data(top[start][1], top[start][0], chain(below, rows), answer))


def place_of(header: Sequence[str], name: str) -> int:
    """Return the index of a column. The name as it is spelt goes before one that only has the same key."""
    places = [place for place, found in enumerate(header) if found == name]
    places = places or [place for place, found in enumerate(header) if key(found) == key(name)]
    if not places:
        raise ValueError(f"has no column {name!r}.{did_you_mean(name, header)} Its columns are {list(header[:50])}.")
    if len(places) > 1:
        raise ValueError(f"has {len(places)} columns named {name!r}. Rename one.")
    return places[0]


def places_of(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the index of the column that each key is written to."""
    places = [place_of(header, name) for name in names]
    if len(set(places)) < len(places):
        raise ValueError(f"two of the keys {list(names[:50])} name the same column.")
    return places


def key(name: Cell) -> str:
    return re.sub(r"[\s_]+", "", tidy(str(name))).casefold()


def _names(row: Iterable[Cell], wanted: Iterable[str]) -> bool:
    return set(map(key, wanted)) <= set(map(key, row))


def _likely_header(top: Sequence[Numbered]) -> int:
    """Find the first row that is not a title, a line of export details, or a row of group names."""
    # An empty corner cell counts as a name: the column under it labels the rows.
    widths = [len(filled(row)) + (row[0] == "" and row[1] != "") for _, row in top]
    widest = max(widths)
    full = widths.index(widest)
    after_gap = full > 0 and top[full][0] > top[full - 1][0] + 1
    # Several wide rows above a gap are a table of their own, which must not be dropped as a title.
    if after_gap and (full == 1 or widths[0] == 1) and not any(map(figure_kind, top[full][1])):
        return full
    for index, (_, row) in enumerate(top[: full + 1]):
        if index == full or (widths[index] * 2 > widest and not str(filled(row)[0]).endswith(":")):
            break
    # If that row holds data, what was skipped is a header with names missing, not a title.
    return 0 if _holds_data(top, index) else index


def _holds_data(top: Sequence[Numbered], index: int) -> bool:
    """Tell whether a row's dates and numbers are values, like those below them, and not names such as 1, 2, 3."""
    row = top[index][1]
    counts = [int(cell) for cell in map(str, row) if cell.isdecimal() and len(cell) < 10]
    steps = {second - first for first, second in pairwise(counts)}
    if steps == {1} or (len(counts) > 2 and len(steps) == 1 and min(steps) > 0):
        row = ["" if str(cell).isdecimal() else cell for cell in row]
    below = [other for _, other in top[index + 1 : index + 4]] or [row]
    if str(row[0]) == "0" and str(below[0][0]) == "1":  # Numbering the lines from 0 numbers the header too.
        row = ["", *row[1:]]
    pairs = (pair for other in below for pair in zip(map(figure_kind, row), map(figure_kind, other), strict=False))
    return any(kind and kind == under for kind, under in pairs)


def _data(header: Row, start: int, rows: Iterable[Numbered], answer: Doubtful | None) -> Iterator[Numbered]:
    """Yield the rows after number `start`, less the header that each page or joined file repeats, and the notes."""
    width, above = len(filled(header)), Row()
    last: deque[Numbered] = deque()
    for numbered in rows:
        # Under a title of its own, the header starts another table, whose rows must not pass for more of this one.
        if numbered[1] != header or len(filled(above)) < 2 or 2 * len(above) <= width:
            last.append(numbered)
            above = numbered[1]
            if len(last) > NOTES_WITHIN:
                start = last[0][0]
                yield last.popleft()
    if width > 1:
        yield from without_notes([one for one in last if not _is_ruler(one)], start, width, answer)
    else:
        yield from last


def _is_ruler(numbered: Numbered) -> bool:
    return all(RULER.fullmatch(str(cell)) for cell in filled(numbered[1]))
