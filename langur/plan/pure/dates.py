"""Dates and times as plans have them: equal to their ISO text, and in the run's time zone.

An action's dates reach a plan as text. With Python's own classes, `row["due"] == date.today()` would be False in
silence. These subclasses compare and hash like that text. `keys.py` covers the spellings that no hash can.
"""

import re
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any, SupportsIndex

from pydantic import TypeAdapter

from langur.plan.pure.bounds import meter

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<and_time>[T ]\d\d:\d\d.*)?|(?P<time>\d\d:\d\d.*)")
_ISO_DURATION = re.compile(r"-?P(?=.*\d)(\d+Y)?(\d+D)?(T(\d+H)?(\d+M)?([\d.]+S)?)?")
_hashed: ContextVar[bool] = ContextVar("a date was hashed", default=False)
has_date_keys = _hashed.get  # Whether this run has used a date or a time as a key. Until then no lookup needs a check.
_DAYS_CACHED = 4096


def parse_iso(text: str) -> date | time | timedelta | None:
    try:
        if found := _ISO.fullmatch(text):
            return (time if found["time"] else datetime if found["and_time"] else date).fromisoformat(text)
        return _durations().validate_python(text) if _ISO_DURATION.fullmatch(text) else None
    except ValueError:
        return None


@cache
def _durations() -> TypeAdapter[timedelta]:
    return TypeAdapter(timedelta)


def _describe(value: date | time | timedelta) -> str:
    if isinstance(value, datetime | time):
        name = "datetime" if isinstance(value, datetime) else "time"
        return f"a {name} {'with' if value.tzinfo else 'without'} a time zone"
    return "a duration" if isinstance(value, timedelta) else "a date"


def _equals(self: Any, other: object) -> Any:
    if type(other) is str and (parsed := parse_iso(other)) is not None:
        if _describe(parsed) != _describe(self):
            raise TypeError(
                f"the text {other!r} is {_describe(parsed)}, and cannot be compared with {_describe(self)}. "
                "Convert it with fromisoformat first"
            )
        other = parsed
    return self._plain.__eq__(self, other)


def _differs(self: Any, other: object) -> Any:
    equal = _equals(self, other)
    return equal if equal is NotImplemented else not equal


def _reduce_to_plain(self: Any, protocol: SupportsIndex) -> tuple[Any, ...]:
    """Make `copy.copy` give Python's own class, which is what an action should get."""
    arguments = date.__reduce__(self)[1] if self._plain is date else self._plain.__reduce_ex__(self, protocol)[1]
    return self._plain, arguments


@lru_cache(maxsize=_DAYS_CACHED)
def _hash_of_day(ordinal: int) -> int:
    return hash(date.fromordinal(ordinal).isoformat())


class Date(date):
    __slots__ = ()
    _plain: type = date
    __eq__, __ne__, __reduce_ex__ = _equals, _differs, _reduce_to_plain

    def __hash__(self) -> int:
        if not has_date_keys():
            _hashed.set(True)
        return _hash_of_day(self.toordinal())


class Time(time):
    __slots__ = ()
    _plain: type = time
    __eq__, __ne__, __reduce_ex__ = _equals, _differs, _reduce_to_plain

    def __hash__(self) -> int:
        _hashed.set(True)
        return time.__hash__(self) if self.tzinfo else hash(self.isoformat())


class DateTime(datetime, Date):
    __slots__ = ()
    _plain: type = datetime
    __eq__, __ne__, __reduce_ex__ = _equals, _differs, _reduce_to_plain

    def __hash__(self) -> int:
        _hashed.set(True)
        if self.tzinfo:  # equal moments in different zones must have one hash
            return hash(self.replace(fold=0).astimezone(UTC).isoformat().replace("+00:00", "Z"))
        return hash(self.isoformat())


class Duration(timedelta):
    __slots__ = ()
    _plain: type = timedelta
    __eq__, __ne__ = _equals, _differs

    def __hash__(self) -> int:
        _hashed.set(True)
        return timedelta.__hash__(self)


@lru_cache(maxsize=_DAYS_CACHED)
def _as_duration(value: timedelta) -> Duration:
    return Duration(value.days, value.seconds, value.microseconds)


def _giving_durations(operation: Any) -> Any:
    """Wrap an operator for which Python would give its own timedelta."""

    def operate(*operands: Any) -> Any:
        result = operation(*operands)
        return _as_duration(result) if type(result) is timedelta else result

    return operate


for _owner, _names in ((Date, "sub"), (DateTime, "sub"), (Duration, "add sub mul rmul truediv floordiv mod neg abs")):
    for _name in _names.split():
        setattr(_owner, f"__{_name}__", _giving_durations(getattr(_owner._plain, f"__{_name}__")))
for _kind in (Date, Time, DateTime, Duration):  # as `repr` and error messages should call them
    _kind.__name__ = f"datetime.{_kind._plain.__name__}"


# Rows repeat their dates, and a dict finds the very same object without calling `__eq__`.
date_from_iso = lru_cache(maxsize=_DAYS_CACHED)(Date.fromisoformat)


def adopt(value: date | time) -> Any:
    """Convert one of Python's own dates or times to the class that plans use."""
    if isinstance(value, datetime):
        return DateTime.combine(value, value.timetz()).replace(fold=value.fold)  # which `combine` drops
    if isinstance(value, date):
        return Date(value.year, value.month, value.day)
    return Time(value.hour, value.minute, value.second, value.microsecond, value.tzinfo, fold=value.fold)


class CalendarNames(tuple[str, ...]):
    """The names of months or days. As in `calendar`, they cannot be changed, and a slice of them is a list."""

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


# The clock and the time zone are the run's, never this machine's.


def in_a_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=meter.get().now.tzinfo)


def astimezone(moment: datetime, tz: tzinfo | None = None) -> datetime:
    if tz is not None:
        return moment.astimezone(tz) if moment.tzinfo else in_a_zone(moment).astimezone(UTC).astimezone(tz)
    local = in_a_zone(moment).astimezone(UTC).astimezone(meter.get().now.tzinfo)
    offset, name = local.utcoffset(), local.tzname()
    assert offset is not None and name is not None
    return local.replace(tzinfo=timezone(offset, name), fold=0)  # Python gives a fixed offset here


def from_timestamp(timestamp: float, tz: tzinfo | None = None) -> datetime:
    return DateTime.fromtimestamp(timestamp, tz or meter.get().now.tzinfo).replace(tzinfo=tz)


def now(tz: tzinfo | None = None) -> datetime:
    moment: datetime = adopt(meter.get().now)
    return moment.astimezone(tz) if tz else moment.replace(tzinfo=None)
