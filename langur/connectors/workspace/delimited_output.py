"""Write a CSV or TSV file, or change one in the file's own style."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

from langur.connectors.workspace import delimited
from langur.connectors.workspace.column_styles import SAMPLE_ROWS, ColumnStyle, column_styles
from langur.connectors.workspace.editing import TextFile
from langur.connectors.workspace.formats import FENCED
from langur.connectors.workspace.layout import find_table, key, places_of
from langur.connectors.workspace.matching import Changes
from langur.connectors.workspace.numbers import CURRENCY
from langur.connectors.workspace.sheet import Numbered, Row, Rows, filled
from langur.connectors.workspace.text import tidy
from langur.connectors.workspace.totals import Candidate, CandidateFinder, confirm, is_only_a_total
from langur.data.json_output import as_text

# These start like a formula, but no spreadsheet can take them for one: a dash, an amount, and a phone number.
NO_FORMULA = re.compile(
    rf"[+-]+|[+-] ?[$£¥€]?[0-9.,][0-9.,'’ \xa0\u202f]*+([eE][+-]?[0-9]+)? ?(%|{CURRENCY})?|\+[0-9]+ [0-9(][0-9 ()-]*"
)
# A function of a range in one column, such as =SUM(B2:B9), in any language.
OVER_A_COLUMN = re.compile(r"=\w+\((?:\d+[,;])?\$?([A-Z]+)\$?\d*:\$?\1\$?\d*\)", re.IGNORECASE)


def new_table(names: Sequence[str], rows: Rows, separator: str) -> bytes:
    return _lines(names, [names, *rows] if names else [], separator).encode()


def replace_rows(data: bytes, names: Sequence[str], rows: Rows, usual_separator: str, code_page: str | None) -> bytes:
    """Write a table in place of one with which it shares a column, in that file's style and under its title."""
    old = None
    with suppress(ValueError):  # What cannot be read has no style to keep.
        old = OldTable.read(data, names, usual_separator, code_page, most=SAMPLE_ROWS) if data else None
    if old is None or set(map(key, names)).isdisjoint(map(key, old.header)):
        return new_table(names, rows, usual_separator)
    *known, other = old.styles(len(old.header) + 1)
    by_key = dict(zip(map(key, old.header), known, strict=True))
    styles = [by_key.get(key(name), other) for name in names]
    # Text stays as it is given, or no plan could change the form of a column.
    lines = [
        [value if isinstance(value, str) else style.text(value) for style, value in zip(styles, row, strict=True)]
        for row in rows
    ]
    text = old.title() + old.file.with_line_ends(_lines(names, [names, *lines], old.separator))
    try:
        return old.file.encode(text)
    except ValueError:  # Its code page lacks a letter. The mark tells a spreadsheet that it has gone.
        return text.encode("utf-8-sig")


def append_rows(data: bytes, names: Sequence[str], rows: Rows, usual_separator: str, code_page: str | None) -> bytes:
    if (old := OldTable.read(data, names, usual_separator, code_page)) is None:
        return new_table(names, rows, usual_separator)
    places, width = places_of(old.header, names), len(old.header)
    styles = old.styles(width)
    if old.body:
        _refuse_notes(old.rows[old.body[-1][0] :])
    if number := old.overall_total(styles):
        raise _wrong_total(number, "new rows")
    lines = []
    for values in rows:
        cells = {place: styles[place].text(value) for place, value in zip(places, values, strict=True)}
        lines.append([cells.get(place, "") for place in range(width)])
    start = "" if old.file.text.endswith(("\n", "\r")) else "\n"
    return old.file.with_added(start + _lines(old.header, lines, old.separator))


def update_rows(
    data: bytes, names: Sequence[str], changes: Changes, usual_separator: str, code_page: str | None
) -> bytes:
    """Replace single cells. Every other byte stays."""
    old = OldTable.read(data, names, usual_separator, code_page)
    assert old, "the changes were found in its table"
    places, styles = dict(zip(names, places_of(old.header, names), strict=True)), old.styles(len(old.header))
    changed = {places[name] for values in changes.values() for name in values}
    for total in old.totals(styles):
        if total.number not in changes and any(styles[place].number(total.row[place]) is not None for place in changed):
            raise _wrong_total(total.number, "the change")
    records = list(old.records())
    for number, values in changes.items():
        line = records[number - 1].rstrip("\r\n")
        fields = delimited.raw_fields(line, old.separator)
        fields += [""] * (len(old.header) - len(fields))
        for name, value in values.items():
            field = _lines(old.header, [[styles[places[name]].text(value)]], old.separator)
            fields[places[name]] = old.file.with_line_ends(field.removesuffix("\n")) if field != '""\n' else ""
        records[number - 1] = old.separator.join(fields) + records[number - 1][len(line) :]
    return old.file.encode(old.mark + "".join(records))


