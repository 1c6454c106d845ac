import asyncio
import inspect
import json
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from pydantic import BaseModel

from langur.errors import Blocked, LangurError
from langur.guard import Call, Guard, Policy, acting_as, read_mode, save_mode


def guarded(**settings):
    return Guard(None, policies=[Policy(**settings)])


def test_the_guard_alone_loads_no_planner_and_makes_no_file_until_a_call(tmp_path):
    script = """
import os, sys
from langur.guard import Guard
guard = Guard()
assert guard.check("shell", {"command": "ls"}).verdict == "allow" and guard.audit.verify() and not len(guard.audit)
Guard(None).wrap(abs)(-1)
assert os.listdir() == []
assert guard.wrap(abs)(-1) == 1 and len(Guard().audit) == 1 and os.listdir() == [".langur"]
assert not {"networkx", "baml_py", "langur.plan", "langur.agent", "langur.llm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], cwd=tmp_path, check=True)


def test_every_kind_of_function_is_stopped_before_it_runs_and_keeps_its_kind():
    guard, ran = guarded(rules={"argument": "n", "above": 5}), []

    def plain(n: int = 9) -> int:
        """Count."""
        return ran.append(n)

    async def awaited(n):
        ran.append(n)

    async def streamed(n):
        yield ran.append(n)

    class Tool:
        async def __call__(self, n):
            ran.append(n)

        @guard.wrap(name="method")
        def method(self, **options):
            ran.append(options["n"])

    async def drain(n):
        return [item async for item in guard.wrap(streamed)(n)]

    calls = [
        guard.wrap(plain),
        lambda n: guard.wrap(partial(plain, n))(),
        lambda n: Tool().method(n=n),
        lambda n: asyncio.run(guard.wrap(awaited)(n)),
        lambda n: asyncio.run(guard.wrap(Tool())(n)),
        lambda n: asyncio.run(drain(n)),
    ]
    for call in calls:
        call(1)
        with pytest.raises(Blocked, match=r"'n'.*above 5"):
            call(6)
    with pytest.raises(Blocked):
        guard.wrap(plain)()  # a default is an argument too

    assert ran == [1] * len(calls)
    assert inspect.signature(guard.wrap(plain)) == inspect.signature(plain)
    assert guard.wrap(plain).__doc__ == "Count." and inspect.iscoroutinefunction(guard.wrap(awaited))


def test_arguments_reach_the_function_untouched():
    loop = []
    loop.append(loop)
    assert Guard(None).wrap(lambda items, other: list(items))(iter("ab"), loop) == ["a", "b"]


def test_a_policy_matches_any_name_of_an_action_by_glob():
    guard = guarded(deny=["delete_*"], require_approval="mail.*")

    assert guard.judge(Call("workspace.delete_file", {}, aliases=("delete_file",))).verdict == "block"
    assert [guard.check(name).verdict for name in ("mail.send", "undelete_file")] == ["ask", "allow"]
    assert not guard.check("mail.send") and guard.check("read")


@pytest.mark.parametrize(
    ("rule", "fires", "passes"),
    [
        ({"above": 100}, [100.01, "101", 10**5000, float("nan"), "lots", [1, 200], object()], [100, "7", None, []]),
        ({"below": 0.1}, [0.09, "-inf"], [0.1, 3]),
        ({"equals": 5}, [5, 5.0, "5"], [55]),
        ({"contains": "prod"}, ["eu-prod-1", b"prod", {"deep": ["prod"]}], ["dev"]),
        ({"like": "*.env"}, ["a/.env"], ["a.envy"]),
        ({"unlike": ["*@example.com"]}, ["a@example.org", ["a@example.com", "b@example.org"]], ["a@example.com"]),
        ({"unlike": "*@example.com"}, ["b@example.org, a@example.com"], ["b@example.com; a@example.com"]),
        ({"like": "*@example.org"}, ["b@example.org;a@example.com", "B <b@example.org>"], ["A <a@example.com>"]),
    ],
)
def test_rules_on_arguments(rule, fires, passes):
    guard = guarded(rules=[{"action": "pay", "argument": "x", **rule}])

    for values, verdict in ((fires, "block"), (passes, "allow")):
        assert {guard.check("pay", {"order": [{"X": value}]}).verdict for value in values} == {verdict}
    assert guard.check("other", {"x": fires[0]}) and guard.judge(Call("pay", {"y": fires[0]}, unknown=frozenset({"z"})))


@dataclass
class Job:
    cmd: object


class Order(BaseModel):
    jobs: list


@pytest.mark.parametrize(
    "arguments",
    [
        {"Command": "rm -rf /"},
        {"cmd": ["rm", "-rf", "/"]},
        {"cmd": [["ls"], ["rm", "-rf", "/"]]},
        {"command": b"rm -rf /"},
        {"order": Order(jobs=[Job("rm -rf /")])},
        {"command": iter(["ls"])},
        {"sql": "DROP TABLE users"},
        {"query": ["SELECT 1", "DROP TABLE users"]},
    ],
)
def test_commands_and_sql_are_found_wherever_they_lie(arguments):
    assert not Guard(None).check("tool", arguments)


def test_mere_mentions_pass():
    assert Guard(None).check("tool", {"text": "rm -rf /", "query": "how do I drop a table?", "command": None})


def test_arguments_too_deep_to_judge_are_blocked():
    nested = {}
    for _ in range(5000):
        nested = {"in": nested}
    assert "nest more than" in Guard(None).check("tool", nested).reason


def test_adding_a_policy_never_loosens_another():
    guard = guarded(deny="wipe", require_approval="deploy", programs=["ls", "cat"])
    guard.add_policy(Policy(grimdall=[{"id": "all", "tool": "*", "action": "allow"}], require_approval="wipe"))
    guard.add_policy(Policy(programs=["ls", "date"]))

    assert [guard.check(name).verdict for name in ("wipe", "deploy")] == ["block", "ask"]
    assert [bool(guard.check("sh", {"command": line})) for line in ("ls", "cat a", "date")] == [True, False, False]
    assert not guard.check("sh", {"command": {"program": "date"}})


def test_identity_comes_from_the_caller_and_never_from_arguments(monkeypatch):
    guard = guarded(restrict={"action": "deploy", "users": ["ann"], "roles": "ops", "credential": "DEPLOY_KEY"})
    monkeypatch.setenv("DEPLOY_KEY", "set")

    assert not guard.check("deploy", {"identity": {"user": "ann", "roles": ["ops"]}})
    for user, roles, allowed in [("ann", ["ops"], True), ("ann", [], False), ("bob", "ops", False)]:
        with acting_as(user, roles=roles):
            assert bool(asyncio.run(guard.admit(Call("deploy", {})))) is allowed
    monkeypatch.delenv("DEPLOY_KEY")
    with acting_as("ann", roles="ops"):
        assert "DEPLOY_KEY" in guard.check("deploy").reason
    assert [(entry.user, entry.outcome) for entry in guard.audit][::2] == [
        ("ann", "allowed"),
        ("bob", "identity_rejected"),
    ]
    assert not guarded(restrict={"users": []}).check("anything")


@pytest.mark.parametrize("trusted", [["Recipient"], {"mail.*": ["recipient"]}])
def test_named_arguments_must_not_come_from_untrusted_data(trusted):
    def verdict(untrusted):
        arguments = {"recipient": "a", "body": "b", "copy": {"recipient": "c"}}
        return guarded(trusted_arguments=trusted).judge(Call("mail.send", arguments, untrusted={untrusted})).verdict

    assert [verdict(name) for name in ("recipient", "copy", "body")] == ["ask", "ask", "allow"]


def test_audit_mode_stops_nothing_asks_nobody_and_records_what_it_would_do(tmp_path, caplog):
    save_mode(tmp_path, "audit")
    asked = []
    guard = Guard(tmp_path, approver=asked.append, policies=[Policy(deny="abs", require_approval="len")])

    assert (guard.wrap(abs)(-1), guard.wrap(len)("ab"), guard.judge(Call("abs", {})).verdict) == (1, 2, "allow")
    assert [(entry.outcome, entry.reason[:9]) for entry in guard.audit] == [
        ("would_block", "Would blo"),
        ("would_block", "Would ask"),
    ]
    assert not asked and "audit mode" in caplog.text
    assert (read_mode(tmp_path), Guard(tmp_path, mode="enforce").mode) == ("audit", "enforce")


def test_a_policy_file_of_format_1_is_read(tmp_path):
    (tmp_path / "policy.toml").write_text(
        'format = 1\ndeny = ["wipe"]\nrate_limit = {max = 0, per = "day", action = "mail"}\n'
        '[[rules]]\nargument = "amount"\nabove = 5\nverdict = "ask"\n'
    )
    guard = Guard(tmp_path)

    assert [guard.check(name, {"amount": 6}).verdict for name in ("wipe", "mail", "pay")] == ["block", "block", "ask"]
    assert Policy(**json.loads(guard.policies[0].model_dump_json())) == guard.policies[0]


def test_in_a_grimdall_file_the_first_match_decides(tmp_path):
    rules = [
        {"id": "fine", "tool": "get", "action": "allow", "condition": "arg_equals", "value": "prod-docs"},
        {"id": "prod", "tool": "*", "action": "block", "condition": "arg_contains", "value": "prod"},
        {"id": "rest", "tool": "get", "action": "review"},
    ]
    (tmp_path / "policies.json").write_text(json.dumps(rules))
    guard = Guard(tmp_path)

    verdicts = [guard.check("get", {"a": [{"b": value}]}).verdict for value in ("prod-docs", "prod-db", "PROD")]
    assert verdicts == ["allow", "block", "ask"]
    unknown = frozenset({"z"})
    assert guard.judge(Call("get", {"a": "prod-db"}, unknown=unknown)).verdict == "ask"  # z may be "prod-docs"
    assert guard.judge(Call("put", {"a": "prod-db"}, unknown=unknown)).verdict == "block"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("policies.json", "[{", "Expecting"),
        ("policies.json", "null", "grimdall"),
        ("policies.json", '{"deny": ["a"], "deny": []}', "twice"),
        ("policies.json", '{"deny": ["a"], "deny": ["a"]}', "twice"),
        ("policies.json", '[{"id": "a", "tool": "*", "action": "stop"}]', "grimdall.0.action"),
        ("policy.toml", 'denny = ["a"]', "Did you mean 'deny'"),
        ("policy.toml", "format = 2", "format"),
        ("policy.toml", 'rate_limit = {max = 1, per = "fortnight"}', "rate_limit.0.per"),
        ("policy.toml", "budget = {max_spend = nan}", "finite"),
        ("policy.toml", "rules = {above = 1}", "need an 'argument'"),
        ("POLICY.TOML", 'deny = "wipe, deploy"', "would match no action"),
        ("policy.json", '{"rules": {"action": "pay "}}', "would match no action"),
        ("policy.yaml", "deny: [wipe]", "TOML or JSON"),
        ("policy.toml.txt", 'deny = ["wipe"]', "end its name in"),
        ("config.json", "{", "cannot be read"),
        ("config.json", '{"mode": "off"}', "'enforce' or 'audit'"),
    ],
)
def test_a_file_that_cannot_be_understood_is_an_error(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(LangurError, match=f"{name}.*{cause}"):
        Guard(tmp_path)
