"""The runtime helpers: what compiled plans call under names that start with "%", which no plan can spell."""

from importlib import import_module
from itertools import compress, count
from operator import length_hint
from typing import Any, NoReturn

from langur.data.texts import preview
from langur.data.values import to_data
from langur.plan.pure import keys, members, operators, text
from langur.plan.pure.bounds import LARGE, UNCATCHABLE, meter, metered, ticks
from langur.plan.pure.dates import has_date_keys
from langur.plan.pure.items import ItemTracker, LoopItem, note_item
from langur.plan.pure.library import LIBRARY
from langur.plan.pure.mappings import DefaultDict
from langur.plan.pure.members import MethodTable, SafeType
from langur.plan.pure.methods import METHOD_SEMANTICS
from langur.plan.pure.semantics import PLAIN, REGROUPS, Declarations, Declared, Gives, Semantics, declare
from langur.plan.pure.sets import Set

UNBOUND: Any = object()  # in the place of a variable's value, where it has none


class Returned(BaseException):
    """A `return` inside a loop of pure code. It is no `Exception`, so that a plan's handler lets it pass."""


def _return(value: Any) -> NoReturn:
    raise Returned(value)


def _fail(message: Any) -> NoReturn:
    raise AssertionError(preview(text.convert(message), 2000))


def _import(name: str, *_: Any) -> None:
    """`strptime` and `strftime` load their modules through the caller's built-ins, and ignore the result."""
    import_module(name)


# What the front end and lowering call. The alias analysis sees these calls, so they are declared.
DECLARED_HELPERS: Declarations = {
    f"%{name}": helper
    for name, helper in (
        {
            name: Declared(value.make if isinstance(value, SafeType) else value, semantics)
            for name, (value, semantics) in LIBRARY.items()
        }
        | declare(PLAIN, fail=_fail, library=lambda name: LIBRARY[name].value)
        | declare(PLAIN, matches=isinstance)
        | declare(PLAIN, forever=count, type_name=lambda value: type(value).__name__.rpartition(".")[2])
        | declare(PLAIN, snapshot=lambda value: to_data(value, meter.get().tick, dates=True))
        | declare(Semantics(Gives.COPY, shallow=True), each=metered)
        | declare(Semantics(Gives.ANYTHING), parallel=lambda items: items)
        | declare(REGROUPS, keywords=lambda **keywords: keywords)
    ).items()
}

# What `compile_pure` adds afterwards.
_ADDED: dict[str, Any] = {
    **{f"={name}": member.value for name, member in LIBRARY.items()},
    **{f".{name}": MethodTable(name) for name in METHOD_SEMANTICS},
    **{f"real {name}": value.type for name, (value, _) in LIBRARY.items() if isinstance(value, SafeType)},
    "native isinstance": isinstance,
    "plain get": MethodTable("get", {dict: dict.get}),
    "Mult": operators.multiply,
    "Mult=": operators.multiply_in_place,
    "BitOr=": operators.or_in_place,
    "Pow": operators.power,
    "LShift": operators.shift,
    "Mod": operators.modulo,
    "attribute": members.attribute,
    "LoopItem": LoopItem,
    "ItemTracker": ItemTracker,
    "caught": lambda error, line, item: meter.get().caught(error, line, item),
    "check_key": keys.check_key,
    "class": type,
    "count_items": lambda line, turns: meter.get().count_items(line, turns),
    "numbered": enumerate,
    "compared": operators.compared,
    "compress": compress,
    "contains": operators.contains,
    "convert": text.convert,
    "equated": operators.Equated,
    "field": members.field_of,
    "flat": operators.FLAT,
    "follow": ItemTracker.follow,
    "globals": globals,
    "has_date_keys": has_date_keys,
    "hashed": frozenset({dict, DefaultDict, Set}),
    "identical": operators.identical,
    "join": text.join,
    "large": LARGE,
    "locals": locals,
    "made": operators.made,
    "method": members.method,
    "missed": operators.missed,
    "note_item": note_item,
    "not tuples": operators.FLAT | {list, dict},
    "printable": text.PRINTABLE,
    "record": members.record,
    "return": _return,
    "size": length_hint,
    "small": operators.SMALL,
    "ticks": ticks.get,
    "tuple_item": operators.tuple_item,
    "unbound": UNBOUND,
    "uncatchable": UNCATCHABLE,
    "unmixed": keys.unmixed,
}

HELPERS: dict[str, Any] = {
    **{name: helper.value for name, helper in DECLARED_HELPERS.items()},
    **{f"%{name}": value for name, value in _ADDED.items()},
    "__import__": _import,
}
