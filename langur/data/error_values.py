"""Results that report a failure, as tools written for a model's eyes often give them."""

from typing import Any

from langur.data.texts import preview
from langur.errors import LangurError

_MAX_SHOWN = 2000


class ReportedError(LangurError):
    """A failure that an action returned instead of raising it."""

    def __init__(self, message: str, *, untrusted: bool) -> None:
        super().__init__(message)
        self.untrusted = untrusted


def reported_error(result: Any, arguments: dict[str, Any]) -> str | None:
    """Return a result as text if it can only mean that the call failed. One that repeats an argument does not."""
    message: Any
    match result:
        case {"ok": False} | {"success": False}:
            message = result
        case {"exit_code": int(code)} if code:
            message = result
        case {"error": message} if message and len(result) == 1:
            pass
        case str(message) if message[:6].lower() == "error:":
            pass
        case _:
            return None
    if any(given in (result, message) for given in arguments.values()):
        return None
    return preview(message, _MAX_SHOWN)
