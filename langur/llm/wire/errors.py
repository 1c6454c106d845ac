"""Sort what pydantic-ai and the SDKs raise by what can be done about it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from ssl import SSLCertVerificationError

from pydantic_ai import exceptions

from langur.llm.retries import FailureKind, RequestFailure

_SPEND_CAPS = {"insufficient_quota", "enforced_spend_limit_reached"}  # a gateway passes them on in any format
# pydantic-ai knows the wording of each provider's own API. These come from gateways and from servers of open models.
_TOO_LONG = re.compile(
    r"prompt is too long|exceeds the available context size|exceed context limit"
    r"|longer than the (model's )?context length|input tokens exceed the configured limit"
    r"|`inputs` tokens \+ `max_new_tokens`"
    r"|Request too large for"  # OpenAI's 429 for more tokens than a whole minute allows, which no wait mends
)
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_FILTERED = re.compile(r"blocked by content filtering policy|ContentPolicyViolationError")
_TRANSIENT = (
    exceptions.ModelConnectionError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelEmptyResponseError,
    TimeoutError,
)


@contextmanager
def as_request_failure() -> Iterator[None]:
    """Turn any error of a request into a `RequestFailure`. The SDKs raise errors of every type."""
    try:
        yield
    except RequestFailure:
        raise
    except Exception as error:
        raise RequestFailure(_describe(error), _kind(error), _wait(error)) from error


def _kind(error: Exception) -> FailureKind:
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else 0
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413:
        return "too_long"
    if status in (400, 422, 429) and _TOO_LONG.search(_describe(error)):
        return "too_long"
    if _is_filtered(error, status):
        return "content"
    if isinstance(error, exceptions.ModelQuotaExceededError) or _cause(error, SSLCertVerificationError):
        return "final"
    if isinstance(error, exceptions.ModelRateLimitError):
        if not _SPEND_CAPS.isdisjoint([error.provider_error_code, error.provider_error_type]):
            return "final"
        return "rate_limit"
    if isinstance(error, _TRANSIENT) or status in (408, 409) or status >= 500 or _is_garbled(error):
        return "transient"
    if isinstance(error, exceptions.ModelAuthenticationError):
        return "unauthorized"
    if isinstance(error, exceptions.ModelRequestRejectedError) and status in (0, 400, 422):
        return "invalid"
    return "final"


def _is_filtered(error: Exception, status: int) -> bool:
    if not isinstance(error, exceptions.ModelRequestRejectedError):
        return False
    flagged = status == 403 and not isinstance(error, exceptions.ModelAuthenticationError)  # by OpenRouter
    return flagged or error.provider_error_code in _FILTER_CODES or bool(_FILTERED.search(str(error)))


def _is_garbled(error: Exception) -> bool:
    """pydantic-ai has no class of its own for most responses that hold no reply."""
    return (type(error) is exceptions.ModelAPIError and not error.__cause__) or bool(_cause(error, JSONDecodeError))


def _wait(error: Exception) -> float | None:
    if isinstance(error, exceptions.ModelHTTPError) and error.retry_after is None:
        seconds = (error.headers or {}).get("retry-after", "")  # some servers send a fraction, which HTTP lacks
        return float(seconds) if re.fullmatch(r"\d+\.\d+", seconds) else None
    return error.retry_after if isinstance(error, exceptions.ModelAPIError) else None


def _describe(error: Exception) -> str:
    if isinstance(error, exceptions.ModelHTTPError):
        details = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
        message = details.get("message", details) if isinstance(details, dict) else details
        kind = next(
            (one for one in (error.provider_error_code, error.provider_error_type) if one and not one.isdigit()), ""
        )
        return f"HTTP {error.status_code} {kind}".rstrip() + f": {message}"
    if 300 <= (status := getattr(error.__cause__, "status_code", 0)) < 400:
        return f"HTTP {status}: the endpoint redirects, and the key is not sent on. Give its final address."
    if untrusted := _cause(error, SSLCertVerificationError):
        return f"{untrusted}. If a private authority issued the certificate, name its file in SSL_CERT_FILE."
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        return "no response: the request timed out"
    if isinstance(error, exceptions.ModelConnectionError):
        return f"no response: {_connection_fault(error)}"
    if isinstance(error, exceptions.ModelInvalidResponseError | TypeError | AttributeError):
        return f"the response is not in this provider's format: {error}"
    return (
        str(error) if isinstance(error, exceptions.ModelAPIError | ValueError) else f"{type(error).__name__}: {error}"
    )


def _connection_fault(error: Exception) -> str:
    cause = _cause(error, ConnectionError)
    return os.strerror(cause.errno) if isinstance(cause, OSError) and cause.errno else str(error.__cause__ or error)


def _cause(error: BaseException | None, kind: type[BaseException]) -> BaseException | None:
    while error and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error
