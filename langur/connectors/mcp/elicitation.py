"""A server's questions, put to the person as questions of the step whose call caused them.

Since protocol 2026-07-28, a call ends with its questions and is sent again with the answers. An older server asks in
mid-call, and does not say which call is asking.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mcp import types

from langur.connectors.mcp.listing import checked_schema
from langur.data.texts import preview
from langur.system.step import current_step
from langur.system.threads import on_background_loop

T = TypeVar("T")
ElicitReply = types.ElicitResult | types.ErrorData
MAX_QUESTION = 2000
_YES_OR_NO = {"type": "boolean"}
_MID_CALL = "The tool is already running. If the run stops for this answer, the tool starts again from its beginning."
_caller: ContextVar["McpCaller | None"] = ContextVar("caller", default=None)


class McpCaller:
    """One call, seen from its action: it waits for the result, and answers questions meanwhile."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._questions: asyncio.Queue[tuple[types.ElicitRequestParams, bool, Future[ElicitReply]] | None]
        self._questions = asyncio.Queue()
        self.abandoned = False

    async def run(self, call: Coroutine[Any, Any, T]) -> T:
        """Make the call on the background loop.

        If the step ends to wait for an answer, the call is cancelled and its question gets no reply, since a tool may
        take any reply as permission to go on.
        """
        token = _caller.set(self)
        running = asyncio.ensure_future(on_background_loop(call))
        _caller.reset(token)
        running.add_done_callback(lambda _: self._questions.put_nowait(None))
        try:
            while question := await self._questions.get():
                params, mid_call, reply = question
                answer = await self._answer(params, mid_call)
                if reply.set_running_or_notify_cancel():
                    reply.set_result(answer)
            return running.result()
        finally:
            self.abandoned = running.cancel()
            if not self.abandoned and not running.cancelled():
                running.exception()  # or asyncio logs a failure that came while the person was being asked

    async def put(self, params: types.ElicitRequestParams, *, mid_call: bool) -> ElicitReply:
        """Hand a question over from the background loop, and wait for the reply."""
        reply: Future[ElicitReply] = Future()
        self._loop.call_soon_threadsafe(self._questions.put_nowait, (params, mid_call, reply))
        return await asyncio.wrap_future(reply)

    async def _answer(self, params: types.ElicitRequestParams, mid_call: bool) -> ElicitReply:
        if (step := current_step()) is None:
            return _refusal("There is nobody to ask outside a run.")
        lines = [preview(params.message, MAX_QUESTION)]
        form: dict[str, Any] = {}
        try:
            if params.mode == "url":
                lines.append(f"If you trust this address, open it, and answer yes when you have finished: {params.url}")
            elif params.requested_schema.get("properties"):
                form = checked_schema(params.requested_schema)
            answer = await step.ask("\n".join([*lines, _MID_CALL] if mid_call else lines), form or _YES_OR_NO)
            if answer is None or answer is False:
                return types.ElicitResult(action="decline")
            if params.mode == "url":
                return types.ElicitResult(action="accept")
            return types.ElicitResult(action="accept", content=answer if form else {})
        except ValueError as error:
            return _refusal(f"The question cannot be answered: {error}")


class QuestionRouter:
    """Finds the call that a session's question belongs to. It runs on the background loop."""

    def __init__(self) -> None:
        self._callers: set[McpCaller | None] = set()
        self._unplaced = 0  # questions whose call is not known yet
        self._changed = asyncio.Event()

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._callers.add(caller := _caller.get())
        try:
            yield
        finally:
            self._callers.discard(caller)
            self._notify()

    async def elicit(self, context: Any, params: types.ElicitRequestParams) -> ElicitReply:
        if caller := _caller.get():  # the SDK answers a finished call's questions in that call's own context
            return await caller.put(params, mid_call=False)
        if caller := await self._only_caller():
            return await caller.put(params, mid_call=True)
        return _refusal("Langur cannot tell which of its calls is asking. Mark the tool with concurrency=1.")

    async def _only_caller(self) -> McpCaller | None:
        """Wait until the other calls have ended. Give up if they are asking too, or if one was abandoned."""
        candidates = {caller for caller in self._callers if caller}
        self._unplaced += 1
        try:
            while len(left := candidates & self._callers) > self._unplaced:
                await self._changed.wait()
        finally:
            self._unplaced -= 1
        if len(left) != 1 or any(caller.abandoned for caller in candidates):
            return None
        return left.pop()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _refusal(message: str) -> types.ErrorData:
    return types.ErrorData(code=types.INVALID_REQUEST, message=message)
