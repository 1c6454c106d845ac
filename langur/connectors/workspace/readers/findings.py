"""What a survey of an Office file finds, which calamine or anydoc passes over."""

import re
from dataclasses import dataclass, field

FORM_FIELDS = "check boxes and drop-down lists"
DELETED_TEXT = "tracked changes (deleted text is read above)"
HIDDEN_TEXT = "which text is hidden (it is read above)"

_NUMBER = re.compile(r"[-+\u2212]?\d+")
_LAST_WORD = re.compile(r"\w{0,20}\Z")


@dataclass
class Findings:
    unread: set[str] = field(default_factory=set)  # kinds of content, such as "comments"
    raised: list[tuple[str, str]] = field(default_factory=list)  # each raised number, after the word that it joins
    uncalculated: dict[int, list[tuple[int, int]]] = field(default_factory=dict)  # rows and columns, by sheet number
    number_formats: dict[int, list[tuple[int, int, str]]] = field(default_factory=dict)  # likewise, each with its code

    def note_raised(self, before: str, text: str) -> None:
        if (number := _NUMBER.match(text)) and (word := _LAST_WORD.search(before)) and word[0]:
            self.raised.append((word[0], number[0]))
