"""Find the columns of a table that are calculated, and the formula that new rows get in each."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from langur.connectors.workspace.workbook.extent import Extent, ExtentFinder
from langur.connectors.workspace.workbook.references import Area, Corner, reads_cells, references, rewrite
from langur.connectors.workspace.workbook.worksheet import Worksheet

SAMPLE_ROWS = 20  # at the end of the table

_NUMBER = re.compile(r"\d+")


class Model(NamedTuple):
    """A formula that is right wherever it is copied to from its row."""

    row: int
    formula: str


def find_models(sheet: Worksheet, finder: ExtentFinder, extent: Extent) -> dict[int, Model]:
    """Return the model of each calculated column: its last formula, though a cell here and there may be typed over."""
    upwards = (
        row for row in range(extent.spare, extent.header.row, -1) if finder.constants(row) or sheet.formulas(row)
    )
    rows = {row: sheet.formulas(row) for row in islice(upwards, SAMPLE_ROWS) if not finder.is_total(row)}
    models = {}
    for column in extent.header.columns:
        formulas = {row: found[column] for row, found in rows.items() if column in found}
        if formulas and _is_calculated(formulas, list(rows)):
            models[column] = _model(formulas, column)
    return models


def reads_row_above(model: Model) -> bool:
    return any(name is None and area.end.row == model.row - 1 for name, area in references(model.formula))


def _is_calculated(formulas: Mapping[int, str], rows: list[int]) -> bool:
    """Tell a rule for every row from a stray formula, and from amounts that are typed as =10+5. Rows go upwards."""
    last, *others = formulas.values()
    is_rule = reads_cells(last) or "ROW(" in last.upper() or others[:1] == [last]
    ends_the_column = rows[0] in formulas and (len(rows) <= 2 or rows[1] in formulas)
    return is_rule and (ends_the_column or 2 * len(formulas) > len(rows))


def _model(formulas: Mapping[int, str], column: int) -> Model:
    """Compare the last formula with the one before, to see what each of its references means."""
    (row, formula), *others = formulas.items()
    if not others:
        return Model(row, formula)
    earlier_row, earlier = others[0]
    is_alike = _NUMBER.sub("", earlier) == _NUMBER.sub("", formula)
    earlier_areas = (area for _, area in references(earlier) if is_alike)

    def meant(corner: Corner, before: Corner | None, name: str | None) -> Corner:
        if corner.row and corner == before:  # such as a rate, which programs write as B1 and not B$1
            return corner._replace(fixed_row=True)
        if name is None and (corner.row, corner.column, corner.fixed_row) == (earlier_row, column, False):
            return corner._replace(row=row - 1)  # A running balance may have skipped a gap or a subtotal.
        return corner

    def change(name: str | None, area: Area) -> Area:
        before = next(earlier_areas, None)
        start, end = meant(area.start, before and before.start, name), meant(area.end, before and before.end, name)
        return Area(start, end, area.is_range)

    return Model(row, rewrite(formula, change))
