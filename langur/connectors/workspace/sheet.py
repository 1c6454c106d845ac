"""What every kind of table file comes down to: rows of cells."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain

from langur.connectors.workspace.numbers import exact_number, read_number
from langur.connectors.workspace.text import tidy

# Text without spaces around it, or a number that the file itself stores as one. Stored dates are ISO text.
Cell = str | int | float | Decimal
Row = list[Cell]
Numbered = tuple[int, Row]  # with its number in the file
Rows = Sequence[Sequence[object]]  # to be written

MAX_CELLS = 30_000_000
NO_RESULT = "[formula with no result]"  # the text of a cell whose formula cannot be calculated
# Characters that look like a space, or like nothing, and would make two names of one.
LOOK_ALIKES = {"\u00a0": " ", "\u2007": " ", "\u202f": " ", "\u200b": "", "\u2060": "", "\ufeff": ""}
_REPLACEMENTS = str.maketrans(LOOK_ALIKES)


class Unreadable(ValueError):
    """A reader's own refusal, as opposed to a library's error. Its message follows the file's name."""


@dataclass(frozen=True)
class Sheet:
    rows: Iterable[Row]
    name: str = ""
    separator: str | None = None
    header: list[str] | None = None  # where the format itself names the columns, so that every row is data


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Unreadable(f"has more than {MAX_CELLS:,} cells, which is the limit. Split it.")


def filled(cells: Iterable[Cell]) -> Row:
    return [cell for cell in cells if cell != ""]


def clean(text: str) -> str:
    """Normalise the text of a cell."""
    return (text if text.isascii() else text.translate(_REPLACEMENTS)).strip()


def repeated_below(text: str) -> str:
    """Return what a merged cell holds in its lower rows: a label again, but no number, or it would count twice."""
    return text if read_number(text[:100]) == (None, None) else ""


def to_cell(value: object) -> Cell:
    """Convert a value that a library has read."""
    match value:
        case str():
            return clean(tidy(value))
        case None:
            return ""
        case bool():
            return str(value)
        case int() | float() | Decimal():
            return value
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            sign = "-" if value.days < 0 else ""
            seconds = round(abs(value.total_seconds()))
            return f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        case bytes():
            return _bytes_text(value)
        case list() | tuple() | dict():
            return json.dumps(value, ensure_ascii=False, default=_json_value)
        case _:
            return str(value)


def sheet_of_records(records: Sequence[Mapping[object, object]], name: str = "") -> Sheet:
    """Make a sheet whose columns are the records' keys, in order of first appearance."""
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_cells(len(keys) * len(records))
    rows = [[to_cell(record.get(key)) for key in keys] for record in records]
    return Sheet(rows, name, header=list(map(str, keys)))


def sheet_lines(sheet: Sheet) -> Iterator[str]:
    """Yield a line for each row, with tabs between its cells."""
    if sheet.header is not None:
        yield "\t".join(sheet.header)
    for row in sheet.rows:
        yield "\t".join(str(cell).replace("\t", " ").replace("\n", " ") for cell in row)


def _json_value(value: object) -> object:
    if isinstance(value, Decimal) and isinstance(number := exact_number(str(value)), float):
        return number
    return str(to_cell(value))


def _bytes_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"0x{value.hex()}"
