"""Results that report a failure, as tools written for a model's eyes often give them."""

from typing import Any

from langur.data.texts import preview
from langur.errors import LangurError

_MAX_SHOWN = 2000
# With any other key, it may be a record that is about an error.
_OF_AN_ERROR = {
    "error",
    "error_code",
    "code",
    "status",
    "status_code",
    "type",
    "message",
    "detail",
    "details",
    "reason",
}


class ReportedError(LangurError):
    """A failure that an action returned instead of raising it."""

    def __init__(self, message: str, *, untrusted: bool) -> None:
        super().__init__(message)
        self.untrusted = untrusted


def error_sign(result: Any) -> str | None:
    """Return the key, or the first word, by which a result can only mean that its call failed."""
    match result:
        case {"ok": False}:
            return "ok"
        case {"success": False}:
            return "success"
        case {"status": "error"}:
            return "status"
        case {"exit_code": int(code)} if code:
            return "exit_code"
        case {"error": message} if message and result.keys() <= _OF_AN_ERROR:
            return "error"
        case str() if result[:6].lower() == "error:":
            return "error"
    return None


def reported_error(result: Any, arguments: dict[str, Any]) -> str | None:
    """Return a result as text if it reports a failure. One that only repeats an argument does not."""
    if (sign := error_sign(result)) is None:
        return None
    said = result[sign] if sign in ("error", "status") and isinstance(result, dict) else result
    if any(given in (result, said) for given in arguments.values()):
        return None
    return preview(said if isinstance(result, dict) and len(result) == 1 else result, _MAX_SHOWN)
