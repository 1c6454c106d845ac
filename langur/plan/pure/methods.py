"""The methods and attributes that plans can reach on each type of value, and what each does.

The compiler does not know a value's type, so all the methods of one name have the same semantics.
"""

import collections
import difflib
import json
import statistics
from collections import OrderedDict
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal, DecimalTuple
from pathlib import PurePosixPath
from typing import Any
from urllib import parse
from zoneinfo import ZoneInfo

import regex

from langur.plan.pure import dates, sorting, text
from langur.plan.pure.bounds import check_size, lazily
from langur.plan.pure.dates import has_date_keys
from langur.plan.pure.keys import adding, check_key, checked_key, unmixed
from langur.plan.pure.mappings import Counter, DefaultDict, Items, Keys
from langur.plan.pure.matching import SequenceMatcher
from langur.plan.pure.operators import FLAT, compared
from langur.plan.pure.patterns import FINDS_ALL, REPLACES, Pattern
from langur.plan.pure.semantics import (
    BUILDS,
    PLAIN,
    REGROUPS,
    Changes,
    Consumes,
    Declarations,
    Gives,
    Lazy,
    Semantics,
    declare,
)
from langur.plan.pure.sets import FrozenSet, Set

CLONES = Semantics(Gives.CLONE, shallow=True)
FROM_KEYS = Semantics(Gives.REGROUPED, consumes=Consumes.DRAINS)
_REARRANGES = Semantics(Gives.NOTHING, Changes.REARRANGES)
_APPENDS = Semantics(Gives.NOTHING, Changes.ADDS_ARGUMENTS, shallow=True)
_POPS = Semantics(Gives.ITEM, Changes.REARRANGES, shallow=True)
_UPDATES = Semantics(Gives.NOTHING, Changes.ADDS_CONTENTS, Consumes.ADDS_EACH)
_MERGES = Semantics(Gives.NOTHING, Changes.ADDS_CONTENTS, Consumes.AT_ONCE)
_TESTS = Semantics(Gives.NOTHING, consumes=Consumes.AT_ONCE)
_MISSING = object()


def _methods(semantics: Semantics, names: str = "", /, **replacements: Callable[..., Any]) -> Declarations:
    """Declare members that are used as Python has them, and bounded replacements, which take the owner first."""
    return declare(semantics, **dict.fromkeys(names.split()), **replacements)


def _extend(items: list[Any], more: Iterable[Any]) -> None:
    items.extend(more)
    check_size(8 * len(items))


def _searching(name: str) -> Callable[..., Any]:
    return lambda items, wanted, *span: getattr(items, name)(
        wanted if type(wanted) in FLAT else compared(wanted), *span
    )


