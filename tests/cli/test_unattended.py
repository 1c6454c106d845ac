"""The command line as cron uses it."""

import json
import time
from pathlib import Path

from langur.settings import Settings
from langur.store import open_store


def start(langur, plan):
    Path("plan.py").write_text(plan)
    return json.loads(langur("run", "plan.py", "-w", "files", "--json").stdout)


def test_a_run_that_caught_errors_says_how_many_and_which(langur):
    Path("files/1.txt").write_text("7")
    Path("files/2.txt").write_text("x")
    plan = """total = 0
for n in range(1, 4):
    try:
        total += int(read_file(f"{n}.txt"))
    except Exception:
        pass
return total"""

    errors = start(langur, plan)["errors"]
    ended = langur("run", "plan.py", "-w", "files")

    assert [error["action"] for error in errors] == [None, "workspace.read_file"]
    assert (ended.exit_code, ended.stdout) == (0, "7\n")
    assert "Done, 2 of 3 items failed" in ended.stderr and "workspace.read_file): 3.txt: no such file" in ended.stderr


def test_only_the_runs_that_are_due_are_resumed_and_a_failure_holds_up_no_other(langur, monkeypatch):
    failing = start(langur, 'sleep(3600)\nread_file("none.txt")')
    asleep = start(langur, 'sleep(3600)\nwrite_file("woken.txt", "")')
    later = start(langur, 'sleep(86400)\nwrite_file("later.txt", "")')
    start(langur, 'write_file("unanswered.txt", ask("What?"))')
    answered = start(langur, 'write_file("answered.txt", ask("What?"))')
    langur("answer", answered["run"], "This", "--no-resume")

    def resume():
        ended = langur("resume", "--due", "--json")
        return ended.exit_code, [(run["run"], run["status"]) for run in map(json.loads, ended.stdout.splitlines())]

    with open_store(Settings().store_location).own(answered["run"]):
        assert resume() == (0, [])
    assert resume() == (0, [(answered["run"], "done")])
    early = langur("resume", later["run"])
    assert early.exit_code == 3 and "Sleeping until" in early.stderr and later["wake_at"] > asleep["wake_at"]

    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 4000)
    assert resume() == (1, [(failing["run"], "failed"), (asleep["run"], "done")])
    assert resume() == (0, [])
    assert sorted(path.name for path in Path("files").iterdir()) == ["answered.txt", "woken.txt"]


def test_a_sleeping_run_leaves_the_terminal(terminal):
    Path("plan.py").write_text("sleep(3600)")

    assert terminal("run", "plan.py", "--yes").expect("Sleeping until").end() == 3


def test_a_command_waits_out_a_sleep_that_a_connectors_state_would_not_survive(terminal):
    Path("shop.py").write_text(
        "from langur import Connector, action\nclass Basket(Connector):\n    @action\n    def add(self) -> None: ..."
    )
    Path("plan.py").write_text("basket.add()\nsleep(3600)")

    session = terminal("run", "plan.py", "--yes", "--import", "shop.py").expect("lose the state of basket")

    assert session.expect("Running").type("\x03").end() == 130


BANK = """
from langur import action

@action
def pay() -> str:
    raise ConnectionResetError
"""


def test_what_a_step_in_doubt_gave_is_read_as_its_actions_type(langur, terminal):
    Path("doubtful_bank.py").write_text(BANK)
    Path("plan.py").write_text('return "Receipt " + pay()')
    tools = "--import", "doubtful_bank.py"

    assert langur("run", "plan.py", *tools).exit_code == 3
    assert langur("answer", "last", "done", *tools).exit_code == 2
    assert langur("answer", "last", "done", "--result", "48213", *tools).stdout == "Receipt 48213\n"

    session = terminal("run", "plan.py", "--yes", *tools).expect("Answer (").type("done\n")
    assert session.expect("give?").type("007\n").expect("Receipt 007").end() == 0
