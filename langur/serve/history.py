"""A run as its store has it. Reading needs no ownership, so it works wherever the run is being run."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langur.agent.stored import StoredRun
from langur.graph import CognitionGraph
from langur.graph.codec import unpack_event
from langur.graph.events import Answered, Noted, Requested, RunStopped, StepFailed
from langur.graph.nodes import Request, Step
from langur.graph.transitions import RunStatus
from langur.runtime.journal import Journal
from langur.store import Store

ENDED = ("done", "failed", "cancelled")
UNDER_WAY = ("new", "running", "paused", "interrupted", "answered", "stalled")  # what a restart takes up again
RESUMABLE = ("failed", "stalled")

Place = tuple[int, int]  # an entry's number, and an event's place in it


@dataclass(frozen=True)
class StoredHistory:
    """A run's graph, as of its first `entries`."""

    store: Store
    journal: Journal

    @classmethod
    def read(cls, store: Store, run_id: str, *, upto: int | None = None) -> "StoredHistory | None":
        stored = StoredRun.read(store, run_id, upto=upto)
        return cls(store, stored.journal) if stored else None

    @property
    def graph(self) -> CognitionGraph:
        return self.journal.graph

    @property
    def status(self) -> RunStatus:
        return self.graph.status

    @property
    def entries(self) -> int:
        return self.journal.entries

    @property
    def error(self) -> str | None:
        return error_of(self.graph)

    def answers(self) -> Iterator[tuple[Request, Answered]]:
        """Pair each answer with its request, oldest first. The graph forgets a request once it is settled."""
        asked: dict[tuple[str, str], Request] = {}
        entries, blobs = self.store.read(self.graph.run.id)
        for _, stored in events_in(entries[: self.entries], 0):
            if stored["type"] not in (Requested.__name__, Answered.__name__):
                continue
            event = unpack_event(stored, blobs)
            if isinstance(event, Requested):
                asked[event.request.kind, event.request.node] = event.request
            elif isinstance(event, Answered) and (request := asked.get((event.kind, event.node))):
                yield request, event


def error_of(graph: CognitionGraph) -> str | None:
    """Say why a run failed or stalled."""
    if graph.status not in RESUMABLE:
        return None
    noted = (graph.roots[0].notes or {}).get("error")
    faults = (graph.explain(task.fault) for task in graph.roots if task.fault)
    return str(noted or next(faults, "The run failed."))


def wake_time(graph: CognitionGraph) -> float | None:
    """Return the Unix time at which a run that has stopped to sleep can go on."""
    return min(graph.run.timers.values(), default=None) if graph.status == "waiting" else None


def uncertain_writes(graph: CognitionGraph) -> list[Step]:
    """List the writes whose outcome nobody knows, in a run that has stopped and so will not ask about them."""
    if graph.status not in ("cancelled", *RESUMABLE):
        return []
    return [step for step in graph.steps() if step.does and step.state in ("running", "in_doubt")]


def events_in(entries: list[str], start: int) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Yield the events, as they are stored, in entries that are numbered from `start`."""
    for number, entry in enumerate(entries, start):
        if number == 0:  # the saved agent that the run began as
            continue
        for place, event in enumerate(json.loads(entry)):
            yield (number, place), event


def conclude(store: Store, run_id: str, status: RunStatus, error: str | None = None) -> None:
    """Record how a run that nobody is running came to stop. Raises Conflict if somebody is."""
    with store.own(run_id):
        history = StoredHistory.read(store, run_id)
        if history is None or (history.status, history.error) == (status, error):
            return
        gives_cause = history.status == status == "failed" and error is not None
        if history.status in ENDED and not gives_cause:
            return
        if status == "cancelled":
            _end_running_steps(history.journal)
        _stop(history.journal, status, error)


def requeue(store: Store, run_id: str) -> None:
    """Record that a failed or stalled run is to go on, so that a restart takes it up too."""
    with store.own(run_id):
        history = StoredHistory.read(store, run_id)
        if history and history.status in RESUMABLE:
            _stop(history.journal, "interrupted", None)


def _end_running_steps(journal: Journal) -> None:
    for step in journal.graph.steps():
        if step.state != "running":
            continue
        if step.does:
            error = "the run was cancelled while it was under way, so it may have had its effect"
            journal.emit(StepFailed(step.id, error, time.time(), "maybe", in_doubt=True))
        else:
            journal.emit(StepFailed(step.id, "the run was cancelled", time.time()))


def _stop(journal: Journal, status: RunStatus, error: str | None) -> None:
    root = journal.graph.roots[0]
    if error != (root.notes or {}).get("error"):
        journal.emit(Noted(root.id, "error", error))
    journal.emit(RunStopped(status, 0.0))
    journal.flush()
