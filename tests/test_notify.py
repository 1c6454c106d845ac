"""Notifications, through Apprise to a webhook on loopback."""

import json
import queue
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from langur import Langur, action
from langur.errors import LangurError, NotDone, RunFailed
from langur.telemetry import notify

# One of Apprise's plugins imports it.
pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")


@action(needs_approval=True)
def pay(to: str) -> str:
    return f"Paid {to}"


def label(name: str) -> None:
    raise NotDone(f"{name} is unknown")


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.received, self.status, self.url = queue.Queue(), 200, f"json://127.0.0.1:{self.server_port}/hook"

    def messages(self):
        """Return what has been sent since the last call."""
        for thread in threading.enumerate():
            if thread.name == "langur-notify":
                thread.join()
        return [self.received.get() for _ in range(self.received.qsize())]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_wait_is_told_once_with_how_to_answer_and_without_the_data(webhook):
    agent = notify(Langur(plan='pay("Zelda")\nask("Is Zelda happy?")').use(pay), webhook.url)

    (request,) = agent.run().requests
    agent.run()

    (message,) = webhook.messages()
    assert "waits for 1 answer" in message["title"] and "An approval at pay, line 1" in message["message"]
    assert f"langur answer {agent.run_id} {request.id} yes|no" in message["message"]

    (request,) = agent.answer(request.id, True).run().requests
    assert agent.answer(request.id, "Yes").run().status == "done"

    (second,) = webhook.messages()
    assert request.id in second["message"] and "Zelda" not in str([message, second])


def test_a_request_from_before_a_stop_is_told_when_the_run_comes_to_wait(webhook, tmp_path):
    def build():
        plan = 'for n in parallel([0, 1]):\n    sleep(0.3) if n else pay("Zelda")'
        return notify(Langur(plan=plan, store=tmp_path / "runs.db", run_id="a").use(pay), webhook.url)

    assert build().run(until=lambda graph: bool(graph.requests())).status == "paused"
    assert build().run().status == build().run().status == "waiting"

    (message,) = webhook.messages()
    assert "An approval at pay" in message["message"]


def test_a_failure_is_told_without_its_message_also_for_a_fresh_run(webhook):
    agent = notify(Langur(plan='label("Zelda")', name="labels").use(label), [webhook.url], link="http://desk/{run}")

    with pytest.raises(RunFailed):
        (fresh := agent.fresh()).run()

    (message,) = webhook.messages()
    assert (message["type"], message["title"]) == ("failure", f"Run {fresh.run_id} of labels failed")
    assert message["message"] == f"It failed at label, line 1.\nTo see it: http://desk/{fresh.run_id}"


def test_caught_errors_are_told(webhook):
    agent = Langur(plan='for name in ["Zelda", "Link"]:\n    optional(label(name))').use(label)

    notify(agent, webhook.url).run()

    (message,) = webhook.messages()
    assert "done, with 2 errors" in message["title"] and "label" in message["message"] and "Zelda" not in str(message)


def test_a_message_that_is_not_delivered_is_logged_and_changes_no_result(webhook, caplog):
    webhook.status = 500

    assert notify(Langur(plan='pay("Zelda")').use(pay), webhook.url).run().status == "waiting"

    assert len(webhook.messages()) == 1 and "was not delivered to JSON" in caplog.text


def test_a_faulty_url_is_refused_at_once_and_is_not_quoted(caplog):
    with pytest.raises(LangurError, match="URL 1 of notify") as raised:
        notify(Langur(plan="pass"), "slak://hush-hush")

    assert "hush-hush" not in str(raised.value) + caplog.text


@pytest.mark.parametrize(("plan", "code", "news"), [('ask("Well?")', 3, "waits"), ("unknown()", 1, "failed")])
def test_a_command_delivers_before_it_exits(webhook, tmp_path, monkeypatch, plan, code, news):
    monkeypatch.setenv("HOOK", webhook.url)
    (tmp_path / "plan.py").write_text(plan)
    (tmp_path / "cron.toml").write_text('notify = { secret = "HOOK" }')

    command = [sys.executable, "-m", "langur", "run", "plan.py", "--settings", "cron.toml"]
    ended = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    (message,) = webhook.messages()
    assert ended.returncode == code and news in message["title"], ended.stderr
