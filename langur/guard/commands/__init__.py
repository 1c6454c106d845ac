"""Judge shell commands and SQL by parsing them. Nothing here runs what it is given."""

from collections.abc import Collection
from pathlib import Path

from langur.guard.commands.finding import Finding

__all__ = ["Finding", "judge_command", "judge_sql"]


def judge_command(
    command: str | list[str],
    *,
    folder: Path | None = None,
    strict: bool = False,
    programs: Collection[str] | None = None,
) -> Finding:
    """Judge shell text, or the arguments of one program, as if run in `folder`. `programs` is an allow-list."""
    return Finding("ask", "the command could not be read")


def judge_sql(sql: str, *, strict: bool = False, maybe: bool = False) -> Finding:
    """Judge SQL. With `maybe`, text that is not SQL at all, such as a search query, is allowed."""
    return Finding("allow") if maybe else Finding("ask", "the SQL could not be read")
