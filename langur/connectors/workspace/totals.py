"""Rows that only add up other rows. "Total" is also a company, so both the label and the sum must say so."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from langur.connectors.workspace.numbers import CURRENCY, read_number
from langur.connectors.workspace.sheet import Cell

SUB = r"sub[- ]?(?:totals?|totaal|totale)|sous[- ]total|zwischensumme|teilergebnis|小计|小計|소계"
ALL = (
    r"(?:grand |ins|eind)?(?:totals?|totaal|total[et]|gesamt(?:summe|ergebnis|betrag)?)"
    r"(?: (?:g[eé]n[eé]ral|geral|complessivo|amount|due|ttc|ht|\(.*\)))?"
    r"|sum|summ?[ae]|i alt|razem|celkem|yhteensä|összesen|(?:genel )?toplam|итого|всего|合[计計]|总计|總計|総計|합계"
)
# One is in every label: a quick way past most columns.
STEMS = ("tota", "sum", "gesamt", "ergebnis", "i alt", "razem", "celkem", "yhte", "össz", "topl", "го", *"计計계")
LABEL = re.compile(
    rf"(?:(?P<before>.+?)[ :-]+)??(?:(?P<sub>{SUB})|{ALL}|(?<= )ergebnis)(?:[ :-]+(?:for )?(?P<after>.+?))??:?"
)
BESIDE = re.compile(rf"\d+ [^\W\d]+|{CURRENCY}", re.IGNORECASE)  # "3 items", or "EUR"


@dataclass(frozen=True)
class Total:
    index: int
    number: int  # of the row in the file
    label: str
    words: list[int]  # the places of its cells that are not numbers
    firm: bool  # whether the label leaves no doubt, so that a wrong sum is an error
    like_a_name: bool  # as "Total Energies" is


def find_totals(columns: Sequence[Sequence[Cell]], numbers: Sequence[int]) -> list[Total]:
    """The rows that look like totals: a label, numbers, and at most the name of the group above."""
    labels: dict[int, re.Match[str]] = {}
    for column in columns:
        joined = "\n".join(map(str, column)).lower()
        if any(stem in joined for stem in STEMS):
            found = {cell: LABEL.fullmatch(str(cell).lower()) for cell in set(column) if len(str(cell)) < 100}
            labels |= {index: label for index, cell in enumerate(column) if (label := found.get(cell))}
    totals, start, group = [], 0, set[str]()
    for index, label in sorted(labels.items()):
        group.update(str(cell).lower() for column in columns for cell in column[start:index])
        start = index
        row = {place: str(column[index]).lower() for place, column in enumerate(columns) if column[index] != ""}
        words = [place for place, cell in row.items() if read_number(cell[:100]) == (None, None)]
        said = {row[place] for place in words if not row[place].startswith("=")} - {label.string}
        name = label["before"] or label["after"]
        named = bool(label["sub"]) or name in group
        if len(row) > len(said) + 1 and all(BESIDE.fullmatch(word) or (named and word in group) for word in said):
            firm = index > 0 and (named or (index == len(numbers) - 1 and not name and not said))
            like_a_name = bool(label["after"]) and not firm and ":" not in label.string
            written = next(str(columns[place][index]) for place in row if row[place] == label.string)
            totals.append(Total(index, numbers[index], written, words, firm, like_a_name))
    if len(numbers) > 2 and len(numbers) - 1 not in labels and _unlabelled(columns):
        totals.append(Total(len(numbers) - 1, numbers[-1], "", [], firm=False, like_a_name=False))
    return totals


def _unlabelled(columns: Sequence[Sequence[Cell]]) -> bool:
    """Whether the last row has only numbers, though all the others have a name or a date."""

    def is_number(cell: Cell) -> bool:
        return read_number(str(cell)[:100]) != (None, None)

    return all(column[-1] == "" or is_number(column[-1]) for column in columns) and any(
        column.count("") == 1 and column[-1] == "" and not is_number(column[-2]) for column in columns
    )


def confirm_totals(totals: Sequence[Total], sums: Sequence[Sequence[Any]], typed: Collection[int]) -> set[int]:
    """The rows to drop: those that equal the sum since an earlier total or since the top, or head all the rest."""
    dropped, running, start = set[int](), [0.0] * len(sums), 0
    starts = [running]  # the running sums at each place where a group may have begun

    for total in totals:
        if total.index == 0 and not total.like_a_name:
            rest = [(column[0], [*filter(None, column[1:])]) for column in sums]
            if any(claim and len(parts) > 1 and abs(math.fsum(parts) - claim) < 0.01 for claim, parts in rest):
                return {0}
        running = [
            math.fsum([so_far, *filter(None, column[start : total.index])])
            for so_far, column in zip(running, sums, strict=True)
        ]
        claims = [(place, column[total.index]) for place, column in enumerate(sums) if column[total.index] is not None]
        levels = range(len(starts) - 1, -1, -1) if total.firm else (len(starts) - 1, 0)
        tolerance = 1e-9 if total.like_a_name or not total.label else 1e-3  # Figures are often shown rounded.
        fitting = (
            level
            for level in levels
            for place, claim in claims
            if (claim or total.firm)
            and math.isclose(running[place] - starts[level][place], claim, rel_tol=tolerance, abs_tol=0.01)
        )
        level = next(fitting, None)
        if level is None and (claims or not total.firm):
            if total.firm or not set(total.words).isdisjoint(typed):
                _refuse(total, "but is not the sum of the rows above")
            start = total.index
            continue
        if total.like_a_name or (total.index == 1 and not total.firm):  # Two equal amounts prove little.
            _refuse(total, "and is the sum of the rows above, so it may or may not be a total")
        dropped.add(total.index)
        if level is not None:
            del starts[level + 1 :]
        starts.append(running)
        start = total.index + 1
    return dropped


def _refuse(total: Total, reason: str) -> NoReturn:
    raise ValueError(
        f"row {total.number} is labelled {total.label!r}, {reason}. "
        "Correct or remove it, or read the table without columns=."
    )
