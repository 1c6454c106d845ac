"""Write values as JSON or as the text of a cell, with decimals exact and dates in ISO form."""

import json
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal

_scalar = json.JSONEncoder(ensure_ascii=False).encode


def dump(value: object, *, indent: bool = False) -> str:
    """Return strict JSON. The standard library cannot write a `Decimal` as a number."""
    try:
        return _dump(value, "\n" if indent else "")
    except RecursionError as error:
        raise ValueError("the value is nested too deeply.") from error


def as_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case list() | dict():
            return dump(value)
        case date() | time():
            return value.isoformat()
        case Decimal() if value.is_finite() and abs(value.adjusted()) < 100:
            return f"{value:f}"  # 100, not 1E+2
    return str(value)


def _dump(value: object, margin: str) -> str:
    """`margin` is a line end with the present indentation, or empty for JSON on one line."""
    inner = margin and margin + "  "
    match value:
        case float() | Decimal() if not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)):
            raise ValueError(f"JSON has no {value}. Write None in its place.")
        case str() | int() | float() | None:
            return _scalar(value)
        case Decimal():
            return as_text(value)
        case date() | time():
            return _scalar(as_text(value))
        case Mapping():
            fields = {_key(key): item for key, item in value.items()}
            if len(fields) < len(value):
                raise ValueError('two keys are the same in JSON, as 1 and "1" are.')
            return _join("{}", [f"{key}: {_dump(item, inner)}" for key, item in fields.items()], margin)
        case list() | tuple():
            return _join("[]", [_dump(item, inner) for item in value], margin)
    raise ValueError(f"a {type(value).__name__} cannot be written as JSON.")


def _key(key: object) -> str:
    text = _dump(key, "")
    return text if text.startswith('"') else _scalar(text)


def _join(brackets: str, items: list[str], margin: str) -> str:
    if margin and items:
        return f"{brackets[0]}{margin}  {f',{margin}  '.join(items)}{margin}{brackets[1]}"
    return f"{brackets[0]}{', '.join(items)}{brackets[1]}"
