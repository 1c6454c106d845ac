"""The notes under a table. A line is left out only if its words or its place show that it is no row of data."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from langur.connectors.workspace.columns import figure_kind
from langur.connectors.workspace.dates import mentions_date
from langur.connectors.workspace.sheet import Numbered, Row, filled
from langur.connectors.workspace.totals import Doubtful, is_total_label, should_drop, total_label_of

# No name looks like this: four words, three and a full stop, "By: Ann", or "(unaudited)".
PROSE = re.compile(r"(\S+\s+){3}|(\S+\s+){2}\S+\.$|[^:]*(:\s|：)|\(.*\)$")
NOTE = re.compile(
    r"((foot)?notes?|sources?|hinweis|anmerkung|quelle|remarque|nota|fuente|fonte|bron|注|备注)\s*\d*\s*[:：]\s*\S"
    r"|\W*(page \d+ of \d+|\d+ (row|record)(s|\(s\))?( affected| selected)?|end of (report|statement)|(?-i:END))\W*$",
    re.IGNORECASE,
)
EXPORTED = re.compile(
    r"((report|file|data|date) )?(exported|generated|printed|downloaded|created|exportiert|erstellt|gedruckt"
    r"|exporté|généré|imprimé|exportado|generado)\b",
    re.IGNORECASE,
)


def without_notes(rows: Sequence[Numbered], before: int, width: int, answer: Doubtful | None) -> Iterator[Numbered]:
    """Yield a table's last rows, less its notes. `before` is the number of the row above them."""
    end = len(rows)
    while end and _is_sparse(rows[end - 1][1], width):
        end -= 1
    yield from rows[:end]
    data = [row for _, row in rows[:end]]
    steps = [below - above for above, below in pairwise([before, *(number for number, _ in rows)])]
    usual_step = min(steps, default=1)  # Some files have an empty line after every row.
    is_apart = is_under_a_note = False
    for index, (number, row) in enumerate(rows[end:], end):
        is_apart |= steps[index] > usual_step
        if is_apart and _is_footer(rows[index:], data, width):
            verdict = "note"
        else:
            verdict = _judge(row, data, is_apart, is_under_a_note)
        if verdict == "data":
            data.append(row)
            is_apart = False
        doubt = f"row {number}, {_text(row)[:60]!r}, lacks cells that other rows have, so it may be data or a note"
        if verdict == "note" or (verdict == "doubtful" and should_drop(doubt, answer)):
            is_under_a_note = True
        else:
            yield number, row


def _is_sparse(row: Row, width: int) -> bool:
    """Tell whether a row has so few cells that it could be a note. A total is judged later, by its sum."""
    first, *others = filled(row)
    if not others:
        return True
    is_cut_in_two = len(others) == 1 and width > 2 and (str(first).endswith(":") or _says_it_is_a_note(_text(row)))
    return (is_cut_in_two or len(row) < width) and not is_total_label(str(first))


def _is_footer(rows: Sequence[Numbered], data: Sequence[Row], width: int) -> bool:
    """Tell whether the first of these rows, which follow an empty line, is words where data would have none."""
    number, (first, *others) = rows[0]
    if not data or first == "" or filled(others) or figure_kind(first):
        return False
    if figure_kind(data[-1][0]):
        return " " in str(first) or str(first).isalpha()  # as opposed to an id such as A-17
    paragraph = (row for offset, (later, row) in enumerate(rows) if later == number + offset)
    lacks_separators = not others and 2 < width <= len(data[-1])  # An export gives its data every separator.
    return lacks_separators and any(PROSE.match(_text(row)) for row in paragraph)


def _judge(row: Row, data: Sequence[Row], is_apart: bool, is_under_a_note: bool) -> Literal["data", "note", "doubtful"]:
    text, is_lone = _text(row), len(filled(row)) == 1
    if _says_it_is_a_note(text):
        is_like_data = not is_lone or any(len(filled(one)) == 1 or _says_it_is_a_note(str(one[0])) for one in data)
        return "note" if is_apart or is_under_a_note or not is_like_data else "doubtful"
    if is_lone and figure_kind(text):
        return "doubtful" if is_under_a_note else "data"
    is_under_a_total = bool(data) and len(filled(data[-1])) > 1 and total_label_of(data[-1]) is not None
    if is_lone and (is_under_a_total or (is_under_a_note and (is_apart or PROSE.match(text)))):
        return "note"
    return "doubtful" if is_apart or is_under_a_note else "data"


def _says_it_is_a_note(text: str) -> bool:
    return bool(NOTE.match(text) or (EXPORTED.match(text) and mentions_date(text)))


def _text(row: Row) -> str:
    return " ".join(map(str, filled(row)))
