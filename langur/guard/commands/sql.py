"""Find the statements in SQL that destroy data. The parser loads on first use."""

import re
from collections.abc import Iterator

from langur.guard.commands.concerns import Concern

MAX_CHARACTERS = 200_000

_GAP = r"(?:\s|/\*.{0,200}?\*/|--[^\n]{0,200}\n)++"
_OBJECTS = "table|database|schema|view|index|materialized|temporary|function|procedure|trigger|sequence|user|role|owned"
# Words that SQL which writes must hold, and that a search query seldom does.
_SHAPE = re.compile(
    rf"\b(?:(?:drop|alter|create|replace){_GAP}(?:{_OBJECTS})\b|delete{_GAP}(?:\w+{_GAP})?from\b|truncate\b"
    rf"|update\b.{{1,300}}?\bset\b|(?:insert|replace|merge)\b.{{1,30}}?\b(?:into|overwrite)\b)",
    re.I | re.S,
)

# Text that has that shape and also one of these is SQL, whether or not it parses.
_SURELY = re.compile(
    r"""\A\s*(?:(?:select|exec|execute|declare|prepare)\b|do\s*[$']|(?:with|if)\b.{0,200}\("""
    r"""|drop\s+\w+\s+(?:if\s+exists\s+|by\s+)?\S+(?:\s+cascade)?\s*\Z|(?:delete|update)\b.*\bwhere\b)|;""",
    re.I | re.S,
)


def sql_concerns(sql: str, *, maybe: bool = False) -> Iterator[Concern]:
    if maybe and not _SHAPE.search(sql):
        return
    if len(sql) > MAX_CHARACTERS:
        yield Concern("opaque", f"the SQL is over {MAX_CHARACTERS:,} characters, too long to be judged")
        return
    from langur.guard.commands.statements import read

    yield from read(sql, maybe=maybe and not _SURELY.search(sql))
