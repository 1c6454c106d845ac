"""The ways in from outside Python. Each runs a plan that reads `n` files."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from benchmarks.breadth.case import Case, Trial
from benchmarks.jobs.provider import serving
from benchmarks.jobs.script import blocks
from langur import Langur
from langur.connectors import Workspace

LANGUR = [sys.executable, "-m", "langur"]
WARM_UP = 'return workspace.read_file("0.txt")'
TOKEN = "a-token-for-loopback"


def _reader(trial: Trial) -> str:
    """Write the files, and give the plan, whose result is the sum of `range(n)`."""
    (data := trial.folder / "data").mkdir()
    for i in range(trial.n):
        (data / f"{i}.txt").write_text(str(i))
    return f'return sum([int(workspace.read_file(f"{{i}}.txt")) for i in range({trial.n})])'


@contextmanager
def _started(trial: Trial, arguments: list[str], env: dict[str, str], **pipes: Any) -> Iterator[Any]:
    env = env | {"PATH": os.environ["PATH"], "HOME": str(trial.folder)}
    command = [*LANGUR, *arguments, "--workspace", "data"]
    with subprocess.Popen(command, cwd=trial.folder, env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def command_line(trial: Trial) -> None:
    Langur(plan=_reader(trial)).use(Workspace(path=trial.folder / "data")).save(trial.folder / "reader.json")
    with trial.clock():
        printed = subprocess.check_output([*LANGUR, "run", "reader.json"], cwd=trial.folder, stderr=subprocess.PIPE)
    assert int(printed) == sum(range(trial.n))


def stdio(trial: Trial) -> None:
    plans = iter([WARM_UP, _reader(trial)])

    def turn() -> list[dict[str, Any]]:
        print(json.dumps({"type": "user", "text": "Add up the files."}), file=process.stdin, flush=True)
        events: list[dict[str, Any]] = []
        while not events or events[-1]["type"] not in ("turn", "error"):
            events.append(json.loads(process.stdout.readline()))
        return events

    with serving(lambda *_: ("plan", blocks(f"```python\n{next(plans)}\n```"))) as url:
        env = {"LANGUR_BASE_URL": url, "ANTHROPIC_API_KEY": TOKEN}
        with _started(trial, ["--json"], env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            turn()  # keeps the start out of the timing
            with trial.clock():
                events = turn()
    _check(events, trial)


def http(trial: Trial) -> None:
    def run(plan: str) -> list[dict[str, Any]]:
        run_id = client.post("/v1/runs", json={"plan": plan}).raise_for_status().json()["id"]
        stream = client.get(f"/v1/runs/{run_id}/events").text
        return [json.loads(line[5:]) for line in stream.splitlines() if line.startswith("data:")]

    plan, headers = _reader(trial), {"Authorization": f"Bearer {TOKEN}"}
    with _started(trial, ["serve", "--port", "0"], {"LANGUR_TOKEN": TOKEN}, stderr=subprocess.PIPE) as process:
        greeting = process.stderr.readline()
        assert greeting.startswith("Serving at http://127.0.0.1:"), greeting
        with httpx2.Client(base_url=greeting.split()[-1], headers=headers, timeout=60, trust_env=False) as client:
            run(WARM_UP)  # keeps the start out of the timing
            with trial.clock():
                events = run(plan)
    _check(events, trial)


def _check(events: list[dict[str, Any]], trial: Trial) -> None:
    assert events[-1].get("value") == sum(range(trial.n)), events[-1]
    assert sum(event["type"] == "tool_result" for event in events) == trial.n


CASES = [
    Case("Command line, with its start", 20, "files", command_line),
    Case("A turn on stdio, with one scripted call", 20, "files", stdio),
    Case("A run over HTTP, with its events", 20, "files", http),
]
