"""Decode a file's bytes as text."""

import codecs
import re
import threading
import unicodedata
from contextlib import suppress

COLOUR = re.compile(rb"\x1b(?:\(B\x1b)?\[[0-9;:?]*+[A-Za-z]")
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Excel saves "CSV (Macintosh)" in Mac Roman. Offered these too, chardet takes some Windows files for them.
RARE_ON_A_MAC = ("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")
WESTERN = "Windows-1252"
CLOSE = 0.6  # as a part of the best guess's confidence
_detecting = threading.Lock()  # or each of the first reads that overlap would load chardet's models for itself


class DoubtfulEncoding(ValueError):
    """The bytes are text in either of two code pages."""


def encoding_of(data: bytes, code_page: str | None) -> str:
    import chardet

    eras = chardet.EncodingEra
    data = COLOUR.sub(b"", data) or b" "  # chardet takes many control characters for a sign of binary data.
    with _detecting:
        found, *others = chardet.detect_all(
            data,
            ignore_threshold=True,
            max_bytes=len(data) + 1,
            encoding_era=eras.ALL if code_page else eras.MODERN_WEB | eras.LEGACY_MAC,
            include_encodings=(*UNICODE, code_page) if code_page else None,
            exclude_encodings=None if code_page else RARE_ON_A_MAC,
            no_match_encoding=None,
            prefer_superset=False,
        )
    if found["encoding"] is None:
        kind = found["mime_type"] or "application/octet-stream"
        raise ValueError(f"is a binary file, not text. Langur does not read its format ({kind}) under this name.")
    for other in others:
        if other["encoding"] == WESTERN and other["confidence"] >= CLOSE * found["confidence"]:
            _check_agree(data, found["encoding"])
    return codecs.lookup(found["encoding"]).name


def _check_agree(data: bytes, encoding: str) -> None:
    """Refuse to guess between the commonest code page and another, if they give different words."""
    readings = (data.decode(one, "replace").splitlines() for one in (WESTERN, encoding))
    for western, other in zip(*readings, strict=False):
        if western != other:
            raise DoubtfulEncoding(
                f"is not Unicode, and can be read in two ways: {western[:60]!r} or {other[:60]!r}. Save it as UTF-8, "
                f'or set the workspace\'s code_page to "cp1252" or "{codecs.lookup(encoding).name}".'
            )


def decode(data: bytes, code_page: str | None, *, whole: bool = True) -> str:
    """Decode and normalise text. With `whole` off, the bytes may end in the middle of a character."""
    return tidy(codecs.getincrementaldecoder(encoding_of(data, code_page))().decode(data, final=whole))


def decode_labelled(data: bytes, charset: str | None) -> str:
    """Decode the body of a message by the charset that its header names, unless the bytes contradict it."""
    if charset:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(charset).name
            return data.decode("cp1252" if name == "iso8859-1" else name)  # as browsers read that label
    try:
        return decode(data, None)
    except DoubtfulEncoding:  # A message has no code page to set, and this is the one that browsers assume.
        return tidy(data.decode(WESTERN))


def tidy(text: str) -> str:
    """Normalise line ends to `\\n`, and accents to their composed form."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
