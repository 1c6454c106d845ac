"""Word, PowerPoint, OpenDocument, RTF and EPUB files, through anydoc."""

import zipfile
from collections.abc import Iterable
from typing import Any

from langur.connectors.workspace.readers import pictures
from langur.connectors.workspace.readers.archive import HAS_PASSWORD, open_package
from langur.connectors.workspace.readers.findings import DELETED_TEXT, HIDDEN_TEXT
from langur.connectors.workspace.readers.office_marks import margins, survey
from langur.connectors.workspace.readers.office_source import check_parts, prepared
from langur.connectors.workspace.readers.office_text import TextWriter
from langur.connectors.workspace.sheet import Row, Sheet, Unreadable, repeated_below, sheet_lines, to_cell
from langur.connectors.workspace.text import tidy
from langur.system.extras import require


def text(data: bytes) -> str:
    with open_package(data) as package:
        document = parse(data, package, "docx")
        marks = list(dict.fromkeys(margins(package)))
        found = survey(data, package)
    writer = TextWriter(document)
    lines = list(writer.lines(document.blocks))
    for note in document.notes:
        lines.append(f"{writer.note_marks[note.id]}: {' '.join(writer.lines(note.blocks))}")
    if found.raised:
        powers = (f"{word}{number} is {word}^{number}" for word, number in dict.fromkeys(found.raised))
        marks.append(f"[raised numbers: {', '.join(powers)}]")
    if unread := found.unread | writer.unread:
        marks.append(f"[not read: {', '.join(sorted(unread))}]")
    return tidy("\n".join(lines + marks))


def sheets(data: bytes) -> list[Sheet]:
    """Read the document's tables, which are named "table 1", "table 2" and so on."""
    with open_package(data) as package:
        document = parse(data, package, "docx")
        found = survey(data, package)
    writer = TextWriter(document, plain=True)
    tables = [Sheet(_rows(table, writer), f"table {n}") for n, table in enumerate(_tables(document.blocks), 1)]
    if tables and found.unread & {DELETED_TEXT, HIDDEN_TEXT}:
        raise Unreadable("has deleted or hidden text, which would pass for part of a cell. Save it as .docx.")
    cells = "\n".join(line for table in tables for line in sheet_lines(table)) if found.raised else ""
    for word, number in found.raised:
        if word[-1].isdigit() and word + number in cells:
            raise Unreadable(
                f"has a raised number, {word}^{number}, which would read as {word}{number} in a table. "
                "Save it as .docx or .pptx."
            )
    return tables


def images(data: bytes, page: int | None) -> list[bytes]:
    """Read the pictures that the text marks as "[image 1]", "[image 2]" and so on."""
    with open_package(data) as package:
        assets = parse(data, package, "docx").assets
    chosen = pictures.choose_pages(len(assets), page, "image")
    return [pictures.images(assets[index].data, 1)[0] for index in chosen]


def parse(data: bytes, package: zipfile.ZipFile, kind: str) -> Any:
    """Return the document model. `kind` is taken as the format if the bytes tell none, as encrypted ones do not."""
    anydoc = require("anydoc", "documents")
    check_parts(package)
    try:
        return anydoc.to_document(prepared(data, package), anydoc.format_from_bytes(data) or kind)
    except anydoc.EncryptedError:
        raise Unreadable(HAS_PASSWORD) from None


def _tables(blocks: Iterable[Any]) -> list[Any]:
    """Return the tables, and after them those that lie in their cells."""
    tables = [block.table for block in blocks if block.kind == "table"]
    inner = [block for table in tables for row in table.grid for slot in row if slot.cell for block in slot.cell.blocks]
    return tables + _tables(inner) if inner else tables


def _rows(table: Any, writer: TextWriter) -> list[Row]:
    texts = list(writer.cells(table))
    for row, slots in zip(texts, table.grid, strict=True):
        for place, slot in enumerate(slots):
            if slot.origin_col == place:  # It lies under the first column of a merged cell.
                row[place] = repeated_below(texts[slot.origin_row][place])
    return [list(map(to_cell, row)) for row in texts]
