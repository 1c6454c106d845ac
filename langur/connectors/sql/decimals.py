"""Decimal values and functions for SQLite, which stores decimals as floats and keeps 15 digits."""

import sqlite3
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from langur.errors import NotDone

DIGITS = 15  # that a float is sure to hold
PREFIX = "langur_"  # of the functions that edited statements call
_WIDE = Context(prec=700)  # holds any sum of floats
_MAX_PLACES = 30  # as in SQLite's own round()


def to_decimal(number: float) -> Decimal:
    return Decimal(f"{number:.{DIGITS}g}" if isinstance(number, float) else number)


def to_sqlite(name: str, value: Decimal, *, may_divide: bool) -> float | int:
    """Return a number. As text, it would compare as greater than every sum.

    A whole number is an integer, since a TEXT column would take the float for 12345.0, but not where SQLite may divide
    it as one.
    """
    is_whole = value.is_finite() and value.adjusted() < 18 and value == int(value)
    if value.is_finite() and to_decimal(float(value)) == value and (may_divide or not is_whole):
        return float(value)
    if is_whole:
        return int(value)
    raise NotDone(
        f"SQLite keeps {DIGITS} digits of a decimal, and would change :{name}. "
        "Round it, or keep it in a TEXT column and pass str(value)."
    )


def from_sqlite(value: Any, scale: int) -> Any:
    """Return a number as a Decimal with at least `scale` places."""
    if not isinstance(value, int | float):
        return value
    number = to_decimal(value)
    if number.is_finite() and (padded := Decimal(f"{number:.{scale}f}")) == number:
        return padded
    return number


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_window_function("sum", 1, _Sum)
    connection.create_window_function("avg", 1, _Average)
    connection.create_function(f"{PREFIX}compute", -1, _compute, deterministic=True)
    # Not in place of round() and mod() themselves, which an index may depend on.
    connection.create_function(f"{PREFIX}mod", 2, _remainder, deterministic=True)
    connection.create_function(f"{PREFIX}round", -1, _round, deterministic=True)


def _compute(*arguments: Any) -> float | None:
    """Add and subtract, or take one remainder. Each operand is followed by the marker of the next one's sign."""
    operands, signs = arguments[::2], ("+", *(marker.strip("langur") for marker in arguments[1:-1:2]))
    if None in operands:
        return None
    if "%" in signs:
        return _remainder(*operands)
    total = Decimal(0)
    for sign, operand in zip(signs, operands, strict=True):
        total = _WIDE.fma(to_decimal(operand), -1 if sign == "-" else 1, total)
    return int(total) if all(isinstance(operand, int) for operand in operands) else float(total)


def _remainder(number: Any, divisor: Any) -> float | None:
    if number is None or not divisor:
        return None
    return float(_WIDE.remainder(to_decimal(number), to_decimal(divisor)))


def _round(number: Any, places: Any = 0) -> float | None:
    """Round half away from zero. As a float, 2.675 is just below the half."""
    if number is None or places is None:
        return None
    unit = Decimal(1).scaleb(-min(max(int(places), 0), _MAX_PLACES))
    return float(to_decimal(number).quantize(unit, ROUND_HALF_UP, _WIDE))


class _Sum:
    """SQLite's sum(), without the error that adding floats piles up."""

    def __init__(self) -> None:
        self._total, self._count, self._fractions = Decimal(0), 0, 0

    def step(self, value: Any, sign: int = 1) -> None:
        if value is not None:
            self._total = _WIDE.fma(to_decimal(value), sign, self._total)
            self._count += sign
            self._fractions += 0 if isinstance(value, int) else sign

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> Any:
        if not self._count:
            return None
        return float(self._total) if self._fractions else int(self._total)

    def finalize(self) -> Any:
        return self.value()


class _Average(_Sum):
    def value(self) -> Any:
        return float(_WIDE.divide(self._total, self._count)) if self._count else None
