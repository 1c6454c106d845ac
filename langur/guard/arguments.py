"""Any function's arguments as plain data that rules can search."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from langur.data.secret import Secret

MAX_DEPTH = 120
MAX_CONTAINERS = 2_000_000
_SIMPLE = frozenset({str, int, float, Decimal, bool, bytes, type(None)})
_SEQUENCES = (list, tuple, set, frozenset, deque)


class Opaque(str):
    """A placeholder for an object that the guard cannot look into."""


class TooLarge(ValueError):
    pass


def plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A copy made of dicts, lists and scalars. Unlike `to_data`, it takes live objects and consumes no iterator."""
    above: set[int] = set()
    count = 0

    def copy(value: Any) -> Any:
        nonlocal count
        if type(value) in _SIMPLE:
            return value
        opened = _open(value)
        if not isinstance(opened, (Mapping, *_SEQUENCES)):
            return opened
        if id(value) in above:
            return Opaque("<itself>")
        count += 1
        if len(above) > MAX_DEPTH or count > MAX_CONTAINERS:
            raise TooLarge(f"nest more than {MAX_DEPTH} deep or hold more than {MAX_CONTAINERS:,} lists and dicts")
        above.add(id(value))
        made = copy_pairs(opened) if isinstance(opened, Mapping) else [copy(item) for item in opened]
        above.remove(id(value))
        return made

    def copy_pairs(mapping: Mapping[Any, Any]) -> dict[str, Any]:
        made: dict[str, Any] = {}
        for key, item in mapping.items():
            name = key if type(key) is str else text(copy(key))
            # 1 and "1" are two keys, and neither may hide the other's value.
            made[name] = [made[name], copy(item)] if name in made else copy(item)
        return made

    return copy(arguments)  # type: ignore[no-any-return]


def _open(value: Any) -> Any:
    if isinstance(value, Enum):
        return _open(value.value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if type(value) in _SIMPLE or isinstance(value, (dict, *_SEQUENCES, Mapping)):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {one.name: getattr(value, one.name, None) for one in fields(value)}
    if isinstance(value, bytearray | bytes):
        return bytes(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date | time):
        return value.isoformat()  # as it is in results, so that a rule holds wherever the value came from
    if isinstance(value, str | Number | timedelta | UUID | AnyUrl):
        return str(value)
    return Opaque(repr(value) if isinstance(value, Secret) else f"<{type(value).__name__}>")


def named(data: Any, names: Collection[str], *, sql_params: bool = True) -> Iterator[tuple[str, Any]]:
    """Yield every value, at any depth, whose key in lower case is one of `names`.

    Without `sql_params`, the `params` beside an `sql` are passed over: their keys are the names of columns.
    """
    pending = [data]
    for part in pending:
        if isinstance(part, dict):
            for key, item in part.items():
                if isinstance(key, str) and key.lower() in names:
                    yield key.lower(), item
                if isinstance(item, (dict, list)) and (sql_params or key != "params" or "sql" not in part):
                    pending.append(item)
        elif isinstance(part, list):
            pending += [item for item in part if isinstance(item, (dict, list))]


def has_key(arguments: Mapping[str, Any], names: Collection[str]) -> bool:
    """Tell whether `named(plain(arguments), names)` would find anything, without making the copy."""
    pending: list[Any] = [arguments]
    seen: set[int] = set()
    for part in pending:  # which also keeps each part alive, so that its id stays its own
        if id(part) in seen:
            continue
        seen.add(id(part))
        opened = part if type(part) is dict else _open(part)
        if isinstance(opened, (dict, Mapping)):
            for key, item in opened.items():
                if (key if type(key) is str else text(_open(key))).lower() in names:
                    return True
                if type(item) not in _SIMPLE:
                    pending.append(item)
        elif isinstance(opened, _SEQUENCES):
            pending += [item for item in opened if type(item) not in _SIMPLE]
    return False


def leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from leaves(item)
    else:
        yield data


def text(leaf: Any) -> str:
    if isinstance(leaf, int) and leaf.bit_length() > 14_000:  # Python refuses to write it in decimal
        return hex(leaf)
    if isinstance(leaf, Decimal) and abs(leaf.adjusted()) < 100:
        return f"{leaf:f}"  # 1000, and not 1E+3
    return leaf.decode(errors="replace") if isinstance(leaf, bytes) else str(leaf)
