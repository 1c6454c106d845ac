"""Find and rewrite the A1 references in a formula."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, Self

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384

_CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?(?:(\$?)([0-9]+))?")
_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_AREA = re.compile(rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}")
_QUOTED = r"'(?:[^']|'')*+'"
# Text, quoted names, the brackets of table references and whole words are matched only to be skipped.
_TOKEN = re.compile(
    rf""" "(?:[^"]|"")*+"
    | (?:(?P<sheet>{_QUOTED}|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)? (?P<area>{_AREA.pattern}) (?![\w.(\[!])
    | {_QUOTED}
    | \[(?:'.|[^\[\]']|\[(?:'.|[^\]'])*+\])*+\]
    | [\w.\\?]++ """,
    re.VERBOSE,
)


@cache
def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


@cache
def column_letters(number: int) -> str:
    if number == 0:
        return ""
    rest, last = divmod(number - 1, 26)
    return column_letters(rest) + chr(ord("A") + last)


class Corner(NamedTuple):
    """One end of an area, counted from 1. The row of `A:C` and the column of `1:3` are 0."""

    row: int
    column: int
    fixed_row: bool = False
    fixed_column: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CORNER.fullmatch(text)
        assert match is not None
        return cls(int(match[4] or 0), column_number(match[2] or ""), bool(match[3]), bool(match[1]))

    def __str__(self) -> str:
        column = ("$" if self.fixed_column else "") + column_letters(self.column)
        return column + ("$" if self.fixed_row else "") + str(self.row or "")

    def copied(self, rows: int, columns: int) -> Self:
        """Return the corner as it reads in a copy of the formula. Like Excel, wrap around the sheet's edge."""
        row, column = self.row, self.column
        if row and not self.fixed_row:
            row = (row + rows - 1) % MAX_ROWS + 1
        if column and not self.fixed_column:
            column = (column + columns - 1) % MAX_COLUMNS + 1
        return self._replace(row=row, column=column)


class Area(NamedTuple):
    """A cell, such as `B2`, or a range, such as `B2:B2` or `A:C`."""

    start: Corner
    end: Corner
    is_range: bool

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the area, or None for text that is not one, such as the name `ZZZ1`."""
        if not _AREA.fullmatch(text):
            return None
        start, colon, end = text.partition(":")
        area = cls(Corner.parse(start), Corner.parse(end or start), bool(colon))
        return area if area.end.column <= MAX_COLUMNS and area.end.row <= MAX_ROWS else None

    def __str__(self) -> str:
        return f"{self.start}:{self.end}" if self.is_range or self.start != self.end else str(self.start)

    def holds(self, row: int, column: int) -> bool:
        return self.start.row <= row <= self.end.row and self.start.column <= column <= self.end.column

    def overlaps(self, columns: range) -> bool:
        return self.start.column < columns.stop and (self.end.column or MAX_COLUMNS) >= columns.start

    def with_rows(self, start: int, end: int) -> Self:
        return self._replace(start=self.start._replace(row=start), end=self.end._replace(row=min(end, MAX_ROWS)))


def references(formula: str) -> Iterator[tuple[str | None, Area]]:
    """Yield each area with the name of its sheet in lower case, or None if the formula names no sheet."""
    for match in _TOKEN.finditer(formula):
        if match["area"] and (area := Area.parse(match["area"])):
            yield _sheet_name(match), area


def reads_cells(formula: str) -> bool:
    """Whether a formula is more than a typed sum such as =12+30."""
    return any(references(formula)) or "[" in formula


def rewrite(formula: str, change: Callable[[str | None, Area], Area]) -> str:
    """Replace each area with `change(sheet, area)`, where `sheet` is as in `references`."""

    def replacement(match: re.Match[str]) -> str:
        if not match["area"] or not (area := Area.parse(match["area"])):
            return match[0]
        return match[0].removesuffix(match["area"]) + str(change(_sheet_name(match), area))

    return _TOKEN.sub(replacement, formula)


def copied(formula: str, rows: int, columns: int = 0) -> str:
    """Return the formula as it reads when it is copied so many rows down and columns to the right."""
    return rewrite(
        formula, lambda _, area: Area(area.start.copied(rows, columns), area.end.copied(rows, columns), area.is_range)
    )


def qualified(formula: str, table: str) -> str:
    """Put the name of a table before the references that leave it out, as `SUM([Amount])` does."""

    def replacement(match: re.Match[str]) -> str:
        before, after = formula[: match.start()][-1:], formula[match.end() :][:1]
        is_bare = match[0].startswith("[") and match[0].endswith("]") and not re.search(r"[\w.!]", before + after)
        return table + match[0] if is_bare else match[0]

    return _TOKEN.sub(replacement, formula)


def _sheet_name(match: re.Match[str]) -> str | None:
    name = match["sheet"]
    if name is None:
        return None
    return (name[1:-1].replace("''", "'") if name.startswith("'") else name).lower()
