"""Data as short text that is safe to show on a terminal, in XML and on a page."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from json.encoder import encode_basestring as _quoted
from typing import Any
from unicodedata import east_asian_width

from langur.data.texts import brief
from langur.data.usage import Usage
from langur.system.terminal import printable

LONGEST = 4000  # characters in a preview
_ALL_PREVIEWS = 4_000_000
_ONE_LINE = 80  # a list or a dict this short is not spread out
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_CONTAINERS = list, dict
_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=brief).encode


def plain(text: str) -> str:
    return text if text.isprintable() else _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text))


def clip(text: str, columns: int) -> str:
    """Return one line, at most this wide in a fixed-width font."""
    line = plain(" ".join(text[: columns * 20].split()))
    if line.isascii():
        return line if len(line) <= columns else f"{line[: columns - 1]}…"
    used, fits = 0, 0
    for letter in line:
        used += 2 if east_asian_width(letter) in "WF" else 1
        if used < columns:
            fits += 1
        if used > columns:
            return f"{line[:fits]}…"
    return line


def excerpt(value: Any, limit: int) -> str:
    """Return the start of a value, with a mark if there is more. A long list is read only that far."""
    if isinstance(value, str):
        text, noun = value, "character"
    elif isinstance(value, _CONTAINERS):
        if (line := _one_line(value, min(limit, _ONE_LINE))) is not None:
            return plain(line)
        text, noun = "", "item"
        for piece in _pieces(value, "\n"):
            if len(text := text + piece) > limit:
                break
    else:
        return plain(_scalar(value))
    return plain(text) if len(text) <= limit else f"{plain(text[:limit])}… [cut: {count(len(value), noun)} in all]"


def share(previews: int, shortest: int) -> int:
    """Return how long each of this many previews may be. A large run gets shorter ones."""
    return max(shortest, min(LONGEST, _ALL_PREVIEWS // (previews or 1)))


def _scalar(value: Any) -> str:
    """Write a value as JSON does, but a decimal as the number that it is."""
    if type(value) is str:
        return _quoted(value)
    if type(value) in (int, Decimal):
        return str(value)
    if type(value) is tuple:  # a key
        return f"({', '.join(map(_scalar, value))})"
    return "null" if value is None else _json(value)


def _one_line(value: Any, room: int) -> str | None:
    """Write a list or a dict on one line, or return None as soon as it is known to need more room."""
    is_dict, parts = isinstance(value, dict), []
    for key in value:
        inner, label = (value[key], f"{_scalar(key)}: ") if is_dict else (key, "")
        room -= len(label) + 2  # for a comma and a space, or for the brackets
        part = _one_line(inner, room) if isinstance(inner, _CONTAINERS) else _scalar(inner)
        if part is None or (room := room - len(part)) < 0:
            return None
        parts.append(label + part)
    return f"{{{', '.join(parts)}}}" if is_dict else f"[{', '.join(parts)}]"


def _pieces(value: Any, margin: str) -> Iterator[str]:
    """Write a value, spreading a list or a dict over lines only if it does not fit on one. Number keys stay numbers."""
    line = _one_line(value, _ONE_LINE) if isinstance(value, _CONTAINERS) else _scalar(value)
    if line is not None:
        yield line
        return
    is_dict, inner = isinstance(value, dict), f"{margin}  "
    for place, key in enumerate(value):
        yield ("," if place else "{" if is_dict else "[") + inner + (f"{_scalar(key)}: " if is_dict else "")
        yield from _pieces(value[key] if is_dict else key, inner)
    yield margin + ("}" if is_dict else "]")


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def moment(time: float) -> str:
    """Format a Unix time, in this machine's zone."""
    return f"{datetime.fromtimestamp(time).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def money(cost: float | None) -> str:
    """Format a cost. Zero gives an empty text, and an unknown price is never shown as zero."""
    if not cost:
        return "price unknown" if cost is None else ""
    return f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.4f}" if cost >= 0.0001 else "<$0.0001"


def spent(usage: Usage) -> list[str]:
    calls = count(usage.model_calls, "model call") if usage.model_calls else ""
    return [part for part in (calls, count(usage.tokens, "token") if usage.tokens else "", money(usage.cost)) if part]
