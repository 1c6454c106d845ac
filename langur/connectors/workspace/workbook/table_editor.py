"""Write rows under a header, in the formats and with the formulas of the rows that are there."""

from collections.abc import Mapping, Sequence

from langur.connectors.workspace.layout import places_of
from langur.connectors.workspace.matching import Changes
from langur.connectors.workspace.sheet import Rows
from langur.connectors.workspace.totals import total_label_of
from langur.connectors.workspace.workbook.extent import ExtentFinder, Header, with_unnamed_columns
from langur.connectors.workspace.workbook.fill import Model, find_models, reads_row_above
from langur.connectors.workspace.workbook.growth import Growth
from langur.connectors.workspace.workbook.references import copied, reads_cells
from langur.connectors.workspace.workbook.worksheet import CellFormat, Worksheet

FORMATS_WITHIN = 20  # rows above the last, for a column whose last cells are empty


class TableEditor:
    def __init__(self, sheet: Worksheet, header: Header, names: Sequence[str], *, typed_totals: bool = True) -> None:
        if sheet.is_in_pivot_table(header.row, header.columns.start):
            raise ValueError(f"{sheet.name!r} holds a pivot table. Change the data that it is made from.")
        sheet.unshare_formulas()
        columns = list(header.names)
        self._given = [columns[place] for place in places_of(list(header.names.values()), names)]
        self._column_of = dict(zip(names, self._given, strict=True))
        self._sheet, self._header = sheet, with_unnamed_columns(sheet, header)
        self._finder = ExtentFinder(sheet, self._header, self._given, typed_totals=typed_totals)
        self._extent = self._finder.find()
        self._formats = self._column_formats()

    def append(self, rows: Rows) -> None:
        self._refuse_second_total(rows)
        self._write(rows, self._extent.last + 1)

    def replace(self, rows: Rows) -> None:
        self._refuse_second_total(rows)
        self._refuse_lost_formulas()
        self._refuse_lost_values()
        annotated = self._annotated_values()
        self._write(rows, self._extent.first)
        for (row, column), value in annotated.items():
            if self._finder.constants(row).get(column) != value:
                raise ValueError(
                    f"row {row} of {self._sheet.name!r} has a note or a link, which would stay behind while its "
                    "values move. Use update_rows or append_rows, or write to a new sheet."
                )

    def update(self, changes: Changes) -> None:
        """Set single cells. A total that is a typed number follows them."""
        sheet, extent = self._sheet, self._extent
        typed_sums = [(row, column) for row, column in self._finder.typed_sums(extent) if row not in changes]
        for row, values in changes.items():
            for name, value in values.items():
                column = self._column_of[name]
                if reads_cells(sheet.formulas(row).get(column, "")):
                    raise self._holds_formulas(column)
                sheet.put(row, column, value, self._formats[column])
        for row, column in typed_sums:
            sheet.put(row, column, self._finder.column_sum(column, extent.first, extent.last))

    def _annotated_values(self) -> dict[tuple[int, int], str | float]:
        """Return what notes and links rely on: the first cell of their row, and the cell that a link is on."""
        sheet, first = self._sheet, self._header.columns.start
        places = [area.start[:2] for area in sheet.links]
        places += [
            (area.start.row, first) for area in (*sheet.links, *sheet.notes) if area.overlaps(self._header.columns)
        ]
        return {
            (row, column): value
            for row, column in places
            if row in self._extent.body and (value := self._finder.constants(row).get(column)) is not None
        }

    def _write(self, rows: Rows, top: int) -> None:
        """Write the rows from `top` on, as the end of the data."""
        sheet, extent, new_last = self._sheet, self._extent, top + len(rows) - 1
        typed_sums = list(self._finder.typed_sums(extent))
        growth = Growth(sheet, extent, new_last)
        if new_last > extent.last:
            growth.apply()
        models = find_models(sheet, self._finder, extent)
        for row, values in enumerate(rows, top):
            self._write_row(row, dict(zip(self._given, values, strict=True)), models)
        for row in range(new_last + 1, extent.last + 1):
            self._clear_row(row, keep=[column for column in models if self._sets_the_rule(row, column)])
        for row, column in typed_sums:
            sheet.put(row + growth.inserted, column, self._finder.column_sum(column, extent.first, new_last))

    def _write_row(self, row: int, values: Mapping[int, object], models: Mapping[int, Model]) -> None:
        sheet, last = self._sheet, self._extent.last
        if last >= self._extent.first:
            sheet.copy_row_format(last, row)
        ready = sheet.formulas(row)
        for column, like in self._formats.items():
            value = values.get(column)
            if value is None and column in ready and (row > last or column not in values):
                continue
            if value is None and (model := models.get(column)):
                sheet.put_formula(row, column, copied(model.formula, row - model.row), like, source=model.row)
            elif column in values or like.style:
                sheet.put(row, column, value, like)

    def _sets_the_rule(self, row: int, column: int) -> bool:
        """Whether later rows will need this cell's formula. A running balance has its rule in the second row."""
        first = self._extent.first
        if row != first + 1:
            return row == first
        return self._sheet.formulas(row).get(column) != copied(self._sheet.formulas(first).get(column, ""), 1)

    def _clear_row(self, row: int, keep: Sequence[int]) -> None:
        if self._extent.has_rows_below or self._header.table or keep:
            for column, _ in list(self._sheet.cells(row)):
                if column in self._header.columns and column not in keep:
                    self._sheet.put(row, column, None)
        else:
            self._sheet.remove(row, self._header.columns)

    def _column_formats(self) -> dict[int, CellFormat]:
        """Return the style of each column's last cell, and whether the last that holds something is a number."""
        sheet, extent = self._sheet, self._extent
        upwards, last_values = range(extent.last, self._header.row, -1), dict[int, str | float]()
        for row in upwards:
            last_values = self._finder.constants(row) | last_values
            if last_values.keys() >= set(self._given):
                break
        summed = {column for row in extent.totals for column in sheet.formulas(row)}
        formats = {}
        for column in self._header.columns:
            styles = (sheet.style_of(row, column) for row in upwards[:FORMATS_WITHIN])
            numeric = isinstance(last_values[column], float) if column in last_values else column in summed
            formats[column] = CellFormat(next((style for style in styles if style is not None), None), numeric)
        return formats

    def _refuse_second_total(self, rows: Rows) -> None:
        if rows and self._extent.totals and total_label_of(rows[-1]):
            raise ValueError(
                f"the last row is a total, and {self._sheet.name!r} has its own in row {self._extent.totals[0]}, "
                "which would count it. Leave it out."
            )

    def _refuse_lost_formulas(self) -> None:
        sheet = self._sheet
        for row in self._extent.body:
            formulas = sheet.formulas(row)
            if formulas and self._finder.is_total(row):
                raise ValueError(f"row {row} of {sheet.name!r} is a subtotal, which new rows would destroy.")
            for column in formulas.keys() & self._given:
                if reads_cells(formulas[column]):
                    raise self._holds_formulas(column)

    def _holds_formulas(self, column: int) -> ValueError:
        name = self._header.names[column]
        return ValueError(f"the column {name!r} of {self._sheet.name!r} holds formulas. Leave it out of the rows.")

    def _refuse_lost_values(self) -> None:
        sheet, extent = self._sheet, self._extent
        models = find_models(sheet, self._finder, extent)
        for column, name in self._header.names.items():
            if column in self._given:
                continue
            if column not in models and any(column in self._finder.constants(row) for row in extent.body):
                raise ValueError(f"the rows lack the column {name!r} of {sheet.name!r}, whose values would be lost.")
            if column in models and reads_row_above(models[column]) and column in self._finder.constants(extent.first):
                raise ValueError(
                    f"the column {name!r} of {sheet.name!r} starts from the typed value in row {extent.first}, which "
                    "would be lost. Use append_rows, or write to a new sheet."
                )
