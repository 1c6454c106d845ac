"""The HTTP routes for runs."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from langur import protocol, view
from langur.protocol import bodies
from langur.serve.description import ROUTES
from langur.serve.following import Followed
from langur.serve.history import StoredHistory
from langur.serve.mapping import to_run_detail
from langur.serve.runs import Runs
from langur.system.threads import in_thread

KEEP_ALIVE_SECONDS = 15
UNBUFFERED = {"X-Accel-Buffering": "no"}  # or a proxy would hold a stream back
_EVENTS = "text/event-stream"
_VERSION = re.compile(r'(?:W/)?"([0-9]{1,9})"')  # a run's ETag is the number of its entries


def route(router: APIRouter, name: str, **options: Any) -> Callable[[Any], Any]:
    method, path = name.split()
    return router.api_route(path, methods=[method], summary=ROUTES[name], **options)


def run_routes(runs: Runs) -> APIRouter:
    router = APIRouter(tags=["runs"])
    replayed = {200: {"model": bodies.RunDetail, "description": "The run that this key started before"}}

    @route(router, "POST /v1/runs", status_code=201, responses=replayed)
    async def start_run(
        new: bodies.NewRun,
        response: Response,
        idempotency_key: Annotated[str | None, Header(min_length=1, max_length=256)] = None,
    ) -> bodies.RunDetail:
        run, is_new = await runs.create(new, idempotency_key)
        response.status_code, response.headers["Location"] = 201 if is_new else 200, f"/v1/runs/{run.id}"
        return run

    @route(router, "GET /v1/runs")
    async def list_runs(query: Annotated[bodies.RunQuery, Query()]) -> bodies.RunList:
        return await in_thread(runs.index.find, query)

    unchanged = {304: {"description": "The run is still at the version in If-None-Match"}}

    @route(router, "GET /v1/runs/{run_id}", response_model=bodies.RunDetail, responses=unchanged)
    async def inspect_run(run_id: str, if_none_match: Annotated[str, Header()] = "") -> Response:
        if (known := _VERSION.fullmatch(if_none_match)) and runs.is_at(run_id, int(known[1])):
            return Response(status_code=304, headers={"ETag": if_none_match})
        history = await in_thread(runs.read, run_id)  # a long run takes a while to read
        body = await in_thread(lambda: protocol.line_of(_detail(history)))
        return Response(body, media_type="application/json", headers={"ETag": f'"{history.entries}"'})

    stream = {200: {"description": "Each `data` is an event of /v1/schema", "content": {_EVENTS: {}}}}

    @route(router, "GET /v1/runs/{run_id}/events", response_class=StreamingResponse, responses=stream)
    async def follow_run(
        run_id: str, last_event_id: Annotated[str, Header(pattern=r"^[0-9]{1,12}\.[0-9]{1,12}$")] = "0.0"
    ) -> Response:
        begun = runs.read(run_id, upto=1).graph
        entry, place = map(int, last_event_id.split("."))
        chunks = _server_sent(runs.followers.follow(begun, (entry, place)))
        return StreamingResponse(chunks, media_type=_EVENTS, headers=UNBUFFERED)

    @route(router, "GET /v1/runs/{run_id}/agent")
    async def download_run(run_id: str) -> Response:
        return Response(await in_thread(runs.download, run_id), media_type="application/json")

    @route(router, "GET /v1/runs/{run_id}/snapshot")
    async def draw_run(run_id: str) -> Response:
        snapshot = await in_thread(lambda: json.dumps(view.snapshot(runs.read(run_id).graph)))
        return Response(snapshot, media_type="application/json")

    @route(router, "POST /v1/runs/{run_id}/requests/{call_id}")
    async def answer_request(run_id: str, call_id: str, decision: bodies.RequestAnswer) -> bodies.RunDetail:
        return _detail(await runs.answer(run_id, call_id, decision))

    @route(router, "POST /v1/runs/{run_id}/cancel")
    async def cancel_run(run_id: str) -> bodies.RunDetail:
        return _detail(await runs.cancel(run_id))

    @route(router, "POST /v1/runs/{run_id}/resume")
    async def resume_run(run_id: str) -> bodies.RunDetail:
        return _detail(await runs.resume(run_id))

    return router


def _detail(history: StoredHistory) -> bodies.RunDetail:
    return to_run_detail(history.graph, history.answers())


async def _server_sent(followed: AsyncGenerator[Followed | None, None]) -> AsyncIterator[bytes]:
    """Format events, and send them in batches: at each pause, and after every hundred."""
    batch: list[bytes] = []
    sent = time.monotonic()
    async with aclosing(followed):
        async for found in followed:
            if found:
                place, event = found
                id = f"{place[0]}.{place[1]}" if place else None
                batch.append(format_sse_event(data_str=protocol.line_of(event).rstrip(), event=event.type, id=id))
                is_due = len(batch) >= 100
            else:
                is_due = bool(batch) or time.monotonic() - sent > KEEP_ALIVE_SECONDS
            if is_due:
                yield b"".join(batch) or b": waiting\n\n"
                batch, sent = [], time.monotonic()
                await asyncio.sleep(0)  # a long history must not hold up the other clients
    yield b"".join(batch)
