"""The built-in functions, types and exceptions."""

import builtins
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any

from langur.plan.pure import sorting, text
from langur.plan.pure.bounds import bounded_range, check_int_bits, lazily, metered
from langur.plan.pure.keys import making
from langur.plan.pure.members import SafeType, method
from langur.plan.pure.methods import FROM_KEYS
from langur.plan.pure.operators import add, make_tuple, power
from langur.plan.pure.semantics import PLAIN, REGROUPS, Consumes, Gives, Lazy, Semantics, declare
from langur.plan.pure.sets import FrozenSet, Set

NUMBER = Semantics(Gives.NUMBER)
ERROR = REGROUPS  # an exception holds its arguments
MAKES_DICT = Semantics(Gives.ENTRIES, consumes=Consumes.CHECKS_EACH)
ITERATES = Semantics(Gives.COPY, consumes=Consumes.PASSES_ON, lazy=Lazy.ITERATOR, shallow=True)
FILTERS = Semantics(Gives.COPY, consumes=Consumes.PASSES_ON, lazy=Lazy.ITERATOR)
ZIPS = Semantics(Gives.PAIRS, consumes=Consumes.PASSES_ON, lazy=Lazy.ITERATOR, shallow=True)
MAPS = Semantics(Gives.RESULTS, consumes=Consumes.PASSES_ON, lazy=Lazy.ITERATOR)


def lazy(function: Callable[..., Iterable[Any]]) -> Callable[..., Iterator[Any]]:
    """Wrap a function that gives an iterator."""

    def call(*arguments: Any, **options: Any) -> Iterator[Any]:
        items = function(*arguments, **options)
        nests = any(hasattr(one, "__next__") for one in (*arguments, *options.values()))
        return lazily(items) if nests else metered(items)

    return call


def _sum(items: Iterable[Any], /, start: Any = 0) -> Any:
    return reduce(add, metered(items), start) if isinstance(start, (list, tuple)) else sum(items, start)


def _round(number: Any, ndigits: int | None = None) -> Any:
    if type(number) is int and ndigits is not None:
        check_int_bits(-ndigits * 4)
    return round(number, ndigits)


@lru_cache(maxsize=256)
def _real_types(kinds: Any) -> Any:
    if isinstance(kinds, tuple):
        return tuple(map(_real_types, kinds))
    if kinds is None:  # of `int | None`
        return type(None)
    return kinds.type if isinstance(kinds, SafeType) else kinds


def _isinstance(value: Any, kinds: Any, /) -> bool:
    return isinstance(value, _real_types(kinds))


def _str(value: Any = "", *coding: str, **named: str) -> str:
    if coding or named:
        return str(method(value, "decode")(*coding, **named))
    return str(value) if type(value) in text.PRINTABLE else text.convert(value)


_ERRORS = declare(
    ERROR,
    builtins,
    "Exception ArithmeticError AssertionError AttributeError ConnectionError FileExistsError FileNotFoundError "
    "IndexError IsADirectoryError KeyError LookupError NameError NotADirectoryError NotImplementedError OSError "
    "IOError OverflowError PermissionError RuntimeError StopIteration TimeoutError TypeError UnicodeError "
    "UnicodeDecodeError UnicodeEncodeError ValueError ZeroDivisionError",
)
EXCEPTIONS: dict[str, type[Exception]] = {name: error.value for name, error in _ERRORS.items()}

BUILTINS = (
    _ERRORS
    | declare(
        PLAIN,
        builtins,
        "abs bin chr divmod hex oct ord",
        ascii=lambda value: text.convert(value, "a"),
        format=text.formatted,
        pow=power,
        range=SafeType(range, bounded_range),
        repr=lambda value: text.convert(value, "r"),
        str=SafeType(str, _str, declare(REGROUPS, str, "maketrans")),
    )
    | declare(Semantics(Gives.NOTHING, shallow=True), bool=SafeType(bool), isinstance=_isinstance)
    | declare(NUMBER, int=SafeType(int), float=SafeType(float), round=_round)
    | declare(Semantics(Gives.NUMBER, shallow=True), len=len)
    | declare(Semantics(Gives.NOTHING, consumes=Consumes.SEARCHES), any=any, all=all)
    | declare(Semantics(Gives.ITEM, consumes=Consumes.SEARCHES, shallow=True), next=next)
    | declare(Semantics(Gives.ITEM, consumes=Consumes.FOLDS), min=sorting.extreme(min), max=sorting.extreme(max))
    | declare(Semantics(Gives.TOTAL, consumes=Consumes.FOLDS), sum=_sum)
    | declare(Semantics(Gives.COPY, consumes=Consumes.COLLECTS), sorted=sorting.in_order)
    | declare(
        Semantics(Gives.COPY, consumes=Consumes.COLLECTS, shallow=True),
        list=SafeType(list),
        tuple=SafeType(tuple, make_tuple),
    )
    | declare(
        Semantics(Gives.COPY, consumes=Consumes.CHECKS_EACH, shallow=True),
        set=SafeType(Set, making(Set)),
        frozenset=SafeType(FrozenSet, making(FrozenSet)),
    )
    | declare(MAKES_DICT, dict=SafeType(dict, making(dict), declare(FROM_KEYS, fromkeys=making(dict.fromkeys))))
    | declare(ITERATES, iter=lambda items, /: items if hasattr(items, "__next__") else metered(items))
    | declare(ITERATES, reversed=lazy(reversed))
    | declare(FILTERS, filter=lazy(filter))
    | declare(ZIPS, enumerate=lazy(enumerate), zip=lazy(zip))
    | declare(MAPS, map=lazy(map))
)
