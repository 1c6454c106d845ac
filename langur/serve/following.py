"""Following a run: its stored events, and between them the model's text, which is not stored."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from langur import protocol
from langur.graph import CognitionGraph, events
from langur.graph.codec import Blobs, unpack_event
from langur.graph.migrations import implied_events
from langur.serve.history import ENDED, Place, events_in, wake_time
from langur.serve.mapping import to_ask_user, to_closing_event, to_text_delta, to_wire_event, to_wire_status
from langur.store import Store

POLL_SECONDS = 0.5  # for changes that another process makes
_BATCHED_TURNS = 4  # of the event loop
_MAX_PIECES = 10_000  # kept for a slow client. It can tell from the offsets that it has missed some

Followed = tuple[Place | None, protocol.Event]  # an event that is not stored has no place


class _Subscriber:
    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.pieces: deque[events.TextStreamed] = deque(maxlen=_MAX_PIECES)

    async def wait(self) -> None:
        """Wait for a change. A busy event loop waits a little longer, so that several share one read and one send."""
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self.changed.wait()
        began = time.monotonic()
        await asyncio.sleep(0)
        one_turn = time.monotonic() - began
        await asyncio.sleep(min(_BATCHED_TURNS * one_turn, POLL_SECONDS))

    def take_text(self, step: str | None = None) -> Iterator[Followed]:
        """Take the pieces that have come: all of them, or up to the last one of `step`."""
        count = max((at for at, piece in enumerate(self.pieces, 1) if step in (None, piece.step)), default=0)
        for piece in [self.pieces.popleft() for _ in range(count)]:
            yield None, to_text_delta(piece)


class Followers:
    """The clients that follow runs. A runner in this process tells them of changes, so they need not poll."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_run: dict[str, set[_Subscriber]] = {}
        self.closing = False

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._by_run

    def notify(self, run_id: str, event: events.Event | None = None) -> None:
        for follower in self._by_run.get(run_id, ()):
            if isinstance(event, events.TextStreamed):
                follower.pieces.append(event)
            follower.changed.set()

    async def follow(self, graph: CognitionGraph, after: Place) -> AsyncGenerator[Followed | None, None]:
        """Yield the events after a place until the run ends, and None at each pause. `graph` is as the run began."""
        number = 1
        with self._following(graph.run.id) as follower:
            while not self.closing:
                follower.changed.clear()
                entries, blobs = self._store.read(graph.run.id, number)
                last = after
                for last, stored in events_in(entries, number):
                    event = _apply(stored, blobs, graph)
                    if event is None or last <= after:
                        continue
                    if isinstance(event, protocol.ToolResult):
                        for piece in follower.take_text(event.step):
                            yield piece
                    yield last, event
                number += len(entries)
                if graph.status in ENDED:
                    if last > after:
                        yield last, to_closing_event(graph)
                    return
                for piece in follower.take_text():
                    yield piece
                yield None
                await follower.wait()

    @contextmanager
    def _following(self, run_id: str) -> Iterator[_Subscriber]:
        followers = self._by_run.setdefault(run_id, set())
        followers.add(follower := _Subscriber())
        try:
            yield follower
        finally:
            followers.remove(follower)
            if not followers:
                del self._by_run[run_id]


def _apply(stored: dict[str, Any], blobs: Blobs, graph: CognitionGraph) -> protocol.Event | None:
    """Apply a stored event, and return what a client is told of it."""
    before = to_wire_status(graph.status)
    event = unpack_event(stored, blobs)
    for one in (event, *implied_events(stored, graph)):
        one.apply(graph)
    if isinstance(event, events.Requested):
        return to_ask_user(event.request, graph)
    if graph.status not in ENDED and to_wire_status(graph.status) != before:
        return protocol.StatusChanged(status=to_wire_status(graph.status), wake_at=wake_time(graph))
    return to_wire_event(event, graph)
