"""Sets that iterate in the same order in every process."""

from collections.abc import Callable, Iterator
from typing import Any

from langur.values import set_order


def _in_order(items: Any) -> Iterator[Any]:
    size = len(items)
    for item in sorted((set if isinstance(items, set) else frozenset).__iter__(items), key=set_order):
        yield item
        if len(items) != size:
            raise RuntimeError("Set changed size during iteration")


def _braces(items: Any) -> str:
    return "{" + ", ".join(map(repr, items)) + "}" if items else ""


class Set(set[Any]):
    __iter__ = _in_order

    def __repr__(self) -> str:
        return _braces(self) or "set()"

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        self.remove(first := next(iter(self)))
        return first


class FrozenSet(frozenset[Any]):
    __iter__ = _in_order

    def __repr__(self) -> str:
        return f"frozenset({_braces(self)})"


Set.__name__, FrozenSet.__name__ = "set", "frozenset"  # as error messages should call them


def ordered(value: Any) -> Any:
    """`value`, or its ordered twin if it is one of Python's own sets."""
    kind = type(value)
    return Set(value) if kind is set else FrozenSet(value) if kind is frozenset else value


def ordering(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: ordered(function(*arguments))
