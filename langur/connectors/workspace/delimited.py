"""Split CSV and TSV text into rows."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby, islice

from langur.connectors.workspace.folder import MAX_BYTES
from langur.connectors.workspace.sheet import LOOK_ALIKES, Row, Sheet, check_cells, clean

# In order of preference: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)

# A spreadsheet takes text for a formula by its first character, unless an apostrophe comes before it.
FORMULA = re.compile(r"'*\s*[=+\-@]")
# How exports keep a spreadsheet from making a number of 007.
KEPT_TEXT = re.compile(r'="([^"]*)"')
# Another way is a tab at the edge of the value.
PADDING_TAB = re.compile(r'(?:^|[,;])"?\t|\t"?(?=[,;]|$)', re.MULTILINE)
CHUNK_CHARACTERS = 2**16


def read(text: str, usual_separator: str) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if declared := SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        start = text[:100_000]
        fits = {candidate: _fit(start, candidate) for candidate in SEPARATORS}
        if (fits[","] or fits[";"]) and usual_separator != "\t" and "\t" not in PADDING_TAB.sub("", start):
            del fits["\t"]
        best = max(fits, key=fits.__getitem__)
        separator = best if fits[best] else usual_separator
    check_cells(text.count(separator) + text.count("\n"))
    return Sheet(_rows(text, separator), separator=separator)


def raw_records(text: str, separator: str) -> Iterator[str]:
    """Yield the text of each row, with its line end, so that an edit can leave the others as they are."""
    field = _field(separator)
    return (found[0] for found in re.finditer(rf"(?!\Z){field}(?:{re.escape(separator)}{field})*+(?:\r\n?|\n)?", text))


def raw_fields(line: str, separator: str) -> list[str]:
    """Split a row's text into its cells, each with its quotes and spaces."""
    return re.findall(rf"{re.escape(separator)}({_field(separator)})", separator + line)


def _field(separator: str) -> str:
    return rf'(?: *+"(?:[^"]++|"")*+")?[^{re.escape(separator)}\r\n]*+'


def _plain(cell: str) -> str:
    if cell[:1] == "'" and FORMULA.match(cell):
        cell = cell[1:]
    elif cell[:1] == "=" and (kept := KEPT_TEXT.fullmatch(cell)):
        cell = kept[1]
    return clean(cell)


def _rows(text: str, separator: str) -> Iterator[Row]:
    text = _without_space_after_quotes(text, separator)
    reader = csv.reader(chain.from_iterable(_lines(text)), delimiter=separator, skipinitialspace=True, strict=True)
    line, spelt_out = 0, any(sign in text for sign in ("'", '="', *LOOK_ALIKES))
    try:
        for row in reader:
            yield list(map(_plain if spelt_out else str.strip, row))
            line = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f'line {line + 1} has a stray or unclosed quote. Inside quotes, write a quote as "".'
        ) from error


def _lines(text: str) -> Iterator[io.StringIO]:
    """Yield the lines, some thousands at a time. One `StringIO` would take four bytes for every character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + CHUNK_CHARACTERS) + 1 or len(text)
        yield io.StringIO(text[start:end])
        start = end


def _without_space_after_quotes(text: str, separator: str) -> str:
    """Drop the white space after a closing quote, which `csv` takes for a stray character."""
    between, spaces = re.escape(separator), " \t".replace(separator, "")
    if not re.search(rf'"[{spaces}]++(?:{between}|$)', text, re.MULTILINE):
        return text
    return re.sub(rf'(?<![^\n{between}]) *+("(?:[^"]++|"")*+")[{spaces}]*+', r"\1", text)


def _fit(text: str, separator: str) -> int:
    """Measure the longest run of rows that this separator splits alike. `csv.Sniffer` fails on title rows."""
    widths = []
    with suppress(ValueError):
        for row in islice(filter(any, _rows(text, separator)), 100):
            widths.append(len(row))
    if sum(width > 1 for width in widths) * 3 < len(widths):
        return 0
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)
