"""Word, PowerPoint, OpenDocument, RTF and EPUB files as plain text, from anydoc's document model.

anydoc's own Markdown drops pictures without a mark, and its escapes would hide words from a search.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from langur.connectors.workspace.readers import legacy, pictures
from langur.connectors.workspace.readers.archive import HAS_PASSWORD, open_package
from langur.connectors.workspace.readers.legacy.findings import FORM_FIELDS
from langur.connectors.workspace.readers.office_source import check_parts, prepared
from langur.connectors.workspace.readers.word import spelt_out
from langur.connectors.workspace.readers.word_numbers import spelt
from langur.connectors.workspace.sheet import Sheet, Unreadable, to_cell
from langur.connectors.workspace.text import tidy
from langur.system.extras import require

# What anydoc leaves out: the label for it, the parts that hold it, and the elements whose text it is.
MARGINS = (
    ("header", r"word/header\d*\.xml", ".//{*}p"),
    ("footer", r"word/footer\d*\.xml", ".//{*}p"),
    ("comment", r"word/comments\.xml", ".//{*}comment"),
    ("comment", r"ppt/comments/[^/]+\.xml", ".//{*}cm"),
    ("header", r"styles\.xml", ".//{*}master-page/{*}header"),
    ("footer", r"styles\.xml", ".//{*}master-page/{*}footer"),
    ("comment", r"content\.xml", ".//{*}annotation"),
)
RTF_MARGINS = re.compile(rb"\{(?:\\\*)?\\(header|footer|annotation)[lrf]?\b")
RTF_LIST_USES = re.compile(rb"\\listoverride\s*\\listid(-?\d+)")
CHOICES = re.compile(rb"FORM(?:CHECKBOX|DROPDOWN)|<form:(?:checkbox|radio|listbox|combobox)\b")
LIST_NUMBERS = "how lists continue each other (their numbers above may be wrong)"
NOT_SHOWN = {"instrText", "delText", "drawing", "pict"}  # field codes, deleted text, and the sizes of shapes


def text(data: bytes) -> str:
    with open_package(data) as package:
        document = parse(data, package, "docx")
        margins = list(dict.fromkeys(_margins(package)))
        unread = set(_unread(data, package))
    writer = TextWriter(document)
    lines = list(writer.lines(document.blocks))
    for note in document.notes:
        lines.append(f"{writer.note_marks[note.id]}: {' '.join(writer.lines(note.blocks))}")
    found = legacy.survey(data)
    if found.raised:
        powers = (f"{word}{number} is {word}^{number}" for word, number in dict.fromkeys(found.raised))
        margins.append(f"[raised numbers: {', '.join(powers)}]")
    if unread := unread | found.unread | writer.unread:
        margins.append(f"[not read: {', '.join(sorted(unread))}]")
    return tidy("\n".join(lines + margins))


def sheets(data: bytes) -> list[Sheet]:
    """Read the document's tables, which are named "table 1", "table 2" and so on."""
    with open_package(data) as package:
        document = parse(data, package, "docx")
    writer = TextWriter(document)
    tables = [block.table for block in document.blocks if block.kind == "table"]
    if raised := legacy.survey(data).raised:
        cells = "\t".join(writer.lines(block for block in document.blocks if block.kind == "table"))
        for word, number in raised:
            if word[-1].isdigit() and word + number in cells:
                raise Unreadable(
                    f"has a raised number, {word}^{number}, which would read as {word}{number} in a table. "
                    "Save it as .docx or .pptx."
                )
    return [
        Sheet([list(map(to_cell, row)) for row in writer.cells(table)], f"table {number}")
        for number, table in enumerate(tables, 1)
    ]


def images(data: bytes, page: int | None) -> list[bytes]:
    """Read the pictures that the text marks as "[image 1]", "[image 2]" and so on."""
    with open_package(data) as package:
        assets = parse(data, package, "docx").assets
    chosen = pictures.choose_pages(len(assets), page, "image")
    return [pictures.images(assets[index].data, 1)[0] for index in chosen]


