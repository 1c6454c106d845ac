"""What the runs of one process share: commits, compiled plans and trips to a thread."""

import asyncio
import gc
import sqlite3
import threading
import weakref
from contextlib import closing
from contextvars import ContextVar

import pytest

from langur import Langur, action
from langur.connectors import Workspace
from langur.errors import Conflict, PlanError
from langur.store.sqlite import SQLiteStore
from langur.system.threads import Batcher


class CountingStore(SQLiteStore):
    batches = 0

    def batch(self):
        self.batches += 1
        return super().batch()


def run_together(agents):
    async def main():
        return await asyncio.gather(*(agent.arun() for agent in agents), return_exceptions=True)

    return asyncio.run(main())


def test_runs_share_commits_and_each_write_is_still_stored_before_it_begins(tmp_path):
    store, reader = CountingStore(tmp_path / "runs.db"), SQLiteStore(tmp_path / "runs.db")

    async def stored_states(run: str) -> list[str]:
        return [step.state for step in Langur(store=reader, run_id=run).graph.steps()]

    plan = "stored_states(inputs.run)\nreturn stored_states(inputs.run)"
    agents = [Langur(plan=plan, inputs={"run": run}, store=store, run_id=run).use(stored_states) for run in "abcde"]

    assert [result.value for result in run_together(agents)] == [["done", "running"]] * 5
    assert [run.status for run in reader.runs()] == ["done"] * 5
    assert store.batches > 0


def test_a_conflict_in_a_shared_commit_stops_only_its_own_run(tmp_path):
    store, calls = SQLiteStore(tmp_path / "runs.db"), []

    async def write(run: str) -> None:
        calls.append(run)
        if run == "b":  # someone else takes its next entry
            with closing(sqlite3.connect(store.path)) as database, database:
                database.execute("INSERT INTO entries SELECT 'b', count(*), 0, '' FROM entries WHERE run = 'b'")

    plan = "write(inputs.run)\nwrite(inputs.run)"
    a, b, c = run_together(
        [Langur(plan=plan, inputs={"run": run}, store=store, run_id=run).use(write) for run in "abc"]
    )

    assert (a.status, type(b), c.status) == ("done", Conflict, "done")
    assert sorted(calls) == ["a", "a", "b", "c", "c"]
    assert Langur(store=store, run_id="a").result.status == "done"


def test_a_listener_hears_a_shared_commit_in_its_own_runs_context(tmp_path):
    store, tenant, heard = SQLiteStore(tmp_path / "runs.db"), ContextVar("tenant"), set()

    async def write() -> None:
        pass

    async def run_for(name):
        tenant.set(name)
        await Langur(plan="write()", store=store).use(write).on(lambda _: heard.add((name, tenant.get()))).arun()

    async def main():
        await asyncio.gather(run_for("a"), run_for("b"))

    asyncio.run(main())

    assert heard == {("a", "a"), ("b", "b")}


def test_a_read_is_stored_and_announced_while_the_run_is_busy_with_the_next(tmp_path):
    heard = asyncio.Event()

    @action(effect="read")
    async def look(turn: int) -> int:
        await (heard.wait() if turn == 3 else asyncio.sleep(0))
        return turn + 1

    def listen(event):
        if getattr(event, "result", None) == 3:
            heard.set()

    agent = Langur(plan="return look(look(look(look(0))))", store=tmp_path / "runs.db").use(look).on(listen)

    assert agent.run().value == 4


EVERY_BLOCK = """
for name in ["a"]:
    try:
        read_file("none")
    except Exception:
        if read_file(name):
            write_file("copy", read_file(name))
"""


def test_agents_with_one_plan_each_call_their_own_connector_and_leave_it_to_be_collected(tmp_path):
    connectors = []
    for tenant in ("first", "second"):
        (folder := tmp_path / tenant).mkdir()
        (folder / "a").write_text(tenant)
        workspace = Workspace(path=folder)
        asyncio.run(Langur(plan=EVERY_BLOCK).use(workspace).arun())
        connectors.append(weakref.ref(workspace))
        assert (folder / "copy").read_text() == tenant

    gc.collect()
    assert connectors[0]() is None


def test_a_plan_that_fitted_one_agents_actions_is_checked_against_anothers(tmp_path):
    plan = "workspace.write_file('a', 'text')"
    Langur(plan=plan).use(Workspace(path=tmp_path)).run()

    with pytest.raises(PlanError, match="write_file"):
        Langur(plan=plan).use(Workspace(path=tmp_path, read_only=True)).run()


def test_items_that_come_during_a_batch_form_the_next_unless_they_are_cancelled():
    batches, release = [], threading.Event()

    def work(items):
        release.wait()
        batches.append(items)
        return [10 // item for item in items]

    async def main():
        batcher = Batcher(work)
        calls = [asyncio.ensure_future(batcher.call(item)) for item in (0, 1, 2, 5)]
        await asyncio.sleep(0)
        calls[2].cancel()
        release.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    failed, first, _, last = asyncio.run(main())

    assert (type(failed), first, last, batches) == (ZeroDivisionError, 10, 2, [[0], [1, 5]])
