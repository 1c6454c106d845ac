"""Making text, without making too much of it or showing what differs between processes."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from string import Formatter
from types import FunctionType
from typing import Any

from langur.plan.pure.bounds import CONTAINERS, LARGE, SCALARS, check_size, estimate_size
from langur.plan.pure.dates import Date, DateTime

PRINTABLE = SCALARS | {str, Decimal, Date, DateTime}  # the types whose text needs no check
FEW_FIELDS = 6  # in a template whose result is measured only once it is made
WIDE = re.compile(r"\d{4}")  # a width that such a template cannot have
_SHORT_TEMPLATE = 1000  # characters
_NUMBERS = re.compile(r"\d+")
_PERCENT_FIELD = re.compile(r"%(?:\([^)]*\))?[-#0 +]*([\d*.]*)")
_ADDRESS = re.compile(r"<[^<>]*(?:<[^<>]*>[^<>]*)* at 0x[0-9a-fA-F]+>")
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


def convert(value: Any, conversion: str = "s") -> str:
    if type(value) in PRINTABLE:
        return _CONVERSIONS[conversion](value)
    estimate_size(value)
    text = _CONVERSIONS[conversion](value)
    if " at 0x" in text and _ADDRESS.search(text) and _holds_code(value):
        raise TypeError("a function or an iterator has no text; call it, or pass it to list() first")
    return text


def _holds_code(value: Any) -> bool:
    if isinstance(value, BaseException):
        return _holds_code(value.args)
    if isinstance(value, defaultdict) and isinstance(value.default_factory, FunctionType):
        return True
    if isinstance(value, CONTAINERS):
        return any(map(_holds_code, value.items() if isinstance(value, dict) else value))
    return callable(value) or hasattr(value, "__next__")


def only_text(function: Callable[..., str]) -> Callable[..., str]:
    """Wrap a function that would hand back an argument of another type unchanged."""

    def call(*arguments: Any, **options: Any) -> str:
        if not isinstance(result := function(*arguments, **options), str):
            raise TypeError(f"{function.__name__} takes text, not {type(result).__name__}")
        check_size(len(result))
        return result

    return call


def formatted(value: Any, spec: str = "", /) -> str:
    if not spec:
        return convert(value)
    if len(spec) > 5:
        check_size(_widths(spec))
    return format(value, spec)


def _widths(text: str) -> int:
    return sum(int(number[:20]) for number in _NUMBERS.findall(text))


def percent(template: str, values: Any) -> str:
    given = values if isinstance(values, tuple) else (values,)
    if len(template) < _SHORT_TEMPLATE and _is_plain_percent(template) and PRINTABLE.issuperset(map(type, given)):
        return _measured(template % values)
    fields = _PERCENT_FIELD.findall(template)
    starred = sum(abs(value) for value in given if isinstance(value, int)) if "*" in "".join(fields) else 0
    check_size(
        _widths(" ".join(fields)) + starred + len(convert(values)) * (len(fields) if isinstance(values, dict) else 1)
    )
    return str(template % values)


@lru_cache(maxsize=256)
def _is_plain_percent(template: str) -> bool:
    fields = _PERCENT_FIELD.findall(template)
    return len(fields) <= FEW_FIELDS and not any("*" in field or WIDE.search(field) for field in fields)


@lru_cache(maxsize=256)
def _is_plain_format(template: str) -> bool:
    """Whether Python's own `format` may fill it: it has few fields, and none is wide or looks into its value."""
    fields = [(name, spec or "") for _, name, spec, _ in Formatter().parse(template) if name is not None]
    return len(fields) <= FEW_FIELDS and not any(
        "." in name or "[" in name or "{" in spec or WIDE.search(spec) for name, spec in fields
    )


def _measured(text: str) -> str:
    if len(text) > LARGE:
        check_size(len(text))
    return text


def formatting(attribute: Callable[[Any, str], Any]) -> Callable[..., str]:
    """Make `str.format`, whose `{0.name}` reaches only what `attribute` gives."""

    def fill(template: str, /, *given: Any, **named: Any) -> str:
        values = (*given, *named.values()) if named else given
        if len(template) < _SHORT_TEMPLATE and _is_plain_format(template) and PRINTABLE.issuperset(map(type, values)):
            return _measured(template.format(*given, **named))
        return Template(attribute).vformat(template, given, named)

    return fill


def join(separator: Any, parts: Iterable[Any]) -> Any:
    parts = list(parts)
    try:
        size = len(separator) * len(parts) + sum(map(len, parts))
    except TypeError:  # which `join` reports better
        size = 0
    if size > LARGE:
        check_size(size)
    return separator.join(parts)


def replace(text: Any, old: Any, new: Any, count: int = -1) -> Any:
    if isinstance(new, str) and len(text) * len(new) > LARGE:
        found = text.count(old)
        check_size(len(text) + len(new) * (found if count < 0 else min(found, count)))
    return text.replace(old, new, count)


def translate(text: str, table: Any) -> str:
    check_size(len(text) * max((len(new) for new in table.values() if isinstance(new, str)), default=1))
    return text.translate(table)


def padding(name: str) -> Callable[..., Any]:
    def pad(text: Any, width: int, *fill: Any) -> Any:
        check_size(operator.index(width))
        return getattr(text, name)(width, *fill)

    return pad


def expandtabs(text: str, tabsize: int = 8) -> str:
    check_size(len(text) + tabsize * text.count("\t"))
    return text.expandtabs(tabsize)


class Template(Formatter):
    """`str.format`, whose `{0.name}` reaches only what the plan's own `x.name` does."""

    def __init__(self, attribute: Callable[[Any, str], Any]) -> None:
        self._attribute, self._size = attribute, 0

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        first = re.split(r"[.\[]", field_name, maxsplit=1)[0]
        value = args[int(first)] if first.isdigit() else kwargs[first]
        for name, key in re.findall(r"\.([^.\[]*)|\[([^\]]*)\]", field_name[len(first) :]):
            value = value[int(key) if key.isdigit() else key] if key else self._attribute(value, name)
        return value, first

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return convert(value, conversion) if conversion else value

    def format_field(self, value: Any, format_spec: str) -> str:
        text = formatted(value, format_spec)
        self._size += len(text)
        check_size(self._size)
        return text
