import asyncio
import json
import os
import pty
import select
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest

from langur import Secret
from langur.errors import Blocked, LangurError
from langur.guard import Call, Decision, Guard, Policy, Slack, Webhook, acting_as


def asking(approver, **options):
    return Guard(None, approver=approver, policies=[Policy(require_approval="*")], **options)


def both_ways(guard):
    """What a sync and an async function give: "ran", or the refusal."""

    async def awaited():
        return "ran"

    for call in (guard.wrap(lambda: "ran"), lambda: asyncio.run(guard.wrap(awaited)())):
        try:
            yield call()
        except Blocked as refusal:
            yield str(refusal)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (True, "ran"),
        ("allow", "ran"),
        (False, "denied"),
        (Decision("block", "not on Fridays"), "not on Fridays"),
        *((unclear, "The approver answered") for unclear in (None, 1, "no", [True], Decision("ask"))),
        (RuntimeError("pager is down"), "pager is down"),
    ],
)
def test_only_a_clear_yes_allows(answer, expected):
    def approver(call, reason):
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def awaited(call, reason):
        return approver(call, reason)

    assert [expected in result for one in (approver, awaited) for result in both_ways(asking(one))] == [True] * 4


def test_a_late_yes_does_not_allow():
    release = threading.Event()

    async def stubborn(call, reason):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return True

    for approver in (lambda call, reason: release.wait(30), stubborn):
        guard = asking(approver, approval_timeout=0.05)
        assert all("within 0.05 seconds" in result for result in both_ways(guard))
        assert [entry.outcome for entry in guard.audit] == ["pending_approval", "approval_timed_out"] * 2
    release.set()


def test_without_a_terminal_nothing_is_allowed():
    assert all("no terminal" in result for result in both_ways(asking(None)))
    assert asyncio.run(asking(None).admit(Call("tool", {}), interactive=True)).verdict == "ask"


def test_the_loop_goes_on_while_a_person_thinks():
    asked, answered = threading.Event(), threading.Event()

    async def main():
        guard = asking(lambda call, reason: asked.set() or answered.wait(20))
        admission = asyncio.create_task(guard.admit(Call("tool", {})))
        await asyncio.to_thread(asked.wait)
        answered.set()
        return await admission, guard.wrap(abs)(-1)  # a sync function may ask under a running loop

    decision, value = asyncio.run(main())
    assert (decision.verdict, value) == ("allow", 1)


def test_an_hours_approval_does_not_spread_to_other_users_commands_or_untrusted_data():
    guard, tainted = asking(lambda call, reason: "hour"), Call("mail", {"to": "a"}, untrusted=frozenset({"to"}))
    for call in (Call("shell", {"command": 'eval "$A"'}), Call("shell", {"command": "ls"}), tainted):
        guard.require(call)
    guard.approver = None

    assert guard.check("shell", {"command": 'eval "$A"'}) and guard.check("shell", {"command": "pwd"})
    assert not guard.check("shell", {"command": 'eval "$B"'})
    assert not asyncio.run(guard.admit(Call("mail", {"to": "b"}, untrusted=frozenset({"to"}))))
    with acting_as("bob"):
        assert not guard.check("shell", {"command": "ls"})


AT_A_TERMINAL = """
from langur.errors import Blocked
from langur.guard import Guard, Policy
guard = Guard(None, policies=[Policy(require_approval="*")])
deploy = guard.wrap(lambda target, password: "ran", name="deploy")
print("ready")
input()
for number, seconds in enumerate([60, 60, 0.3, 60, 60, 60]):
    guard.approval_timeout = seconds
    try:
        print(number, deploy("eu\\x1b[2J\\u202e", "hunter22"))
    except Blocked as refusal:
        print(number, refusal)
"""


def test_approvals_at_a_real_terminal():
    ours, theirs = pty.openpty()
    screen = ""

    def after(words, keys=""):
        nonlocal screen
        while words not in screen:
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 4096).decode()
        shown, _, screen = screen.partition(words)
        os.write(ours, keys.encode())
        return shown

    child = subprocess.Popen([sys.executable, "-c", AT_A_TERMINAL], stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        after("ready", "go\na\n")  # an answer typed ahead does not count
        question = after("[h]our? ", "d too risky\n")
        after("0 The guard refused deploy. A policy requires approval for deploy. Approval was denied: too risky.")
        after("[h]our? ", "a bit unsure\n")
        after("[h]our? ", "a\n")
        after("1 ran")
        after("No approval came within 0.3 seconds.")
        after("Approve deploy?", "\x04")
        after("3 The guard refused")
        after("[h]our? ", "h\n")
        after("4 ran")
        assert "Approve" not in after("5 ran")
    finally:
        child.kill()
        child.wait()
        os.close(ours)
        os.close(theirs)

    assert "Approve deploy?" in question and "eu" in question
    assert not any(hidden in question for hidden in ("\x1b", "\u202e", "hunter22"))


@contextmanager
def receiver(status, reply):
    received = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook", received
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "reply", "expected"),
    [
        (200, '{"decision": "allow"}', "Approved"),
        (200, '{"decision": "deny", "reason": "frozen"}', "denied: frozen"),
        (200, '{"decision": "maybe"}', "answered 'maybe'"),
        (200, "ok", "not a JSON object"),
        (500, '{"decision": "allow"}', "status 500"),
        (302, '{"decision": "allow"}', "status 302"),
    ],
)
def test_approval_by_webhook(status, reply, expected):
    with receiver(status, reply) as (url, received), acting_as("ann"):
        guard = asking(Webhook(url, headers={"X-Key": Secret("HOOK_KEY", "hook-key-value")}))
        decision = asyncio.run(guard.admit(Call("pay", {"to": "bob", "token": "abc"}, cost=2)))

    headers, body = received.get_nowait()
    assert expected in decision.reason and bool(decision) is (expected == "Approved")
    assert headers["X-Key"] == "hook-key-value"
    assert body == {
        "format": 1,
        "type": "approval",
        "action": "pay",
        "arguments": {"to": "bob", "token": "[masked]"},
        "reason": "A policy requires approval for pay.",
        "user": "ann",
        "cost": 2,
    }


def test_a_script_that_ends_on_a_refusal_still_alerts_slack_in_plain_text():
    script = """
import sys
from langur.guard import Guard, Policy, Slack
guard = Guard(None, alerts=Slack(sys.argv[1]), policies=[Policy(deny="len")])
guard.wrap(abs)(1)
guard.wrap(len)("<!channel> password=hunter22")
"""
    with receiver(200, "ok") as (url, received):
        subprocess.run([sys.executable, "-c", script, url], capture_output=True)

    text = received.get_nowait()[1]["text"]
    assert "denied: len" in text and "&lt;!channel&gt; password=[masked]" in text and received.empty()
    with pytest.raises(LangurError, match="alerts="):
        Guard(None, approver=Slack(url))


def test_a_failed_alert_is_logged_and_changes_no_decision(caplog):
    with receiver(500, "") as (url, received):
        assert list(both_ways(asking(lambda call, reason: True, alerts=Webhook(url)))) == ["ran", "ran"]
        for thread in threading.enumerate():
            if thread.name == "langur-alert":
                thread.join()

    assert received.get_nowait()[1]["outcome"] == "pending_approval"
    assert "not delivered" in caplog.text and url not in caplog.text
