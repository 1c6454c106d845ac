"""Runs that outlive their process."""

import json
import os
import random
import runpy
import sqlite3
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from world import World

from langur import Langur, Signal, action
from langur.errors import Conflict, LangurError, StoreError
from langur.guard import Guard, Policy
from langur.store import open_store, prune
from langur.testing import ScriptedModel

SCRIPT = Path(__file__).with_name("ledger_run.py")
LEDGER = runpy.run_path(str(SCRIPT))
KILLS = int(os.environ.get("KILLS", "12"))


@pytest.mark.timeout(30 + 5 * KILLS)
@pytest.mark.slow
def test_no_effect_is_repeated_or_lost_when_runs_are_killed(tmp_path):
    chance, kills, number = random.Random(1), 0, 0
    while kills < KILLS:
        (folder := tmp_path / str(number)).mkdir()
        shape = list(LEDGER["PLANS"])[(number := number + 1) % 3]
        for _ in range(2):
            goal = len(LEDGER["entries"](folder)) + chance.randint(0, 15)
            with subprocess.Popen([sys.executable, SCRIPT, folder, shape], stdout=-1, stderr=-3) as child:
                child.stdout.readline()
                while len(LEDGER["entries"](folder)) < goal and child.poll() is None:
                    time.sleep(0.0005)
                time.sleep(chance.random() / 200)
                child.kill()
            kills += child.returncode == -9
        LEDGER["finish"](folder, shape)
        written = LEDGER["entries"](folder)
        assert (sorted(written) if shape == "parallel" else written) == list(range(LEDGER["COUNT"]))


def test_two_processes_resume_one_run_and_one_gets_a_conflict(tmp_path):
    program = textwrap.dedent("""
        import sys
        from langur import Langur

        def hold() -> str:
            print("holding", flush=True)
            return sys.stdin.readline().strip()

        Langur(plan="return hold()", store="runs.db", run_id="one").use(hold).run()
    """)

    def hold() -> str:
        raise AssertionError("ran twice")

    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stdin=-1, stdout=-1, text=True) as owner:
        owner.stdout.readline()
        second = Langur(plan="return hold()", store=tmp_path / "runs.db", run_id="one").use(hold)
        with pytest.raises(Conflict, match="being run by someone else"):
            second.run()
        assert [run.status for run in open_store(tmp_path / "runs.db").runs()] == ["running"]
        owner.communicate("first\n")
    assert second.run().value == "first"


def test_a_request_survives_a_restart_and_only_one_answer_counts(store):
    world = World()

    def build():
        return Langur("Ask", llm_config=model, store=store, run_id="one").use(*world.actions())

    model = ScriptedModel(plans=["note(1)\nreturn note(ask('Word?'))"])
    (request,) = build().run().requests
    first, second = build(), build()
    first.answer(request.id, "first")
    with pytest.raises(Conflict):
        second.answer(request.id, "second")
    assert (second.run().value, first.run().value, world.notes) == ("first", "first", [1, "first"])


def test_a_stored_run_is_the_same_graph_as_the_live_one(store):
    model = ScriptedModel(plans=["x = subtask('Go', 1)\nodd(2)", "note(1)", "subtask('Go', 1)\nreturn inputs.blob"])
    agent = Langur("Do", llm_config=model, inputs={"blob": [b"\xff", float("inf")]}, store=store).use(
        *World().actions()
    )
    agent.run()
    stored = Langur(store=store, run_id=agent.run_id)
    assert json.loads(stored.to_json()) == json.loads(agent.to_json())
    assert stored.run().value == [b"\xff", float("inf")]


def test_a_run_id_is_not_quietly_reused_for_other_work(store):
    Langur("Pay May", plan="return inputs.n", inputs={"n": 1}, store=store, run_id="one").run()
    for other in ({"instructions": "Pay June"}, {"plan": "return 2"}, {"inputs": {"n": 2}}):
        with pytest.raises(LangurError, match=r"another|other inputs"):
            Langur(**other, store=store, run_id="one")


def test_runs_are_listed_and_pruned(store):
    done = Langur("Finish", plan="return 1", store=store)
    done.run()
    Langur("Wait", plan="ask('?')", store=store).run()
    assert [(run.task, run.status) for run in store.runs()] == [("Wait", "waiting"), ("Finish", "done")]
    assert prune(store, before=time.time() - 60) == []
    assert prune(store, before=time.time() + 60) == [done.run_id]
    assert ([run.task for run in store.runs()], store.read(done.run_id)) == (["Wait"], ([], {}))


def test_an_event_is_announced_only_once_it_is_committed(store):
    seen = []

    def look(event):
        if event.type == "StepFinished":
            seen.append(Langur(store=store, run_id="one").graph.nodes[event.step]["state"])

    Langur(plan="note(count())", store=store, run_id="one").use(*World().actions()).on(look).run()
    assert seen == ["done", "done"]


