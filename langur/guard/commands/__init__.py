"""Judge shell commands and SQL by parsing them. Nothing here runs what it is given."""

from collections.abc import Collection
from pathlib import Path

from langur.guard.calls import Decision
from langur.guard.commands.concerns import weigh
from langur.guard.commands.sql import sql_concerns

__all__ = ["judge_command", "judge_sql"]


def judge_command(
    command: str | list[str],
    *,
    folder: Path | None = None,
    strict: bool = False,
    programs: Collection[str] | None = None,
) -> Decision:
    """Judge a command by the default rules.

    Args:
        command: Shell text, or a program and its arguments.
        folder: The working folder. By default, the current one.
        strict: Block what would ask, and ask about ordinary writes.
        programs: The only programs that it may start.
    """
    from langur.guard.commands.shell import CommandWalker

    return weigh(CommandWalker(Path(folder or "."), programs).concerns(command), strict=strict)


def judge_sql(sql: str, *, strict: bool = False, maybe: bool = False) -> Decision:
    """Judge SQL by the default rules.

    Args:
        sql: One or more statements.
        strict: Block what would ask, and ask about ordinary writes.
        maybe: Allow text that is not SQL at all, such as a search query.
    """
    return weigh(sql_concerns(sql, maybe=maybe), strict=strict)
