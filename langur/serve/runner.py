"""How the server hands over a run that is already in the store, and the runner that does the work in this process."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from langur.agent import Langur
from langur.connector import Connector
from langur.data.secret import redact
from langur.errors import Conflict, LangurError, LoadError, StoreError
from langur.graph import CognitionGraph
from langur.graph.events import Event
from langur.graph.transitions import RunStatus
from langur.runtime.scheduler import GRACE_SECONDS
from langur.serve.alarms import Alarms
from langur.serve.history import ENDED, StoredHistory, conclude, wake_time
from langur.store import Store
from langur.telemetry.notifications import Notifier

MAX_SLEEP = 1.0  # seconds. A run that sleeps for longer is "waiting" until its alarm
KEEP_SECONDS = 3600.0  # that a run which waits for a person keeps connectors that hold state
MAX_KEPT = 32  # such runs at a time
_RETRY_SECONDS = 30.0
_MAX_ADOPTED = 256
log = logging.getLogger("langur")


class Runner(Protocol):
    """Called on the server's event loop. The server learns what came of a call from the store alone."""

    async def start(self, run_id: str) -> None:
        """See that the run goes on, and return without waiting for it. Harmless if it is going on already."""

    async def answer(
        self, run_id: str, request_id: str, value: Any, *, result: Any = None, reason: str | None = None
    ) -> None:
        """Commit the answer and go on. Raises Conflict if it is not waited for, and LangurError if it does not fit."""

    async def cancel(self, run_id: str) -> None:
        """Stop the run for good. Return once the store says so: see `history.conclude`."""

    async def close(self) -> None:
        """The server is stopping. Leave the runs so that they can be taken up again."""


class Audience(Protocol):
    """Whoever wants to hear of the runs of a `LocalRunner` as they change."""

    def __contains__(self, run_id: str) -> bool:
        """Say whether somebody follows this run now."""

    def notify(self, run_id: str, event: Event | None = None) -> None:
        """Hear that a run has changed, and of the event if there is one."""


@dataclass
class _ActiveRun:
    """A run that is queued, running, or waiting with connectors that hold state."""

    task: "asyncio.Task[None]" = field(init=False)
    agent: Langur | None = None  # from when it leaves the queue
    notifier: Notifier | None = None
    steerable: asyncio.Event = field(default_factory=asyncio.Event)  # it takes answers, or has stopped
    halt: RunStatus | None = None  # the status that it is being stopped with
    woken: asyncio.Event = field(default_factory=asyncio.Event)  # it got an answer or its alarm after it had stopped
    rounds: int = 0  # how often its scheduler has looked for work

    def should_stop(self, _: CognitionGraph) -> bool:
        self.rounds += 1
        self.steerable.set()
        return self.halt is not None


@dataclass(frozen=True)
class _Listener:
    """Pass a run's events on to the audience. The model is asked to stream only while somebody follows the run."""

    run_id: str
    audience: Audience

    @property
    def wants_text(self) -> bool:
        return self.run_id in self.audience

    def __call__(self, event: Event) -> None:
        self.audience.notify(self.run_id, event)


