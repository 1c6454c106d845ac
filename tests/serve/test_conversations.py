import json
import sys
import threading
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import jsonschema
import pytest
from model_server import fenced

from langur.client import Client, Disconnected
from langur.errors import Conflict, LangurError, RunFailed
from langur.protocol import MAX_MESSAGE, AskUser, Notice, PlanAccepted, TextDelta, ToolCall, Turn

LANGUR = str(Path(sys.executable).with_name("langur"))


@pytest.fixture
def sdk(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAFF_NO_TELEMETRY", "1")
    monkeypatch.setenv("HOME", str(tmp_path))
    return import_module("harness_sdk")


@pytest.fixture(params=["local", "remote"])
def harness(request, sdk, place):
    options = {"model": "anthropic", "system_prompt": "Be terse.", "append_system_prompt": "Be kind."}
    if request.param == "remote":
        api = request.getfixturevalue("api")
        with sdk.RemoteHarness(api.url, place.token, yolo=True, **options) as harness:
            yield harness, api.place
        return
    with sdk.Harness(LANGUR, ["--import", place.bank], place.folder, place.env, **options) as harness:
        yield harness, place
    harness.proc.stdout.close()
    assert harness.proc.returncode == 0


@pytest.mark.filterwarnings("ignore:Implicitly cleaning up <HTTPError:ResourceWarning")  # the SDK leaves one open
def test_the_harness_sdk_holds_a_conversation(harness):
    harness, place = harness
    assert harness.ask("<<workspace.write_file('note.txt', 'é')\nreturn 'noted é'>>") == "noted é"
    assert (place.folder / "note.txt").read_text() == "é"
    assert "Be terse.\nBe kind." in place.model.requests[-1].text

    harness.set_system_prompt("Be formal.")
    for refused in (lambda: harness.score("0" * 16, 1), lambda: harness.ask(" ")):
        with pytest.raises(RuntimeError):
            refused()
    events = []
    for event in harness.chat("<<return [inputs.result_1, close_account(ask('Which?'))]>>"):
        events.append(event)
        if event["type"] == "ask_user":  # on a server too, whatever the client says of yolo
            assert place.effects() == []
            harness.answer("yes" if event["input"]["options"] else "savings", call_id=event["call_id"])

    assert json.loads(events[-1]["text"]) == ["noted é", "closed savings"]
    assert [event["kind"] for event in events if event["type"] == "ask_user"] == ["question", "approval"]
    assert "".join(event["text"] for event in events if event["type"] == "text") == events[-1]["text"]
    assert events[-1]["context_tokens"] == 100
    assert "Be formal." in place.model.requests[-1].text and "Be terse." not in place.model.requests[-1].text


@pytest.fixture(params=["local", "remote"])
def client(request, place):
    if request.param == "remote":
        api = request.getfixturevalue("api")
        with Client.remote(api.url, place.token) as client:
            yield client, api.place
    else:
        with Client.local("--import", place.bank, cwd=place.folder, env=place.env) as client:
            yield client, place


def test_the_client_asks_streams_and_answers(client):
    client, place = client
    replies, events = iter(["many", "21"]), []
    for event in client.chat("<<return 2 * ask('How many?', returns=int)>>"):
        events.append(event)
        if isinstance(event, AskUser):
            with pytest.raises(Conflict):
                client.answer("1", call_id="another")
            client.answer(next(replies))
    assert {PlanAccepted, ToolCall, Notice, Turn} <= set(map(type, events)) and events[-1].value == 42

    with pytest.raises(Conflict):
        client.answer("yes")
    with pytest.raises(RunFailed):
        client.ask("<<close_account('declined')>>")
    next(event for event in client.chat("<<close_account('abandoned')>>") if isinstance(event, AskUser))
    assert client.ask("<<return close_account('b')>>", on_ask=lambda request: "yes") == "closed b"
    assert place.effects() == ["close b"]


def test_an_answer_that_never_fits_is_an_error_and_the_conversation_goes_on(client):
    client, _ = client
    with pytest.raises(LangurError, match="does not fit 'How many"):
        client.ask("<<return ask('How many?', returns=int)>>", on_ask=lambda request: "many")

    assert client.ask("<<return 'next'>>") == "next"


def test_the_client_gives_a_decimal_as_the_result_of_a_write_in_doubt(client):
    client, _ = client
    for event in client.chat("<<return charge() * 2>>"):
        if isinstance(event, AskUser):
            client.answer("done", result=Decimal("0.10"))

    assert event.value == "0.20"


def test_the_client_says_why_it_cannot_connect(api, place):
    with pytest.raises(LangurError, match="401"):
        Client.remote(api.url, "wrong")
    with Client.local("--no-such-flag", env=place.env) as client, pytest.raises(Disconnected, match="code 2"):
        client.ask("Hello")


def test_each_line_gets_one_closing_event_that_fits_the_schema(place):
    def user(plan):
        return json.dumps({"type": "user", "text": f"<<{plan}>>"}).encode()

    lines = [
        (user("chatter()\nreturn oddities()"), "turn"),
        (b"not json \xff", "error"),
        (b"", None),
        (b"[" * 100_000, "error"),
        (b'{"type": "answer", "text": "yes"}', None),
        (b'{"type": "answer", "text": 3}', None),
        (b" " * MAX_MESSAGE + user("pay('too long')"), "error"),
        (b'{"type": "set_system_prompt", "text": "Be brief."}', "system_prompt"),
        (user("return close_account('a')"), "turn"),
        (user("run_job('rm -rf /')"), "error"),
        (user("ask('Anyone there?')"), "error"),
    ]
    flags = ["--import", place.bank]
    ended = place.langur("--json", "--yolo", *flags, input=b"\n".join(line for line, _ in lines))
    events = [json.loads(line) for line in ended.stdout.decode("ascii").splitlines()]
    schema = json.loads(place.langur("--schema", *flags).stdout)

    closing = [event["type"] for event in events if event["type"] in ("turn", "error", "system_prompt")]
    assert ended.returncode == 0 and closing == [kind for _, kind in lines if kind]
    assert place.effects() == ["close a"]  # --yolo approves, and does not unblock
    for event in events:
        jsonschema.validate(event, schema["events"][event["type"]])
    assert {"pay", "workspace.read_file"} <= {tool["name"] for tool in schema["tools"]} and "--yolo" in schema["flags"]


def test_the_models_text_arrives_before_it_has_all_been_written(client):
    client, place = client
    heard = threading.Event()

    def slowly():
        yield "Dear Ines, thank you "
        assert heard.wait(90)
        yield "for the order."

    place.replies += [fenced("return think('Write to Ines')"), slowly()]
    text = ""
    for event in client.chat("Write to Ines"):
        if isinstance(event, TextDelta):
            text = text[: event.offset] + event.text
            heard.set()

    assert text == event.text == "Dear Ines, thank you for the order."


def test_a_session_survives_a_kill_of_the_server(place):
    with place.serve() as api, Client.remote(api.url, place.token, keep=True) as client:
        client.set_system_prompt("Be brief.")
        client.ask("<<pay('Ines')\nreturn 21>>")
        next(event for event in client.chat("<<pay(ask('Who is next?'))>>") if isinstance(event, AskUser))
        api.process.kill()

    with place.serve() as api, Client.remote(api.url, place.token, session_id=client.session_id) as client:
        assert client.ask("<<return [inputs.result_1, inputs.turn1_step1]>>") == '[21, "paid Ines"]'
        assert all(words in place.model.requests[-1].text for words in ("Be brief.", "question_2 = 'Who is next?'"))
        path = f"/v1/sessions/{client.session_id}"
        assert [turn["done"] for turn in api.get(path).json()["turns"]] == [True, False, True]
        assert api.get("/v1/runs").json()["total"] == 0
        assert (api.delete(path).status_code, api.get(path).status_code) == (200, 404)


def test_a_conversation_on_standard_streams_goes_on_in_another_process(place):
    for plan, reply in (("return 21", "21"), ("return 2 * inputs.result_1", "42")):
        with Client.local("--conversation", "sums", cwd=place.folder, env=place.env) as client:
            assert client.ask(f"<<{plan}>>") == reply


@pytest.mark.parametrize("keep_running", [True, False])
def test_a_hang_up_cancels_a_turn_unless_the_client_asked_to_keep_it_running(api, until, keep_running):
    path = f"/v1/sessions/{api.post('/v1/sessions').json()['session_id']}"
    request = {"type": "user", "text": "<<return pay(ask('Who?'))>>", "keep_running": keep_running}
    with api.stream("POST", path, json=request) as response:
        next(line for line in response.iter_lines() if json.loads(line)["type"] == "ask_user")

    if keep_running:
        assert api.get(path).json()["request"]["question"] == "Who?"
        api.post(path, json={"type": "answer", "text": "Ines"})
    session = until(lambda: not (session := api.get(path).json())["busy"] and session)

    assert [turn["value"] for turn in session["turns"]] == ["paid Ines" if keep_running else None]
