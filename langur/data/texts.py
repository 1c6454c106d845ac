"""Data as text: JSON for people, previews that are cut to size, and digests."""

import json
import re
from collections.abc import Container, Mapping
from datetime import date, time
from decimal import Decimal
from hashlib import sha256
from typing import Any

from pydantic_core import to_jsonable_python

from langur.data.values import map_leaves, to_data

BRIEF_CHARS = 400
EXCERPT_CHARS = 4000


def to_text(value: Any, *, sort_keys: bool = False) -> str:
    """Return data as JSON text for people and hashes. Decimals, dates and keys become text; bytes are named."""
    try:
        return json.dumps(value, ensure_ascii=False, sort_keys=sort_keys, default=_leaf_text)
    except TypeError:  # keys that JSON cannot write, or cannot sort
        return json.dumps(with_text_keys(value), ensure_ascii=False, sort_keys=sort_keys, default=_leaf_text)


def with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_key_text(key): with_text_keys(item) for key, item in value.items()}
    return list(map(with_text_keys, value)) if isinstance(value, list | tuple) else value


def _key_text(key: Any) -> str:
    if isinstance(key, tuple):
        return ",".join(map(_key_text, key))
    return str(key) if isinstance(key, str | Decimal) else to_text(key)


def _leaf_text(value: Any) -> str:
    if isinstance(value, Decimal | date | time):
        return str(to_jsonable_python(value))
    if isinstance(value, bytes):
        return _name_bytes(value)
    raise TypeError(f"{type(value).__name__} is not data")


def _name_bytes(value: bytes) -> str:
    return f"<{len(value):,} bytes, sha256 {sha256(value).hexdigest()[:32]}>"


def digest(value: Any) -> str:
    return _hash(to_text(value, sort_keys=True))


def call_digest(action: str, arguments: Mapping[str, Any]) -> str:
    """Return what tells one call from another. Stored runs hold these."""
    return digest([action, arguments])


def _hash(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def preview(value: Any, limit: int = 2000) -> str:
    """At most about `limit` characters of `value`, with a mark wherever something is left out."""
    text = value if isinstance(value, str) else to_text(value)
    if len(text) <= limit:
        return text
    size = f"{len(value):,} items, " if isinstance(value, list | dict) else ""
    return f"{text[:limit]}… [cut: {size}{len(text):,} characters in all]"


def call_text(action: str, arguments: Mapping[str, Any], limit: int) -> str:
    """A call for a person to read. Each argument is cut by itself, so that a long one hides no other."""
    names = (name if name.isidentifier() else to_text(name) for name in arguments)
    shown = (f"{name}={preview(to_text(value), limit)}" for name, value in zip(names, arguments.values(), strict=True))
    return f"{action}({', '.join(shown)})"


def is_small(value: Any) -> bool:
    """Whether this is data already, cannot be changed, and is its own `brief`."""
    kind = type(value)
    if kind is int:
        return bool(-(2**64) < value < 2**64)
    if kind is str:
        return len(value) <= BRIEF_CHARS
    return kind is bool or value is None or (kind is float and value - value == 0)


def brief(value: Any) -> Any:
    """`value` if it is small, else a short text that is equal only for equal values."""
    if is_small(value):
        return value
    if type(value) is bytes:
        return _name_bytes(value)
    text = to_text(value, sort_keys=True)
    if len(text) <= BRIEF_CHARS:
        return map_leaves(to_data(value), _printable_leaf)
    return f"{text[:120]}… [{len(text):,} characters, sha256 {_hash(text)}]"


def _printable_leaf(leaf: Any) -> Any:
    if isinstance(leaf, bytes):
        return _name_bytes(leaf)
    return to_text(leaf) if isinstance(leaf, float) and not is_small(leaf) else leaf


def excerpts_of(values: Mapping[str, Any], briefs: Mapping[str, Any], known: Container[str]) -> dict[str, str]:
    """Return a longer preview of each value that `brief` cut, under the text that it left, unless that is known."""
    cut = {text: values[name] for name, text in briefs.items() if isinstance(text, str) and text not in known}
    return {
        text: preview(value, EXCERPT_CHARS)
        for text, value in cut.items()
        if isinstance(value, str | list | dict) and value != text
    }


def words_in(text: str) -> list[str]:
    """Split names and prose alike into words, in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def snake_case(name: str) -> str:
    """Turn `HTTPClient` into `http_client`. Unlike pydantic's `to_snake`, it leaves `S3` whole."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
