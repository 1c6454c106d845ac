"""What was added to a PDF page: the values of its form, and comments."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from langur.connectors.workspace.readers.pdf_glyphs import Box, pdfium_api, placed
from langur.connectors.workspace.readers.pdf_words import Glyph


def annotations(page: Any, angle: int) -> tuple[list[Glyph], list[str]]:
    """Return what is filled in or typed on a page whose text has this angle, and a mark for each comment."""
    fields, comments, has_drawings = [], [], False
    api = pdfium_api()
    for kind, box, annotation in each_annotation(page):
        if kind == api.FPDF_ANNOT_WIDGET:
            words = _field_value(page.formenv, annotation)
        else:
            words = _wide_text(api.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if kind in (api.FPDF_ANNOT_WIDGET, api.FPDF_ANNOT_FREETEXT):
            if words:
                fields.append(_placed_field(words, box, angle))
        elif kind in (api.FPDF_ANNOT_STAMP, api.FPDF_ANNOT_INK, api.FPDF_ANNOT_STRIKEOUT) and not words:
            has_drawings = True
        elif words and kind not in (api.FPDF_ANNOT_LINK, api.FPDF_ANNOT_POPUP):
            comments.append(f"[comment: {words}]")
    if has_drawings:
        comments.append("[not read: a stamp, handwriting or strike-out that was added to the page]")
    return fields, comments


def each_annotation(page: Any) -> Iterator[tuple[int, Box, Any]]:
    """Yield the kind, the box and the handle of each. A handle is open until the next is asked for."""
    api, box = pdfium_api(), pdfium_api().FS_RECTF()
    for index in range(api.FPDFPage_GetAnnotCount(page)):
        annotation = api.FPDFPage_GetAnnot(page, index)
        api.FPDFAnnot_GetRect(annotation, box)
        yield api.FPDFAnnot_GetSubtype(annotation), (box.left, box.bottom, box.right, box.top), annotation
        api.FPDFPage_CloseAnnot(annotation)


def _placed_field(words: str, box: Box, angle: int) -> Glyph:
    """Place a field's value, whose baseline lies a little below the middle of its box."""
    left, bottom, right, top = box
    field = placed(words, box, ((left + right) / 2, (bottom + top) / 2), angle)
    field.baseline += field.height / 5
    return field


def _field_value(form: Any, widget: Any) -> str:
    api = pdfium_api()
    if form is None:  # The file does not declare its form, so PDFium knows no fields.
        return _wide_text(api.FPDFAnnot_GetStringValue, widget, b"V")
    kind = api.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in (api.FPDF_FORMFIELD_CHECKBOX, api.FPDF_FORMFIELD_RADIOBUTTON):
        return "[x]" if api.FPDFAnnot_IsChecked(form, widget) else "[ ]"
    if kind in (api.FPDF_FORMFIELD_COMBOBOX, api.FPDF_FORMFIELD_LISTBOX):
        options = range(api.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [index for index in options if api.FPDFAnnot_IsOptionSelected(form, widget, index)]:
            return ", ".join(_wide_text(api.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen)
    return _wide_text(api.FPDFAnnot_GetFormFieldValue, form, widget)


def _wide_text(function: Callable[..., int], *arguments: Any) -> str:
    """Call a function that fills a buffer with UTF-16: once for the size, and once for the text."""
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), len(buffer))
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
