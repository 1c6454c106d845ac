"""Reading `--input NAME=VALUE`."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from langur.answers import read_typed
from langur.errors import LangurError

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def read_inputs(pairs: Iterable[str], known: Mapping[str, Any]) -> dict[str, Any]:
    """An input that the agent already has keeps its type."""
    inputs: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name.isidentifier():
            raise LangurError(f"--input takes NAME=VALUE, such as limit=500, not {pair!r}.")
        if name in inputs:
            raise LangurError(f"--input {name} is given twice.")
        kind = _JSON_TYPES.get(type(known.get(name)))
        try:
            inputs[name] = read_typed(text, {"type": kind}) if kind else _guess(text)
        except ValueError as error:
            raise LangurError(f"--input {name}: {error}") from None
    return inputs


def _guess(text: str) -> Any:
    """JSON where that loses nothing, else text: `007`, `1e5` and `1.10` may well be names."""
    try:
        value = json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, str | list | dict) or json.dumps(value) == text else text


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
