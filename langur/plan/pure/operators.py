"""The operators that could make a huge value, or take long, in one stroke."""

import operator
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from math import log2
from pathlib import PurePath
from typing import Any

from langur.plan.pure.bounds import (
    LARGE,
    MAX_BITS,
    SCALARS,
    LimitReached,
    check_int_bits,
    check_size,
    estimate_size,
    metered,
)
from langur.plan.pure.dates import Date, DateTime, Duration, Time, has_date_keys
from langur.plan.pure.keys import HASHED, adding, check_key, check_unequal, unmixed
from langur.plan.pure.sets import ordered
from langur.plan.pure.text import percent

MAX_REPEATED = 32_000_000  # bytes
SMALL = SCALARS | {Decimal, Date, DateTime, Time, timedelta, Duration}  # the types that `+` cannot make much larger
FLAT = SMALL | {str}  # those that hold no other value
Binary = Callable[[Any, Any], Any]
_ORDERED = (list, tuple, dict)
_WIDTH: dict[type, int] = {str: 1, bytes: 1, list: 8, tuple: 8}


def made(value: Any) -> Any:
    """Check the result of an operator that can at most double its operands, and give a set its order."""
    if type(value) in _WIDTH:
        if len(value) > LARGE:
            check_size(len(value) * _WIDTH[type(value)])
    elif isinstance(value, dict):
        unmixed(value)
    elif isinstance(value, PurePath):
        check_size(8 * len(str(value)))
    else:
        return ordered(value)
    return value


def add(left: Any, right: Any) -> Any:
    return made(left + right)


_merge_dict = adding("__ior__")


def or_in_place(left: Any, right: Any) -> Any:
    if isinstance(left, dict):
        return _merge_dict(left, right)
    left |= right
    return made(left)


def _repeat(operation: Binary, left: Any, right: Any) -> Any:
    count, other = (right, left) if isinstance(right, int) else (left, right)
    if isinstance(count, int) and not isinstance(other, int):
        size = count * (estimate_size(other) if isinstance(other, tuple) else _size(other))
        if count > 1 and size > MAX_REPEATED:
            raise LimitReached(f"repeating a value with * would take more than {MAX_REPEATED // 10**6} MB")
        check_size(size)
    return operation(left, right)


def _size(value: Any) -> int:
    return len(value) * _WIDTH[type(value)] if type(value) in _WIDTH else 0


def _multiplying(operation: Binary) -> Binary:
    def multiply(left: Any, right: Any) -> Any:
        if type(left) is float or type(right) is float:
            return left * right
        if type(left) not in SMALL or type(right) not in SMALL:
            return _repeat(operation, left, right)
        product = left * right
        if type(product) is int and product.bit_length() > MAX_BITS:
            check_int_bits(product.bit_length())
        return product

    return multiply


multiply, multiply_in_place = _multiplying(operator.mul), _multiplying(operator.imul)


def power(base: Any, exp: Any, mod: Any = None) -> Any:
    if isinstance(base, int) and isinstance(exp, int):
        if mod is not None:
            check_int_bits(25 * max(exp.bit_length(), int(mod).bit_length()))
        elif abs(base) > 1 and exp > 0:
            check_int_bits(min(exp, 10**9) * log2(abs(base)))
    return pow(base, exp, mod)


def shift(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int) and left:
        check_int_bits(left.bit_length() + right)
    return left << right


def modulo(left: Any, right: Any) -> Any:
    if type(left) is bytes:
        raise TypeError("bytes cannot be formatted; format text instead")
    return percent(left, right) if type(left) is str else left % right


def compared(value: Any) -> Any:
    """Return `value`, once it is known to be of a size that can be compared or hashed."""
    if type(value) is tuple and FLAT.issuperset(map(type, value)):
        return value
    estimate_size(value)
    return value


class Equated:
    """The left side of `==` or `!=`, which is measured only if the right side is enough like it to take long."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __eq__(self, other: object) -> Any:
        value = self._value
        if isinstance(value, _ORDERED) and isinstance(other, _ORDERED) and len(value) == len(other):
            if compared(value) == other:
                return True
            if has_date_keys():
                check_unequal(value, other)
            return False
        return value == other


def contains(wanted: Any, container: Any) -> bool:
    """Evaluate `wanted in container`."""
    if type(wanted) not in FLAT and not isinstance(container, HASHED):  # `tuple_item` has bounded the cost of a hash
        compared(wanted)
    return wanted in container or (has_date_keys() and missed(wanted, container))


def missed(wanted: Any, container: Any) -> bool:
    """Return False, once it is sure that `wanted` is not in the container under another spelling."""
    if isinstance(container, HASHED):
        check_key(wanted, container)
    elif type(wanted) not in FLAT and isinstance(container, list | tuple):
        for item in metered(container):
            check_unequal(wanted, item)
    return False


def tuple_item(value: Any) -> Any:
    """Check an item of a new tuple. Hashing cannot be interrupted, so nested tuples are measured as they are made."""
    return compared(value) if type(value) is tuple else value


def make_tuple(items: Any = (), /) -> tuple[Any, ...]:
    made = tuple(items)
    if tuple in map(type, made):
        estimate_size(made)
    return made


def identical(left: Any, right: Any) -> bool:
    """Evaluate `is`. Whether two equal numbers or texts are one object would depend on a save between steps."""
    return left is right or (type(left) is type(right) and type(left) in (int, float, str, Decimal) and left == right)
