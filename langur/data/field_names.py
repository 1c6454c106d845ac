"""Telling a record, whose keys are field names, from a mapping, whose keys are data. In doubt, it is a mapping."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

from langur.data.texts import words_in

MAX_FIELDS = 60
_NAME = re.compile(r"[_@$]{0,2}[^\W\d_]+(?:[_ -][^\W\d_]+){0,5}(?:_?\d{1,2})?|sha\d{3}")
_MAX_NAME_CHARS = 40


def stems_in(text: str) -> list[str]:
    """Return a text's words, without a plural's "s"."""
    return [word.removesuffix("s") for word in words_in(text)]


@cache
def _common_words() -> frozenset[str]:
    """Read the words that fields are often named with."""
    return frozenset(stems_in(files("langur.data").joinpath("field_words.txt").read_text(encoding="utf-8")))


@dataclass(frozen=True)
class KeyEvidence:
    """What is known of one call, to judge the keys in its result by."""

    declared: frozenset[str]  # the words of the action's name, description and schemas
    given: frozenset[str]  # the words of the call's arguments

    def is_record(self, value: Mapping[Any, Any], *, is_row: bool) -> bool:
        """Return whether the keys are field names. `is_row` says that others in its list have the same keys."""
        if len(value) > MAX_FIELDS or not all(map(self._may_be_name, value)):
            return False
        if 2 * sum(key[-1].isdigit() for key in value) > len(value):  # a numbered series
            return False
        if all(map(self._is_strange, value)):
            return False
        kinds = {_kind(item) for item in value.values() if item is not None}
        if is_row or len(kinds) > 1:
            return True
        # Values of one kind are what a mapping has too, so the keys must speak for themselves.
        familiar = sum(map(self._is_familiar, value))
        return 2 * familiar >= len(value) if kinds == {str} else 2 * familiar > len(value)

    def data_keys(self, record: Mapping[str, Any]) -> list[str]:
        """Find the keys of a record that have no known word. They may be data, as a column for each person is."""
        return list(filter(self._is_strange, record))

    def _is_strange(self, key: str) -> bool:
        return not (self._is_familiar(key) or any(map(self._is_known, stems_in(key))))

    def _may_be_name(self, key: Any) -> bool:
        if not (isinstance(key, str) and len(key) <= _MAX_NAME_CHARS and _NAME.fullmatch(key)):
            return False
        is_suspect = " " in key or self.given.issuperset(stems_in(key))
        return not is_suspect or all(map(self._is_known, stems_in(key)))

    def _is_familiar(self, key: str) -> bool:
        return key.startswith(("is_", "has_")) or any(map(self._is_known, stems_in(key)[-1:]))

    def _is_known(self, word: str) -> bool:
        return word in _common_words() or word in self.declared


def _kind(value: Any) -> type:
    return float if type(value) in (int, Decimal) else type(value)
