"""A worker: it takes each run that Temporal gives it as far as it can go without a person."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from langur.agent import Langur
from langur.data.secret import redact
from langur.distributed.cluster import CANCEL, Cluster
from langur.distributed.workflow import ADVANCE, RunWorkflow
from langur.errors import Conflict
from langur.graph import CognitionGraph
from langur.graph.events import Event
from langur.serve.history import ENDED, StoredHistory, wake_time
from langur.serve.operator import notifiers, open_run, warm_up
from langur.serve.runner import LocalRunner
from langur.settings import Settings
from langur.store import Store
from langur.telemetry.notifications import Notifier

_BEAT_SECONDS = 1.0
_LOOK_SECONDS = 0.5
log = logging.getLogger("langur")


async def work(
    settings: Settings, address: str, stop: asyncio.Event, *, runs: int = 50, ready: Callable[[], object] = bool
) -> None:
    """Work on the runs that a server hands out.

    Args:
        settings: The model, connectors, guard and store.
        address: Temporal's `host:port`.
        stop: When it is set, the worker hands its runs back and returns.
        runs: The most runs to work on at once.
        ready: Is called when the worker has started.
    """
    cluster = Cluster(settings, address)
    settings.components()  # a faulty setting must stop this worker, not fail each run that it is given
    notifier_of = notifiers(settings)
    await warm_up()

    @activity.defn(name=ADVANCE)
    async def advance(run_id: str) -> bool:
        beating = asyncio.create_task(_beat())
        try:
            with cluster.store.take(run_id, activity.info().started_time.timestamp()) as store:
                graph = await _RunAttempt(settings, cluster, store, run_id, notifier_of).make()
            status = graph.status if graph else "cancelled"
            if graph and (wake_at := wake_time(graph)) is not None:
                await _tell_of_sleep(wake_at)
        except Exception as error:
            log.warning("The run %s is handed back: %s", run_id, redact(str(error)))
            status = "interrupted"
        finally:
            beating.cancel()
        if status not in (*ENDED, "waiting"):  # an error's own words may hold data, and would be kept in the history
            raise ApplicationError(
                "The run was handed back. See the worker's log.", category=ApplicationErrorCategory.BENIGN
            )
        return status in ENDED

    worker = Worker(
        await cluster.client(),
        task_queue=cluster.queue,
        workflows=[RunWorkflow],
        activities=[advance],
        max_concurrent_activities=runs,
        max_concurrent_workflow_tasks=8,  # a busy worker that took hundreds would let them time out
        max_cached_workflows=0,  # a waiting run costs no memory here, and is tied to no worker
        max_heartbeat_throttle_interval=timedelta(seconds=_BEAT_SECONDS),
        graceful_shutdown_timeout=timedelta(seconds=30),
    )
    with cluster.explained():
        async with worker:
            ready()
            await stop.wait()


async def _tell_of_sleep(wake_at: float) -> None:
    workflow_id = activity.info().workflow_id
    assert workflow_id
    await activity.client().get_workflow_handle(workflow_id).signal(RunWorkflow.sleep_for, wake_at - time.time())


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(_BEAT_SECONDS)


class _RunAttempt:
    """One turn at a run, which is owned throughout."""

    def __init__(
        self, settings: Settings, cluster: Cluster, store: Store, run_id: str, notifier_of: Callable[[Langur], Notifier]
    ) -> None:
        self._settings, self._cluster, self._store, self._id = settings, cluster, store, run_id
        # No run is kept for a person's answer, since it would take up one of the worker's places meanwhile.
        self._runner = LocalRunner(self._open, store, asyncio.Semaphore(), self, notifier_of, max_kept=0)
        self._stopped = asyncio.Event()

    async def make(self) -> CognitionGraph | None:
        """Return the run as it is afterwards, or None if it has been deleted."""
        history = StoredHistory.read(self._store, self._id)
        if history is None or history.status in ENDED:  # running a failed run again would repeat its failed step
            return history.graph if history else None
        self._graph = history.graph
        try:
            wake_at = wake_time(history.graph)
            can_go_on = history.status != "waiting" or (wake_at is not None and wake_at <= time.time())
            if not await self._take_answers() and can_go_on:
                await self._runner.start(self._id)
            while len(self._runner) and not activity.is_worker_shutdown():
                self._stopped.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopped.wait(), _LOOK_SECONDS)
                await self._take_answers()
        finally:
            await self._runner.close()
        return (StoredHistory.read(self._store, self._id) or history).graph

    async def _take_answers(self) -> bool:
        left = self._cluster.left_for(self._graph)
        if CANCEL in left:
            await self._runner.cancel(self._id)
            return True
        for request_id, (value, detail) in left.items():
            with suppress(Conflict):  # an earlier answer has closed this request too
                await self._runner.answer(self._id, request_id, value, result=detail)
        return bool(left)

    def _open(self, run_id: str) -> Langur:
        agent = open_run(self._settings, run_id, self._cluster.options | {"store": self._store})
        self._graph = agent.graph
        return agent

    def __contains__(self, run_id: str) -> bool:
        return False  # clients follow a run on the server, which the model's text does not reach

    def notify(self, run_id: str, event: Event | None = None) -> None:
        if not len(self._runner):
            self._stopped.set()
