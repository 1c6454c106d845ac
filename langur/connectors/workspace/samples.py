"""What the planner is shown of one file: enough to write code for it, with credentials masked."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from langur.connectors.workspace.folder import Folder
from langur.connectors.workspace.formats import EXCEL, JSON, PICTURES, READ_WHOLE, TABLES, Content, suffix_of
from langur.connectors.workspace.layout import Table, find_table
from langur.connectors.workspace.sheet import Row, Sheet, filled
from langur.errors import NotDone
from langur.guard.masking import mask, mask_text

SAMPLE_BYTES, DOCUMENT_BYTES = 16_384, 2 * 2**20
SHEETS, ROWS, ROWS_ABOVE = 3, 2, 8
JSON_KEYS, JSON_DEPTH, JSON_CHARACTERS = 30, 8, 800
CELL_CHARACTERS = 40


def sample_of(folder: Folder, path: str, code_page: str | None) -> list[str]:
    """Return the lines of a sample. A file that cannot be sampled has none; reading it will say what is wrong."""
    suffix = suffix_of(path)
    if suffix in PICTURES:
        return []
    with suppress(OSError, ValueError, NotDone):
        data = folder.read(path, first=DOCUMENT_BYTES if suffix in READ_WHOLE | JSON else SAMPLE_BYTES)
        is_cut = len(data) == DOCUMENT_BYTES and suffix in READ_WHOLE
        if not (is_cut or folder.is_marked(path)):  # A link's own name may have no mark.
            return list(_sample(Content.of(path, data, code_page)))
    return []


def quoted(value: object, limit: int) -> str:
    """Write a value on one line, so that a file's content cannot pass for part of the tree."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else f"{text[:limit]}..."


def _sample(content: Content) -> Iterator[str]:
    if content.suffix in JSON and len(content.data) < DOCUMENT_BYTES:
        with suppress(ValueError):
            yield quoted(mask({"": _outline(content.json())})[""], JSON_CHARACTERS)
            return
    content = content.sample(SAMPLE_BYTES)
    if content.suffix in TABLES:
        yield from _tables_sample(content)
    elif content.suffix == ".eml":
        yield from _mail_sample(content)
    else:
        text = content.text()
        if content.suffix in (".pdf", *JSON):  # The spaces that keep its layout would fill the sample.
            text = re.sub(" {3,}", "  ", text)
        yield quoted(mask_text(text[:1_000], 10_000), 240)


def _outline(value: Any, depth: int = 0) -> Any:
    """Return JSON with each list cut to its first item, so that the fields at every depth fit in a sample."""
    if isinstance(value, list | dict) and depth == JSON_DEPTH:
        return "..."
    if isinstance(value, list):
        return [_outline(item, depth + 1) for item in value[:1]] + (["..."] if value[1:] else [])
    if isinstance(value, dict):
        fields = {key: _outline(item, depth + 1) for key, item in islice(value.items(), JSON_KEYS)}
        return fields | ({"...": "..."} if len(value) > JSON_KEYS else {})
    return mask_text(value)[:CELL_CHARACTERS] if isinstance(value, str) else value


def _mail_sample(mail: Content) -> Iterator[str]:
    """Yield the headers, and the columns of attached tables. The body and the rows, a stranger's words, stay out."""
    fields = mail.json()
    yield quoted(mask(fields | {"body": "..."}), 400)
    for name in [name for name in fields["attachments"] if suffix_of(name) in TABLES][:SHEETS]:
        with suppress(ValueError):
            sheets = mail.attachment(name).sample(SAMPLE_BYTES).sheets()
            for table in filter(None, map(_table_in, sheets[:SHEETS])):
                yield f"attachment {quoted(name, 80)}, {_heading(table)}"


def _tables_sample(content: Content) -> Iterator[str]:
    sheets = content.sheets()
    for sheet in sheets[:SHEETS]:
        if (table := _table_in(sheet)) is None:
            continue
        yield _heading(table)
        rows = list(islice(table.body, ROWS))
        # `set_cells` needs the numbers of the rows, and a form has its labels above the table.
        is_numbered = content.suffix in EXCEL and bool(rows) and rows[0][0] > 2
        if is_numbered:
            above = [one for one in enumerate(islice(sheet.rows, rows[0][0] - 1), 1) if filled(one[1])]
            for number, row in above[:ROWS_ABOVE]:
                yield f"row {number}: {_masked(row, ['', *row])}"  # The label of a cell is at its left.
        for number, row in rows:
            yield (f"row {number}: " if is_numbered else "") + _masked(row, list(table.header))
    if others := [sheet.name for sheet in sheets[SHEETS:]]:
        yield f"... {len(sheets):,} sheets in all, also {quoted(others, 300)}"


def _table_in(sheet: Sheet) -> Table | None:
    def whole_rows() -> Iterator[Row]:
        with suppress(ValueError):  # The sample may end inside a quoted cell.
            yield from sheet.rows

    return find_table(replace(sheet, rows=whole_rows()))


def _heading(table: Table) -> str:
    sheet = f"sheet {quoted(table.sheet.name, 40)}, " if table.sheet.name else ""
    return f"{sheet}columns {quoted(table.header, 500)}"


def _masked(row: Row, names: Row) -> str:
    masked = (mask({str(name): str(cell)}) for name, cell in zip(names[:100], row, strict=False))
    return quoted([cell[:CELL_CHARACTERS] for one in masked for cell in one.values()], 200)
