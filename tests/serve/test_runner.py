"""The runner, on the test's own event loop, where the order of what happens can be chosen."""

import asyncio

from langur import Langur
from langur.graph.events import RunStopped
from langur.serve.runner import LocalRunner
from langur.store import open_store
from langur.telemetry.notifications import Notifier


def test_an_answer_that_comes_just_as_the_run_stops_is_taken_up(tmp_path):
    store = open_store(tmp_path / "runs.db")
    agent = Langur(plan="return ask('Who?')", store=store, interactive=False).enter()
    answering = []

    class Audience:
        def __contains__(self, run_id):
            return False

        def notify(self, run_id, event=None):
            if isinstance(event, RunStopped) and event.status == "waiting":
                answering.append(asyncio.ensure_future(runner.answer(run_id, agent.requests[0].id, "Ines")))

    async def serve():
        runner.adopt(agent)
        while len(runner):
            await asyncio.sleep(0.01)
        await asyncio.gather(*answering)

    def reopen(run_id):
        return Langur(store=store, run_id=run_id, interactive=False)

    runner = LocalRunner(reopen, store, asyncio.Semaphore(), Audience(), lambda one: Notifier(one, services=[]))
    asyncio.run(serve())

    assert reopen(agent.run_id).result.value == "Ines"
