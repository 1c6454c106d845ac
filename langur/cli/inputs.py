"""Reading `--input NAME=VALUE`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from langur.cli.options import pairs
from langur.data.schemas import JSON_TYPES
from langur.data.texts import to_text
from langur.errors import LangurError
from langur.runtime.requests import read_typed


def read_inputs(texts: list[str] | None, known: Mapping[str, Any], flag: str = "--input") -> dict[str, Any]:
    """Read NAME=VALUE pairs. An input that the agent already has keeps its type."""
    inputs: dict[str, Any] = {}
    for name, text in pairs(flag, "limit=500", texts):
        try:
            inputs[name] = _read_like(known.get(name), text)
        except ValueError as error:
            raise LangurError(f"{flag} {name}: {error}") from None
    return inputs


def _read_like(former: Any, text: str) -> Any:
    if isinstance(former, Decimal):
        with suppress(InvalidOperation):
            if (number := Decimal(text)).is_finite():
                return number
        raise ValueError(f"{text!r} is not a decimal number.")
    if not (kind := JSON_TYPES.get(type(former))):
        return guess(text)
    value = read_typed(text, {"type": kind})
    return value if kind in ("string", "boolean") else json.loads(text, parse_float=_exact)


def _exact(number: str) -> float | Decimal:
    """Return a float, unless that would lose digits."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else Decimal(number)


def guess(text: str) -> Any:
    """Read JSON where that loses nothing, and otherwise text: `007`, `1e5` and `1.10` may well be names."""
    try:
        value = json.loads(text, parse_constant=_refuse, parse_float=_exact)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, str | list | dict) or to_text(value) == text else text


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
