"""Finding the table among a sheet's rows, between the titles above it and the notes below."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, pairwise

from langur.connectors.workspace.dates import read_date
from langur.connectors.workspace.numbers import read_number
from langur.connectors.workspace.sheet import Cell, Row, Sheet
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import total_label_of
from langur.errors import did_you_mean

HEADER_WITHIN = 50
YEAR = re.compile(r"(19|20)\d\d")  # as likely to be a column's name as a value
RULER = re.compile(r"[-=*_:]{3,}")
NOTE = re.compile(r"(\S+\s+){2}|[^:]*:\s|\(.*\)$")  # a phrase, "Exported by: Ann", or "(2 rows affected)"
FOOTNOTE = re.compile(
    r"(?i:(foot)?notes?|sources?|hinweis|anmerkung|quelle|remarque|nota|fuente|fonte|bron|注|备注)\s*\d*\s*[:：]\s*\S"
)

Numbered = tuple[int, Row]


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: list[str]
    body: Iterator[Numbered]

    def has(self, names: Iterable[str]) -> bool:
        return _names(self.header, names)


def find_table(sheet: Sheet, wanted: Sequence[str] = ()) -> Table | None:
    """Return the header and the rows of data, or None for an empty sheet."""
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
        return Table(sheet, header, _data(sheet, list(header), chain(top[likely:], rows)))
    start = likely if named is None else named
    below = dropwhile(lambda one: all(RULER.fullmatch(str(cell)) for cell in filled(one[1])), top[start + 1 :])
    header = [" ".join(str(cell).split()) for cell in top[start][1]]
    return Table(sheet, header, _data(sheet, top[start][1], chain(below, rows)))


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


def filled(cells: Iterable[Cell]) -> Row:
    return [cell for cell in cells if cell != ""]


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
    if after_gap and (full == 1 or widths[0] == 1) and not any(map(_figure, top[full][1])):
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
    pairs = (pair for other in below for pair in zip(map(_figure, row), map(_figure, other), strict=False))
    return any(kind and kind == under for kind, under in pairs)


def _figure(cell: Cell) -> str | None:
    if len(text := str(cell)) > 100 or YEAR.fullmatch(text):
        return None
    if read_number(text) != (None, None) and not text[0].isalpha():  # R1 is a name sooner than one rand
        return "number"
    return "date" if any(read_date(text)) else None


def _is_lone(row: Row) -> bool:
    """Tell whether only the first cell is filled."""
    return row[0] != "" and row.count("") == len(row) - 1


def _is_footnote(row: Row) -> bool:
    """Tell whether a row is one cell that says that it is a note."""
    return _is_lone(row) and FOOTNOTE.match(str(row[0])) is not None


def _data(sheet: Sheet, header: Row, rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """Yield the rows, without the header that each page or joined file repeats, and the notes after the last row."""
    width, last, above = len(filled(header)), 0, Row()
    held: list[list[Numbered]] = []  # the paragraphs since the last sure row of data

    def may_be_a_note(row: Row) -> bool:
        if sheet.separator and len(row) < width <= len(above):  # An export gives its data every separator.
            return True
        return width > 1 and filled(row) == row[:1] and bool(above) and (above[0] == "" or bool(_figure(above[0])))

    def is_under_a_total(row: Row) -> bool:
        return width > 1 and _is_lone(row) and total_label_of(above) is not None and len(filled(above)) > 1

    def is_a_note(row: Row) -> bool:
        """Judge a row that may be one, and that no data follows."""
        if not _is_lone(row):
            return False
        # Words cannot be a value under dates or numbers, nor a row that lacks two separators.
        is_out_of_place = bool(above) and (width > 2 * len(row) or bool(_figure(above[0]))) and not _figure(row[0])
        return is_out_of_place or is_under_a_total(row) or NOTE.match(str(row[0])) is not None

    for number, row in rows:
        after_gap = number > last + 1
        starts_footnote = _is_footnote(row) and len(filled(above)) > 1
        continues_footnote = bool(held) and _is_footnote(held[-1][0][1]) and filled(row) == row[:1]
        is_apart = ((held or after_gap) and may_be_a_note(row)) or is_under_a_total(row)
        if starts_footnote or continues_footnote or is_apart:
            if after_gap or starts_footnote or not held:
                held.append([])
            held[-1].append((number, row))
        # Under a title of its own, it starts another table, whose rows must not pass for more of this one.
        elif row != header or held or len(filled(above)) < 2:
            if held:
                yield from chain.from_iterable(held)
                held = []
            yield number, (above := row)
        last = number
    for paragraph in held:
        if any(_is_footnote(row) or is_a_note(row) for _, row in paragraph):
            return
        yield from paragraph
