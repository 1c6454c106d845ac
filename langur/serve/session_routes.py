"""The HTTP routes for conversations, which live in the store and are held in memory only while in use."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from cuid2 import create_id
from fastapi import APIRouter, Body, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from langur import protocol
from langur.conversation import Conversation
from langur.protocol import bodies
from langur.serve.routes import UNBUFFERED, route
from langur.serve.runs import Busy, NotFound, is_ours
from langur.serve.sessions import Session

MAX_SESSIONS = 1000  # that have a turn under way
_LINES = "application/x-ndjson"


class Sessions:
    """The server's conversations. `open` makes one from its id, and those of this server begin with `prefix`."""

    def __init__(self, open: Callable[[str], Conversation], prefix: str, slots: asyncio.Semaphore) -> None:
        self._open, self._prefix, self._slots = open, prefix, slots
        self._busy: dict[str, Session] = {}

    def create(self, system_prompt: str) -> str:
        session_id = self._prefix + create_id()
        self._open(session_id).system_prompt = system_prompt
        return session_id

    def find(self, session_id: str) -> Session:
        if session := self._busy.get(session_id):
            return session
        if not is_ours(session_id, self._prefix) or not (conversation := self._open(session_id)).is_stored:
            raise NotFound(f"There is no session {session_id!r:.80}.")
        return Session(conversation, self._slots)

    def send(
        self, session_id: str, request: protocol.User | protocol.SetSystemPrompt, emit: Callable[[protocol.Event], None]
    ) -> asyncio.Task[None]:
        if session_id not in self._busy and len(self._busy) >= MAX_SESSIONS:
            raise Busy(f"{MAX_SESSIONS:,} sessions have a turn under way. Try again later.")
        self._busy[session_id] = session = self.find(session_id)

        def release(_: object) -> None:
            if not session.tasks and self._busy.get(session_id) is session:
                del self._busy[session_id]

        task = session.send(request, emit)
        task.add_done_callback(release)
        return task

    async def delete(self, session_id: str) -> None:
        session = self.find(session_id)
        await session.close()
        session.conversation.delete()

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._busy.values()))


def session_routes(sessions: Sessions) -> APIRouter:
    router = APIRouter(tags=["conversations"])

    @route(router, "POST /v1/sessions", status_code=201)
    async def open_session(new: bodies.NewSession | None = None) -> bodies.SessionOpened:
        new = new or bodies.NewSession()
        session_id = sessions.create("\n".join(filter(None, (new.system_prompt, new.append_system_prompt))))
        ignored = [key for key in ("model", "yolo") if getattr(new, key)]
        return bodies.SessionOpened(session_id=session_id, ignored=ignored)

    @route(router, "GET /v1/sessions/{session_id}")
    async def inspect_session(session_id: str) -> bodies.SessionDetail:
        session = sessions.find(session_id)
        turns = [
            bodies.EarlierTurn(text=turn.text, run_id=turn.run_id, done=turn.done, value=turn.value)
            for turn in session.conversation.history
        ]
        return bodies.SessionDetail(
            session_id=session_id,
            system_prompt=session.conversation.system_prompt,
            busy=bool(session.tasks),
            turns=turns,
            request=session.request,
        )

    replies = {200: {"model": bodies.AnswerTaken, "description": "Events, one a line", "content": {_LINES: {}}}}

    @route(router, "POST /v1/sessions/{session_id}", responses=replies)
    async def send_request(session_id: str, request: Annotated[protocol.Request, Body()]) -> Response:
        if isinstance(request, protocol.Answer):
            sessions.find(session_id).answer(request)
            return JSONResponse(bodies.AnswerTaken().model_dump())
        return _TurnResponse(sessions, session_id, request)

    @route(router, "DELETE /v1/sessions/{session_id}")
    async def close_session(session_id: str) -> bodies.Ok:
        await sessions.delete(session_id)
        return bodies.Ok()

    return router


class _TurnResponse(StreamingResponse):
    """Start serving a request, and stream its events. If the client hangs up, cancel it, unless it asked otherwise."""

    def __init__(self, sessions: Sessions, session_id: str, request: protocol.User | protocol.SetSystemPrompt) -> None:
        self._events: asyncio.Queue[protocol.Event] = asyncio.Queue()
        self._is_heard = True
        self._keep_running = isinstance(request, protocol.User) and request.keep_running
        self._task = sessions.send(session_id, request, self._emit)
        super().__init__(self._lines(), media_type=_LINES, headers=UNBUFFERED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._is_heard = False
            if not self._keep_running:
                self._task.cancel()

    def _emit(self, event: protocol.Event) -> None:
        if self._is_heard:
            self._events.put_nowait(event)

    async def _lines(self) -> AsyncIterator[str]:
        while not isinstance(event := await self._events.get(), protocol.Closing):
            yield protocol.line_of(event)
        yield protocol.line_of(event)
