"""Rows that only add up other rows. "Total" is also a company, so both the label and the sum must say so."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any, Literal

from langur.connectors.workspace.columns import MISSING, figure_kind
from langur.connectors.workspace.numbers import CURRENCY, read_number
from langur.connectors.workspace.sheet import NO_RESULT, Cell, Row, filled

Doubtful = Literal["keep", "drop"]
Fit = Literal["exact", "rounded"]

SUB = r"sub[- ]?(?:totals?|totaal|totale)|sous[- ]total|zwischensumme|teilergebnis|小计|小計|소계"
ALL = (
    r"(?:grand |ins|eind)?(?:totals?|totaal|total[et]|gesamt(?:summe|ergebnis|betrag)?)"
    r"(?: (?:g[eé]n[eé]ral|geral|complessivo|amount|due|ttc|ht|\(.*\)))?"
    r"|sum|summ?[ae]|i alt|razem|celkem|yhteensä|összesen|(?:genel )?toplam|итого|всего"
    r"|(?:合[计計]|总计|總計|総計|합계)(?:金[额額]|금액)?"
)
# One is in every label: a quick way past most rows.
STEMS = ("tota", "sum", "gesamt", "ergebnis", "i alt", "razem", "celkem", "yhte", "össz", "topl", "го", *"计計계")
LABEL = re.compile(
    rf"(?:(?P<before>.+?)[ :-]+)??(?:(?P<sub>{SUB})|{ALL}|(?<= )ergebnis)(?:[ :-]+(?:for )?(?P<after>.+?))??[:：]?"
)
# "3 items", "EUR", a sum of hours, "#DIV/0!" or a dash
BESIDE = re.compile(rf"\d+ [^\W\d]+|{CURRENCY}|\d+(:\d\d)+|#\S+[!?]|#n/a|{MISSING.pattern}", re.IGNORECASE)
LONGEST_LABEL = 100


@dataclass(frozen=True)
class Candidate:
    """A row that looks like a total."""

    index: int
    number: int  # of the row in the file
    row: Row
    label: str
    # A "sure" label must be a total, a "likely" one is if it adds up, and an "unsure" one could be a name even then.
    certainty: Literal["sure", "likely", "unsure"]
    heading: int | None = None  # the index of the row that the label names, as "Total Income" names "Income"


def is_total_label(text: str) -> bool:
    """Tell whether a cell's text is a word for a total, alone or with the name of a group."""
    return _label(text) is not None


def is_only_a_total(label: str) -> bool:
    """Tell whether a label is one such as "Grand Total", and cannot be a name such as "Total Energies"."""
    return is_total_label(label) and is_total_label(label.rstrip(": ").rpartition(" ")[2])


def total_label_of(values: Iterable[object]) -> str | None:
    """Return the label of a row in which the only words are those for a total."""
    words = [value for value in values if isinstance(value, str) and any(map(str.isalpha, value))]
    return words[0] if len(words) == 1 and is_only_a_total(words[0]) else None


def should_drop(doubt: str, answer: Doubtful | None) -> bool:
    """Follow the caller's answer about a row that may or may not be data, or ask for one."""
    if answer is None:
        raise ValueError(f'{doubt}. Correct it, or pass doubtful_totals="keep" or "drop".')
    return answer == "drop"


class CandidateFinder:
    """Is shown a table's rows, a batch at a time, and keeps those that look like totals."""

    def __init__(self) -> None:
        self._found: list[Candidate] = []
        self._count = 0
        self._last: tuple[int, Row] = (0, [])
        self._data_row: Row = []  # the latest that is no candidate
        self._headings: dict[str, int] = {}  # the index of the latest row that holds only this text
        self._with_gaps: set[int] = set()  # the columns that are empty in some row before the last

    def add(self, numbers: Sequence[int], rows: Sequence[Row]) -> None:
        joined = "\n".join(map(str, chain.from_iterable(rows))).lower()
        stems = [stem for stem in STEMS if stem in joined]
        for index, (number, row) in enumerate(zip(numbers, rows, strict=True), self._count):
            if stems and (candidate := self._labelled(index, number, row, stems)):
                self._found.append(candidate)
            else:
                self._data_row = row
                if row.count("") == len(row) - 1:
                    self._headings[str(filled(row)[0]).lower()] = index
        for row in (self._last[1], *rows[:-1]):
            if "" in row:
                self._with_gaps.update(place for place, cell in enumerate(row) if cell == "")
        self._count += len(rows)
        self._last = numbers[-1], rows[-1]

    def finish(self) -> list[Candidate]:
        """Return the candidates, now that the last row is known."""
        (number, row), index = self._last, self._count - 1
        words = [str(cell) for cell in row if _is_word(cell)]
        if self._found and self._found[-1].index == index:
            label = _label(self._found[-1].label)
            if index > 0 and len(words) == 1 and label and not (label["before"] or label["after"]):
                self._found[-1] = Candidate(index, number, row, words[0], "sure")
        elif index > 1 and (labels := list(filter(is_only_a_total, words))):  # as in "Grand Total, All items"
            if "date" not in map(figure_kind, words):
                self._found.append(Candidate(index, number, row, labels[0], "unsure"))
        # With no known label, the last row stands out by leaving empty what every other row fills.
        elif index > 1 and any(cell == "" and place not in self._with_gaps for place, cell in enumerate(row)):
            if not words:  # A number in the first cell may be an id, and 3 is the sum of 1 and 2.
                self._found.append(Candidate(index, number, row, "", "likely" if row[0] == "" else "unsure"))
            elif len(words) == 1 and index > 2:
                self._found.append(Candidate(index, number, row, words[0], "unsure"))
        return self._found

    def _labelled(self, index: int, number: int, row: Row, stems: Sequence[str]) -> Candidate | None:
        """Recognise a row of a label and numbers, with at most a count, a currency or the name of its group."""
        texts = [cell for cell in row if isinstance(cell, str) and any(stem in cell.lower() for stem in stems)]
        written, label = next(((text, label) for text in texts if (label := _label(text))), ("", None))
        if label is None or all(cell == "" or _is_word(cell) for cell in row):
            return None
        group = {str(cell).lower() for cell in self._data_row}
        name = label["before"] or label["after"]
        names_group = bool(label["sub"]) or name in group
        others = {str(cell).lower() for cell in row if _is_word(cell)} - {label.string}
        if not all(BESIDE.fullmatch(word) or (names_group and word in group) for word in others):
            return None
        if name in self._headings or (names_group and index > 0):
            return Candidate(index, number, row, written, "sure", self._headings.get(name))
        like_a_name = label["after"] and ":" not in written  # as "Total Energies" is
        return Candidate(index, number, row, written, "unsure" if like_a_name or index == 1 else "likely")


