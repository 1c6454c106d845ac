"""Whether what a plan gave is what a case wrote down, which TOML and JSON cannot always spell exactly."""

from decimal import Decimal, InvalidOperation
from typing import Any

from langur.data.texts import brief, with_text_keys
from langur.data.values import to_data


def matches(wanted: Any, found: Any) -> bool:
    """Compare as Python does, but take a decimal as a number or as text, and any key as text."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        wanted, found = with_text_keys(wanted), with_text_keys(found)
        return wanted.keys() == found.keys() and all(matches(item, found[key]) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(map(matches, wanted, found))
    if isinstance(found, Decimal) and isinstance(wanted, str | float):
        try:
            return Decimal(str(wanted)) == found
        except InvalidOperation:
            return False
    if isinstance(wanted, bool) != isinstance(found, bool):
        return False
    return bool(wanted == found or (wanted != wanted and found != found))


def has_arguments(wanted: dict[str, Any], given: dict[str, Any]) -> bool:
    """Say whether a call has these arguments. A case that was made from a run has a long one only as its `brief`."""
    return all(
        name in given and (matches(value, to_data(given[name])) or matches(value, brief(given[name])))
        for name, value in to_data(wanted).items()
    )
