"""Turn rows and values into the new bytes of a CSV, Excel or JSON file."""

from collections.abc import Mapping, Sequence
from itertools import chain

from langur.connectors.workspace import delimited_output, workbook
from langur.connectors.workspace.formats import (
    DELIMITED,
    DOCUMENTS,
    EXCEL,
    HTML,
    HTML_MARK,
    JSON,
    JSON_LINES,
    Content,
    suffix_of,
    usual_separator,
)
from langur.connectors.workspace.matching import Records, find_changes
from langur.connectors.workspace.sheet import check_cells
from langur.connectors.workspace.table import choose_table
from langur.data.json_output import dump


def is_workbook(path: str) -> bool:
    return suffix_of(path) in EXCEL


def check_text(path: str, content: str) -> None:
    if suffix_of(path) in DOCUMENTS:
        raise ValueError("is not a name for plain text. Use .txt or .md, or write_table for .csv and .xlsx.")
    if suffix_of(path) in HTML and HTML_MARK in content:
        raise ValueError("would get a page's text in place of its source. Read the page with raw=True.")


def json_text(path: str, value: object) -> str:
    if suffix_of(path) in JSON_LINES:
        items = value if isinstance(value, list) else [value]
        return "".join(dump(item) + "\n" for item in items)
    return dump(value, indent=True) + "\n"


def with_table(
    path: str, old: bytes, records: Records, columns: Sequence[str] | None, sheet: str | None, code_page: str | None
) -> bytes:
    """Return a file that holds this table. A CSV file that exists keeps its style, and a workbook all else."""
    _check_table(path, sheet)
    names, rows = _as_rows(records, columns)
    if not is_workbook(path):
        return delimited_output.replace_rows(old, names, rows, usual_separator(suffix_of(path)), code_page)
    if old:
        return workbook.replace_rows(old, names, rows, sheet)
    if suffix_of(path) == ".xlsm":
        raise ValueError("does not exist, and a new workbook has no macros. Use .xlsx.")
    return workbook.new_workbook(names, rows, sheet)


def with_rows_added(path: str, old: bytes, records: Records, sheet: str | None, code_page: str | None) -> bytes:
    _check_table(path, sheet)
    if not old:
        return with_table(path, b"", records, None, sheet, code_page)
    names, rows = _as_rows(records, None)
    if not names:
        return old
    if is_workbook(path):
        return workbook.append_rows(old, names, rows, sheet)
    return delimited_output.append_rows(old, names, rows, usual_separator(suffix_of(path)), code_page)


def with_rows_updated(
    path: str, old: bytes, records: Records, keys: Sequence[str], sheet: str | None, code_page: str | None
) -> bytes:
    _check_table(path, sheet)
    if not is_workbook(path) and suffix_of(path) not in DELIMITED:
        raise ValueError("is not a .csv, .tsv or .xlsx table. Use edit_file.")
    if not records:
        return old
    names = list(dict.fromkeys(chain(keys, *records)))
    if (table := choose_table(Content.of(path, old, code_page).sheets(sheet), names, sheet, "keep")) is None:
        raise ValueError("holds no table.")
    if not (changes := find_changes(table, records, keys)):
        return old
    if is_workbook(path):
        return workbook.update_rows(old, names, changes, table.sheet.name)
    return delimited_output.update_rows(old, names, changes, usual_separator(suffix_of(path)), code_page)


def with_cells(path: str, old: bytes, cells: Mapping[str, object], sheet: str | None) -> bytes:
    if not is_workbook(path):
        raise ValueError("is not an .xlsx or .xlsm workbook. Use edit_file or write_table.")
    return workbook.set_cells(old, cells, sheet)


def _check_table(path: str, sheet: str | None) -> None:
    if is_workbook(path):
        return
    check_text(path, "")
    if suffix_of(path) in JSON:
        raise ValueError("is not a name for a table. Use .csv or .xlsx, or write_json.")
    if sheet is not None:
        raise ValueError("has no sheets. Use .xlsx, or leave out sheet=.")


def _as_rows(records: Records, columns: Sequence[str] | None) -> tuple[list[str], list[list[object]]]:
    """Return a header, by default of every key in order of first appearance, and a row for each record."""
    keys = dict.fromkeys(chain.from_iterable(records))
    header = list(keys if columns is None else columns)
    if records and columns is not None:
        # An empty column is harmless, unless it stands for a key that would be dropped.
        absent, dropped = [name for name in header if name not in keys], list(keys.keys() - set(header))
        if dropped and (absent or not header):
            raise ValueError(f"the columns {header[:50]} do not fit the rows' keys, {list(keys)[:50]}.")
    check_cells(len(header) * len(records))
    return header, [[record.get(name) for name in header] for record in records] if header else []
