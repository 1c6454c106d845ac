"""Runs on Temporal's workers."""

import asyncio
import base64
import json
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from fleet import Fleet, until
from services import PASSWORD, free_port
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer

from langur.distributed import TemporalRunner, work
from langur.distributed.workflow import RunWorkflow
from langur.errors import Conflict, LangurError, StoreError
from langur.serve.history import requeue
from langur.settings import Settings


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path, silence=5) as fleet:
        yield fleet


@asynccontextmanager
async def working(fleet):
    stop = asyncio.Event()
    worker = asyncio.create_task(work(fleet.settings, fleet.address, stop))
    try:
        yield
    finally:
        stop.set()
        await worker


@pytest.mark.timeout(300)
def test_no_effect_is_repeated_or_lost_when_one_worker_is_killed_and_another_paused(fleet):
    outcome = asyncio.run(fleet.survive_faults(runs=6, steps=20, at_once=2))

    assert set(outcome["statuses"]) <= {"done", "waiting"} and set(outcome["requests"]) <= {"in_doubt"}
    assert outcome["commits by the paused worker after it woke"] == 0
    assert outcome["statuses after the answers"] == {"done": 6}
    assert (outcome["effects"], outcome["effects repeated"], outcome["audit verifies"]) == (120, 0, True)


def test_a_call_that_a_paused_worker_had_started_is_in_doubt_and_is_made_once_when_it_wakes(fleet):
    async def main():
        fleet.add("one", "pause_then_pay('ann')\npay('bob')")
        (paused,) = await fleet.hire(1)
        await TemporalRunner(fleet.settings, fleet.address, silence=3).start("one")
        await until(lambda: any(step.state == "running" for step in fleet.history("one").graph.steps()))
        successor = (await fleet.hire(1))[0]
        taken = await fleet.settled("one")
        (request,) = taken.graph.requests()
        assert (request.kind, request.arguments, fleet.effects()) == ("in_doubt", {"what": "ann"}, [])

        paused.send_signal(signal.SIGCONT)
        await until(fleet.effects)
        paused.terminate()
        paused.wait()
        assert (fleet.history("one").entries, fleet.effects()) == (taken.entries, ["ann"])
        await fleet.runner.answer("one", request.id, "done", result="ann")
        assert (await fleet.settled("one")).status == "done"
        assert (fleet.effects(paused), fleet.effects(successor)) == (["ann"], ["bob"])

    asyncio.run(main())


@pytest.mark.parametrize("owned", [True, False])
def test_of_two_answers_at_once_one_counts_whether_or_not_a_worker_owns_the_run(fleet, owned):
    async def main():
        plan = "for n in parallel([0, 1]):\n    if n:\n        wait_for('go')\n    else:\n        pay(ask('Whom?'))"
        fleet.add("one", plan)
        if not owned:
            (fleet.folder / "go").touch()
        async with working(fleet):
            await fleet.runner.start("one")
            (request,) = await until(lambda: fleet.history("one").graph.requests())
            await until(lambda: fleet.history("one").status == ("running" if owned else "waiting"))
            with pytest.raises(LangurError, match="must be"):
                await fleet.runner.answer("one", request.id, ["not", "text"])
            other = TemporalRunner(fleet.settings, fleet.address)
            answers = fleet.runner.answer("one", request.id, "ann"), other.answer("one", request.id, "bob")
            first, second = await asyncio.gather(*answers, return_exceptions=True)
            assert first is None and isinstance(second, Conflict)
            await until(fleet.effects)
            (fleet.folder / "go").touch()
            assert (await fleet.settled("one")).status == "done"

    asyncio.run(main())
    assert fleet.effects() == ["ann"]


def test_a_cancelled_or_failed_run_stays_so(fleet):
    async def main():
        fleet.add("queued", "pay('never')")
        fleet.add("running", "pay('first')\nwait_for('go')\npay('never')")
        fleet.add("failed", "assert not pay('once')")
        await fleet.runner.start("queued")
        await fleet.runner.cancel("queued")
        async with working(fleet):
            await fleet.runner.start("running")
            await until(fleet.effects)
            await fleet.runner.cancel("running")
            await fleet.runner.start("failed")
            await fleet.settled("failed")
            (fleet.folder / "go").touch()
            before = [fleet.history(name).entries for name in names]
            await asyncio.gather(*map(fleet.runner.start, names))
            for name in names:
                await (await workflow_of(fleet, name)).result()
            assert [fleet.history(name).entries for name in names] == before

    names = "queued", "running", "failed"
    asyncio.run(main())
    assert [fleet.history(name).status for name in names] == ["cancelled", "cancelled", "failed"]
    assert fleet.effects() == ["first", "once"]