def _get(fields: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    if (found := fields.get(key, _MISSING)) is not _MISSING:
        return found
    if has_date_keys():
        check_key(key, fields)
    return default


def _setdefault(fields: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    if key in fields:
        return fields[key]
    fields[key] = _get(fields, key, default)
    return default


def _looking_up(name: str) -> Callable[..., Any]:
    """Make a method of a dict or a set for which a missing key is no error."""
    return lambda own, key, /, *default: getattr(own, name)(checked_key(own, key), *default)


def _coding(name: str) -> Callable[..., Any]:
    def code(value: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
        if not encoding.lower().startswith(("utf", "ascii", "latin", "iso", "cp", "windows")):
            raise LookupError(f"unknown encoding: {encoding}")
        return getattr(value, name)(encoding, errors)

    return code


def _shown_member(owner: Any, name: str) -> Any:
    """Get what `"{0.name}".format(owner)` shows: a field, or a declared attribute."""
    if type(owner) is dict:
        return owner[name]
    if name not in methods_of(type(owner)):
        raise AttributeError(f"{type(owner).__name__!r} object has no attribute {name!r}")
    return getattr(owner, name)


_TEXT = (
    _methods(
        PLAIN,
        "capitalize casefold count endswith find index isalnum isalpha isascii isdecimal isdigit isidentifier islower "
        "isnumeric isprintable isspace istitle isupper lower lstrip partition removeprefix removesuffix rfind rindex "
        "rpartition rstrip startswith strip swapcase title upper",
        **{name: text.padding(name) for name in ("ljust", "rjust", "center", "zfill")},
        replace=text.replace,
        translate=text.translate,
        expandtabs=text.expandtabs,
        encode=_coding("encode"),
        format=text.formatting(_shown_member),
        format_map=lambda own, named: text.Template(_shown_member).vformat(own, (), named),
    )
    | _methods(BUILDS, "split rsplit splitlines")
    | _methods(REGROUPS, "maketrans")
    | _methods(Semantics(Gives.NOTHING, consumes=Consumes.COLLECTS), join=text.join)
)
_TUPLE = _methods(PLAIN, count=_searching("count"), index=_searching("index"))
_LIST = (
    _TUPLE
    | _methods(CLONES, "copy")
    | _methods(_POPS, "pop")
    | _methods(_APPENDS, "append insert")
    | _methods(_REARRANGES, "clear reverse", remove=_searching("remove"))
    | _methods(Semantics(Gives.NOTHING, Changes.ADDS_ITEMS, Consumes.ADDS_EACH, shallow=True), extend=_extend)
    | _methods(Semantics(Gives.NOTHING, Changes.REARRANGES, Consumes.AT_ONCE), sort=sorting.sort)
)
_DICT = (
    _methods(CLONES, "copy")
    | _methods(FROM_KEYS, fromkeys=lambda own, *arguments: unmixed(own.fromkeys(*arguments)))
    | _methods(_POPS, pop=_looking_up("pop"))
    | _methods(_REARRANGES, "clear")
    | _methods(_UPDATES, update=adding("update"))
    | _methods(Semantics(Gives.ITEM, shallow=True), get=_get)
    | _methods(Semantics(Gives.ITEM, Changes.ADDS_ARGUMENTS, shallow=True), setdefault=_setdefault)
    | _methods(Semantics(Gives.COPY, Changes.REARRANGES, shallow=True), "popitem")
    | _methods(Semantics(Gives.COPY, lazy=Lazy.VIEW, shallow=True), "values", keys=lambda own: Keys(own, own.keys()))
    | _methods(Semantics(Gives.PAIRS, lazy=Lazy.VIEW, shallow=True), items=lambda own: Items(own, own.items()))
)
_COUNTER = (
    _DICT
    | _methods(PLAIN, "total")
    | _methods(_MERGES, subtract=adding("subtract"))
    | _methods(REGROUPS, "most_common")
    | _methods(Semantics(Gives.COPY, lazy=Lazy.ITERATOR), elements=lambda own: lazily(own.elements()))
)
_FROZEN_SET = (
    _methods(CLONES, copy=lambda own: type(own)(own))
    | _methods(_TESTS, "isdisjoint issubset issuperset")
    | _methods(
        Semantics(Gives.COPY, consumes=Consumes.DRAINS, shallow=True),
        "union intersection difference symmetric_difference",
    )
)
_SET = (
    _FROZEN_SET
    | _methods(_POPS, "pop")
    | _methods(_UPDATES, "update")
    | _methods(_REARRANGES, "clear remove", discard=_looking_up("discard"))
    | _methods(_MERGES, "difference_update intersection_update symmetric_difference_update")
    | _methods(Semantics(Gives.NOTHING, Changes.ADDS_ARGUMENTS), "add")
)
_INTEGER = _methods(PLAIN, "as_integer_ratio bit_count bit_length conjugate denominator imag numerator real")
_DECIMAL = _methods(
    PLAIN,
    "adjusted as_integer_ratio as_tuple canonical compare compare_signal compare_total compare_total_mag conjugate "
    "copy_abs copy_negate copy_sign exp fma imag is_canonical is_finite is_infinite is_nan is_normal is_qnan is_signed "
    "is_snan is_subnormal is_zero ln log10 logb max max_mag min min_mag next_minus next_plus next_toward normalize "
    "number_class quantize real remainder_near same_quantum scaleb sqrt to_eng_string to_integral to_integral_exact "
    "to_integral_value",
)
_DATE = _methods(
    PLAIN, "year month day ctime isocalendar isoformat isoweekday replace strftime timetuple toordinal weekday"
)
_TIME = _methods(PLAIN, "hour minute second microsecond fold tzinfo dst tzname utcoffset isoformat replace strftime")
_DATETIME = (
    _DATE
    | _TIME
    | _methods(
        PLAIN,
        "utctimetuple",
        date=lambda own: dates.Date(own.year, own.month, own.day),
        time=lambda own: dates.adopt(own.time()),
        timetz=lambda own: dates.adopt(own.timetz()),
        timestamp=lambda own: dates.in_a_zone(own).timestamp(),
        astimezone=dates.astimezone,
    )
)
_ZONE = _methods(PLAIN, "dst fromutc tzname utcoffset")
_URL = _methods(PLAIN, "scheme netloc path query fragment hostname port username password geturl")
_MATCHER = _methods(PLAIN, "ratio quick_ratio real_quick_ratio find_longest_match") | _methods(
    BUILDS,
    get_opcodes=lambda own: list(own.get_opcodes()),
    get_matching_blocks=lambda own: list(own.get_matching_blocks()),
)
_ERROR = _methods(Semantics(Gives.COPY), "args")

METHODS: dict[type, Declarations] = {
    str: _TEXT,
    bytes: _methods(PLAIN, "hex startswith endswith count find", decode=_coding("decode")),
    list: _LIST,
    tuple: _TUPLE,
    dates.CalendarNames: _TUPLE,
    dict: _DICT,
    **dict.fromkeys((collections.defaultdict, DefaultDict), _DICT),
    OrderedDict: _DICT | _methods(_REARRANGES, "move_to_end"),
    **dict.fromkeys((collections.Counter, Counter), _COUNTER),
    Set: _SET,
    FrozenSet: _FROZEN_SET,
    **dict.fromkeys((Keys, Items), _methods(_TESTS, "isdisjoint")),
    int: _INTEGER,
    bool: _INTEGER,
    float: _methods(PLAIN, "as_integer_ratio conjugate hex imag is_integer real"),
    Decimal: _DECIMAL,
    DecimalTuple: _methods(PLAIN, "sign digits exponent"),
    range: _methods(PLAIN, "start stop step"),
    date: _DATE,
    dates.Date: _DATE,
    time: _TIME,
    dates.Time: _TIME,
    datetime: _DATETIME,
    dates.DateTime: _DATETIME,
    **dict.fromkeys((timedelta, dates.Duration), _methods(PLAIN, "days seconds microseconds total_seconds")),
    timezone: _ZONE,
    ZoneInfo: _ZONE | _methods(PLAIN, "key"),
    type(date.min.isocalendar()): _methods(PLAIN, "year week weekday"),
    type(date.min.timetuple()): _methods(PLAIN, "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday"),
    Pattern: _methods(PLAIN, "pattern groups search match fullmatch")
    | _methods(BUILDS, "findall split")
    | _methods(FINDS_ALL, "finditer")
    | _methods(REPLACES, "sub subn"),
    regex.Match: _methods(PLAIN, "group groups start end span expand lastindex lastgroup string")
    | _methods(REGROUPS, "groupdict"),
    SequenceMatcher: _MATCHER,
    difflib.Match: _methods(PLAIN, "a b size"),
    statistics.LinearRegression: _methods(PLAIN, "slope intercept"),
    parse.SplitResult: _URL,
    parse.ParseResult: _URL | _methods(PLAIN, "params"),
    parse.DefragResult: _methods(PLAIN, "url fragment geturl"),
    PurePosixPath: _methods(
        PLAIN,
        "name stem suffix parent parents parts anchor root as_posix is_absolute is_relative_to joinpath match "
        "relative_to with_name with_stem with_suffix",
    )
    | _methods(BUILDS, "suffixes"),
    BaseException: _ERROR,
    json.JSONDecodeError: _ERROR | _methods(PLAIN, "msg pos lineno colno"),
}


def methods_of(kind: type) -> Declarations:
    return METHODS.get(kind) or (_ERROR if issubclass(kind, BaseException) else {})


METHOD_SEMANTICS = {name: member.semantics for members in METHODS.values() for name, member in members.items()}
MUTATORS = frozenset(name for name, semantics in METHOD_SEMANTICS.items() if semantics.changes is not Changes.NOTHING)
CONTAINER_METHODS = frozenset(_LIST | _COUNTER | _SET)
