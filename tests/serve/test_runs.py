import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from model_server import ModelServer, Response
from typer.testing import CliRunner

from langur import Langur, Signal, action
from langur.cli import app
from langur.connectors import Workspace
from langur.guard import Guard
from langur.protocol import EVENT, MAX_MESSAGE


@action(destructive=True)
def close_account(name: str) -> str:
    raise AssertionError("This is the client's own, which a server never gets.")


def test_a_task_is_planned_run_listed_and_downloaded(api):
    run = api.settled(api.start(task="<<return pay(inputs.to)>>", inputs={"to": "Ines"}))

    assert (run["status"], run["value"], run["usage"]["model_calls"]) == ("done", "paid Ines", 1)
    assert api.get("/v1/runs", params={"status": "done", "limit": 1}).json()["runs"][0]["id"] == run["id"]
    saved = api.get(f"/v1/runs/{run['id']}/agent").json()
    assert Langur.from_json(json.dumps(saved)).result.value == "paid Ines"
    assert api.settled(api.start(agent=saved))["value"] == "paid Ines"
    assert api.settled(api.start(agent=saved, fresh=True, inputs={"to": "Kofi"}))["value"] == "paid Kofi"
    assert api.place.effects() == ["pay Ines", "pay Kofi"]


@pytest.mark.parametrize(("plan", "cause"), [("fly()", "fly"), ("pay('a')\nassert 1 > 2, 'too few'", "too few")])
def test_a_failure_says_why(api, plan, cause):
    saved = json.loads(Langur(plan=plan, repair="off").to_json())
    run = api.settled(api.start(agent=saved))

    assert run["status"] == "failed" and cause in run["error"]
    assert list(api.events(run["id"]))[-1][1] == {"type": "error", "message": run["error"]}


def test_an_idempotency_key_starts_one_run(api):
    def post(plan, **more):
        return api.post("/v1/runs", json={"plan": plan, **more}, headers={"Idempotency-Key": "order 7"})

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(post, ["pay('once')"] * 6))

    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [201]
    (id,) = {reply.json()["id"] for reply in replies}
    assert api.settled(id)["status"] == post("pay('once')").json()["status"] == "done"
    assert post("pay('other')").status_code == post("pay('once')", preview=True).status_code == 409
    assert api.place.effects() == ["pay once"]


def test_an_empty_plan_and_a_body_that_is_not_sent_as_json_are_refused_with_the_cause(api):
    empty = api.post("/v1/runs", json={"task": "Pay Ada", "plan": ""})
    as_form = api.post("/v1/runs", data={"task": "Pay Ada"})

    assert (empty.status_code, as_form.status_code) == (422, 422)
    assert "the plan is empty" in empty.json()["error"] and "application/json" in as_form.json()["error"]


@pytest.mark.parametrize("plan", ["close_account('a')", "for n in parallel([0, 1]):\n    {}"], ids=["idle", "running"])
def test_of_answers_at_once_one_counts(api, until, plan):
    id = api.start(plan.format("close_account('a') if n else wait_for_clearing()"))
    run = until(lambda: (run := api.run(id))["requests"] and run)

    assert api.answer(run, "perhaps").status_code == 422
    with ThreadPoolExecutor(8) as pool:
        replies = sorted(pool.map(api.answer, [run] * 8, [True] * 8), key=lambda reply: reply.status_code)
    (api.place.folder / "cleared").touch()

    assert [reply.status_code for reply in replies] == [200] + [409] * 7
    assert replies[0].json()["status"] == "running"
    assert api.settled(id)["status"] == "done"
    assert api.place.effects() == ["close a"]
    assert "close_account" not in api.place.log.read_text()


def test_events_are_live_and_resume_after_any_id(api):
    id, heard = api.start("return pay(ask('Who?'))"), []
    for place, event in api.events(id):
        heard.append((place, event))
        if (event["type"], event.get("status")) == ("status", "waiting"):
            api.answer(api.run(id), "Ines")

    kinds = [EVENT.validate_python(event).type for _, event in heard]
    assert [kind for kind in kinds if kind in ("plan", "ask_user", "turn")] == ["plan", "ask_user", "turn"]
    assert heard[-1][1]["text"] == heard[-2][1]["text"] == "paid Ines"
    for number, (place, _) in enumerate(heard, 1):
        assert list(api.events(id, place)) == heard[number:]


def test_values_beyond_json_arrive_as_json(api):
    run = api.settled(api.start("return oddities()"))

    assert run["value"][1:] == ["NaN", "?", "日本語\u2028"]
    assert list(api.events(run["id"]))[-1][1]["value"] == run["value"]
    assert api.get(f"/v1/runs/{run['id']}/snapshot").json()["format"] == 1


