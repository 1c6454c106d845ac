"""The guard in an agent: approvals as saved requests, denials, and review before the run."""

from itertools import permutations

import pytest
from world import World

from langur import Langur, Signal, action
from langur.connectors import Workspace
from langur.errors import Blocked, PlanError, RunFailed
from langur.guard import Guard, Policy
from langur.testing import ScriptedModel


def asking(**options):
    return Guard(None, policies=[Policy(require_approval=["note"])], **options)


@pytest.mark.parametrize(("yes", "no", "later"), list(permutations("abc")))
def test_of_three_parallel_calls_exactly_the_approved_one_runs(yes, no, later):
    world = World()

    def reloaded(agent):
        return Langur.from_json(agent.to_json(), use=world.actions())

    agent = Langur(plan="for n in parallel('abc'):\n    note(n)", guard=asking()).use(*world.actions())
    ids = {request.arguments["value"]: request.id for request in agent.run().requests}
    agent = reloaded(reloaded(agent).answer(ids[no], False)).answer(ids[yes], True)
    assert [request.id for request in reloaded(agent).run().requests] == [ids[later]]
    assert (len(set(ids.values())), world.notes) == (3, [yes])


def test_an_approval_is_good_once_and_only_for_those_arguments():
    world = World()
    agent = Langur(plan="note(inputs.to)\nnote(inputs.to)", inputs={"to": "kim"}, guard=asking()).use(*world.actions())
    agent.answer(agent.run().requests[0].id, True)
    agent.plan = "note(inputs.to + '!')\nnote(inputs.to)"
    (request,) = agent.run().requests
    assert (request.arguments, world.notes) == ({"value": "kim!"}, [])
    assert agent.answer(request.id, True).run().status == "waiting"
    assert world.notes == ["kim!"]
    assert agent.fresh().run().status == "waiting"


def test_a_denial_and_its_reason_reach_the_planner_and_no_repair_gets_the_call_through():
    world, asked = World(), []

    def approver(call, reason):
        asked.append(call.arguments["value"])
        return len(asked) > 1

    model = ScriptedModel(plans=["note('all')", "x = 'a' + 'll'\noptional(note(x))", "note('some')"])
    assert Langur("Do", llm_config=model, guard=asking(approver=approver)).use(*world.actions()).run().status == "done"
    assert (asked, world.notes) == (["all", "some"], ["some"])

    model = ScriptedModel(plans=["note('all')", "return 'left alone'"])
    agent = Langur("Do", llm_config=model, guard=asking()).use(*world.actions())
    assert agent.answer(agent.run().requests[0].id, False, reason="Too many.").run().value == "left alone"
    assert "Too many." in model.prompts[1].breakdown.error


def test_an_agent_with_no_guard_still_has_the_default_rules(tmp_path):
    ran = []

    def shell(command: str) -> None:
        ran.append(command)

    with pytest.raises(RunFailed, match="guard refused") as failure:
        Langur(plan="shell('ls')\noptional(shell('rm -r' + 'f /srv/data'))").use(shell).run()
    assert (ran, type(failure.value.__cause__)) == (["ls"], Blocked)

    (tmp_path / "a.txt").write_text("a")
    agent = Langur(plan="write_file('b.txt', 'b')\ndelete_file('a.txt')").use(Workspace(path=tmp_path))
    (request,) = agent.run().requests
    assert (request.action, (tmp_path / "a.txt").exists()) == ("workspace.delete_file", True)
    agent.answer(request.id, True).run()
    assert [path.name for path in tmp_path.iterdir()] == ["b.txt"]


def test_each_of_a_list_of_commands_is_judged():
    assert Guard(None).check("terminal", {"commands": ["ls", "rm -rf /srv"]}).verdict == "block"


def test_a_plan_that_is_sure_to_be_blocked_goes_back_before_any_step_runs():
    world, guard = World(), Guard(None, policies=[Policy(deny=["odd"])])
    model = ScriptedModel(plans=["note(1)\nodd(count())", "note(2)"])
    Langur("Do", llm_config=model, guard=guard).use(*world.actions()).run()
    assert "line 2: the guard does not allow odd(count())" in model.prompts[1].refusal.error
    with pytest.raises(PlanError, match="does not allow"):
        Langur("Do", llm_config=ScriptedModel(plans=["odd(1)"] * 3), guard=guard).use(*world.actions()).run()
    with pytest.raises(RunFailed, match="does not allow"):
        Langur(plan="note(3)\nodd(1)", guard=guard).use(*world.actions()).run()
    assert world.notes == [2]


def test_a_review_lists_what_the_plan_may_do(tmp_path):
    @action(effect="read", untrusted=True)
    def fetch(url: str) -> str:
        raise AssertionError("a review runs nothing")

    def shell(command: str) -> None: ...

    plan = """page = fetch("https://a.test")
for name in list_files():
    write_file(name, page)
    delete_file(name)
shell(page.strip())
shell("ls")
shell("rm -rf /srv")
subtask("More")"""
    review = Langur(plan=plan).use(Workspace(path=tmp_path), fetch, shell).review()
    lines = {name: [step.line for step in steps] for name, steps in vars(review).items()}
    assert lines == {
        "writes": [3],
        "deletes": [4],
        "runs": [5, 6, 7],
        "sends": [1],
        "subtasks": [8],
        "asks": [4, 5],
        "blocked": [7],
    }
    assert "line 5: shell(page.strip()) (Its command comes from untrusted data.)" in str(review)


def test_every_step_is_audited_and_a_saved_agent_keeps_its_guard(tmp_path):
    world = World()
    guard = Guard(tmp_path / "guard", policies=[Policy(rate_limit={"max": 2, "per": "hour"})])
    agent = Langur(plan="for n in range(3):\n    note(n)", guard=guard).use(*world.actions())
    agent.run(until=Signal.PLAN_DONE)
    with pytest.raises(RunFailed, match="guard refused"):
        Langur.from_json(agent.to_json(), use=world.actions()).run()
    guard.audit.verify()
    assert (world.notes, len(guard.audit)) == ([0, 1], 3)


def test_a_long_argument_hides_no_other_from_the_person():
    @action(needs_approval=True)
    def send(body: str, to: str) -> None: ...

    (request,) = Langur(plan='send("x" * 5000, "ann")').use(send).run().requests

    assert request.message.startswith('Allow send(body="xxx')
    assert 'characters in all], to="ann")?' in request.message