@dataclass(frozen=True)
class OldTable:
    """The file that is about to be changed, as `read_table` sees it."""

    file: TextFile
    separator: str
    rows: list[Row]  # all of the file's
    header: list[str]
    body: list[Numbered]

    @classmethod
    def read(
        cls, data: bytes, names: Sequence[str], usual_separator: str, code_page: str | None, most: int | None = None
    ) -> Self | None:
        """Return None for a file with no table. `most` bounds the rows that are read."""
        file = TextFile(data, code_page)
        text = tidy(file.text.removeprefix("\ufeff"))
        if FENCED.fullmatch(text) or text.endswith("\x1a"):
            raise ValueError(
                "ends with a code fence or a Ctrl-Z, so it cannot be changed. Read it, and write it whole."
            )
        sheet = delimited.read(text, usual_separator)
        rows = list(islice(sheet.rows, most))
        if (table := find_table(replace(sheet, rows=rows), names, "drop")) is None:
            return None
        body = [(number, row + [""] * (len(table.header) - len(row))) for number, row in table.body]
        return cls(file, sheet.separator or usual_separator, rows, table.header, body)

    @property
    def mark(self) -> str:
        """Its byte-order mark, if it has one."""
        return "\ufeff" if self.file.text.startswith("\ufeff") else ""

    def records(self) -> Iterator[str]:
        return delimited.raw_records(self.file.text.removeprefix(self.mark), self.separator)

    def title(self) -> str:
        """Return all that comes before the header."""
        keys = list(map(key, self.header))
        count = next((index for index, row in enumerate(self.rows) if list(map(key, row)) == keys), 0)
        return self.mark + "".join(islice(self.records(), count))

    def styles(self, width: int) -> list[ColumnStyle]:
        return column_styles([row for _, row in self.body], width, self.separator)

    def overall_total(self, styles: Sequence[ColumnStyle]) -> int | None:
        """Return the number of a row that adds up the whole table, and not just one of its groups."""
        totals = self.totals(styles)
        for total in totals:
            if total.index in (0, len(self.body) - 1) or (len(totals) == 1 and is_only_a_total(total.label)):
                return total.number
        match [any(OVER_A_COLUMN.match(str(cell)) for cell in row) for _, row in self.body[-2:]]:
            case [False, True]:  # A running sum would be in both.
                return self.body[-1][0]
        return None

    def totals(self, styles: Sequence[ColumnStyle]) -> list[Candidate]:
        """Return the rows that `read_table` takes for totals."""
        if not self.body:
            return []
        finder = CandidateFinder()
        finder.add([number for number, _ in self.body], [row for _, row in self.body])
        if not (candidates := finder.finish()):
            return []
        skipped = {one.number for one in candidates}
        amounts = {
            place: [None if number in skipped else style.number(row[place]) for number, row in self.body]
            for place, style in enumerate(styles)
            if any(style.number(one.row[place]) is not None for one in candidates)
        }
        totals = confirm(candidates, amounts, "drop")
        return [one for one in candidates if one.index in totals]


def _refuse_notes(below: Sequence[Row]) -> None:
    if notes := filled(chain.from_iterable(below)):
        raise ValueError(
            f"has {str(notes[0])[:60]!r} below its table, which rows cannot follow. Read the table, and write it whole."
        )


def _wrong_total(number: int, cause: str) -> ValueError:
    return ValueError(
        f"has a total in row {number}, which {cause} would make wrong. Read the table, and write it whole."
    )


def _lines(header: Sequence[str], rows: Rows, separator: str) -> str:
    # Quotes keep another separator, inside the values, from looking like the table's own.
    doubtful = len(header) == 1 or set(delimited.SEPARATORS) & set("".join(header))
    others = re.compile(f"[{delimited.SEPARATORS.replace(separator, '')}]")
    quote_all = doubtful and any(others.search(as_text(value)) for row in rows for value in row)
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    )
    writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue()


def _escape_formula(value: object) -> str:
    text = tidy(as_text(value))
    return f"'{text}" if delimited.FORMULA.match(text) and not NO_FORMULA.fullmatch(text) else text