@pytest.mark.parametrize("block", ["wait_for_clearing()", "ask('Go on?')"])
def test_a_cancelled_run_does_no_more(api, until, block):
    id = api.start(f"pay('first')\n{block}\npay('second')")
    until(api.place.effects)

    assert api.post(f"/v1/runs/{id}/cancel").json()["status"] == "cancelled"
    (api.place.folder / "cleared").touch()
    assert api.post(f"/v1/runs/{id}/requests/any", json={"value": "yes"}).status_code == 409
    assert list(api.events(id))[-1][1] == {"type": "error", "message": "The run was cancelled."}
    assert api.place.effects() == ["pay first"]
    store = Path(api.place.env["LANGUR_HOME"], "runs.db")
    assert id in CliRunner().invoke(app, ["runs", "--status", "cancelled", "--store", str(store)]).stdout


def test_an_upload_loses_its_approvals_and_its_guard(api, monkeypatch):
    monkeypatch.setenv("LANGUR_HOME", api.place.env["LANGUR_HOME"])  # even with the server's own seal
    approved = Langur(plan="close_account('a')", interactive=False).use(close_account)
    approved.answer(approved.run().requests[0].id, True)
    unguarded = Langur(plan="close_account('a')", guard=Guard(None, mode="audit")).use(close_account)

    for agent in (approved, unguarded):
        run = api.settled(api.start(agent=json.loads(agent.to_json())))
        assert [request["kind"] for request in run["requests"]] == ["approval"]
    assert api.place.effects() == []


def test_an_upload_gets_the_operators_workspace(api, tmp_path):
    agent = Langur(plan="workspace.write_file('a.txt', 'hi')").use(Workspace(path=tmp_path))
    agent.run(until=Signal.PLAN_DONE)

    assert api.settled(api.start(agent=json.loads(agent.to_json())))["status"] == "done"
    assert (api.place.folder / "a.txt").exists() and not (tmp_path / "a.txt").exists()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.example:80"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_unauthorized_callers_are_turned_away(api, headers, status):
    before = api.get("/v1/runs").json()["total"]
    response = api.post("/v1/runs", json={"plan": "pay('nobody')"}, headers=headers)

    assert response.status_code == status and response.json()["error"]
    assert api.get("/v1/runs").json()["total"] == before


def test_every_route_is_described_and_all_but_health_need_the_token(api):
    paths = httpx2.get(f"{api.url}/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}": one["summary"] for path in paths for method, one in paths[path].items()}

    assert routes == api.get("/v1/schema").json()["routes"]
    with httpx2.Client(base_url=api.url) as anonymous:
        assert [name for name in routes if anonymous.request(*name.split()).status_code != 401] == ["GET /healthz"]


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(api):
    for content in (b" " * (MAX_MESSAGE + 1), iter([b" " * MAX_MESSAGE, b"{}"])):
        assert api.post("/v1/runs", content=content, headers={"Content-Type": "application/json"}).status_code == 413


def test_a_kill_loses_no_run_and_repeats_no_effect(place, until):
    plans = ["pay('{0}a')\nwait_for_clearing()\npay('{0}b')", "pay_slowly('{0}a')\npay('{0}b')"]
    with place.serve("--max-runs", "40") as api:
        waiting, cancelled = api.settled(api.start("return ask('Who?')")), api.start("wait_for_clearing()\npay('no')")
        api.post(f"/v1/runs/{cancelled}/cancel")
        last, _ = next(api.events(waiting["id"]))
        ids = [api.start(plans[number % 2].format(number)) for number in range(50)]
        until(lambda: len(place.effects()) == 40)
        assert api.get("/v1/runs", params={"status": "queued"}).json()["total"] == 10
        api.process.kill()
    (place.folder / "cleared").touch()

    with place.serve() as api:
        runs = [api.settled(id) for id in ids]
        doubtful = [run for run in runs if run["status"] != "done"]
        assert len(doubtful) >= 20 and {run["requests"][0]["kind"] for run in doubtful} == {"in_doubt"}
        for run in doubtful:
            api.answer(run, "done")
        assert {api.settled(id)["status"] for id in ids} == {"done"}
        assert api.run(cancelled)["status"] == "cancelled"
        api.answer(waiting, "Ines")
        rest = list(api.events(waiting["id"], last))
        assert rest == list(api.events(waiting["id"]))[1:] and rest[-1][1]["text"] == "Ines"
    assert sorted(place.effects()) == sorted(f"pay {number}{half}" for number in range(50) for half in "ab")


def test_a_restart_takes_up_its_own_runs_and_no_others(place, until):
    store = Path(place.env["LANGUR_HOME"], "runs.db")
    with place.serve() as api:
        stopped = api.start("pay('a')\nwait_for_clearing()\npay('b')")
        answered = api.settled(api.start("pay(ask('Who?'))"))
        until(place.effects)
    Langur(store=store, run_id=answered["id"]).answer(answered["requests"][0]["call_id"], "c")
    other = Langur(plan="pay('not the server')", store=store).enter()
    (place.folder / "cleared").touch()
    (place.folder / "more.toml").write_text('secrets = {PIN = ["pay"]}')  # which the older runs never had
    place.env["PIN"] = "48213"

    with place.serve("--settings", "more.toml") as api:
        assert api.settled(stopped)["status"] == api.settled(answered["id"])["status"] == "done"
        assert api.settled(api.start("return inputs.n", inputs={"n": 1}))["value"] == 1
        assert api.settled(api.start("return pay(inputs.PIN)"))["value"] == "paid [secret PIN]"
        assert api.get(f"/v1/runs/{other.run_id}").status_code == 404
    assert sorted(place.effects()) == ["pay 48213", "pay a", "pay b", "pay c"]


