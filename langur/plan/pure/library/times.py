"""`datetime`, `zoneinfo` and `calendar`."""

import calendar
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from langur.plan.pure.dates import (
    CalendarNames,
    Date,
    DateTime,
    Duration,
    Time,
    adopt,
    date_from_iso,
    from_timestamp,
    now,
)
from langur.plan.pure.library.basics import ERROR
from langur.plan.pure.members import Module, SafeType
from langur.plan.pure.semantics import BUILDS, PLAIN, declare

# Python's own names follow the process's locale.
_MONTHS = (
    *("", "January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def _zone(key: str) -> ZoneInfo:
    if key in ("localtime", "posixrules"):  # which differ between machines
        raise ZoneInfoNotFoundError(f"No time zone found with key {key}")
    return ZoneInfo(key)


_DATE = declare(
    PLAIN,
    Date,
    "fromordinal fromisocalendar",
    fromisoformat=date_from_iso,
    min=adopt(date.min),
    max=adopt(date.max),
    today=lambda: adopt(now().date()),
    fromtimestamp=lambda timestamp: adopt(from_timestamp(timestamp).date()),
)
_DATETIME = declare(
    PLAIN,
    DateTime,
    "fromisoformat fromordinal fromisocalendar strptime",
    combine=lambda *arguments, **options: adopt(datetime.combine(*arguments, **options)),
    min=adopt(datetime.min),
    max=adopt(datetime.max),
    now=now,
    today=lambda: now(),
    fromtimestamp=from_timestamp,
    utcnow=lambda: now(UTC).replace(tzinfo=None),
    utcfromtimestamp=lambda timestamp: from_timestamp(timestamp, UTC).replace(tzinfo=None),
)

MODULES = (
    Module(
        "datetime",
        declare(
            PLAIN,
            date=SafeType(date, Date, _DATE),
            datetime=SafeType(datetime, DateTime, _DATETIME),
            time=SafeType(time, Time, declare(PLAIN, Time, "fromisoformat", min=adopt(time.min), max=adopt(time.max))),
            timedelta=SafeType(timedelta, Duration, declare(PLAIN, timedelta, "min max")),
            timezone=SafeType(timezone, timezone, declare(PLAIN, timezone, "utc")),
            UTC=UTC,
        ),
    ),
    Module(
        "zoneinfo",
        declare(PLAIN, ZoneInfo=SafeType(ZoneInfo, _zone))
        | declare(ERROR, ZoneInfoNotFoundError=ZoneInfoNotFoundError),
    ),
    Module(
        "calendar",
        declare(
            PLAIN,
            calendar,
            "isleap leapdays timegm",
            monthrange=lambda year, month: tuple(map(int, calendar.monthrange(year, month))),
            weekday=lambda year, month, day: int(calendar.weekday(year, month, day)),
            month_name=CalendarNames(_MONTHS),
            month_abbr=CalendarNames(name[:3] for name in _MONTHS),
            day_name=CalendarNames(_DAYS),
            day_abbr=CalendarNames(name[:3] for name in _DAYS),
            **{name.upper(): number for number, name in enumerate(_DAYS)},
        )
        | declare(BUILDS, monthcalendar=calendar.Calendar().monthdayscalendar),
    ),
)
