"""PDF files, through PDFium: text by position, the values of forms, and pages as pictures."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from langur.connectors.workspace.readers import pictures
from langur.connectors.workspace.readers.archive import HAS_PASSWORD
from langur.connectors.workspace.readers.pdf_annotations import annotations
from langur.connectors.workspace.readers.pdf_appearance import has_drawings, hidden_text
from langur.connectors.workspace.readers.pdf_glyphs import Box, PageText, pdfium_api
from langur.connectors.workspace.readers.pdf_layout import arrange
from langur.connectors.workspace.readers.pdf_words import is_right_to_left
from langur.connectors.workspace.sheet import Unreadable
from langur.connectors.workspace.text import tidy
from langur.system.extras import require

SCAN_AREA, SCAN_CHARACTERS = 0.5, 200  # A page that is mostly picture is a scan, though it has a typed stamp.
HIDDEN_CHARACTERS = 200  # that a mark quotes


@dataclass(frozen=True)
class PdfPage:
    lines: list[str]
    is_scan: bool  # whether it shows something, and has no text to speak of
    unread: list[str]
    hidden: str  # text that is among the lines, though the page does not show it


def text(data: bytes, limit: int | None = None) -> str:
    """Read the text of the first `limit` pages, or of all, with a mark for whatever is not text."""
    with _open(data) as document:
        pages = [_read_page(page) for page in _pages(document, limit)]
        attachments = [document.get_attachment(index).get_name() for index in range(document.count_attachments())]
    if limit is None and not any(page.lines for page in pages):
        raise Unreadable("holds no text. If it is a scan, give read_image(path) to think, or run it through OCR.")
    parts = []
    for number, page in enumerate(pages, 1):
        lines = list(page.lines)
        if page.is_scan:
            lines.append(f"[not read: page {number} is a scan or a drawing; read_image(path, page={number}) shows it]")
        elif page.unread:
            lines.append(f"[not read on page {number}: {', '.join(page.unread)}]")
        if page.hidden:
            lines.append(f"[read above, but not visible on page {number}: {page.hidden}]")
        parts.append("\n".join(lines))
    parts += [f"[not read: the attachment {name!r}]" for name in attachments]
    return tidy("\n\n".join(parts))


def scanned_pages(data: bytes, limit: int) -> list[int]:
    """Return the numbers of the scans among the first `limit` pages."""
    with _open(data) as document:
        return [number for number, page in enumerate(_pages(document, limit), 1) if _is_scan(page)]


def images(data: bytes, page: int | None) -> list[bytes]:
    encoded = []
    with _open(data) as document:
        for index in pictures.choose_pages(len(document), page, "page"):
            with closing(document[index]) as shown:
                picture = shown.render(scale=pictures.MAX_SIDE / max(shown.get_size())).to_pil()
                encoded.append(pictures.encode(picture))
    return encoded


@contextmanager
def _open(data: bytes) -> Iterator[Any]:
    pdfium = require("pypdfium2", "documents")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium_api().FPDF_ERR_PASSWORD:
            raise Unreadable(HAS_PASSWORD) from None
        raise
    with closing(document):
        if document.get_formtype() == pdfium_api().FORMTYPE_XFA_FULL:
            raise Unreadable("is an XFA form, whose pages only Adobe's programs can show. Print it to a new PDF there.")
        document.init_forms()
        yield document


def _pages(document: Any, limit: int | None) -> Iterator[Any]:
    for index in range(len(document))[:limit]:
        with closing(document[index]) as page:
            yield page


def _read_page(page: Any) -> PdfPage:
    page.set_rotation(0)
    found = PageText(page)
    hidden = "" if found.is_recognised else " | ".join(dict.fromkeys(hidden_text(page)))
    if len(hidden) > HIDDEN_CHARACTERS:
        hidden = f"{hidden[:HIDDEN_CHARACTERS]}... and more"
    if found.main_angle == 180:  # PDFium orders a line's parts as the page is shown, so they would be reversed.
        page.set_rotation(180)
        found = PageText(page)
    angle = found.main_angle
    fields, comments = annotations(page, angle)
    layouts = [arrange(found.by_angle[angle], fields)]
    layouts += [arrange(glyphs) for other, glyphs in found.by_angle.items() if other != angle]
    lines = [line for layout in layouts for line in layout.lines] + comments
    unread = _unread(page, found, lines)
    if any(layout.has_overprint for layout in layouts):
        unread.append("the order of overlapping text, which may be wrong above")
    return PdfPage(lines, _is_scan(page), unread, hidden)


def _unread(page: Any, found: PageText, lines: list[str]) -> list[str]:
    unread = []
    if count := len(_image_boxes(page)):
        unread.append("1 image" if count == 1 else f"{count} images")
    if has_drawings(page):
        unread.append("drawings")
    if found.has_unknown:
        unread.append("some characters, whose font does not name them")
    if any(map(is_right_to_left, lines)):
        unread.append("the order of right-to-left text, which may be wrong above")
    if found.has_mirrored:
        unread.append("the order of mirrored text, which may be wrong above")
    if found.is_recognised:
        unread.append("the scan itself, whose text above comes from OCR and may be wrong")
    return unread


def _is_scan(page: Any) -> bool:
    words = page.get_textpage().get_text_range().strip()
    if len(words) >= SCAN_CHARACTERS:
        return False
    if not words:
        return any(shown.type != pdfium_api().FPDF_PAGEOBJ_TEXT for shown in page.get_objects(max_depth=1))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in _image_boxes(page))
    return bool(covered > SCAN_AREA * math.prod(page.get_size()))


def _image_boxes(page: Any) -> list[Box]:
    return [image.get_bounds() for image in page.get_objects(filter=[pdfium_api().FPDF_PAGEOBJ_IMAGE])]
