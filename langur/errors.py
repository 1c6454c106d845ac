"""Everything that Langur raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class LangurError(Exception):
    """The root of Langur's errors. Its message is written for the user."""


class PlanError(LangurError):
    """A plan was refused before any of it ran.

    Args:
        message: What is wrong, with a hint.
        line: The plan's line, if one is at fault.
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message if line is None else f"line {line}: {message}")
        self.line = line


class RunFailed(LangurError):
    """A step or the plan's own code failed. The agent can still be saved and resumed.

    Args:
        message: The line, the step and the cause.
        line: The plan's line.
        step: The id of the step that failed. None if the plan's own code did.
    """

    def __init__(self, message: str, *, line: int | None = None, step: str | None = None) -> None:
        super().__init__(message)
        self.line, self.step = line, step


class PreviewOutdated(LangurError):
    """What a preview read has changed, so the run that was to follow it wrote nothing.

    Args:
        change: A sentence that says what changed.
    """

    def __init__(self, change: str) -> None:
        super().__init__(f"{change} Nothing was written. Preview it again.")
        self.change = change


class LoadError(LangurError):
    """A saved agent cannot be read, or needs something that this program lacks."""


class ModelError(LangurError):
    """No model is configured, or it gave no usable reply."""


class ModelUnavailable(ModelError):
    """The model could not be reached, or would not take the request. Running again may help."""


class StoreError(LangurError):
    """A run store cannot be read or written."""


class Conflict(StoreError):
    """Someone else is running this run, or has settled this request."""


class Blocked(LangurError):
    """The guard refused a call."""


class NotDone(LangurError):
    """Raised by an action that failed and changed nothing, so that calling it again is safe."""

    def __init__(self, *message: object, untrusted: bool = False) -> None:
        """Say why nothing was done.

        Args:
            *message: As for any exception. A repair's planner reads it.
            untrusted: Whether the message quotes untrusted content.
        """
        super().__init__(*message)
        self.untrusted = untrusted


class RetryAfter(NotDone):
    """Raised by an action whose service did nothing, and said to try later. It uses up no retry."""

    def __init__(self, seconds: float = 1.0, message: str = "") -> None:
        """Slow every call that shares this one's limiter.

        Args:
            seconds: How long the service asked to be left alone.
            message: What to report if the service never lets a call through.
        """
        super().__init__(message or f"the service asked to be called again in {seconds:g} seconds")
        self.seconds = seconds if seconds > 0 else 0.0


class InDoubt(LangurError):
    """Raised by an action that cannot tell whether its effect landed."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error about a misspelt name, or nothing."""
    close = get_close_matches(word, sorted(set(choices) - {word}), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
