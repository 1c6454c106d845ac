"""The one retry layer: which failures are tried again, and after how long."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Literal, TypeVar

from langur.errors import ModelError, ModelUnavailable, NotDone, RetryAfter
from langur.system.limiter import service_limiter

T = TypeVar("T")
FailureKind = Literal["rate_limit", "transient", "too_long", "content", "invalid", "unauthorized", "final"]

FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0

logger = logging.getLogger("langur")


class RequestFailure(Exception):
    """One try gave no reply. `wait` is the time that the server asked for, in seconds."""

    def __init__(self, message: str, kind: FailureKind, wait: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.wait = kind, wait


async def with_retries(
    attempt: Callable[[], Awaitable[T]], service: str, retries: int, explain: Callable[[RequestFailure], ModelError]
) -> T:
    """Make a request, waiting out rate limits and trying again after transient failures.

    Args:
        attempt: Makes one try, and raises `RequestFailure`.
        service: Names the limiter. A refusal slows every call that shares it.
        retries: Further tries after a transient failure. A rate limit uses none.
        explain: Makes an error that is fit to show.
    """
    refusals = count()

    async def in_turn() -> T | RequestFailure:
        """Return a failure, so that it is not chained to the error that the user sees: it may quote a key."""
        try:
            return await attempt()
        except RequestFailure as failure:
            if failure.kind != "rate_limit":
                return failure
            wait = _backoff(next(refusals)) if failure.wait is None else failure.wait
            message = f"{explain(failure)}\nThe provider asks for a wait of {wait:,.0f} seconds"
        logger.info("%s.", message)
        raise RetryAfter(wait, message)

    tries = 0
    while True:
        try:
            outcome = await service_limiter(service).call(in_turn)
        except NotDone as error:
            raise ModelUnavailable(f"{error}. Run again later.") from None
        if not isinstance(outcome, RequestFailure):
            return outcome
        tries += 1
        if outcome.kind != "transient" or not retries:
            raise explain(outcome)
        if tries > retries:
            raise ModelUnavailable(f"{explain(outcome)}\nGave up after {tries} tries.")
        wait = _backoff(tries - 1) if outcome.wait is None else outcome.wait
        if wait > LONGEST_WAIT:
            raise ModelUnavailable(f"{explain(outcome)}\nThe provider asks for a wait of {wait:,.0f} seconds.")
        logger.info("%s Trying again in %.1f seconds.", explain(outcome), wait)
        await asyncio.sleep(wait)


def _backoff(earlier: int) -> float:
    return min(FIRST_WAIT * 2.0 ** min(earlier, 20) * random.uniform(1, 1.25), LONGEST_WAIT)
