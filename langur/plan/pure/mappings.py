"""Counters, defaultdicts and views of dicts that never miss a time in silence because the other side is its text."""

import collections
from collections.abc import Callable, ItemsView, Iterator, KeysView, MappingView
from typing import Any

from langur.plan.pure.dates import has_date_keys
from langur.plan.pure.keys import check_key, check_keys, checked_key, unmixed
from langur.plan.pure.sets import ordered


class Counter(collections.Counter[Any]):
    def __missing__(self, key: Any) -> int:
        if has_date_keys():
            check_key(key, self)
        return 0


class DefaultDict(collections.defaultdict[Any, Any]):
    def __missing__(self, key: Any) -> Any:
        if has_date_keys():
            check_key(key, self)
        return super().__missing__(key)


def _counting(name: str) -> Callable[..., Any]:
    """Keep the result of a Counter's operator in this class. Python makes one of its own."""

    def operate(self: Counter, *others: Any) -> Any:
        result = getattr(collections.Counter, name)(self, *others)
        return result if result is NotImplemented else unmixed(Counter(result))

    return operate


class _View(MappingView):
    """One of Python's views, whose class cannot be extended."""

    __slots__ = ("owner", "view")

    def __init__(self, owner: dict[Any, Any], view: Any) -> None:
        self.owner, self.view = owner, view

    def __iter__(self) -> Any:
        return iter(self.view)

    def __reversed__(self) -> Any:
        return reversed(self.view)

    def __len__(self) -> int:
        return len(self.view)

    def __repr__(self) -> str:
        return repr(self.view)


class Keys(_View, KeysView[Any]):
    __slots__ = ()

    def __contains__(self, key: object) -> bool:
        return checked_key(self.owner, key) in self.view


class Items(_View, ItemsView[Any, Any]):
    __slots__ = ()

    def __contains__(self, item: object) -> bool:
        if type(item) is tuple and len(item) == 2:
            checked_key(self.owner, item[0])
        return item in self.view


def _viewing(name: str) -> Callable[[_View, Any], Any]:
    def operate(self: _View, other: Any) -> Any:
        if isinstance(other, Iterator) and name in _ALGEBRA:
            other = list(other)
        other = other.view if isinstance(other, _View) else other
        result = getattr(self.view, name)(other)
        if name in _ALGEBRA or result is (name == "__ne__"):  # A comparison that found every key is right.
            check_keys(other, self.owner if isinstance(self, Keys) else self.owner.items())
        return ordered(result)

    return operate


_COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
_ALGEBRA = ("__and__", "__or__", "__sub__", "__xor__", "__rand__", "__ror__", "__rsub__", "__rxor__", "isdisjoint")

for _name in ("__add__", "__sub__", "__or__", "__and__", "__pos__", "__neg__"):
    setattr(Counter, _name, _counting(_name))
for _name in (*_COMPARISONS, *_ALGEBRA):
    setattr(_View, _name, _viewing(_name))
# As `repr` and error messages should call them.
DefaultDict.__name__, Keys.__name__, Items.__name__ = "defaultdict", "dict_keys", "dict_items"
