"""Decide what a Python value becomes in a workbook."""

import math
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from langur.connectors.workspace.dates import read_date
from langur.connectors.workspace.numbers import read_number
from langur.data.json_output import as_text

CellValue = str | bool | int | float | date | time | None

MAX_CHARACTERS, DIGITS = 32_767, 15
FIRST_DAY = date(1900, 3, 1)  # Before it, programs disagree about which day a number is.
_NOT_IN_XML = re.compile(r"[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
_HOURS = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_SIGN_OF_AMOUNT = re.compile(r"[.,]\d|[%$£€¥]|[A-Z]{3} | [A-Z]{3}")


def cell_value(value: object) -> CellValue:
    """Return the value as a number, a date or text. What a number or date cell cannot hold becomes text."""
    match value:
        case None:
            return None
        case int() if abs(value) < 10**DIGITS:
            return value
        case float() if math.isfinite(value):
            return value
        case Decimal() if value.is_finite() and abs(value) < 10**DIGITS:
            return float(value)
        case datetime() | time() if not isinstance(value, datetime) or value.date() >= FIRST_DAY:
            return value.replace(tzinfo=None)  # Excel has no time zones: the cell shows the clock's time.
        case date() if not isinstance(value, datetime) and value >= FIRST_DAY:
            return value
    text = as_text(value)
    if len(text) > MAX_CHARACTERS or _NOT_IN_XML.search(text):
        raise ValueError(f"Excel cannot hold {text[:60]!r}: too long, or with control characters. Write a .csv file.")
    return text


def date_or_text(text: str) -> date | str:
    """Return the date that ISO text stands for, which is how dates come out of `read_table`."""
    if not (match := _ISO_DATE.fullmatch(text)):
        return text
    try:
        return datetime.fromisoformat(text) if match["time"] else date.fromisoformat(text)
    except ValueError:
        return text


def in_place_of_date(text: str) -> date | float | str:
    """Return what a cell for dates or times gets. A date in a local form is refused: formulas would pass it over."""
    if clock := _HOURS.fullmatch(text):
        return timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=int(clock[3] or 0)) / timedelta(days=1)
    value = date_or_text(text)
    if isinstance(value, str) and any(read_date(text)):
        raise ValueError(f'{text[:60]!r} is text, where dates stand. Pass a date, or read its column as "date".')
    return value


def in_place_of_number(text: str) -> Decimal | str:
    """Return what a cell for numbers gets. An id such as 007 stays text, and an amount in a local form is refused."""
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text) if "." in text or len(text) <= DIGITS else text
    if _SIGN_OF_AMOUNT.search(text) and read_number(text) != (None, None):
        raise ValueError(f'{text[:60]!r} is text, where numbers stand. Pass a number, or read its column as "decimal".')
    return text


def serial_number(value: date | time, *, from_1904: bool) -> float:
    """Return a date as days since the workbook's epoch, or a time as a fraction of a day."""
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    if isinstance(value, time):
        value = datetime.combine(epoch, value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return (value - epoch) / timedelta(days=1)
