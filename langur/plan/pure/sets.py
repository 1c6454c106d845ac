"""Sets that iterate in the same order in every process."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from langur.data.values import set_order
from langur.plan.pure.dates import has_date_keys
from langur.plan.pure.keys import check_added, check_key, check_keys, checked_key, unmixed

_ALGEBRA = (
    *("union", "intersection", "difference", "symmetric_difference", "isdisjoint", "issubset", "issuperset"),
    *("__or__", "__and__", "__sub__", "__xor__", "__rand__", "__rsub__"),
    *("__le__", "__ge__", "__lt__", "__gt__"),
)
_REMOVING = ("difference_update", "intersection_update", "__isub__", "__iand__")


def _braces(items: Any) -> str:
    return "{" + ", ".join(map(repr, items)) + "}" if items else ""


def _sorted(unordered: Iterable[Any]) -> list[Any]:
    items = list(unordered)
    sorts_itself = set(map(type, items)) in ({str}, {int})
    return sorted(items, key=None if sorts_itself else set_order)


def _adding(name: str) -> Any:
    def add(self: "Set", *others: Any) -> Any:
        self._backwards = None
        result = getattr(set, name)(self, *(_checking(other, self) for other in others))
        if has_date_keys() and result is not NotImplemented:
            for other in others:
                check_added(() if isinstance(other, Iterator) else other, self)
        return result

    return add


def _checking(other: Any, own: Any) -> Any:
    """Have an iterator's items checked as they are taken, since they cannot be looked at afterwards."""
    return map(partial(checked_key, own), other) if isinstance(other, Iterator) else other


class Set(set[Any]):
    _backwards: list[Any] | None = None  # its items, last first, and perhaps some that have been removed since

    update, symmetric_difference_update = map(_adding, ("update", "symmetric_difference_update"))
    __ior__, __ixor__ = map(_adding, ("__ior__", "__ixor__"))

    def add(self, item: Any, /) -> None:
        self._backwards, before = None, len(self)
        set.add(self, item)
        if has_date_keys() and len(self) != before:
            check_key(item, self)

    def __iter__(self) -> Iterator[Any]:
        if self._backwards is None:
            self._backwards = _sorted(super().__iter__())[::-1]
        while self._backwards and self._backwards[-1] not in self:
            self._backwards.pop()
        size = len(self)
        for item in filter(self.__contains__, reversed(self._backwards)):
            yield item
            if len(self) != size:
                raise RuntimeError("Set changed size during iteration")

    def __repr__(self) -> str:
        return _braces(self) or "set()"

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        self.remove(first := next(iter(self)))
        return first


class FrozenSet(frozenset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return iter(_sorted(super().__iter__()))

    def __repr__(self) -> str:
        return f"frozenset({_braces(self)})"


def ordered(value: Any) -> Any:
    """Return `value`, or its ordered twin if it is one of Python's own sets."""
    kind = type(value)
    return Set(value) if kind is set else FrozenSet(value) if kind is frozenset else value


def _algebra(operation: Any) -> Any:
    def operate(self: Any, *others: Any) -> Any:
        result = operation(self, *(_checking(other, self) for other in others))
        if has_date_keys() and result is not NotImplemented:
            for other in others:
                check_keys(() if isinstance(other, Iterator) else other, self)
            if len(others) > 1 and result is not None:
                unmixed(result)
        return ordered(result)

    return operate


def _equality(operation: Any) -> Any:
    """Wrap an `==` or `!=` of sets, which only a missed key can make wrong."""

    def compare(self: Any, other: Any) -> Any:
        result = operation(self, other)
        if result is (operation.__name__ == "__ne__") and len(self) == len(other):
            check_keys(other, self)
        return result

    return compare


for _kind, _plain in ((Set, set), (FrozenSet, frozenset)):
    _kind.__name__ = _kind.__qualname__ = _plain.__name__  # as error messages should call it
    _kind.__module__ = "builtins"
    for _name in ("__eq__", "__ne__"):
        setattr(_kind, _name, _equality(getattr(_plain, _name)))
    for _name in _ALGEBRA:
        setattr(_kind, _name, _algebra(getattr(_plain, _name)))
for _name in _REMOVING:
    setattr(Set, _name, _algebra(getattr(set, _name)))