def test_the_token_that_it_makes_is_private_and_never_shown(place):
    with place.serve("--yolo", token=None) as api:
        file = Path(place.env["LANGUR_HOME"], "server-token")
        api.headers["Authorization"] = f"Bearer {(token := file.read_text())}"
        (place.folder / "copy.txt").write_text(token)
        run = api.settled(api.start("close_account('a')\nreturn workspace.read_file('copy.txt')"))

    assert run["value"] == "[secret LANGUR_TOKEN]"
    assert file.stat().st_mode & 0o077 == 0 and token not in place.log.read_text()


def test_a_port_that_is_taken_is_a_plain_error(place):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = place.langur("serve", "--port", str(taken.getsockname()[1]))

    assert ended.returncode == 2 and b"cannot listen" in ended.stderr


def test_schemathesis_finds_no_server_error(place, tmp_path):
    with place.serve() as api:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json", "--seed", "1"]
        command += ["-H", f"Authorization: Bearer {place.token}", "--checks", checks, "--max-examples", "10"]
        command += ["--phases", "coverage,fuzzing", "--generation-database", "none"]
        command += ["--exclude-path-regex", "events$"]  # that stream stays open for as long as a run waits
        ended = subprocess.run(command, cwd=tmp_path, env=place.env, capture_output=True, text=True)

    assert ended.returncode == 0, ended.stdout


def test_the_models_text_streams_between_a_runs_events_and_is_not_replayed(api):
    heard = threading.Event()

    def slowly():
        yield "Dear Ines, thank you "
        assert heard.wait(90)
        yield "for the order."

    api.place.replies.append(slowly())
    id, events = api.start("return think('Write to', ask('Who?'))"), []
    for _, event in api.events(id):
        events.append(event)
        if event.get("status") == "waiting":
            api.answer(api.run(id), "Ines")
        if event["type"] == "text_delta":
            heard.set()

    pieces = [event["text"] for event in events if event["type"] == "text_delta"]
    assert "".join(pieces) == events[-1]["text"] == "Dear Ines, thank you for the order."
    assert [event["type"] for event in events[-3:]] == ["text_delta", "tool_result", "turn"]
    assert [event for _, event in api.events(id)] == [event for event in events if event["type"] != "text_delta"]


def test_a_run_that_has_not_changed_is_not_sent_again(api):
    run = api.settled(api.start("ask('Who?')"))
    known = {"If-None-Match": api.get(f"/v1/runs/{run['id']}").headers["ETag"]}

    assert api.get(f"/v1/runs/{run['id']}", headers=known).status_code == 304
    api.answer(run, "Ines")
    assert api.get(f"/v1/runs/{run['id']}", headers=known).json()["answers"][0]["value"] == "Ines"


def test_a_person_is_notified_with_a_link_of_a_run_that_waits_or_is_refused(place, until):
    with ModelServer(lambda _: Response({})) as hook:  # any loopback server that keeps what it is sent
        (place.folder / "more.toml").write_text(f'notify = ["{hook.url.replace("http", "json")}"]')
        with place.serve("--settings", "more.toml") as api:
            ids = {api.start(plan) for plan in ("ask('Who?')", "fly()")}
            until(lambda: len(hook.requests) == 2)

    assert {request.body["message"].rpartition(f"{api.url}/#run=")[2] for request in hook.requests} == ids


def test_caught_errors_and_exact_decimals_are_on_the_wire(api):
    plan = "found = {}\nfor n in range(4):\n    try:\n        found[n] = balance(n)\n    except OSError:\n        pass"
    run = api.settled(api.start(f"{plan}\nreturn found"))
    turn = list(api.events(run["id"]))[-1][1]

    assert run["value"] == turn["value"] == dict.fromkeys("012", "12345678901234567890.10")
    assert run["error_summary"] == turn["error_summary"] == "1 of 4 items failed"
    assert run["errors"] == turn["errors"]
    assert [(error["action"], error["arguments"]) for error in run["errors"]] == [("balance", {"account": 3})]


@pytest.mark.parametrize("action", ["exit_on_the_loop", "exit_in_a_thread"])
def test_an_action_that_exits_fails_its_run_and_not_the_server(api, action):
    run = api.settled(api.start(agent=json.loads(Langur(plan=f"{action}()", repair="off").to_json())))

    assert run["status"] == "failed" and "SystemExit" in run["error"]
    assert api.settled(api.start("return 1"))["value"] == 1
