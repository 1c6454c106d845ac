"""Previewing, exporting, checking and evaluating from the command line."""

import json
import shlex
import subprocess
from pathlib import Path

from model_server import ModelServer, fenced

from langur import Langur
from langur.connectors import Workspace

TIDY = "for name in parallel(workspace.list_files()):\n    workspace.delete_file(name)"
DESK = """
from langur import Connector, action

class Desk(Connector):
    @action(needs_approval=True)
    def send(self, to: str) -> str:
        return f"Sent to {to}"
"""


def fill(count):
    for number in range(count):
        Path(f"files/{number}.txt").write_text("old\n")


def export(plan, **options):
    Langur("A task", plan=plan, **options).use(Workspace(path="files")).export("plan.py")


def test_a_dry_run_writes_nothing_and_one_answer_allows_what_it_showed(langur, save):
    fill(3)
    save(TIDY)

    shown = langur("run", "agent.json", "--dry-run")

    assert shown.exit_code == 0
    assert shown.stdout.startswith("Would make 3 writes: 3 of workspace.delete_file.") and "-old" in shown.stdout
    assert len(json.loads(langur("resume", "last", "--json").stdout)["requests"]) == 1
    assert len(list(Path("files").iterdir())) == 3
    langur("answer", "last", "yes")
    langur("resume", "last")
    assert list(Path("files").iterdir()) == []


def test_the_commands_that_are_printed_work_as_they_stand(langur):
    Path("my desk.py").write_text(DESK)
    Path("send.py").write_text('return desk.send("Ada")')

    shown = langur("run", "send.py", "--dry-run", "--import", "my desk.py", "--store", "other.db")
    resume = shlex.split(shown.stderr.rpartition(": langur ")[2])
    answer = shlex.split(langur(*resume).stderr.rpartition(": langur ")[2])

    assert resume[:-1] == ["resume", "--store", "other.db", "--import", "my desk.py"]
    assert langur(*answer[:-1], "yes").stdout == "Sent to Ada\n"


def test_an_outdated_preview_says_how_to_go_on(langur, save):
    save('workspace.write_json("list.json", workspace.list_files())')
    assert json.loads(langur("run", "agent.json", "--dry-run", "--json").stdout)["preview"]["writes"][0]["diff"]
    fill(1)

    refused = langur("resume", "last")

    assert (
        refused.exit_code == 1 and "has changed since the preview" in refused.stderr and "--dry-run" in refused.stderr
    )
    assert not Path("files/list.json").exists()


def test_the_question_before_a_run_offers_a_preview_and_then_takes_one_yes(terminal, save):
    fill(3)
    save(TIDY)

    session = terminal("run", "agent.json").expect("Run this plan?").type("p\n").expect("Would make 3 writes")

    assert session.expect("Make these writes?").type("y\n").end() == 0
    assert list(Path("files").iterdir()) == []


def test_a_plan_file_runs_with_typed_inputs(langur):
    export('workspace.write_file("a.txt", inputs.code * inputs.times)', inputs={"code": "x", "times": 1})

    lacking = langur("run", "plan.py")
    assert (
        lacking.exit_code == 2 and "needs a value for code (str), times (int). Give it with --input" in lacking.stderr
    )
    assert "langur resume" not in lacking.stderr
    assert langur("run", "plan.py", "-i", "code=12", "-i", "times=2", "--confirm").exit_code == 3
    assert not Path("files/a.txt").exists()
    assert langur("run", "plan.py", "-i", "code=12", "-i", "times=2").exit_code == 0
    assert Path("files/a.txt").read_text() == "1212"


def test_a_plan_file_gets_its_connectors_from_the_settings_also_when_it_resumes(langur):
    Path("desk_tools.py").write_text(DESK)
    Path("bare.py").write_text('return desk.send("ada")')
    Path("own.toml").write_text('imports = ["desk_tools.py"]')
    settings = ("--settings", "own.toml")
    langur("plan", "bare.py", *settings)
    assert langur("export", "last", "plan.py").exit_code == 0

    for refusal in (langur("run", "plan.py").stderr, langur("check", "plan.py").stdout):
        assert "plan.py is a plan file" in refusal and "It asks for" in refusal and "--trust" in refusal
    assert langur("run", "plan.py", *settings).exit_code == 3
    langur("answer", "last", "yes", *settings)
    assert langur("resume", "last", *settings).stdout == "Sent to ada\n"


def test_a_repair_is_taken_back_into_the_file_as_a_diff(langur, monkeypatch):
    fill(1)
    export('return workspace.read_file("zero.txt")')
    before = Path("plan.py").read_text()
    with ModelServer(fenced('return workspace.read_file("0.txt")')) as server:
        monkeypatch.setenv("LANGUR_BASE_URL", server.url)
        assert langur("run", "plan.py", "--repair", "auto", "-m", "openai-generic/local").exit_code == 0

    diff = langur("export", "last", "plan.py", "--keep-header", "--diff").stdout

    assert Path("plan.py").read_text() == before
    subprocess.run(["git", "apply", "-"], input=diff, text=True, check=True)
    assert Path("plan.py").read_text() == before.replace("zero.txt", "0.txt")
    assert "up to date" in langur("export", "last", "plan.py", "--keep-header").stderr


def test_check_names_the_line_of_the_file_and_stores_no_run(langur):
    export("x = 1\nreturn workspace.read_fil(inputs.name)", inputs={"name": "a"})
    Path("good.py").write_text(Path("plan.py").read_text().replace("read_fil", "read_file"))

    checked = langur("check", "good.py", "plan.py", "missing.py")

    good, bad, missing = checked.stdout.splitlines()
    assert (checked.exit_code, good, langur("check", "good.py").exit_code) == (1, "good.py: ok", 0)
    assert bad.startswith(f"plan.py:{len(Path('plan.py').read_text().splitlines())}: ") and "read_file" in bad
    assert "cannot be read" in missing
    assert json.loads(langur("runs", "--json").stdout) == []


def test_a_run_becomes_a_case_that_catches_a_changed_plan(langur):
    fill(1)
    export('workspace.write_file("b.txt", workspace.read_file("0.txt").upper())')
    langur("run", "plan.py")
    assert langur("case", "last", "cases/first.json").exit_code == 0
    Path("files/b.txt").unlink()
    Path("new.py").write_text(Path("plan.py").read_text().replace("upper", "title"))

    same, changed = langur("eval", "plan.py", "cases"), langur("eval", "new.py", "cases", "--against", "plan.py")

    assert (same.exit_code, changed.exit_code) == (0, 1)
    assert "1 of 1 passed (0 model calls, $0, " in same.stdout and "broken  first" in changed.stdout
    assert json.loads(langur("eval", "new.py", "cases", "--against", "plan.py", "--json").stdout)["changes"]
    assert not Path("files/b.txt").exists()
