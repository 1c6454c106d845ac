"""One attempt at an action: on the right thread, within its timeout, and with its result turned into data."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from concurrent.futures import Future
from contextlib import closing, nullcontext, suppress
from inspect import isawaitable
from typing import Any

from langur.actions import Action, Untrusted
from langur.data.secret import current_redactor, redact
from langur.data.texts import is_small
from langur.data.values import MAX_GENERATED, Unsavable
from langur.errors import InDoubt, RetryAfter
from langur.runtime.context import Run
from langur.runtime.waiting import Waiting
from langur.system.step import running_step
from langur.system.threads import submit
from langur.workers.execute.context import StepContext
from langur.workers.execute.failures import Failed, failure_of

MAX_ABANDONED_WAIT = 60.0  # seconds to wait for an attempt that was given up on
_LATE_SECONDS = 0.05
_MAX_EXTENSIONS = 3


ActionResult = tuple[Any, bool]  # its value as data, and whether that is untrusted


class _Abandoned(BaseException):
    """Stops a thread from taking more items from the generator of an attempt that was given up on."""


class Attempts:
    def __init__(self, run: Run) -> None:
        self._abandoned, self._redactor = run.cache.abandoned_attempts, current_redactor()
        # The steps of a repaired plan have other ids, so all of them wait for the writes of a former one.
        self.orphans = [
            step.id for step in run.graph.earlier_steps() if step.effect == "write" and step.id in self._abandoned
        ]

    async def wait_for_abandoned(self, step: str) -> None:
        """A thread cannot be stopped, so nothing that must follow its attempt starts before it ends."""
        if (abandoned := self._abandoned.get(step)) and not abandoned.done():
            await asyncio.wait([_watch(abandoned)], timeout=MAX_ABANDONED_WAIT)
            if not abandoned.done():
                raise Failed(f"an earlier attempt at {step} is still running", severity="firm")
        self._abandoned.pop(step, None)

    async def attempt(self, step: StepContext, action: Action, arguments: dict[str, Any]) -> ActionResult:
        """Call the action once. Raises Failed, RetryAfter, Waiting or QuestionAsked."""
        token = running_step.set(step)
        try:
            if action.is_async and action.timeout is None:
                result = await action.signature.invoke(action.function, arguments, step.for_action(action))
                if not is_small(result):
                    return await _collect_items(action, result)
                if type(result) is action.signature.scalar_result:  # data already, and no serializer is declared
                    return self._redactor.redact(result), action.untrusted
                return _as_data(action, result)
            if action.is_async:
                attempt = _collect(action, action.signature.invoke(action.function, arguments, step.for_action(action)))
            else:
                attempt = self._in_thread(step, action, arguments)
            return await (attempt if action.timeout is None else _within(action.timeout, attempt, step))
        except (Failed, Waiting, RetryAfter):
            raise
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise failure_of(action, error) from error
        except (Exception, SystemExit) as error:  # argparse, for one, exits on a bad argument
            raise failure_of(action, error) from error
        finally:
            running_step.reset(token)

    async def _in_thread(self, step: StepContext, action: Action, arguments: dict[str, Any]) -> ActionResult:
        context, given_up = step.for_action(action), False

        def stop_if_given_up() -> None:
            if given_up:
                raise _Abandoned

        def blocking() -> Any:
            result = action.signature.invoke(action.function, arguments, context)
            if isawaitable(result) or isinstance(result, AsyncIterator):
                return result
            with closing(result) if isinstance(result, Generator) else nullcontext():
                return _as_data(action, result, stop_if_given_up)

        future = self._abandoned[step.id] = submit(blocking, on_caller=action.thread == "caller")
        try:
            await _watch(future)
        except asyncio.CancelledError:
            given_up = True
            raise
        del self._abandoned[step.id]
        result = future.result()
        return result if isinstance(result, tuple) else await _collect(action, result)


async def _collect(action: Action, pending: Awaitable[Any] | AsyncIterator[Any]) -> ActionResult:
    return await _collect_items(action, await pending if isawaitable(pending) else pending)


async def _collect_items(action: Action, result: Any) -> ActionResult:
    if isinstance(result, AsyncIterator):
        items = []
        async for item in result:
            items.append(item)
            if not len(items) % 1000:
                await asyncio.sleep(0)  # so that a generator which never waits can still time out
            if len(items) > MAX_GENERATED:
                raise _unsavable(action, f"it gave more than {MAX_GENERATED:,} items")
        result = items
    return _as_data(action, result)


def _as_data(action: Action, result: Any, tick: Callable[[], None] | None = None) -> ActionResult:
    marked = type(result) is Untrusted
    try:
        value = action.signature.dump(result.value if marked else result, tick)
    except Unsavable as error:
        raise _unsavable(action, str(error)) from None
    return redact(value), marked or action.untrusted


def _unsavable(action: Action, reason: str) -> Failed:
    return Failed(reason, "no" if action.repeatable else "yes", severity="firm")


async def _within(seconds: float, attempt: Awaitable[ActionResult], step: StepContext) -> ActionResult:
    """Time an attempt out, but not for time that a person took, or in which other work held up the event loop."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def expire(extensions: int) -> None:
        nonlocal timer
        late = loop.time() - timer.when()
        if step.is_asking():
            timer = loop.call_later(seconds, expire, extensions)
        elif late > _LATE_SECONDS and extensions:
            timer = loop.call_later(min(late, seconds), expire, extensions - 1)
        else:
            limit.reschedule(0)

    timer = loop.call_later(seconds, expire, _MAX_EXTENSIONS)
    try:
        async with asyncio.timeout(None) as limit:
            return await attempt
    except TimeoutError as error:
        if limit.expired():
            raise InDoubt(f"it timed out after {seconds:g} seconds") from error
        raise
    finally:
        timer.cancel()


def _watch(future: Future[Any]) -> asyncio.Future[None]:
    """Done when `future` is. Cancelling it leaves `future` alone, and its loop may close meanwhile."""
    loop = asyncio.get_running_loop()
    ended = loop.create_future()

    def end() -> None:
        if not ended.done():
            ended.set_result(None)

    def tell(_: object) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(end)

    future.add_done_callback(tell)
    return ended
