"""Where a PDF page looks different from its text: characters that do not show, and shapes that are no characters."""

import ctypes
import math
import re
from itertools import pairwise
from typing import Any

from langur.connectors.workspace.readers.pdf_glyphs import Box, pdfium_api
from langur.connectors.workspace.readers.pictures import MAX_SIDE

WORD = re.compile(r"[^\W_]+")
UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe]")
LEAST_REACH = 2  # pixels around a character's middle; a thin stroke may be moved to the next pixel
RULE_WIDTH = 3  # points; anything thinner is a line of a table, even if its ends are slanted


def hidden_text(page: Any) -> list[str]:
    """Return the passages that leave no ink: those off the page, clipped, covered, or in the colour of the paper."""
    api, text = pdfium_api(), page.get_textpage()
    letters = "".join(chr(api.FPDFText_GetUnicode(text.raw, index)) for index in range(text.count_chars()))
    if not (words := list(WORD.finditer(letters))):
        return []
    picture = PagePicture(page)
    passages: list[list[int]] = []  # where each starts and ends
    for word in words:
        places = range(*word.span())
        if not any(picture.is_blank(text.get_charbox(index)) for index in {places[0], places[-1]}):
            continue
        for index in (one for one in places if picture.is_blank(text.get_charbox(one))):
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
        drawn = page.render(scale=self._scale, grayscale=True, draw_annots=False, may_draw_forms=False)
        self._width, self._height, self._stride = drawn.width, drawn.height, drawn.stride
        self._shades = bytes(drawn.buffer)

    def is_blank(self, box: Box) -> bool:
        """Tell whether a part of the page is all of one shade."""
        left, bottom, right, top = box
        first, last = self._pixels(left - self._left, right - self._left, self._width)
        upper, lower = self._pixels(self._top - top, self._top - bottom, self._height)
        if first >= last or upper >= lower:
            return True
        blank = bytes([self._shades[upper * self._stride + first]]) * (last - first)
        return all(self._shades.startswith(blank, row * self._stride + first) for row in range(upper, lower))

    def _pixels(self, start: float, end: float, size: int) -> tuple[int, int]:
        middle, reach = (start + end) / 2 * self._scale, max(abs(end - start) / 2 * self._scale, LEAST_REACH)
        return max(math.floor(middle - reach), 0), min(math.ceil(middle + reach), size)


def _is_slanted(path: Any) -> bool:
    api, x, y = pdfium_api(), ctypes.c_float(), ctypes.c_float()
    matrix, points = path.get_matrix(), []
    for index in range(api.FPDFPath_CountSegments(path)):
        segment = api.FPDFPath_GetPathSegment(path, index)
        api.FPDFPathSegment_GetPoint(segment, x, y)
        is_drawn = api.FPDFPathSegment_GetType(segment) != api.FPDF_SEGMENT_MOVETO
        points.append((*matrix.on_point(x.value, y.value), is_drawn))
    return any(drawn and min(abs(x2 - x1), abs(y2 - y1)) > 0.5 for (x1, y1, _), (x2, y2, drawn) in pairwise(points))
