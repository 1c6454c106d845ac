"""Advice in an error, for the way that Langur is being used."""

from contextvars import ContextVar

in_command: ContextVar[bool] = ContextVar("in_command", default=False)  # whether the `langur` command is running


def advice(*, python: str, command: str) -> str:
    """Return the advice for a Python program, or the one for a person who has only flags and settings."""
    return command if in_command.get() else python
