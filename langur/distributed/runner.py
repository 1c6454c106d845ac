"""The server's side: hand a stored run to the workers, and get answers to whoever owns it."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from langur.agent import Langur
from langur.distributed.cluster import CANCEL, Cluster
from langur.distributed.workflow import RunWorkflow
from langur.errors import Conflict, LangurError
from langur.runtime.requests import check_answer
from langur.serve.history import ENDED, StoredHistory, conclude
from langur.settings import Settings

_FIRST_TURN = 0.0  # any worker takes the run from us, so a paused server holds nothing up
_ANSWER_SECONDS = 3.0


class TemporalRunner:
    """Hand a server's runs to the workers.

    Args:
        settings: The server's settings, whose store is PostgreSQL.
        address: Temporal's `host:port`.
        silence: The seconds after which a silent worker loses its runs to the others.
    """

    def __init__(self, settings: Settings, address: str, *, silence: float = 20.0) -> None:
        if not silence >= 3:
            raise LangurError("Workers report once a second, so silence must be at least 3 seconds.")
        self._cluster, self._silence = Cluster(settings, address), silence

    async def start(self, run_id: str) -> None:
        cluster = self._cluster
        client = await cluster.client()
        with cluster.explained():
            await client.start_workflow(
                RunWorkflow.run,
                args=[run_id, self._silence],
                id=f"{cluster.queue}/{run_id}",
                task_queue=cluster.queue,
                task_timeout=timedelta(seconds=min(self._silence, 10)),
                start_signal="wake",
                rpc_timeout=timedelta(seconds=30),
            )

    async def answer(
        self, run_id: str, request_id: str, value: Any, *, result: Any = None, reason: str | None = None
    ) -> None:
        history = self._history(run_id)
        request = next((one for one in history.graph.requests() if one.id == request_id), None)
        counts = False
        if request and history.status not in ENDED and CANCEL not in self._cluster.left_for(history.graph):
            answer = check_answer(request, value, reason if result is None else result)
            counts = self._cluster.leave(run_id, request_id, *answer)
        if history.status not in ENDED:
            await self.start(run_id)  # also for a second answer, since the first may have failed just here
        if not counts:
            raise Conflict(f"No request {request_id!r} is waiting: it was answered already, or never made.")
        await self._see_taken(run_id, request_id, _ANSWER_SECONDS)  # if not by then, it is when the run is next owned

    async def cancel(self, run_id: str) -> None:
        if self._history(run_id).status in ENDED:
            return
        self._cluster.leave(run_id, CANCEL)
        await self.start(run_id)
        if not await self._see_taken(run_id, CANCEL, 2 * self._silence):
            raise Conflict(f"The owner of the run {run_id!r} does not respond. Its next worker will cancel it.")

    async def close(self) -> None:
        """The workers go on without the server."""

    def _history(self, run_id: str) -> StoredHistory:
        history = StoredHistory.read(self._cluster.store, run_id)
        if history is None:
            raise LangurError(f"There is no run {run_id!r} in {self._cluster.store.name}.")
        return history

    async def _see_taken(self, run_id: str, request_id: str, seconds: float) -> bool:
        """Put what was left into the graph, or wait for the run's owner to."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            history = self._history(run_id)
            left = self._cluster.left_for(history.graph)
            if history.status in ENDED or request_id not in left:
                return True
            with suppress(Conflict), self._cluster.store.take(run_id, _FIRST_TURN) as store:
                if CANCEL in left:
                    conclude(store, run_id, "cancelled")
                else:
                    value, detail = left[request_id]
                    Langur(store=store, run_id=run_id).answer(request_id, value, result=detail)
                return True
            await asyncio.sleep(0.25)
        return False