def test_a_worker_that_is_stopped_hands_its_runs_on_and_temporal_sees_only_their_ids(fleet):
    async def main():
        fleet.add("one", "pay(inputs.who)\nwait_for('go')\nreturn pay(ask('private?'))", who="private-input")
        async with working(fleet):
            await fleet.runner.start("one")
            await until(fleet.effects)
        assert fleet.history("one").status == "interrupted"
        (fleet.folder / "go").touch()
        async with working(fleet):
            (request,) = (await fleet.settled("one")).graph.requests()
            await fleet.runner.answer("one", request.id, "private-answer")
            workflow = await workflow_of(fleet, "one")
            await workflow.result()
        return (await workflow.fetch_history()).to_json()

    history = asyncio.run(main())
    assert fleet.effects() == ["private-input", "private-answer"]
    payloads = {json.loads(base64.b64decode(data)) for data in re.findall('"data": "(.*)"', history)}
    assert payloads - {True, False} == {"one", 5}
    assert "private" not in history and PASSWORD not in history


def test_the_server_hands_a_run_to_a_worker(fleet):
    async def main(url):
        async with working(fleet), httpx2.AsyncClient(base_url=url, headers=headers, timeout=60) as http:
            run = (await http.post("/v1/runs", json={"plan": plan})).raise_for_status().json()["id"]
            (request,) = (await fleet.settled(run)).graph.requests()
            answers = [http.post(f"/v1/runs/{run}/requests/{request.id}", json={"value": "9.10"}) for _ in range(2)]
            assert sorted(reply.status_code for reply in await asyncio.gather(*answers)) == [200, 409]
            await (await workflow_of(fleet, run)).result()
            assert (await http.get(f"/v1/runs/{run}")).json()["value"] == "18.20"

    plan = "return pay(str(2 * ask('How much?', returns=Decimal)))"
    headers = {"Authorization": "Bearer test-token"}
    command = [sys.executable, "-m", "langur", "serve", "--port", "0", "--token", "test-token", *fleet.flags]
    with subprocess.Popen(command, cwd=fleet.folder, stdout=-1, stderr=subprocess.STDOUT, text=True) as server:
        try:
            asyncio.run(main(server.stdout.readline().removeprefix("Serving at ").strip()))
        finally:
            server.kill()
    assert fleet.effects() == ["18.20"]


def test_a_run_wakes_once_and_not_early_after_its_worker_is_killed_during_a_sleep(fleet):
    async def main():
        fleet.add("one", "pay('before')\nsleep(5)\npay('after')")
        (killed,) = await fleet.hire(1)
        await fleet.runner.start("one")
        (wake_at,) = (await fleet.settled("one")).graph.run.timers.values()
        killed.kill()
        async with working(fleet):
            await (await workflow_of(fleet, "one")).result()
        return wake_at

    wake_at = asyncio.run(main())
    assert fleet.effects() == ["before", "after"]
    assert list(fleet.history("one").graph.steps())[-1].started >= wake_at


def test_a_run_waits_for_a_worker_that_has_its_actions(fleet):
    async def main():
        fleet.add("one", "pay('ann')")
        await fleet.runner.start("one")
        command = [sys.executable, "-m", "langur", "worker", "--temporal", fleet.address, "--store", fleet.url]
        with subprocess.Popen(command, cwd=fleet.folder, stdout=subprocess.DEVNULL) as lacking:
            try:
                await until(lambda: fleet.history("one").status == "stalled")
            finally:
                lacking.terminate()
        async with working(fleet):
            return (await fleet.settled("one")).status

    assert (asyncio.run(main()), fleet.effects()) == ("done", ["ann"])


def test_a_history_of_the_last_release_replays():
    history = WorkflowHistory.from_json("one", Path(__file__).with_name("workflow-history.json").read_text())

    assert asyncio.run(Replayer(workflows=[RunWorkflow]).replay_workflow(history)).replay_failure is None


def test_a_failed_run_that_is_queued_again_goes_to_a_worker(fleet):
    async def main():
        fleet.add("one", "pay('once')\nreturn read('late.txt')")
        async with working(fleet):
            await fleet.runner.start("one")
            await (await workflow_of(fleet, "one")).result()
            assert fleet.history("one").status == "failed"
            (fleet.folder / "late.txt").write_text("here")
            requeue(fleet.store, "one")
            await fleet.runner.start("one")
            return (await fleet.settled("one")).graph.roots[0].result

    assert (asyncio.run(main()), fleet.effects()) == ("here", ["once"])


def test_what_is_missing_is_named(fleet, tmp_path):
    with pytest.raises(LangurError, match="--store postgresql://"):
        TemporalRunner(Settings(store=str(tmp_path / "runs.db")), fleet.address)
    with pytest.raises(StoreError, match=r"Temporal at 127\.0\.0\.1"):
        asyncio.run(TemporalRunner(fleet.settings, f"127.0.0.1:{free_port()}").start("one"))


async def workflow_of(fleet, run_id):
    return (await Client.connect(fleet.address)).get_workflow_handle(f"langur-{fleet.store.identity()}/{run_id}")
