"""The server's runs. Their state is in the store alone, so it does not matter where they run or who restarts."""

import asyncio
import json
from functools import partial
from pathlib import Path
from typing import Any

from cuid2 import create_id

from langur.agent import Langur
from langur.agent.stored import StoredRun
from langur.data.texts import digest, to_text
from langur.errors import Conflict, LangurError
from langur.graph import CognitionGraph
from langur.protocol import bodies
from langur.saving.plan_file import is_plan_file
from langur.serve.following import Followers
from langur.serve.history import ENDED, RESUMABLE, UNDER_WAY, StoredHistory, requeue
from langur.serve.listing import RunIndex
from langur.serve.mapping import to_run_detail, to_wire_status
from langur.serve.operator import equip, notifiers, open_run, warm_up
from langur.serve.runner import LocalRunner, Runner
from langur.settings import Settings
from langur.store import RunInfo, Store
from langur.system.threads import in_thread

MAX_QUEUED = 10_000


class NotFound(LangurError):
    """There is no such run or session."""


class Busy(LangurError):
    """The server has all that it can take. Try again later."""


def is_ours(id: str, prefix: str) -> bool:
    """Say whether the server with this prefix could have made a run's or a session's id."""
    return id.startswith(prefix) and id.removeprefix(prefix).isalnum()


class Runs:
    """What the routes can do with runs. They are handed to `runner`, or with None are run in this process."""

    def __init__(
        self,
        settings: Settings,
        options: dict[str, Any],
        slots: asyncio.Semaphore,
        runner: Runner | None,
        link: str | None,
    ) -> None:
        self._settings, self._options = settings, options
        self.store: Store = options["store"]
        # A store may be shared with the command line and with servers of other folders, whose runs must be left alone.
        place = settings.workspace or str(settings.connectors.get("workspace", {}).get("path"))
        self.prefix = f"s{digest(place if '://' in place else str(Path(place).expanduser().resolve()))[:7]}-"
        self.index, self.followers = RunIndex(self.store, self.prefix), Followers(self.store)
        open = partial(open_run, settings, options=options)
        self._local = LocalRunner(open, self.store, slots, self.followers, notifiers(settings, link))
        self.runner: Runner = self._local if runner is None else runner
        self._setting_alarms: asyncio.Task[None] | None = None

    async def take_up(self) -> None:
        """Go on with the runs that were under way when the server last stopped, and wake those that sleep on time."""
        runs = self.index.all()
        for run in reversed(runs):
            if run.status in UNDER_WAY:
                await self.runner.start(run.id)
        if self.runner is self._local:  # another runner has timers of its own
            self._setting_alarms = asyncio.create_task(self._set_alarms(runs))

    async def close(self) -> None:
        if self._setting_alarms:
            self._setting_alarms.cancel()
        await self.runner.close()

    async def _set_alarms(self, runs: list[RunInfo]) -> None:
        """Find the runs that sleep. Every waiting run must be read for this, so the server does not wait for it."""
        sleepers = await in_thread(self.index.sleepers, runs)
        for run_id, wake_at in sleepers.items():
            self._local.wake_at(run_id, wake_at)
        if sleepers:
            await warm_up()

    def is_at(self, run_id: str, entries: int) -> bool:
        """Say whether a run has exactly this many entries, without reading the earlier ones."""
        return is_ours(run_id, self.prefix) and entries > 0 and len(self.store.read(run_id, entries - 1)[0]) == 1

    def read(self, run_id: str, *, upto: int | None = None) -> StoredHistory:
        history = StoredHistory.read(self.store, run_id, upto=upto) if is_ours(run_id, self.prefix) else None
        if history is None:
            raise NotFound(f"There is no run {run_id!r:.80}.")
        return history

    async def create(self, new: bodies.NewRun, key: str | None) -> tuple[bodies.RunDetail, bool]:
        """Return the run, which is durable, and whether it is new. The same key always leads to the same run."""
        run_id = self.prefix + (create_id() if key is None else digest(key)[:24])
        if key is not None and (first := StoredRun.read(self.store, run_id, upto=1)):
            is_same = _request_digest(first.journal.graph) == _request_digest(self._agent(new, store=None).graph)
            if not is_same or (new.preview and not first.document.options.confirm):
                raise Conflict("This Idempotency-Key was used for another run.")
            if (history := self.read(run_id)).status == "new":  # the first try may have ended before the handover
                await self.runner.start(run_id)
            return to_run_detail(history.graph, history.answers()), False
        if len(self._local) >= MAX_QUEUED:
            raise Busy(f"{MAX_QUEUED:,} runs are queued or running. Try again later.")
        agent = self._agent(new, run_id=run_id).enter()
        detail = to_run_detail(agent.graph)
        if self.runner is self._local:
            self._local.adopt(agent)
        else:
            await self.runner.start(run_id)
        return detail, True

    async def answer(self, run_id: str, call_id: str, decision: bodies.RequestAnswer) -> StoredHistory:
        history = self.read(run_id)
        if history.status in ENDED or all(request.id != call_id for request in history.graph.requests()):
            raise Conflict(_why_not_waiting(history, call_id))
        await self.runner.answer(run_id, call_id, decision.value, result=decision.result, reason=decision.reason)
        return self.read(run_id)

    async def cancel(self, run_id: str) -> StoredHistory:
        if self.read(run_id).status not in ENDED:
            await self.runner.cancel(run_id)
        return self.read(run_id)

    async def resume(self, run_id: str) -> StoredHistory:
        history = self.read(run_id)
        if history.status not in RESUMABLE:
            status = to_wire_status(history.status)
            raise Conflict(f"The run {run_id!r} is {status}. Only one that failed or lacks its actions can be resumed.")
        requeue(self.store, run_id)
        await self.runner.start(run_id)
        return self.read(run_id)

    def download(self, run_id: str) -> str:
        self.read(run_id, upto=1)
        return Langur(store=self.store, run_id=run_id).to_json()

    def _agent(self, new: bodies.NewRun, **own: Any) -> Langur:
        options: dict[str, Any] = self._options | own | {"inputs": new.inputs}
        if new.preview:
            options["confirm"] = True
        if new.plan and is_plan_file(new.plan):
            if new.task is not None:
                raise LangurError("A plan file has its own task. Leave out `task`.")
            agent = Langur.from_json(new.plan, confine=True, **options)
        elif new.agent is None:
            agent = Langur(new.task, plan=new.plan, **options)
        else:
            saved = json.dumps(new.agent)
            if new.fresh:
                saved = Langur.from_json(saved, confine=True).fresh().to_json()
            agent = Langur.from_json(saved, confine=True, **options)
        return equip(agent, self._settings, is_new=True)


def _why_not_waiting(history: StoredHistory, call_id: str) -> str:
    for request, answer in history.answers():
        if request.id == call_id:
            return f"This answer was not taken: the request was answered already, with {to_text(answer.answer):.200}."
    return f"No request {call_id!r:.80} is waiting: it was never made, was withdrawn, or its run has ended."


def _request_digest(graph: CognitionGraph) -> str:
    """Hash what a client asked for. Secrets are left out, since their placeholders differ each time."""
    run = graph.run
    inputs = {name: value for name, value in run.inputs.items() if not (type(value) is str and value in run.secrets)}
    return digest([[(task.goal, task.plan, task.draft, task.state) for task in graph.roots], inputs, run.steps])
