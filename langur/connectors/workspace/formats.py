"""Choose the reader for a file, by the end of its name."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from langur.connectors.workspace import delimited, readers
from langur.connectors.workspace.folder import MAX_BYTES
from langur.connectors.workspace.numbers import exact_number, written_number
from langur.connectors.workspace.readers.archive import OLE_SIGNATURE, ZIP_SIGNATURE
from langur.connectors.workspace.readers.process import isolated
from langur.connectors.workspace.sheet import Sheet, sheet_lines
from langur.connectors.workspace.text import decode
from langur.errors import did_you_mean

T = TypeVar("T")

EXCEL = {".xlsx", ".xlsm"}
WORKBOOKS = {*EXCEL, ".xltx", ".xls", ".xlsb", ".ods"}
OFFICE = {".docx", ".docm", ".dotx", ".doc", ".odt", ".rtf", ".epub", ".pptx", ".pptm", ".ppsx", ".ppt", ".odp"}
PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff", ".bmp", ".avif"}
HTML = {".html", ".htm", ".xhtml"}
JSON_LINES = {".jsonl", ".ndjson"}
JSON = {".json", *JSON_LINES}
YAML = {".yaml", ".yml"}
DELIMITED = {".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".asc", ".log", ".out", ".md", ""}
COMPRESSED: dict[str, Callable[[io.BytesIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNSUPPORTED = {
    ".numbers": "an Apple Numbers file. Export it as .xlsx",
    ".pages": "an Apple Pages file. Export it as .docx or PDF",
    ".msg": "an Outlook message. Save it as .eml",
    ".heic": "a HEIC photo. Export it as JPEG",
    ".heif": "a HEIF photo. Export it as JPEG",
    ".zip": "a ZIP archive. Unpack it",
    ".tar": "a tar archive. Unpack it",
}
# The names under which a file is not plain text.
DOCUMENTS = {".pdf", ".parquet", ".numbers", ".pages", *WORKBOOKS, *OFFICE, *PICTURES, *COMPRESSED} - {".rtf"}
READ_WHOLE = {*DOCUMENTS, *HTML, ".eml", ".rtf"}  # whose first bytes tell little
TABLES = {".csv", ".tsv", ".parquet", *WORKBOOKS}

HTML_MARK = "[the text of an HTML page; read_file(path, raw=True) gives its source]"
MAX_MAIL_DEPTH = 5
MAX_MAIL_CHARACTERS = MAX_BYTES
FENCED = re.compile(r"\s*```\w*(\n.*\n)```\s*", re.DOTALL)
ATTACHMENT = re.compile(r"(.+?\.eml)#([^/]+)", re.IGNORECASE)


def suffix_of(path: str) -> str:
    _, dot, end = path.rpartition("/")[2].rpartition(".")
    return dot + end.lower() if dot else ""


def usual_separator(suffix: str) -> str:
    return "\t" if suffix in (".tsv", ".tab") else ","


def split_attachment(path: str) -> tuple[str, str | None]:
    """Split "in/mail.eml#invoice.pdf" into the email's path and the attachment's name. Other paths have no name."""
    match = ATTACHMENT.fullmatch(path)
    return (match[1], match[2]) if match else (path, None)


@dataclass(frozen=True)
class Content:
    """A file's bytes. With `whole` off, only a sample is wanted: the start of a text file, or a PDF's first page."""

    data: bytes
    suffix: str
    code_page: str | None
    whole: bool = True

    @classmethod
    def of(cls, path: str, data: bytes, code_page: str | None) -> Self:
        """Take the bytes of a file, and unpack them if it is compressed."""
        suffix = suffix_of(path)
        if suffix in COMPRESSED:
            data, suffix = _unpack(data, suffix), suffix_of(path[: -len(suffix)])
        return cls(data, suffix, code_page)

    def sample(self, size: int) -> Self:
        """Return as little of the file as a look at its start needs."""
        return replace(self, data=self.data if self.suffix in READ_WHOLE else self.data[:size], whole=False)

    def text(self, *, raw: bool = False) -> str:
        """Return what a person would read. With `raw`, return the source of HTML, RTF or an email."""
        suffix = self._true_suffix()
        if raw and suffix not in DOCUMENTS:
            return self._decoded()
        if suffix == ".pdf":
            return isolated("a PDF", readers.pdf.text, self.data, None if self.whole else 1)
        if suffix in OFFICE:
            return self._isolated(readers.office.text)
        if suffix in WORKBOOKS:
            return self._isolated(readers.workbook.text)
        if suffix == ".parquet":
            return "".join(f"{line}\n" for line in sheet_lines(self.sheets()[0]))
        if suffix in HTML:
            return f"{HTML_MARK}\n{isolated('HTML', readers.html.text, self._decoded())}"
        if suffix == ".eml":
            return self._mail_text(depth=1)
        if suffix in PICTURES:
            raise ValueError("is a binary file, not text: a picture. Give read_image(path) to think.")
        return self._decoded()

    def sheets(self, name: str | None = None) -> list[Sheet]:
        """Return the tables. With a name, a workbook gives only that sheet if it has it, even if it is hidden."""
        suffix = self._true_suffix()
        if suffix in WORKBOOKS:
            return self._isolated(readers.workbook.sheets, name)
        if suffix in DELIMITED or suffix[1:].isdecimal():
            return [delimited.read(self._data_text(), usual_separator(suffix))]
        if suffix in JSON:
            return readers.structured.sheets(self._json(written_number))
        if suffix in YAML:
            return isolated("YAML", readers.structured.yaml_sheets, self._data_text())
        if suffix == ".parquet":
            return self._isolated(readers.parquet.sheets)
        if suffix in HTML:
            return _at_least_one(isolated("HTML", readers.html.sheets, self._decoded()))
        if suffix in OFFICE:
            return _at_least_one(self._isolated(readers.office.sheets))
        if suffix == ".pdf" or suffix in PICTURES:
            raise ValueError(f"is a {suffix} file, which has no cells. Give read_file or read_image to think.")
        raise ValueError(f"is a {suffix} file, not a table. Use read_file, or rename it to .csv if it is CSV.")

    def json(self) -> Any:
        """Return the value in JSON text, or an email's fields."""
        if self._true_suffix() == ".eml":
            message = self._isolated(readers.mail.parse)
            fields = {name.lower().replace("-", "_"): value for name, value in message.headers.items()}
            return {**fields, "body": message.body, "attachments": list(message.attachments)}
        return self._json(exact_number)

    def image(self, page: int | None) -> bytes | list[bytes]:
        """Return one page as a picture that a model takes. With no number, a file of several pages gives a list."""
        suffix = self._true_suffix()
        if suffix == ".pdf":
            found = isolated("a PDF", readers.pdf.images, self.data, page)
        elif suffix in OFFICE:
            found = self._isolated(readers.office.images, page)
        elif suffix in PICTURES or not suffix:
            found = self._isolated(readers.pictures.images, page)
        else:
            raise ValueError(f"is a {suffix} file, and read_image takes pictures, PDFs and Office documents.")
        return found[0] if len(found) == 1 else found

    def attachment(self, name: str) -> "Content":
        return Content.of(*self.attached_file(name), self.code_page)

    def attached_file(self, name: str) -> tuple[str, bytes]:
        """Return an attachment's own name and bytes. One in an attached email is named like "sent.eml#bill.pdf"."""
        attachments = self._isolated(readers.mail.parse).attachments
        if name in attachments:
            return name, attachments[name]
        outer, inner = split_attachment(name)
        if inner is not None and outer in attachments:
            return Content.of(outer, attachments[outer], self.code_page).attached_file(inner)
        names = list(attachments)
        raise ValueError(f"has no attachment {name!r}.{did_you_mean(name, names)} Its attachments are {names[:50]}.")

    def _true_suffix(self) -> str:
        """Return the suffix of the format that the bytes have. Many exports name text or HTML .xls or .doc."""
        if self.suffix in UNSUPPORTED:
            raise ValueError(f"is {UNSUPPORTED[self.suffix]}.")
        if not self.data and self.suffix in {*DOCUMENTS, ".rtf"}:
            raise ValueError("is empty: it has 0 bytes. Export or copy it again.")
        if self.data.startswith(b"%PDF-") and self.whole:
            return ".pdf"
        if self.suffix in (".xls", ".doc") and not self.data.startswith((OLE_SIGNATURE, ZIP_SIGNATURE, b"{\\rtf")):
            return ".html" if self._decoded().lstrip().startswith("<") else ".txt"
        return self.suffix

    def _isolated(self, reader: Callable[..., T], *arguments: Any) -> T:
        return isolated(f"a {self.suffix or 'picture'} file", reader, self.data, *arguments)

    def _json(self, read_float: Callable[[str], object]) -> Any:
        return readers.structured.parse_json(self._data_text(), read_float, by_line=self.suffix in JSON_LINES)

    def _decoded(self) -> str:
        return decode(self.data, self.code_page, whole=self.whole)

    def _data_text(self) -> str:
        """Drop the code fence that comes along from a chat, and the Ctrl-Z with which older programs end a file."""
        text = self._decoded().removesuffix("\x1a")
        return fenced[1] if (fenced := FENCED.fullmatch(text)) else text

    def _mail_text(self, depth: int) -> str:
        if depth > MAX_MAIL_DEPTH:
            raise ValueError(f"is an email nested more than {MAX_MAIL_DEPTH} deep.")
        message = self._isolated(readers.mail.parse)
        parts = ["\n".join(f"{name}: {value}" for name, value in message.headers.items() if value), message.body]
        for name, data in message.attachments.items():
            try:
                content = Content.of(name, data, self.code_page)
                text = content._mail_text(depth + 1) if content.suffix == ".eml" else content.text()
                parts.append(f"[attachment: {name}]\n{text.strip()}\n[end of {name}]")
            except ValueError as error:
                parts.append(f"[not read: the attachment {name} {error}]")
            if sum(map(len, parts)) > MAX_MAIL_CHARACTERS:
                raise ValueError(f"holds over {MAX_MAIL_CHARACTERS:,} characters. Read one attachment at a time.")
        return "\n\n".join(parts)


def _at_least_one(tables: list[Sheet]) -> list[Sheet]:
    if not tables:
        raise ValueError("holds no table. Use read_file.")
    return tables


def _unpack(data: bytes, suffix: str) -> bytes:
    try:
        with COMPRESSED[suffix](io.BytesIO(data)) as file:
            unpacked: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"cannot be read as a {suffix} file ({error}).") from error
    if len(unpacked) > MAX_BYTES:
        raise ValueError(f"unpacks to over {MAX_BYTES // 2**20} MB, which is the limit. Split it.")
    return unpacked
