"""A reply's bytes as Markdown, text or JSON."""

import codecs
import json
import re
from decimal import InvalidOperation
from email.message import Message
from typing import Any

from httpx2 import InvalidURL

from langur.connectors.web.messages import HttpResponse, authority
from langur.connectors.workspace.formats import Content
from langur.connectors.workspace.numbers import exact_number
from langur.connectors.workspace.readers import html
from langur.connectors.workspace.text import decode_labelled
from langur.data.secret import redact
from langur.data.texts import preview
from langur.errors import NotDone

MAX_LINK_CHARACTERS = 100_000_000
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# httpx's own parser loses a link whose URL holds a semicolon, or whose title holds an equals sign.
_LINK = re.compile(r'<([^<>]*)>((?:[^"<]|"(?:[^"\\]|\\.)*")*)')


def markdown(reply: HttpResponse) -> str:
    """Convert a page to Markdown with absolute links. Other text stays as it is."""
    kind = reply.headers.get("content-type", "").lower()
    try:
        if reply.body.startswith(b"%PDF-"):
            return Content(reply.body, ".pdf", None).text()
        page = text(reply)
    except ValueError as error:
        raise NotDone(f"The reply from {authority(reply.url)} ({kind or 'of no stated type'}) {error}") from None
    if "html" not in kind and (kind or not page.lstrip().startswith("<")):
        return page
    root = max(map(len, [str(reply.url), *re.findall(r"(?i)<base\b[^>]*", page)]))
    if root * len(re.findall(r"(?i)(?:href|src)\s*=", page)) > MAX_LINK_CHARACTERS:  # each link repeats it
        raise NotDone(f"The links of {authority(reply.url)} would take over {MAX_LINK_CHARACTERS:,} characters.")
    return html.text(page, str(reply.url), "web")


def text(reply: HttpResponse) -> str:
    """Decode the body by its byte-order mark, else the header, else the page's own declaration, else detection."""
    header = Message()
    header["content-type"] = reply.headers.get("content-type", "")
    charset = None if reply.body.startswith(_MARKS) else header.get_content_charset()
    return decode_labelled(reply.body, charset) if reply.body else ""


def data(reply: HttpResponse) -> Any:
    """Return the JSON value, or None for an empty body."""
    try:
        return json.loads(reply.body, parse_float=exact_number) if reply.body.strip() else None
    except (ValueError, RecursionError, InvalidOperation):
        raise NotDone(f"{authority(reply.url)} did not answer with JSON: {excerpt(reply)}") from None


def links(reply: HttpResponse) -> dict[str, str]:
    """Return the absolute URLs in the `Link` header, by relation."""
    found: dict[str, str] = {}
    for url, parameters in _LINK.findall(reply.headers.get("link", "")):
        link = Message()
        link["link"] = parameters.rstrip(", ")
        for relation in str(link.get_param("rel", "", "link")).lower().strip("'").split():
            try:
                found.setdefault(relation, str(reply.url.join(url.strip())))
            except (InvalidURL, ValueError):
                raise NotDone(f"The {relation!r} link of {authority(reply.url)} is not a URL.") from None
    return found


def excerpt(reply: HttpResponse) -> str:
    # Redacted before it is cut, or half a secret could be left.
    return preview(" ".join(redact(reply.body[:20_000].decode(errors="replace")).split()), 500)


def complaint(reply: HttpResponse) -> str:
    wait = f" Retry-After: {reply.headers['retry-after']}." if "retry-after" in reply.headers else ""
    return f"{authority(reply.url)}{reply.url.path} answered {reply.status}.{wait} {excerpt(reply)}".strip()
