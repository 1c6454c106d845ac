"""The list of a server's runs: search, filters and pages."""

import logging
from dataclasses import dataclass, replace

from langur.errors import LangurError
from langur.graph.caught import summarize_errors
from langur.graph.events import Requested
from langur.protocol import bodies
from langur.serve.history import ENDED, RESUMABLE, StoredHistory, events_in, wake_time
from langur.serve.mapping import needs_person, to_wire_status
from langur.store import RunInfo, Store

_MAX_REMEMBERED = 100_000
log = logging.getLogger("langur")


@dataclass(frozen=True)
class _Facts:
    """What the list shows of a run that only its events can tell, as of its first `entries`."""

    updated: float = 0.0
    entries: int = 0
    needs_person: bool = False
    wake_at: float | None = None
    error_summary: str | None = None


class RunIndex:
    """The runs whose ids begin with `prefix`. A run is read only if the store's own list cannot tell enough."""

    def __init__(self, store: Store, prefix: str) -> None:
        self._store, self._prefix = store, prefix
        self._known: dict[str, _Facts] = {}

    def all(self) -> list[RunInfo]:
        return [run for run in self._store.runs() if run.id.startswith(self._prefix)]

    def find(self, query: bodies.RunQuery) -> bodies.RunList:
        found = self.all()
        if query.status:
            found = [run for run in found if to_wire_status(run.status) == query.status]
        for word in query.search.casefold().split():
            found = [run for run in found if word in run.task.casefold() or word in run.id]
        if query.needs_person is not None:
            found = [run for run in found if self._needs_person(run) == query.needs_person]
        page = found[query.offset : query.offset + query.limit]
        return bodies.RunList(runs=[self._summary(run) for run in page], total=len(found))

    def sleepers(self, runs: list[RunInfo]) -> dict[str, float]:
        """Return the Unix time at which each of these runs wakes, by its id, for those that sleep."""
        waiting = (run for run in runs if run.status == "waiting")
        return {run.id: wake_at for run in waiting if (wake_at := self._facts(run).wake_at) is not None}

    def _summary(self, run: RunInfo) -> bodies.RunSummary:
        return bodies.RunSummary(
            id=run.id,
            title=run.task,
            task=run.task,
            status=to_wire_status(run.status),
            needs_person=self._needs_person(run),
            can_resume=run.status in RESUMABLE,
            wake_at=self._facts(run).wake_at if run.status == "waiting" else None,
            error_summary=self._facts(run).error_summary if run.status == "done" else None,
            created=run.created,
            updated=run.updated,
        )

    def _needs_person(self, run: RunInfo) -> bool:
        if run.status in (*ENDED, "new"):
            return False
        if run.status == "stalled":
            return True
        return self._facts(run).needs_person

    def _facts(self, run: RunInfo) -> _Facts:
        try:
            return self._current_facts(run)
        except LangurError as error:  # one damaged run must not take the list with it. Opening it says what is wrong
            log.warning("The run %s cannot be read: %s", run.id, error)
            return _Facts()

    def _current_facts(self, run: RunInfo) -> _Facts:
        facts = self._known.get(run.id)
        if facts and facts.updated == run.updated:  # its status is the same
            if run.status in ("done", "waiting"):
                return facts
            added = self._store.read(run.id, facts.entries)[0]
            may_ask = any(event["type"] == Requested.__name__ for _, event in events_in(added, facts.entries))
            if not added or not (may_ask or facts.needs_person):
                return self._remember(run, replace(facts, entries=facts.entries + len(added)))
        if (history := StoredHistory.read(self._store, run.id)) is None:  # deleted just now
            return _Facts()
        graph = history.graph
        facts = _Facts(run.updated, history.entries, needs_person(graph), wake_time(graph), summarize_errors(graph))
        return self._remember(run, facts)

    def _remember(self, run: RunInfo, facts: _Facts) -> _Facts:
        if len(self._known) >= _MAX_REMEMBERED:
            self._known.clear()
        self._known[run.id] = facts
        return facts