class TextWriter:
    """Turns the blocks of one document into lines."""

    def __init__(self, document: Any) -> None:
        self.note_marks = {note.id: f"[^{number}]" for number, note in enumerate(document.notes, 1)}
        self.unread: set[str] = set()

    def lines(self, blocks: Iterable[Any]) -> Iterator[str]:
        for block in blocks:
            match block.kind:
                case "heading":
                    yield f"{'#' * block.level} {self._inline(block.content).lstrip()}"
                case "paragraph":
                    yield self._inline(block.content)
                case "list":
                    yield from self._list(block.list)
                case "table":
                    yield from map("\t".join, self.cells(block.table))
                case "block_quote":
                    yield from (f"> {line}" for line in self.lines(block.blocks))
                case "code_block":
                    yield block.text
                case "math":
                    yield f"${block.text}$"
                case "rule":
                    yield "---"
                case _:
                    yield f"[not read: {block.kind}]"

    def cells(self, table: Any) -> Iterator[list[str]]:
        """Yield each row's cells. A place that a merged cell covers is empty, so that the columns line up."""
        for row in table.grid:
            texts = (" ".join(self.lines(slot.cell.blocks)) if slot.cell else "" for slot in row)
            yield [" ".join(text.split()) for text in texts]

    def _list(self, items: Any) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            if items.marker != "bullet" and item.blocks and item.blocks[0].kind == "list":
                self.unread.add(LIST_NUMBERS)  # anydoc counts an item that only holds a deeper list.
            first, *rest = list(self.lines(item.blocks)) or [""]
            yield f"{item.marker_label or _list_marker(items.marker, number)} {first}"
            yield from (f"  {line}" for line in rest)

    def _inline(self, content: Iterable[Any]) -> str:
        parts = []
        for struck_out, group in groupby(content, lambda one: one.kind == "text" and one.style.strike):
            text = "".join(self._linked(list(run)) for _, run in groupby(group, _target))
            parts.append(f"~~{text}~~" if struck_out else text)
        return "".join(parts)

    def _linked(self, inlines: list[Any]) -> str:
        """Write out neighbours that have one target, or none. Word may cut a link in the middle of a word."""
        label, target = "".join(map(self._piece, inlines)), _target(inlines[0])
        return label if target in (None, label) else f"{label} <{target}>"

    def _piece(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                return str(inline.text)
            case "link":
                return self._inline(inline.content)
            case "image":
                name = f"image {inline.source.asset_id + 1}" if inline.source.kind == "asset" else "image"
                return f"[{name}: {inline.alt}]" if inline.alt else f"[{name}]"
            case "note_ref":
                return self.note_marks.get(inline.note_id, "")
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "[x]" if inline.checked else "[ ]"
            case "anchor":
                return ""
            case _:
                return f"[not read: {inline.kind}]"


def parse(data: bytes, package: zipfile.ZipFile, kind: str) -> Any:
    """Return the document model. `kind` is taken as the format if the bytes tell none, as encrypted ones do not."""
    anydoc = require("anydoc", "documents")
    check_parts(package)
    try:
        return anydoc.to_document(prepared(data, package), anydoc.format_from_bytes(data) or kind)
    except anydoc.EncryptedError:
        raise Unreadable(HAS_PASSWORD) from None


def _target(inline: Any) -> str | None:
    """Return the address of a link that leads out of the document."""
    return str(inline.target.value) if inline.kind == "link" and inline.target.kind != "anchor" else None


def _list_marker(style: str, number: int) -> str:
    return "-" if style == "bullet" else f"{spelt(number, style)}."


def _unread(data: bytes, package: zipfile.ZipFile) -> Iterator[str]:
    """Name what anydoc leaves out of an RTF or OpenDocument file, or may get wrong."""
    if data.startswith(b"{\\rtf"):
        yield from (name.decode() for name in RTF_MARGINS.findall(data))
        if len(uses := RTF_LIST_USES.findall(data)) > len(set(uses)):
            yield LIST_NUMBERS
        if CHOICES.search(data):
            yield FORM_FIELDS
    elif "content.xml" in package.namelist() and CHOICES.search(package.read("content.xml")):
        yield FORM_FIELDS


def _margins(package: zipfile.ZipFile) -> Iterator[str]:
    for label, parts, elements in MARGINS:
        for part in sorted(filter(re.compile(parts).fullmatch, package.namelist())):
            xml = spelt_out(package.read(part), package) if part.startswith("word/") else package.read(part)
            for element in ElementTree.fromstring(xml).iterfind(elements):
                if words := " ".join("".join(_element_text(element)).split()):
                    yield f"[{label}: {words}]"


def _element_text(element: ElementTree.Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag in NOT_SHOWN:
        return
    if tag in ("p", "tab", "br", "s"):
        yield " "
    yield element.text or ""
    for child in element:
        yield from _element_text(child)
        yield child.tail or ""