class LocalRunner:
    """Run on the caller's loop, each run in one of the `slots`.

    A run that waits or sleeps is not held in memory, unless it has used connectors that hold state.
    """

    def __init__(
        self,
        open: Callable[[str], Langur],
        store: Store,
        slots: asyncio.Semaphore,
        audience: Audience,
        notifier_of: Callable[[Langur], Notifier],
        max_kept: int = MAX_KEPT,
    ) -> None:
        self._open, self._store, self._slots = open, store, slots
        self._audience, self._notifier_of = audience, notifier_of
        self._active: dict[str, _ActiveRun] = {}
        self._adopted: dict[str, Langur] = {}
        self._kept, self._max_kept = 0, max_kept
        self._alarms = Alarms(self._wake)
        self._tasks: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._active)

    async def start(self, run_id: str) -> None:
        self._queue(run_id)

    def wake_at(self, run_id: str, deadline: float) -> None:
        """Go on with a run that was found sleeping at this Unix time, unless it has been taken up meanwhile."""
        if run_id not in self._alarms and run_id not in self._active:
            self._alarms.set(run_id, deadline)

    def adopt(self, agent: Langur) -> None:
        """Start the run that this agent has just stored. Unless the queue is long, that spares building it again."""
        if len(self._adopted) < _MAX_ADOPTED:
            self._adopted[agent.run_id] = agent
        self._queue(agent.run_id)

    def _wake(self, run_id: str) -> None:
        if active := self._active.get(run_id):
            active.woken.set()
            return
        try:
            if self._is_unfinished(run_id):
                self._queue(run_id)
        except StoreError as error:
            log.warning("The run %s cannot be woken yet: %s", run_id, error)
            self._alarms.set(run_id, time.time() + _RETRY_SECONDS)

    def _is_unfinished(self, run_id: str) -> bool:
        """Ask the store, since another process may have finished or cancelled a run that this one did not own."""
        history = StoredHistory.read(self._store, run_id)
        return history is not None and history.status not in ENDED

    def _queue(self, run_id: str) -> None:
        if run_id not in self._active:
            self._active[run_id] = active = _ActiveRun()
            active.task = asyncio.create_task(self._run(run_id, active))
            self._tasks.add(active.task)
            active.task.add_done_callback(self._tasks.discard)

    async def answer(
        self, run_id: str, request_id: str, value: Any, *, result: Any = None, reason: str | None = None
    ) -> None:
        while (active := self._active.get(run_id)) and active.agent and not active.steerable.is_set():
            await active.steerable.wait()
        if active and active.halt:
            raise Conflict(f"The run {run_id!r} is being stopped.")
        agent = active.agent if active and active.agent else self._open(run_id)
        rounds = active.rounds if active else 0
        agent.answer(request_id, value, result=result, reason=reason)
        if active and active.rounds == rounds:  # its scheduler has stopped, or it would have looked for work at once
            active.woken.set()
        self._audience.notify(run_id)
        await self.start(run_id)

    async def cancel(self, run_id: str) -> None:
        while active := self._active.get(run_id):
            await self._halt(run_id, active, "cancelled")
        conclude(self._store, run_id, "cancelled")
        self._alarms.cancel(run_id)
        self._audience.notify(run_id)

    async def close(self) -> None:
        self._alarms.cancel_all()
        await asyncio.gather(*(self._halt(run_id, active, "interrupted") for run_id, active in self._active.items()))
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._alarms.cancel_all()

    async def _halt(self, run_id: str, active: _ActiveRun, status: RunStatus) -> None:
        """Start nothing more, and give the writes under way a moment, so that they are not left in doubt."""
        active.halt = active.halt or status
        steps = active.agent.graph.steps() if active.agent and active.agent.graph.status == "running" else []
        if any(step.state == "running" and step.effect == "write" for step in steps):
            await asyncio.wait([active.task], timeout=GRACE_SECONDS)
        if self._active.get(run_id) is active and not active.task.cancelling():
            active.task.cancel()
        await asyncio.wait([active.task])
        if self._active.get(run_id) is active:  # cancelled while it was queued
            del self._active[run_id]
            self._adopted.pop(run_id, None)

    async def _run(self, run_id: str, active: _ActiveRun) -> None:
        async with AsyncExitStack() as slot:
            await slot.enter_async_context(self._slots)
            try:
                await self._drive(run_id, active)
                while await self._is_woken(active, slot) and self._is_unfinished(run_id):
                    await self._drive(run_id, active)
            except StoreError as error:  # it has another owner, or is taken up again at the next start
                log.warning("The run %s was left as it is: %s", run_id, error)
            finally:
                del self._active[run_id]
                active.steerable.set()
                self._audience.notify(run_id)
                if active.agent:
                    await active.agent.aclose()

    async def _is_woken(self, active: _ActiveRun, slot: AsyncExitStack) -> bool:
        """Say whether a run that has stopped is to go on with the same agent. If that holds state, wait to see."""
        if active.halt or (agent := active.agent) is None:
            return False
        if active.woken.is_set():
            return True
        if agent.graph.status != "waiting" or not (connectors := agent.stateful_connectors):
            return False
        active.steerable.set()
        sleeps = wake_time(agent.graph) is not None
        if sleeps and any(type(one).close is not Connector.close for one in connectors):
            return await active.woken.wait()  # in its slot, so that the slots also limit the browsers left open
        await slot.aclose()
        if not await (active.woken.wait() if sleeps else self._is_answered_soon(active)):
            names = ", ".join(one.name for one in connectors)
            log.warning("The run %s waits, and will get new connectors in place of: %s.", agent.run_id, names)
            return False
        await slot.enter_async_context(self._slots)
        return True

    async def _is_answered_soon(self, active: _ActiveRun) -> bool:
        if self._kept >= self._max_kept:
            return False
        self._kept += 1
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(active.woken.wait(), KEEP_SECONDS)
        finally:
            self._kept -= 1
        return active.woken.is_set()

    def _make_agent(self, run_id: str, active: _ActiveRun) -> Langur:
        active.agent = agent = self._adopted.pop(run_id, None) or self._open(run_id)
        active.notifier = self._notifier_of(agent)
        return agent.on(active.notifier).on(_Listener(run_id, self._audience))

    async def _drive(self, run_id: str, active: _ActiveRun) -> None:
        self._alarms.cancel(run_id)
        active.steerable.clear()
        active.woken.clear()
        try:
            agent = active.agent or self._make_agent(run_id, active)
            was_done = agent.result.status == "done"
            status = (await agent.arun(active.should_stop, max_sleep=MAX_SLEEP)).status
        except StoreError:
            raise
        except Exception as error:  # a plan that is refused, say, which leaves no trace in the graph
            if not isinstance(error, LangurError):
                log.exception("The run %s broke down", run_id)
            cause = redact(str(error) or type(error).__name__)
            is_news = active.agent is not None and active.agent.graph.status != "stalled"
            active.halt = "stalled" if _is_stalled(active.agent, error) else "failed"
            conclude(self._store, run_id, active.halt, cause)
            if active.notifier and is_news:
                active.notifier.failed()
        else:
            if was_done:
                conclude(self._store, run_id, "done")
            elif (deadline := wake_time(agent.graph)) is not None:
                self._alarms.set(run_id, deadline)
            elif status == "paused" and active.halt:
                conclude(self._store, run_id, active.halt)
            elif status == "paused" and not active.woken.is_set():
                conclude(self._store, run_id, "failed", "This agent has no worker that can take its task further.")


def _is_stalled(agent: Langur | None, error: Exception) -> bool:
    """Say whether the fault is this process's and not the run's: it lacks something that the run had before."""
    if agent is None:
        return True
    graph = agent.graph
    if graph.status == "failed":  # it did start
        return False
    has_run_here = graph.status != "new" and graph.run.steps > 0
    return has_run_here or (isinstance(error, LoadError) and graph.run.foreign is None)