def confirm(candidates: Sequence[Candidate], amounts: Mapping[int, Sequence[Any]], answer: Doubtful | None) -> set[int]:
    """Return the indexes of the totals: the rows that equal the sum since an earlier total, or since the top.

    `amounts` has the columns of numbers by their place, with None in the candidates' rows.
    """
    if _heads_the_rest(candidates[0], amounts):
        return {0}
    dropped = set()
    running, start = dict.fromkeys(amounts, 0.0), 0
    groups = [(0, running)]  # where a group may have begun, with the running sums there
    for candidate in candidates:
        running = {
            place: math.fsum([running[place], *filter(None, column[start : candidate.index])])
            for place, column in amounts.items()
        }
        start = candidate.index
        level, fit = _find_group(candidate, amounts, running, groups)
        has_amounts = any(_readings(candidate.row[place]) for place in amounts)
        if _is_total(candidate, fit, has_amounts, answer):
            dropped.add(candidate.index)
            groups[level + 1 :] = [(candidate.index, running)]
        else:
            running = {place: total + sum(_readings(candidate.row[place])[:1]) for place, total in running.items()}
    return dropped


def _is_total(candidate: Candidate, fit: Fit | None, has_amounts: bool, answer: Doubtful | None) -> bool:
    if candidate.certainty == "sure":
        if fit or not has_amounts:
            return True
        doubt = "but is not the sum of the rows above"
    elif fit is None:
        return False
    elif fit == "exact" and candidate.certainty == "likely":
        return True
    else:
        doubt = (
            f"and is {'' if fit == 'exact' else 'nearly '}the sum of the rows above, so it may or may not be a total"
        )
    label = f"is labelled {candidate.label!r}" if candidate.label else "has no label"
    return should_drop(f"row {candidate.number} {label}, {doubt}", answer)


def _find_group(
    candidate: Candidate,
    amounts: Mapping[int, Sequence[Any]],
    running: Mapping[int, float],
    groups: Sequence[tuple[int, Mapping[int, float]]],
) -> tuple[int, Fit | None]:
    """Find the innermost group that the row adds up. With none, return the latest group."""
    latest, sure = len(groups) - 1, candidate.certainty == "sure"
    if candidate.heading is not None:
        for place, column in amounts.items():
            total = math.fsum(filter(None, column[candidate.heading : candidate.index]))
            if any(_equal(total, claim) for claim in _readings(candidate.row[place])):
                return latest, "exact"
    for level in range(latest, -1, -1) if sure else (latest, 0):
        first, sums_before = groups[level]
        for place, column in amounts.items():
            total = running[place] - sums_before[place]
            for claim in _readings(candidate.row[place]):
                if claim == 0 and not sure:
                    continue
                if _equal(total, claim):
                    return level, "exact"
                if _equal_but_for_rounding(total, claim, column, range(first, candidate.index)):
                    return level, "rounded"
    return latest, None


def _heads_the_rest(candidate: Candidate, amounts: Mapping[int, Sequence[Any]]) -> bool:
    if candidate.index > 0 or candidate.certainty == "unsure":
        return False
    for place, column in amounts.items():
        parts = list(filter(None, column))
        if len(parts) > 1 and any(
            claim and _equal(math.fsum(parts), claim) for claim in _readings(candidate.row[place])
        ):
            return True
    return False


def _equal(total: float, claim: float) -> bool:
    return math.isclose(total, claim, rel_tol=1e-12, abs_tol=1e-6)


def _equal_but_for_rounding(total: float, claim: float, column: Sequence[Any], rows: range) -> bool:
    """Allow each figure half a unit of its last place, and all of them together a thousandth of the sum or a cent."""
    if not math.isclose(total, claim, rel_tol=1e-3, abs_tol=0.0101):
        return False
    figures = [*filter(None, column[rows.start : rows.stop]), claim]
    places = (-int(Decimal(str(figure)).normalize().as_tuple().exponent) for figure in figures)
    *parts, of_claim = (max(count, 0) for count in places)
    return abs(total - claim) <= (len(parts) * 10.0 ** -max(parts, default=0) + 10.0**-of_claim) / 2


def _readings(cell: Cell) -> list[float]:
    """Return each number that a cell can mean. Which of them adds up tells whether 1,234 is a thousand."""
    return [float(value) for value in read_number(str(cell)[:LONGEST_LABEL]) if value is not None]


def _is_word(cell: Cell) -> bool:
    return cell not in ("", NO_RESULT) and not _readings(cell)


def _label(text: str) -> re.Match[str] | None:
    return LABEL.fullmatch(text.lower()) if len(text) < LONGEST_LABEL else None
