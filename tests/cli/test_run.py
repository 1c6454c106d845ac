"""`langur run`, against a model on loopback."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

import pytest
from model_server import ModelServer, fenced

from langur import Langur

COMMAND = [sys.executable, "-m", "langur", "run"]
MODEL = ["--model", "openai-generic/local"]
NOTE = 'workspace.write_file("note.txt", "hi")\nreturn "Noted."'


def environment(server):
    return os.environ | {"LANGUR_BASE_URL": server.url}


@pytest.fixture
def run(langur, monkeypatch):
    def run(*arguments, server=None):
        if server:
            monkeypatch.setenv("LANGUR_BASE_URL", server.url)
        return langur("run", *arguments, *(MODEL if server else []))

    return run


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("langur"), *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}


def test_the_result_goes_to_stdout_and_plain_progress_to_stderr():
    with ModelServer(fenced(NOTE)) as server:
        command = [*COMMAND, "Leave a note about sales.json", "--workspace", "files", *MODEL]
        ended = subprocess.run(command, env=environment(server), input="", capture_output=True, encoding="utf-8")

    assert (ended.returncode, ended.stdout) == (0, "Noted.\n")
    assert '  2  return "Noted."\n\ndone     workspace.write_file("note.txt", "hi")' in ended.stderr
    assert "1 step, 1 model call" in ended.stderr
    assert "\x1b" not in ended.stderr
    assert Path("files/note.txt").read_text() == "hi"


def test_plan_only_runs_nothing_and_its_save_runs_elsewhere_without_a_model(run):
    with ModelServer(fenced(NOTE)) as server:
        planned = run("Leave a note", "-w", "files", "--plan-only", "--save", "agent.json", server=server)
    Path("other").mkdir()
    ended = run("agent.json", "--workspace", "other")

    assert (planned.exit_code, planned.stdout) == (0, NOTE + "\n")
    assert planned.stderr.endswith("To run it: langur run agent.json\n")
    assert ended.exit_code == 0
    assert list(Path().glob("*/note.txt")) == [Path("other/note.txt")]


def test_a_plan_is_written_out_edited_and_run_without_a_model(langur, run, save):
    save(NOTE)
    langur("show", "agent.json", "-o", "plan.py")
    Path("plan.py").write_text(Path("plan.py").read_text().replace('"hi"', "inputs.text"), encoding="utf-8-sig")

    assert run("plan.py", "-w", "files", "-i", "text=bye").stdout == "Noted.\n"
    assert Path("files/note.txt").read_text() == "bye"


@pytest.mark.parametrize(("kind", "hint"), [("bool", "yes or no"), ("str", "your reply"), ("int", "a value of int")])
def test_a_question_that_waits_says_what_it_takes(run, save, kind, hint):
    save(f'ask("Well?", returns={kind})')

    assert f"To answer with {hint}: langur answer" in run("agent.json").stderr


def test_a_finished_run_is_repeated_only_when_asked(run, save):
    save('workspace.write_file("note.txt", inputs.text)', {"text": "one"})
    run("agent.json", "--save", "agent.json")
    Path("files/note.txt").unlink()

    again = run("agent.json")
    assert again.exit_code == 2 and "--fresh" in again.stderr and not again.stdout
    assert run("agent.json", "--input", "text=two").exit_code == 2
    assert not Path("files/note.txt").exists()
    assert run("agent.json", "--fresh", "--input", "text=two").exit_code == 0
    assert Path("files/note.txt").read_text() == "two"


def test_a_repaired_plan_is_shown_as_a_diff_with_the_changed_words_marked(run, save):
    plan = "".join(f"v{n} = {n}\n" for n in range(8)) + "assert v1 >= v2\nreturn v1"
    save(plan)

    with ModelServer(fenced(plan.replace(">=", "<"))) as server:
        ended = run("agent.json", *MODEL, server=server)

    assert ended.exit_code == 3 and "v0 = 0" not in ended.stderr
    assert "-   9  assert v1 >= v2\n                 ^^\n+   9  assert v1 < v2\n                 ^\n" in ended.stderr


def test_an_input_loses_no_digit(run, save):
    save("return inputs.fee * 3, inputs.rates[0]", {"fee": Decimal("1.00"), "rates": [1.5]})

    ended = run("agent.json", "-i", "fee=0.10", "-i", "rates=[0.12345678901234567890]")

    assert json.loads(ended.stdout) == ["0.30", "0.12345678901234567890"]
    assert run("agent.json", "-i", "fee=much").exit_code == 2


def test_a_new_input_is_json_only_where_that_loses_nothing(run):
    texts = ["007", "1e5", "1.10", "NaN", "a=b", "", "[draft]"]
    meanings = {text: text for text in texts} | {"7": 7, "-1.5": -1.5, "true": True, '"7"': "7", "[1,2]": [1, 2]}
    pairs = [f"--input=v{number}={text}" for number, text in enumerate(meanings)]
    plan = f"return [{', '.join(f'inputs.v{number}' for number in range(len(pairs)))}]"
    with ModelServer(fenced(plan)) as server:
        ended = run("Echo", *pairs, server=server)

    assert json.loads(ended.stdout) == list(meanings.values())


def test_an_input_of_a_saved_agent_keeps_its_type(run, save):
    save(
        "return [inputs.code, inputs.limit, inputs.dry, inputs.kept]",
        {"code": "a", "limit": 1, "dry": False, "kept": 3},
    )

    ended = run("agent.json", "-i", "code=12", "-i", "limit=1e5", "-i", "dry=yes")

    assert json.loads(ended.stdout) == ["12", 100_000, True, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json"], "missing.json cannot be read"),
        (["missing.py"], "missing.py cannot be read"),
        (["files/my plan.json"], "my plan.json cannot be read"),
        (["broken.json"], "not a saved Langur agent"),
        ([" "], "cannot be empty"),
        (["Count", "--workspace", "nowhere"], "There is no folder"),
        (["Count", "--model", "opnai/x"], "Did you mean 'openai'?"),
        (["agent.json", "--input", "limit"], "NAME=VALUE"),
        (["agent.json", "--input", "limit=many"], "--input limit: 'many' is not"),
        (["agent.json", "--input", "limit=NaN"], "'NaN' is not float"),
        (["agent.json", "--input", "limt=2"], "Did you mean 'limit'?"),
        (["agent.json", "-i", "limit=2", "-i", "limit=3"], "given twice"),
        (["Count", "--use", "wbe"], "Did you mean 'web'?"),
        (["Count", "--use", "shell"], "needs the setting 'path'"),
        (["Count", "--use", "openapi"], "needs the setting 'spec'"),
        (["Count", "--use", "mcp=python server.py"], "--mcp NAME=SERVER"),
        (["Count", "--budget", "cots=1"], "Did you mean 'cost'?"),
        (["Count", "--budget", "cost=-1"], "not negative"),
        (["Count", "--mcp", "python server.py"], "NAME=VALUE"),
        (["Count", "--import", "absent"], "absent cannot be imported"),
        (["Count", "--policy", "absent.toml"], "absent.toml cannot be used"),
        (["Count", "--settings", "absent.toml"], "No such file"),
        (["agent.json", "--save", "files"], "cannot be saved"),
    ],
)
def test_wrong_usage_is_explained_before_anything_runs(run, save, arguments, message):
    save('workspace.write_file("note.txt", str(inputs.limit))', {"limit": 1})
    Path("broken.json").write_text("{")

    ended = run(*arguments)

    assert (ended.exit_code, ended.stdout) == (2, "")
    assert message in ended.stderr
    assert not Path("files/note.txt").exists()


def test_without_a_model_the_error_says_how_to_set_one(run):
    ended = run("Count")

    assert ended.exit_code == 1
    assert "LANGUR_MODEL" in ended.stderr and "llm_config" not in ended.stderr


def test_a_plan_that_is_refused_is_not_offered_for_resuming(run):
    Path("plan.py").write_text("fly()")
    ended = run("plan.py")

    assert ended.exit_code == 1 and "fly" in ended.stderr and "langur resume" not in ended.stderr


def test_a_failed_run_is_saved_and_resumes_without_repeating_a_write(run, save):
    save('workspace.write_file("note.txt", "hi")\nreturn workspace.read_file("late.txt")')
    failed = run("agent.json", "--save", "failed.json")
    Path("files/note.txt").rename("files/late.txt")
    resumed = run("failed.json")

    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "line 2" in failed.stderr
    assert (resumed.exit_code, resumed.stdout) == (0, "hi\n")
    assert not Path("files/note.txt").exists()


def test_ctrl_c_saves_the_finished_work(save):
    save('workspace.write_file("note.txt", "hi")\nreturn think("Rhyme", workspace.read_file("note.txt"))')
    asked, released = threading.Event(), threading.Event()

    def stall(request):
        asked.set()
        released.wait(60)
        return "late"

    with ModelServer(stall) as server:
        command = [*COMMAND, "agent.json", "--save", "stopped.json", *MODEL]
        with subprocess.Popen(command, env=environment(server), stderr=subprocess.PIPE, text=True) as process:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            errors = process.communicate()[1]
        released.set()

    assert process.returncode == 130, errors
    assert "Traceback" not in errors
    states = {step.action: step.state for step in Langur.load("stopped.json").graph.steps()}
    assert states["workspace.write_file"] == "done"
    assert states["think"] != "done"


def test_a_question_waits_in_a_pipe_and_is_answered_at_a_terminal(run, save):
    save('return 2 * ask("How many?", returns=int)')
    waiting = run("agent.json", "--save", "agent.json")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"21\n")
    answered = subprocess.run([*COMMAND, "agent.json"], stdin=terminal, stderr=terminal, stdout=subprocess.PIPE)
    os.close(terminal)
    os.close(keyboard)

    assert (waiting.exit_code, waiting.stdout) == (3, "")
    assert "How many?" in waiting.stderr
    assert (answered.returncode, answered.stdout) == (0, b"42\n")


def test_markup_and_control_characters_in_data_stay_text(run, save):
    text = "[/bold] :smile: \x1b[2J\x9b"
    save(
        "optional(workspace.read_file(inputs.text))\nreturn [inputs.text] if inputs.wrap else inputs.text",
        {"text": text, "wrap": False},
    )

    plain, wrapped = run("agent.json"), run("agent.json", "--input", "wrap=true")

    assert plain.stdout == "[/bold] :smile: \\x1b[2J\\x9b\n"
    assert json.loads(wrapped.stdout) == [text]
    assert "[/bold] :smile:" in plain.stderr
    assert not {"\x1b", "\x9b"} & set(plain.stderr + wrapped.stdout)


def test_help_does_not_import_the_agent():
    imported = imports_of("--help")

    assert "langur.cli" in imported
    assert not imported & {"langur.agent", "pydantic", "networkx", "baml_py"}


def test_a_piped_run_imports_nothing_that_draws_or_asks_a_model(save):
    save(NOTE)
    imported = imports_of("run", "agent.json")

    assert "langur.agent" in imported
    assert not imported & {"rich", "pygments", "baml_py"}


def test_the_version_is_printed(langur):
    assert langur("--version").stdout == f"langur {version('langur')}\n"
