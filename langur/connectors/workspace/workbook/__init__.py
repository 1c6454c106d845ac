"""Change an Excel workbook by editing its XML, so that whatever is not changed stays byte for byte.

openpyxl drops what it does not model, such as sparklines and text boxes. The libraries that edit in place do not
update the formulas of other sheets when rows are inserted.
"""

from typing import TYPE_CHECKING

from langur.system.lazy import lazy_exports

__all__ = ["append_rows", "new_workbook", "replace_rows", "set_cells", "update_rows"]

if TYPE_CHECKING:
    from langur.connectors.workspace.workbook.creation import new_workbook
    from langur.connectors.workspace.workbook.edits import append_rows, replace_rows, set_cells, update_rows
else:
    __getattr__ = lazy_exports(
        __name__, {"creation": ["new_workbook"], "edits": ["append_rows", "replace_rows", "set_cells", "update_rows"]}
    )
