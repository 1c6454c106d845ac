"""Where a PDF page looks different from its text: characters that do not show, and shapes that are no characters."""

import ctypes
import math
import re
from itertools import pairwise
from typing import Any

from langur.connectors.workspace.readers.pdf_annotations import each_annotation
from langur.connectors.workspace.readers.pdf_glyphs import Box, address, pdfium_api
from langur.connectors.workspace.readers.pictures import MAX_SIDE

WORD = re.compile(r"[^\W_]+")
UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe]")
LEAST_REACH = 2  # pixels around a character's middle; a thin stroke may be moved to the next pixel
MAX_COVERS = 100  # the topmost shapes of a page, against which its text is checked
RULE_WIDTH = 3  # points; anything thinner is a line of a table, even if its ends are slanted


def hidden_text(page: Any) -> list[str]:
    """Return the passages that leave no ink: those off the page, clipped, covered, or in the colour of the paper.

    A cover may bear ink of its own, so text that lies under something is hidden if the page looks the same without it.
    """
    api, text = pdfium_api(), page.get_textpage()
    letters = "".join(chr(api.FPDFText_GetUnicode(text.raw, index)) for index in range(text.count_chars()))
    if not (words := list(WORD.finditer(letters))):
        return []
    picture = PagePicture(page)
    overlaid = _overlaid_text(page, text)
    without = _picture_without(page, list(overlaid.values())) if overlaid else picture

    def is_hidden(index: int) -> bool:
        box = text.get_charbox(index)
        if overlaid and address(api.FPDFText_GetTextObject(text.raw, index)) in overlaid:
            return picture.shades(box) == without.shades(box)
        return len(set(picture.shades(box))) < 2

    passages: list[list[int]] = []  # where each starts and ends
    for word in words:
        places = range(*word.span())
        if not any(map(is_hidden, {places[0], places[-1]})):
            continue
        for index in filter(is_hidden, places):
            if passages and not WORD.search(letters, passages[-1][1], index):
                passages[-1][1] = index + 1
            else:
                passages.append([index, index + 1])
    return [" ".join(UNPRINTABLE.sub(" ", letters[start:end]).split()) for start, end in passages]


def has_drawings(page: Any) -> bool:
    """Tell whether a page has a slanted or curved shape, such as a tick, a chart or a letter's outline."""
    for path in page.get_objects(filter=[pdfium_api().FPDF_PAGEOBJ_PATH]):
        left, bottom, right, top = path.get_bounds()
        if min(right - left, top - bottom) > RULE_WIDTH and _is_slanted(path):
            return True
    return False


class PagePicture:
    def __init__(self, page: Any) -> None:
        self._left, _, _, self._top = page.get_bbox()
        self._scale = min(1, MAX_SIDE / max(page.get_size()))
        drawn = page.render(scale=self._scale, grayscale=True, may_draw_forms=False)
        self._width, self._height, self._stride = drawn.width, drawn.height, drawn.stride
        self._shades = bytes(drawn.buffer)

    def shades(self, box: Box) -> bytes:
        """Return the pixels of a part of the page."""
        left, bottom, right, top = box
        first, last = self._pixels(left - self._left, right - self._left, self._width)
        upper, lower = self._pixels(self._top - top, self._top - bottom, self._height)
        if first >= last or upper >= lower:
            return b""
        starts = range(upper * self._stride, lower * self._stride, self._stride)
        return b"".join([self._shades[start + first : start + last] for start in starts])

    def _pixels(self, start: float, end: float, size: int) -> tuple[int, int]:
        middle, reach = (start + end) / 2 * self._scale, max(abs(end - start) / 2 * self._scale, LEAST_REACH)
        return max(math.floor(middle - reach), 0), min(math.ceil(middle + reach), size)


def _overlaid_text(page: Any, text: Any) -> dict[int | None, Any]:
    """Return, by address, the text objects over which a filled shape, an image or an annotation is drawn."""
    api, covers, overlaid = pdfium_api(), _annotation_boxes(page), {}
    above: dict[Box, Any] = {}  # the topmost text in each place
    for shown in reversed(list(page.get_objects(textpage=text))):
        if shown.type == api.FPDF_PAGEOBJ_TEXT:
            left, bottom, right, top = box = _bounds(shown)
            twin = above.setdefault(box, shown)
            is_under = any(left < one[2] and one[0] < right and bottom < one[3] and one[1] < top for one in covers)
            # A page may draw the same words again on top. PDFium may then give no text for the copy.
            if is_under and (twin is shown or twin.extract().strip() not in ("", shown.extract().strip())):
                overlaid[address(shown.raw)] = shown
        elif len(covers) < MAX_COVERS and (shown.type == api.FPDF_PAGEOBJ_IMAGE or _is_filled(shown)):
            left, bottom, right, top = box = _bounds(shown)
            if min(right - left, top - bottom) > RULE_WIDTH:
                covers.append(box)
    return overlaid


def _picture_without(page: Any, objects: list[Any]) -> PagePicture:
    for shown in objects:
        pdfium_api().FPDFPageObj_SetIsActive(shown, False)
    picture = PagePicture(page)
    for shown in objects:
        pdfium_api().FPDFPageObj_SetIsActive(shown, True)
    return picture


def _annotation_boxes(page: Any) -> list[Box]:
    api, boxes = pdfium_api(), []
    for kind, box, _ in each_annotation(page):
        if kind not in (api.FPDF_ANNOT_LINK, api.FPDF_ANNOT_POPUP, api.FPDF_ANNOT_WIDGET):
            boxes.append(box)
    return boxes[:MAX_COVERS]


def _bounds(shown: Any) -> Box:
    """Return an object's box on the page. PDFium gives it within the form that holds the object."""
    box: Box = shown.get_bounds()
    while (shown := shown.container) is not None:
        box = shown.get_matrix().on_rect(*box)
    return box


def _is_filled(shown: Any) -> bool:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    return bool(pdfium_api().FPDFPath_GetDrawMode(shown, fill, stroke) and fill.value)


def _is_slanted(path: Any) -> bool:
    api, x, y = pdfium_api(), ctypes.c_float(), ctypes.c_float()
    matrix, points = path.get_matrix(), []
    for index in range(api.FPDFPath_CountSegments(path)):
        segment = api.FPDFPath_GetPathSegment(path, index)
        api.FPDFPathSegment_GetPoint(segment, x, y)
        is_drawn = api.FPDFPathSegment_GetType(segment) != api.FPDF_SEGMENT_MOVETO
        points.append((*matrix.on_point(x.value, y.value), is_drawn))
    return any(drawn and min(abs(x2 - x1), abs(y2 - y1)) > 0.5 for (x1, y1, _), (x2, y2, drawn) in pairwise(points))
