"""Limits on the time and memory of pure code."""

from collections.abc import Callable, Iterable, Iterator, MappingView
from contextvars import ContextVar
from datetime import datetime
from itertools import compress, cycle, repeat
from typing import Any, Protocol, TypeVar

from langur.data.values import MAX_DEPTH
from langur.plan.pure.items import LoopItem

T = TypeVar("T")

MAX_BYTES = 256_000_000  # of one text or list
MAX_BITS = 100_000  # of one integer
LARGE = 1 << 16
CONTAINERS: Any = (list, tuple, dict, set, frozenset, MappingView)
SCALARS = frozenset({int, float, bool, type(None)})


class LimitReached(Exception):
    """The plan needs more than any real plan does. Nothing more of it runs."""


UNCATCHABLE = (LimitReached, MemoryError)


class Meter(Protocol):
    """Watches the clock and the memory, so that this package need not."""

    now: datetime  # when the run started, in its time zone
    pieces: int  # steps and undecided blocks so far. Setting those up is not the plan's own time

    def tick(self) -> None:
        """Called often. Raises LimitReached."""

    def check(self) -> None:
        """Like `tick`, but looks at once."""

    def caught(self, error: Exception, line: int, item: LoopItem | None) -> None:
        """Record that a handler in pure code caught an error."""

    def count_items(self, line: int, turns: int) -> None:
        """Record how many items a loop of pure code that holds a `try` went through."""


meter: ContextVar[Meter] = ContextVar("meter")


class _Tick:
    def __bool__(self) -> bool:
        meter.get().tick()
        return True


# Endless true values, of which some tick the meter when they are tested. `compress` tests one for each item of a
# loop without leaving C. Once a run has made a very large value, each of them ticks.
_STRIDED: Iterator[object] = cycle([*[True] * 31, _Tick()])
ticks: ContextVar[Iterator[object]] = ContextVar("ticks", default=_STRIDED)
_Iterator: Callable[..., Iterator[Any]] = type("iterator", (compress,), {"__slots__": ()})  # named for errors


def tick() -> None:
    """Count one small piece of work."""
    bool(next(ticks.get()))


def check_size(size: int) -> None:
    """Call before making a value of `size` bytes."""
    if size > MAX_BYTES:
        raise LimitReached(f"a value would take more than {MAX_BYTES // 10**6} MB")
    if size > MAX_BYTES // 16:
        ticks.set(repeat(_Tick()))
        meter.get().check()
    elif size > LARGE:
        meter.get().tick()


def check_int_bits(count: float) -> None:
    """Call before making an integer of `count` bits."""
    if count > MAX_BITS:
        raise LimitReached(f"an integer would have more than {MAX_BITS:,} bits")


def metered(items: Iterable[T]) -> Iterator[T]:
    """Iterate, and let the meter look now and then."""
    return _Iterator(items, ticks.get())


def lazily(items: Iterable[T]) -> Iterator[T]:
    """Like `metered`, but nesting it too deep raises RecursionError, where Python's own iterators would crash."""
    return (item for item in metered(items))


class MeteredList(list[Any]):
    """A list for library code that could otherwise work on it for long without the meter looking."""

    def __iter__(self) -> Iterator[Any]:
        return metered(super().__iter__())

    def __getitem__(self, index: Any) -> Any:
        tick()
        return super().__getitem__(index)


def estimate_size(value: Any, depth: int = 0) -> int:
    """Roughly the length of a value's text. Parts that are shared count each time, as printing them would."""
    if isinstance(value, (str, bytes)):
        return len(value)
    if isinstance(value, BaseException):
        value = value.args
    if not isinstance(value, CONTAINERS):
        return 4
    if depth > MAX_DEPTH:
        raise LimitReached(f"a value is nested more than {MAX_DEPTH} deep, or contains itself")
    meter.get().tick()
    parts: Any = [*value, *value.values()] if isinstance(value, dict) else value
    size = 2
    for part in parts:
        kind = type(part)
        size += len(part) + 1 if kind is str else 4 if kind in SCALARS else estimate_size(part, depth + 1)
    check_size(size)
    return size


class LongRange:
    """A `range` too long to hand to built-in functions, which could not be stopped halfway."""

    def __init__(self, numbers: range) -> None:
        self._numbers = numbers

    def __iter__(self) -> Iterator[int]:
        return metered(self._numbers)

    def __reversed__(self) -> Iterator[int]:
        return metered(reversed(self._numbers))

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        part = self._numbers[index]
        return bounded_range(part.start, part.stop, part.step) if isinstance(part, range) else part

    def __contains__(self, item: Any) -> bool:
        return item in (self._numbers if isinstance(item, int) else iter(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LongRange) and self._numbers == other._numbers

    def __repr__(self) -> str:
        return repr(self._numbers)


def bounded_range(*arguments: int) -> range | LongRange:
    numbers = range(*arguments)
    return LongRange(numbers) if numbers[1_000_000:] else numbers
