"""Compare times in SQLite by their moment. It keeps them as text, where `T10:00` sorts after ` 11:00`."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from langur.connectors.sql.statements import TRAILING_IN

COLLATION = "langur_time"
_START = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


def is_time(value: Any) -> bool:
    return isinstance(value, str) and _START.match(value) is not None


def collating(piece: str, placeholder: str, *, is_list: bool) -> str:
    """Return a piece of SQL and the placeholder after it, so that a comparison with that parameter uses `compare`."""
    if is_list:  # IN takes the collation of its left side
        return TRAILING_IN.sub(rf" COLLATE {COLLATION} \g<0>", piece) + placeholder
    return f"{piece}{placeholder} COLLATE {COLLATION} "


def compare(left: str, right: str) -> int:
    first, second = _in_one_spelling(left), _in_one_spelling(right)
    return (first > second) - (first < second)


@lru_cache(maxsize=16)  # the parameters recur for each row
def _in_one_spelling(text: str) -> str:
    """Like SQLite's own functions, take a time with no zone for UTC, and a date for its midnight."""
    try:
        moment = datetime.fromisoformat(text)
        return str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        return text
