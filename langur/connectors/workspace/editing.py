"""Replace one passage of a text file, or add to its end, and leave its other bytes alone."""

import codecs
import re
import unicodedata

from langur.connectors.workspace.text import encoding_of, tidy

LINE_END = re.compile(r"\r\n|\r|\n")


class TextFile:
    """A text file's bytes, with the encoding that new text must be in."""

    def __init__(self, data: bytes, code_page: str | None) -> None:
        self.data, self.encoding = data, encoding_of(data, code_page)
        # These names add no byte-order mark to each piece.
        if self.encoding in ("utf-16", "utf-32"):
            self.encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
        elif self.encoding in ("ascii", "utf-8-sig"):
            self.encoding = "utf-8"
        self.text = data.decode(self.encoding)

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ValueError(f"is saved as {self.encoding}, which has no {text[error.start]!r}.") from error

    def with_added(self, text: str) -> bytes:
        """Return the bytes with text after them."""
        return self.data + self.encode(self.with_line_ends(text))

    def with_line_ends(self, text: str) -> str:
        """Return a text whose lines end as the file's first does."""
        return LINE_END.sub(first[0], text) if (first := LINE_END.search(self.text)) else text


def append(data: bytes, content: str, code_page: str | None) -> bytes:
    return TextFile(data, code_page).with_added(content) if data else content.encode()


def edit(data: bytes, old: str, new: str, code_page: str | None) -> bytes:
    """Replace the one place where `decode` shows `old`, in the file's own encoding and line ends."""
    if not old:
        raise ValueError("the text to replace is empty.")
    file = TextFile(data, code_page)
    text, encoding = file.text, file.encoding
    pattern = re.compile("".join(map(_spellings, tidy(old))))
    match = pattern.search(text)
    if match is None:
        raise ValueError(f"does not hold {old[:200]!r}. Read the file and copy the text exactly.")
    if pattern.search(text, match.start() + 1):
        raise ValueError(f"holds {old[:200]!r} more than once. Include more of the text around it.")

    # Line ends inside the match are kept in turn; added lines end as the nearest line does.
    kept = iter(LINE_END.findall(match[0]))
    nearest = LINE_END.search(text, match.start()) or LINE_END.search(text)
    new = LINE_END.sub(lambda _: next(kept, nearest[0] if nearest else "\n"), new)
    start, end = (len(text[:index].encode(encoding)) for index in match.span())
    edited = data[:start] + file.encode(new) + data[end:]
    if edited.decode(encoding, "replace") != text[: match.start()] + new + text[match.end() :]:
        raise ValueError(f"is saved as {encoding}, which cannot be edited in place. Write it whole.")
    return edited


def _spellings(character: str) -> str:
    if character == "\n":
        return r"(?>\r\n|\r|(?<!\r)\n)"
    apart = unicodedata.normalize("NFD", character)
    return re.escape(character) if apart == character else f"(?:{re.escape(character)}|{re.escape(apart)})"