def test_each_result_is_written_once_and_steps_that_end_together_share_a_commit(tmp_path):
    @action(effect="read")
    async def noise(previous: str) -> str:
        return os.urandom(5000).hex()

    store = open_store(tmp_path / "runs.db")
    agent = Langur(plan="x = ''\nfor _ in range(1000):\n    x = noise(x)", store=store).use(noise)
    agent.run()
    assert len(store.read(agent.run_id)[0]) < 500
    store.close()
    assert 10_000_000 < sum(path.stat().st_size for path in tmp_path.rglob("*")) < 15_000_000


def test_a_full_disk_stops_the_run_before_the_next_write_and_it_goes_on_afterwards(tmp_path):
    program = textwrap.dedent("""
        import resource, signal
        from langur import Langur
        from langur.errors import StoreError

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        calls = []

        def write(n: int) -> str:
            calls.append(n)
            if n == 2:
                resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
            return "x" * 50_000

        agent = Langur(plan="for n in range(5): write(n)", store="runs.db").use(write)
        try:
            agent.run()
        except StoreError as error:
            print(calls, "runs.db" in str(error))
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        print(agent.run().status, calls)
    """)
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output == "[0, 1, 2] True\ndone [0, 1, 2, 3, 4]\n"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("DELETE FROM entries WHERE number = 1", "damaged"),
        ("DELETE FROM entries WHERE number = (SELECT max(number) FROM entries)", "damaged"),
        ("UPDATE entries SET body = CAST(replace(body, 'note', 'nope') AS BLOB)", "damaged"),
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 7", "not a run store"),
    ],
)
def test_a_damaged_store_is_a_clear_error(tmp_path, damage, words):
    store, world = open_store(tmp_path / "runs.db"), World()
    Langur(plan="note(1)\nask('?')\nnote(2)", store=store, run_id="one").use(*world.actions()).run()
    store.close()
    with closing(sqlite3.connect(tmp_path / "runs.db")) as database, database:
        database.execute(damage)
    with pytest.raises(StoreError, match=words):
        Langur(store=store, run_id="one").use(*world.actions()).run()
    assert world.notes == [1]


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Dear diary, " * 100)
    with pytest.raises(StoreError, match=r"notes.txt.*not a database"):
        Langur(plan="return 1", store=tmp_path / "notes.txt").run(until=Signal.PLAN_DONE)
    assert (tmp_path / "notes.txt").read_text() == "Dear diary, " * 100


def test_an_agent_that_was_made_before_it_met_its_id_in_the_store_must_be_that_run(store):
    first, second = (Langur(plan=f"return {n}", store=store, run_id="one") for n in (1, 2))
    first.run()
    with pytest.raises(LangurError, match="another task, plan or inputs"):
        second.run()
    with pytest.raises(LangurError, match="another task, plan or inputs"):
        Langur.from_json(Langur(plan="return 3").to_json(), store=store, run_id="one")


def test_a_file_that_is_ahead_of_its_store_does_not_rewind(store):
    world = World()
    agent = Langur(plan="ask('?')\nnote(1)\nask('!')", store=store).use(*world.actions())
    ahead = Langur.from_json(agent.answer(agent.run().requests[0].id, "x").to_json(), use=world.actions())
    ahead.run()
    with pytest.raises(Conflict, match="got further"):
        Langur.from_json(ahead.to_json(), use=world.actions(), store=store)


def test_a_guard_that_is_given_midway_stays_with_the_stored_run(store):
    world, guard = World(), Guard(None, policies=[Policy(require_approval=["note"])])
    Langur(plan="ask('a')\nask('b')\nnote(1)", store=store, run_id="one").use(*world.actions()).run()
    for options in ({"guard": guard}, {}):
        agent = Langur(store=store, run_id="one", **options).use(*world.actions())
        agent.answer(agent.requests[0].id, "x").run()
    assert ([request.kind for request in agent.requests], world.notes) == (["approval"], [])


def test_a_reader_sees_a_whole_run_while_its_owner_commits(tmp_path):
    owner, reader = open_store(tmp_path / "runs.db"), open_store(tmp_path / "runs.db")
    owner.create("one", "Count", "0", {})
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [owner.append("one", n, str(n), {}, "running") for n in range(1, 500)])
        seen = []
        while len(seen) < 500 and not (writing.done() and writing.exception()):
            seen += reader.read("one", len(seen))[0]
    assert seen == list(map(str, range(500)))


def test_a_fork_does_not_hang_on_a_store_that_another_thread_uses(tmp_path):
    program = """
        import os, threading
        from langur.guard import Guard
        from langur import Langur

        def work():
            for _ in range(30):
                Langur(plan="return 1", store="runs.db").run()

        (thread := threading.Thread(target=work)).start()
        while thread.is_alive():
            os.waitpid(os.fork() or os._exit(0), 0)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], cwd=tmp_path, check=True, timeout=60)
    assert [run.status for run in open_store(tmp_path / "runs.db").runs()] == ["done"] * 30


def test_a_mistyped_run_id_is_named(tmp_path):
    with pytest.raises(LangurError, match="its store has no run 'febuary'"):
        Langur(store=tmp_path / "runs.db", run_id="febuary").run()
