"""The one place where a graph changes: an event is applied, committed, and only then announced.

With a store, the events of one turn of the event loop share a commit, even those of different runs. Before a step calls
its action it waits, through `checkpoint`, for any event whose `needs_commit` is true. Other events, such as those of
reads, may wait a moment for more to join them.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from typing import ClassVar

from langur.errors import LangurError, StoreError
from langur.graph import CognitionGraph
from langur.graph.codec import Blobs, check_readable, pack, pack_event, unpack_event
from langur.graph.events import Event, TextStreamed
from langur.graph.migrations import implied_events
from langur.store import BatchingStore, Store

Listener = Callable[[Event], object]
COMMIT_INTERVAL = 0.01  # the least seconds between two commits that nothing waits for
log = logging.getLogger("langur")


class Journal:
    def __init__(self, graph: CognitionGraph) -> None:
        self.graph = graph
        self.listeners: list[Listener] = []
        self.changes = 0
        self.store: Store | None = None
        self.entries = 0  # how many of the store's entries the graph holds
        self._events: list[Event] = []  # not committed yet, like the next three
        self._texts: list[str] = []
        self._blobs: Blobs = {}
        self._needs_commit = False
        self._stored_status = graph.status
        self._next_commit = 0.0  # by the monotonic clock
        self._timer: asyncio.TimerHandle | None = None
        self._group: _GroupCommit | None = None

    def emit(self, event: Event) -> None:
        """Apply an event that Langur's own code made."""
        self.changes += 1
        if self.store is None:
            event.apply(self.graph)
            if self.listeners:
                self._announce(event)
            return
        text = pack_event(event, self._blobs)  # first, since the nodes in an event go on to change
        event.apply(self.graph)
        self._texts.append(text)
        self._events.append(event)
        self._needs_commit = self._needs_commit or event.needs_commit(self.graph)

    def emit_checked(self, event: Event) -> None:
        """Apply any worker's event, unless it could not be read back from a store."""
        try:
            check_readable(event)
        except ValueError as error:
            raise LangurError(f"The event {type(event).__name__} cannot be stored: {error}.") from None
        self.emit(event)

    def stream(self, event: TextStreamed) -> None:
        """Give a piece of a model's reply to the listeners that want it."""
        self._announce(event, only="wants_text")

    def flush(self) -> None:
        """Commit now. If that fails, the events are kept for the next try."""
        self._cancel_planned_commit()
        if self.store and self._texts:
            self._append(self.store)
            self._announce_all(self._take_committed())

    def flush_soon(self) -> None:
        """Commit at the next turn of the event loop, or after `COMMIT_INTERVAL` if no event needs it sooner."""
        if not self._texts or self._group:
            return
        delay = self._next_commit - time.monotonic()
        if self._needs_commit or delay <= 0:
            self._join_group()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(delay, self._join_group)

    async def commit(self) -> None:
        """Commit at the next turn of the event loop, along with other runs. If cancelled, commit at once."""
        if not self._texts:
            return
        entries = self.entries
        try:
            await asyncio.shield(self._join_group().ended)
        finally:
            if self.entries == entries:
                self.flush()  # if the group's commit failed, this says why

    async def checkpoint(self) -> None:
        """Return once every event that needs a commit has had one."""
        if not self._needs_commit:
            return
        entries = self.entries
        await asyncio.shield(self._join_group().ended)
        if self.entries == entries:
            self.flush()  # the group's commit failed, and this says why

    def begin(self, store: Store, document: object) -> None:
        """Put the run in a store, starting from this saved agent."""
        blobs: Blobs = {}
        store.create(self.graph.run.id, self.graph.title, pack(document, blobs), blobs)
        self.store, self.entries = store, 1

    def resume(self, store: Store, entries: list[str], blobs: Blobs) -> None:
        """Bring a graph that was made from a run's first entry up to date with the others."""
        for entry in entries:
            for stored in json.loads(entry):
                implied = implied_events(stored, self.graph)
                for event in (unpack_event(stored, blobs), *implied):
                    event.apply(self.graph)
        self.store, self.entries = store, 1 + len(entries)
        self._stored_status = self.graph.status

    def take_over(self, other: "Journal") -> None:
        """Go on from where another journal is, and forget what was not committed here."""
        self.graph, self.store, self.entries = other.graph, other.store, other.entries
        self._forget_uncommitted()

    def _join_group(self) -> "_GroupCommit":
        if self._group is None:
            assert self.store
            self._cancel_planned_commit()
            self._group = _GroupCommit.of(self.store)
            self._group.journals[self] = copy_context()
        return self._group

    def _cancel_planned_commit(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._group:
            del self._group.journals[self]
        self._timer = self._group = None

    def _append(self, store: Store) -> None:
        status = None if self.graph.status == self._stored_status else self.graph.status
        store.append(self.graph.run.id, self.entries, f"[{','.join(self._texts)}]", self._blobs, status)

    def _take_committed(self) -> list[Event]:
        events = self._events
        self.entries += 1
        self._next_commit = time.monotonic() + COMMIT_INTERVAL
        self._forget_uncommitted()
        return events

    def _forget_uncommitted(self) -> None:
        self._cancel_planned_commit()
        self._events, self._texts, self._blobs = [], [], {}
        self._needs_commit, self._stored_status = False, self.graph.status

    def _announce_all(self, events: list[Event]) -> None:
        # Only after their commit: a listener must never see an event that a crash could take back.
        if self.listeners:
            for event in events:
                self._announce(event)

    def _announce(self, event: Event, only: str | None = None) -> None:
        for listener in self.listeners:
            if only and not getattr(listener, only, False):
                continue
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on %s", event.type)


class _GroupCommit:
    """The journals that commit to one store at the next turn of an event loop, with one wait for the disk."""

    _next: ClassVar[dict[tuple[asyncio.AbstractEventLoop, int], "_GroupCommit"]] = {}

    def __init__(self, loop: asyncio.AbstractEventLoop, store: Store) -> None:
        self._key, self._store = (loop, id(store)), store
        # Each one's listeners are called in its own run's context, which holds that run's secrets and span.
        self.journals: dict[Journal, Context] = {}
        self.ended: asyncio.Future[None] = loop.create_future()
        self._next[self._key] = self
        loop.call_soon(self._commit)

    @classmethod
    def of(cls, store: Store) -> "_GroupCommit":
        loop = asyncio.get_running_loop()
        return cls._next.get((loop, id(store))) or cls(loop, store)

    def _commit(self) -> None:
        del self._next[self._key]
        self.ended.set_result(None)
        journals = dict(self.journals)
        for journal in journals:
            journal._cancel_planned_commit()
        if len(journals) > 1 and self._commit_together(journals):
            return
        for journal, context in journals.items():  # each alone, so that one run's conflict stops no other
            with suppress(StoreError):  # the next checkpoint, or the end of the run, tries again and raises
                context.run(journal.flush)

    def _commit_together(self, journals: dict[Journal, Context]) -> bool:
        if not isinstance(self._store, BatchingStore):
            return False
        try:
            with self._store.batch():
                for journal in journals:
                    journal._append(self._store)
        except StoreError:
            return False
        # All are brought up to date first, since a listener may reach into another of these runs.
        committed = [(journal, journal._take_committed()) for journal in journals]
        for journal, events in committed:
            journals[journal].run(journal._announce_all, events)
        return True
