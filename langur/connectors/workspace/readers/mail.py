"""An email (.eml): its headers, its body and its attachments."""

import email
import email.policy
import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage, Message
from typing import cast

from langur.connectors.workspace.readers import html
from langur.connectors.workspace.sheet import Unreadable
from langur.connectors.workspace.text import decode, decode_labelled, tidy

HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
MAX_ATTACHMENTS = 1_000
_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine


@dataclass(frozen=True)
class Mail:
    headers: dict[str, str]
    body: str
    attachments: dict[str, bytes]


def parse(data: bytes) -> Mail:
    if b"\0" in data[:4]:  # An editor or a script has saved it as UTF-16.
        data = decode(data, None).encode()
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not message.keys():
        raise Unreadable("is not an email: it does not start with headers.")
    headers = {name: ", ".join(map(_header_text, message.get_all(name, []))) for name in HEADERS}
    bodies = []
    attachments: dict[str, bytes] = {}
    for part in _parts(message):
        if _is_body(part):
            bodies.append(_body_text(part))
        elif len(attachments) == MAX_ATTACHMENTS:
            raise Unreadable(f"has more than {MAX_ATTACHMENTS:,} attachments, which is the limit.")
        else:
            attachments[_free_name(part, attachments)] = _payload(part)
    return Mail(headers, "\n\n".join(filter(None, bodies)), attachments)


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Yield the parts that hold content. Of the versions of one text, take the plain one unless it is empty."""
    children = cast(list[EmailMessage], list(part.iter_parts()))
    if part.get_content_maintype() != "multipart" or not children:
        yield part
        return
    leaves = [leaf for child in children for leaf in _parts(child)]
    if part.get_content_subtype() == "alternative":
        plain = [leaf for leaf in leaves if _is_body(leaf) and leaf.get_content_type() == "text/plain"]
        if any(_payload(leaf).strip() for leaf in plain):
            leaves = [leaf for leaf in leaves if leaf in plain or not _is_body(leaf)]
    yield from leaves


def _is_body(part: EmailMessage) -> bool:
    # A multipart whose boundary is missing arrives as one piece of text.
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not part.is_attachment() and not _file_name(part)


def _body_text(part: EmailMessage) -> str:
    body = tidy(decode_labelled(_payload(part), part.get_content_charset()))
    return html.text(body) if part.get_content_type() == "text/html" else body.strip()


def _payload(part: EmailMessage) -> bytes:
    if part.is_multipart():  # an attached message
        as_written = email.policy.default.clone(refold_source="none")
        return b"".join(inner.as_bytes(policy=as_written) for inner in cast(list[EmailMessage], part.get_payload()))
    if encoding := part["Content-Transfer-Encoding"]:  # With a space or a comment beside it, Python decodes nothing.
        part.replace_header("Content-Transfer-Encoding", encoding.cte)
    return cast(bytes, part.get_payload(decode=True))


def _header_text(value: object) -> str:
    return tidy(str(value).encode(errors="surrogateescape").decode(errors="replace")).replace("\n", " ")


def _file_name(part: EmailMessage) -> str:
    """Return a part's name, also where the sender left out its quotes, at which the strict parser drops or cuts it."""
    lenient = Message()
    for header, value in part.raw_items():
        lenient[header] = "".join(value.encode(errors="surrogateescape").decode(errors="replace").splitlines())
    strict = part.get_filename() or ""
    name = lenient.get_param("filename", header="content-disposition") or lenient.get_param("name")
    if not isinstance(name, str):  # It has none, or has one in the standard's own encoding.
        return strict or lenient.get_filename("")
    return str(email.policy.default.header_factory("subject", name)).strip() or strict


def _free_name(part: EmailMessage, taken: dict[str, bytes]) -> str:
    """Name an attachment, with a suffix for its type if it has none, and a number if the name is taken."""
    name = _header_text(_file_name(part) or "attachment").replace("\\", "/").rpartition("/")[2]
    if "." not in name:
        name += _TYPES.guess_extension(part.get_content_type()) or ""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{number}-{name}"
    return free
