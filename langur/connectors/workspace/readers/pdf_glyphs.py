"""Take the characters of a PDF page from PDFium, each with its place."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from langur.connectors.workspace.readers.pdf_words import Glyph
from langur.system.extras import require

Box = tuple[float, float, float, float]  # left, bottom, right, top

ANGLE_STEP = 15  # degrees; the text of a crooked scan is level within it
LINE_END_HYPHENS = "\x02\ufffe"  # how PDFium gives a hyphen at the end of a line
UNKNOWN = "\ufffd"
# Fonts of signs often call them by these names. In any typeface, these characters are taller than they are wide.
TALL = "123456789þ"


def pdfium_api() -> Any:
    return require("pypdfium2.raw", "documents")


def address(handle: Any) -> int | None:
    """Return what tells one of PDFium's objects from another. Two handles to one object are not equal."""
    return ctypes.addressof(handle.contents) if handle else None


class PageText:
    """The glyphs of a page by their clockwise angle, in the order of drawing."""

    def __init__(self, page: Any) -> None:
        self.by_angle: dict[int, list[Glyph]] = defaultdict(list)
        self.has_unknown = False
        self.has_mirrored = False
        self._invisible = 0  # how many glyphs
        self._api, self._text = pdfium_api(), page.get_textpage()
        self._read()

    @property
    def main_angle(self) -> int:
        return max(self.by_angle, key=lambda angle: len(self.by_angle[angle]), default=0)

    @property
    def is_recognised(self) -> bool:
        """Whether most of the text is invisible, as that which OCR lays over a scan is."""
        return 2 * self._invisible > sum(map(len, self.by_angle.values()))

    def _read(self) -> None:
        api, handle = self._api, self._text.raw
        box, matrix, x, y = api.FS_RECTF(), api.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
        after_space = after_gap = is_invisible = False
        number, instruction, angle, widths = 0, None, 0, None
        for index in range(self._text.count_chars()):
            letter = chr(api.FPDFText_GetUnicode(handle, index))
            if letter in "\t\r\n" or unicodedata.category(letter).startswith("Z"):
                is_supposed = api.FPDFText_IsGenerated(handle, index) == 1
                after_space, after_gap = after_space or not is_supposed, after_gap or is_supposed
                continue
            drawing = api.FPDFText_GetTextObject(handle, index)
            if (latest := address(drawing)) != instruction:
                instruction = latest
                # PDFium's own angle is that of the upright strokes, so it takes slanted type for turned type.
                api.FPDFText_GetMatrix(handle, index, matrix)
                angle = round(math.degrees(math.atan2(-matrix.b, matrix.a)) / ANGLE_STEP) * ANGLE_STEP % 360
                self.has_mirrored |= matrix.a * matrix.d < matrix.b * matrix.c
                is_invisible = api.FPDFTextObj_GetTextRenderMode(drawing) == api.FPDF_TEXTRENDERMODE_INVISIBLE
                widths = self._stated_widths(drawing, matrix)
            api.FPDFText_GetLooseCharBox(handle, index, box)
            api.FPDFText_GetCharOrigin(handle, index, x, y)
            edges = box.left, box.bottom, box.right, box.top
            if angle == 0 and matrix.d > 0:  # The box of a slanted character is wider than its place in the line.
                edges = x.value, box.bottom, box.right - max(matrix.c / matrix.d, 0) * (box.top - y.value), box.top
            glyph = placed(self._true_name(letter, index, angle), edges, (x.value, y.value), angle)
            if widths and (width := widths(letter)):
                glyph.left = x.value * math.cos(math.radians(angle)) - y.value * math.sin(math.radians(angle))
                glyph.right = min(glyph.right, glyph.left + width)
            glyph.number, glyph.instruction = number, instruction
            glyph.after_space, glyph.after_gap = after_space, after_gap
            self.by_angle[angle].append(glyph)
            self._invisible += is_invisible
            after_space, after_gap, number = False, False, number + 1

    def _stated_widths(self, drawing: Any, matrix: Any) -> Callable[[str], float] | None:
        """Return the widths that the file gives the characters of a font that it does not hold.

        PDFium measures those in a stand-in, which may be wider, and which changes with each page that is drawn.
        """
        font, size, width = self._api.FPDFTextObj_GetFont(drawing), ctypes.c_float(), ctypes.c_float()
        if self._api.FPDFFont_GetIsEmbedded(font) != 0 or not self._api.FPDFTextObj_GetFontSize(drawing, size):
            return None
        scale = size.value * math.hypot(matrix.a, matrix.b)

        def width_of(letter: str) -> float:
            return width.value if self._api.FPDFFont_GetGlyphWidth(font, ord(letter), scale, width) else 0

        return width_of if scale > 0 else None

    def _true_name(self, letter: str, index: int, angle: int) -> str:
        is_unnamed = self._api.FPDFText_HasUnicodeMapError(self._text.raw, index) == 1
        if letter in LINE_END_HYPHENS:
            return "-"
        if letter in TALL and angle % 90 == 0:
            left, bottom, right, top = self._text.get_charbox(index)
            width, height = (top - bottom, right - left) if angle % 180 else (right - left, top - bottom)
            if 0 < height < 1.05 * width and self._is_alone_in_its_font(index):
                if height < width / 5:
                    return "\u2212"  # a minus sign
                self.has_unknown = True
                return UNKNOWN
        if (category := unicodedata.category(letter)) == "Cc" or is_unnamed:
            self.has_unknown = True
            return letter if " " < letter < "\x7f" else UNKNOWN  # PDFium gives the font's own code, often ASCII's.
        self.has_unknown |= category == "Co"  # a private code, such as a box in Wingdings has
        return letter

    def _is_alone_in_its_font(self, index: int) -> bool:
        """Tell a sign from a digit of a very wide typeface, which the text beside it shares."""
        near = range(max(index - 3, 0), min(index + 4, self._text.count_chars()))
        fonts = [self._font(one) for one in near if self._api.FPDFText_IsGenerated(self._text.raw, one) == 0]
        return len(fonts) > 1 and fonts.count(self._font(index)) == 1

    def _font(self, index: int) -> int | None:
        return address(self._api.FPDFTextObj_GetFont(self._api.FPDFText_GetTextObject(self._text.raw, index)))


def placed(text: str, box: Box, origin: tuple[float, float], angle: int) -> Glyph:
    """Place a box on the page as it is when turned so that text of this clockwise angle is level."""
    left, bottom, right, top = box
    if angle == 0:
        return Glyph(text, min(left, right), max(left, right), -origin[1], abs(top - bottom))
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    centre = (left + right) / 2 * cosine - (bottom + top) / 2 * sine
    width, height = abs(right - left), abs(top - bottom)
    if abs(sine) > abs(cosine):
        width, height = height, width
    return Glyph(text, centre - width / 2, centre + width / 2, -origin[0] * sine - origin[1] * cosine, height)
