"""`collections`, `itertools`, `functools`, `operator`, `heapq` and `copy`."""

import functools
import itertools
import operator
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, MappingView
from dataclasses import replace
from typing import Any

from langur.plan.pure import mappings, operators, sorting
from langur.plan.pure.bounds import check_size, estimate_size, lazily, metered
from langur.plan.pure.keys import making
from langur.plan.pure.library.basics import FILTERS, ITERATES, MAKES_DICT, MAPS, ZIPS
from langur.plan.pure.members import Module, SafeType, attribute
from langur.plan.pure.methods import CLONES, FROM_KEYS
from langur.plan.pure.semantics import PLAIN, UNKNOWN_FUNCTION, Consumes, Declarations, Gives, Semantics, declare
from langur.plan.pure.sets import Set


def _iterator(function: Callable[..., Iterable[Any]]) -> Callable[..., Iterator[Any]]:
    return lambda *arguments, **options: lazily(function(*arguments, **options))


def _iterators(semantics: Semantics, names: str = "", **functions: Callable[..., Iterable[Any]]) -> Declarations:
    functions |= {name: getattr(itertools, name) for name in names.split()}
    return declare(semantics, **{name: _iterator(function) for name, function in functions.items()})


def _product(*iterables: Iterable[Any], repeat: int = 1) -> Iterable[Any]:
    check_size(24 * len(iterables) * repeat)
    return itertools.product(*iterables, repeat=repeat)


def _choosing(function: Callable[..., Iterable[Any]]) -> Callable[..., Iterable[Any]]:
    def choose(iterable: Iterable[Any], r: int | None = None) -> Iterable[Any]:
        check_size(24 * (r or 0))
        return function(iterable, r)

    return choose


def _batched(iterable: Iterable[Any], n: int) -> Iterable[Any]:
    if n < 1:
        raise ValueError("n must be at least one")
    items = iter(iterable)
    return iter(lambda: tuple(itertools.islice(items, n)), ())


def _accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Iterable[Any]:
    return itertools.accumulate(iterable, func or operators.add, initial=initial)


def _groupby(iterable: Iterable[Any], key: Any = None) -> Iterable[Any]:
    def measured(item: Any) -> Any:
        value = item if key is None else key(item)
        return value if type(value) in operators.FLAT else operators.compared(value)

    return itertools.groupby(metered(iterable), measured)


def _attrgetter(*names: str) -> Callable[[Any], Any]:
    def get(value: Any) -> Any:
        found = tuple(functools.reduce(attribute, name.split("."), value) for name in names)
        return found if len(found) > 1 else found[0]

    return get


def _copy(x: Any) -> Any:
    if isinstance(x, Iterator | MappingView | BaseException):
        raise TypeError("only data can be copied; pass it to list() or str() first")
    if isinstance(x, set):
        return Set(x)
    return x.copy() if isinstance(x, list | dict) else x


def _deepcopy(x: Any) -> Any:
    copies: dict[int, Any] = {}

    def copy(value: Any) -> Any:
        if type(value) in operators.FLAT:
            return value
        if id(value) not in copies:
            made: Any = tuple(map(copy, value)) if type(value) is tuple else _copy(value)
            if isinstance(value, list):
                made[:] = map(copy, metered(value))
            elif isinstance(value, dict):
                for key, item in metered(value.items()):
                    made[key] = copy(item)
            copies[id(value)] = made
        return copies[id(value)]

    estimate_size(x)
    return copy(x)


_NESTS = replace(MAPS, gives=Gives.REGROUPED)
_ORDERED_DICT = SafeType(OrderedDict, making(OrderedDict), declare(FROM_KEYS, fromkeys=making(OrderedDict.fromkeys)))

MODULES = (
    Module(
        "collections",
        declare(
            Semantics(Gives.REGROUPED, consumes=Consumes.CHECKS_EACH),
            Counter=SafeType(Counter, making(mappings.Counter)),
        )
        | declare(MAKES_DICT, OrderedDict=_ORDERED_DICT)
        | declare(Semantics(Gives.DEFAULTS), defaultdict=SafeType(defaultdict, making(mappings.DefaultDict))),
    ),
    Module(
        "itertools",
        declare(
            ITERATES,
            chain=SafeType(
                itertools.chain,
                _iterator(itertools.chain),
                _iterators(_NESTS, from_iterable=itertools.chain.from_iterable),
            ),
        )
        | _iterators(ITERATES, "count cycle islice")
        | _iterators(FILTERS, "compress dropwhile filterfalse takewhile")
        | _iterators(_NESTS, "repeat")
        | _iterators(MAPS, "starmap", accumulate=_accumulate)
        | _iterators(replace(MAPS, gives=Gives.GROUPS), groupby=_groupby)
        | _iterators(replace(_NESTS, shallow=True), "zip_longest")
        | _iterators(
            ZIPS,
            "pairwise",
            batched=_batched,
            product=_product,
            permutations=_choosing(itertools.permutations),
            combinations=_choosing(itertools.combinations),
            combinations_with_replacement=_choosing(itertools.combinations_with_replacement),
        ),
    ),
    Module(
        "functools",
        declare(
            Semantics(Gives.ANYTHING, consumes=Consumes.AT_ONCE),
            reduce=lambda function, items, /, *initial: functools.reduce(function, metered(items), *initial),
        ),
    ),
    Module(
        "operator",
        declare(PLAIN, itemgetter=operator.itemgetter, attrgetter=_attrgetter)
        | declare(
            UNKNOWN_FUNCTION,
            add=operators.add,
            mul=operators.multiply,
            sub=lambda a, b: operators.made(a - b),
            truediv=lambda a, b: operators.made(a / b),
            and_=lambda a, b: operators.made(a & b),
            or_=lambda a, b: operators.made(a | b),
        ),
    ),
    Module(
        "heapq",
        declare(
            Semantics(Gives.COPY, consumes=Consumes.AT_ONCE),
            nsmallest=lambda n, iterable, key=None: sorting.in_order(iterable, key=key)[: max(n, 0)],
            nlargest=lambda n, iterable, key=None: sorting.in_order(iterable, key=key, reverse=True)[: max(n, 0)],
        ),
    ),
    Module("copy", declare(CLONES, copy=_copy) | declare(Semantics(Gives.DEEP_CLONE), deepcopy=_deepcopy)),
)
