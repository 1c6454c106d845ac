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
_detecting = threading.Lock()  # or each of the first reads that overlap would load chardet's models for itself


def encoding_of(data: bytes, code_page: str | None) -> str:
    import chardet

    eras = chardet.EncodingEra
    data = COLOUR.sub(b"", data) or b" "  # chardet takes many control characters for a sign of binary data.
    with _detecting:
        found = chardet.detect(
            data,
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
    return codecs.lookup(found["encoding"]).name


def decode(data: bytes, code_page: str | None, *, whole: bool = True) -> str:
    """Decode and normalise text. With `whole` off, the bytes may end in the middle of a character."""
    return tidy(codecs.getincrementaldecoder(encoding_of(data, code_page))().decode(data, final=whole))


def decode_labelled(data: bytes, charset: str | None) -> str:
    """Decode the body of a message by the charset that its header names, unless the bytes contradict it."""
    if charset:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(charset).name
            return data.decode("cp1252" if name == "iso8859-1" else name)  # as browsers read that label
    return decode(data, None)


def tidy(text: str) -> str:
    """Normalise line ends to `\\n`, and accents to their composed form."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
