"""Refuse a lookup that may have missed only because one side is a time and the other is its text.

A time has many spellings, such as `Z` and `+00:00`, and can hash like only one of them. So once a run has used a date
or a time as a key, each key that a dict or a set lacks is compared with the kinds of all the keys that it holds.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from datetime import date
from functools import lru_cache
from itertools import filterfalse, islice
from typing import Any, NamedTuple, TypeVar

from langur.plan.pure.bounds import metered
from langur.plan.pure.dates import Date, DateTime, Duration, Time, has_date_keys, parse_iso

T = TypeVar("T")

HASHED = (dict, set, frozenset)
_ISO_STARTS = frozenset("0123456789P-")
_CACHED_KEYS = 1_000_000  # in containers that the cache keeps alive


class KeyKind(NamedTuple):
    is_text: bool
    has_time: bool
    place: tuple[int, ...] = ()  # within a key that is a tuple


Kinds = frozenset[KeyKind]
_NONE = Kinds()
_DATE_TEXT, _TIME_TEXT = Kinds({KeyKind(True, False)}), Kinds({KeyKind(True, True)})
_OF_VALUES = {Date: Kinds({KeyKind(False, False)})} | dict.fromkeys(
    (DateTime, Time, Duration), Kinds({KeyKind(False, True)})
)


class _KindCache(dict[int, tuple[Any, Kinds]]):
    """By id, each container with the kinds that it may hold. Every key that is added later passes `check_key`."""

    _weight = 0

    def admit(self, kinds: Kinds, container: Any) -> None:
        entry = self.pop(id(container), None)
        # An entry may still count a key that has been removed, or that was only looked for.
        if entry and _clashes(kinds).isdisjoint(entry[1]):
            held = entry[1]
        else:
            _refuse_clash(kinds | (held := _kinds_of_all(container)), held)
            self._weight += 64 + min(len(container), _CACHED_KEYS // 8)
            if self._weight > _CACHED_KEYS:
                self.clear()
                self._weight = 0
        self[id(container)] = container, held | kinds


_caches: ContextVar[_KindCache | None] = ContextVar("kinds of keys", default=None)


def check_key(key: Any, container: Any) -> None:
    """Check a key that a dict or a set lacks, or has just been given. Call it only if `has_date_keys()`."""
    if kinds := _OF_VALUES.get(type(key)) or _kinds_of(key):
        _check_kinds(kinds, container)


def checked_key(container: Any, key: Any) -> Any:
    """Check a key that is about to be looked up, and return it."""
    if isinstance(container, HASHED) and key not in container and has_date_keys():
        check_key(key, container)
    return key


def check_keys(keys: Collection[Any], container: Any) -> None:
    """Check all the keys or items that were matched against a dict or a set."""
    if not has_date_keys():
        return
    if isinstance(keys, HASHED) and isinstance(container, HASHED) and len(keys) > len(container):
        keys, container = container, keys
    check_added(list(filterfalse(container.__contains__, _unsorted(keys))), container)


def check_added(keys: Collection[Any], container: Any) -> None:
    """Apply `check_key` to many keys."""
    if kinds := _kinds_of_all(keys):
        _check_kinds(kinds, container)


def unmixed(container: T) -> T:
    """Check the keys of a new dict or set against each other, and return it."""
    keys: Any = container
    if has_date_keys() and set(map(type, _unsorted(keys))) != {str}:
        kinds = _kinds_of_all(keys)
        _refuse_clash(kinds, kinds)
    return container


def making(function: Callable[..., T]) -> Callable[..., T]:
    """Wrap a function that makes a dict or a set."""
    return lambda *arguments, **fields: unmixed(function(*arguments, **fields))


def adding(name: str) -> Callable[..., Any]:
    """Wrap a dict's method that may add many keys."""

    def add(own: dict[Any, Any], /, *arguments: Any, **fields: Any) -> Any:
        before = len(own)
        result = getattr(own, name)(*arguments, **fields)
        if has_date_keys():
            check_added(list(islice(reversed(own), len(own) - before)), own)
        return result

    return add


def check_unequal(left: Any, right: Any) -> None:
    """Check the keys of the dicts, at any depth, at which two values first differ."""
    if isinstance(left, dict) and isinstance(right, dict) and len(left) == len(right):
        if left.keys() != right.keys():
            check_keys(left, right)
            return
        pairs: Iterable[tuple[Any, Any]] = zip(left.values(), map(right.get, left), strict=True)
    elif isinstance(left, list | tuple) and type(left) is type(right) and len(left) == len(right):
        pairs = zip(left, right, strict=True)
    else:
        return
    for one, other in pairs:
        if one is not other and one != other:
            check_unequal(one, other)
            return


def _check_kinds(kinds: Kinds, container: Any) -> None:
    if (known := _caches.get()) is None:
        _caches.set(known := _KindCache())
    if not ((entry := known.get(id(container))) and kinds <= entry[1]):
        known.admit(kinds, container)


def _refuse_clash(kinds: Kinds, held: Kinds) -> None:
    if not _clashes(kinds).isdisjoint(held):
        raise TypeError(
            "a date or a time cannot be matched with the text of a time, or a time with the text of a date, in a dict "
            "or a set. Convert the text with fromisoformat first"
        )


@lru_cache(maxsize=256)
def _clashes(kinds: Kinds) -> Kinds:
    """Return the kinds that cannot be looked up among these. Only a date hashes like all of its ISO text."""
    return Kinds(
        KeyKind(not kind.is_text, has_time, kind.place)
        for kind in kinds
        for has_time in (True, False)
        if has_time or kind.has_time
    )


def _kinds_of(key: Any) -> Kinds:
    if type(key) is str:
        parsed = parse_iso(key) if key[:1] in _ISO_STARTS else None
        return _NONE if parsed is None else _DATE_TEXT if type(parsed) is date else _TIME_TEXT
    if type(key) is tuple:
        return _kinds_of_tuple(tuple(map(_kinds_of, key)))
    return _OF_VALUES.get(type(key), _NONE)


@lru_cache(maxsize=256)
def _kinds_of_tuple(parts: tuple[Kinds, ...]) -> Kinds:
    return Kinds(kind._replace(place=(index, *kind.place)) for index, kinds in enumerate(parts) for kind in kinds)


def _kinds_of_all(keys: Collection[Any]) -> Kinds:
    types = set(map(type, _unsorted(keys)))
    if types.isdisjoint((str, tuple)):
        return _NONE.union(*(_OF_VALUES.get(one, _NONE) for one in types))
    return _NONE.union(*set(map(_kinds_of, metered(_unsorted(keys)))))


def _unsorted(keys: Iterable[Any]) -> Iterator[Any]:
    """Iterate without the sorting that a plan's sets do."""
    if isinstance(keys, set):
        return set.__iter__(keys)
    return frozenset.__iter__(keys) if isinstance(keys, frozenset) else iter(keys)
