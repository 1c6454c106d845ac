"""Repairing a plan never repeats or skips what was done."""

import pytest
from world import World

from langur import ActionContext, Budget, Langur, Signal, action
from langur.behavior import AgentBehavior, Execute, Plan
from langur.connectors import Workspace
from langur.errors import LangurError, NotDone, RunFailed
from langur.testing import ScriptedModel

PAY_ALL = "for name in 'abcd':\n    pay(name)"


class Bank:
    def __init__(self, error=NotDone):
        self.paid, self.error = [], error

    def pay(self, name: str, memo: str = "") -> str:
        if name == "c" and not memo:
            raise self.error("c needs a memo")
        self.paid.append(name)
        return f"receipt {name}"


def agent_of(bank, *plans, **options):
    model = ScriptedModel(plans=plans)
    return Langur("Pay everyone", llm_config=model, **options).use(bank.pay), model


def settle(agent, bank):
    """Answer as a person who looks at the bank's records would."""
    kinds = []
    while requests := agent.run().requests:
        agent = Langur.from_json(agent.to_json(), use=[bank.pay])
        (request,) = requests
        kinds.append(request.kind)
        done = request.arguments.get("name") in bank.paid
        agent.answer(request.id, ("done" if done else "retry") if request.kind == "in_doubt" else True)
    return kinds


@pytest.mark.parametrize(
    ("repaired", "asked", "paid"),
    [
        ("for name in 'abcd':\n    pay(name, 'x') if name == 'c' else pay(name)", [], "abcd"),
        ("for name in [n for n in 'abcd' if n != 'c']:\n    pay(name)", [], "abd"),
        ("for name in 'abcd':\n    pay(name, memo='x')", ["in_doubt"] * 2, "abcd"),
        ("for name in 'cd':\n    pay(name, memo='x')", ["in_doubt"] * 2, "abcd"),
        ("for name in parallel('dba'):\n    pay(name)", [], "abd"),
    ],
)
def test_nobody_is_paid_twice_or_skipped(repaired, asked, paid):
    bank = Bank()
    agent, model = agent_of(bank, PAY_ALL, repaired)
    assert settle(agent, bank) == asked
    assert "".join(bank.paid) == paid
    breakdown = model.prompts[1].breakdown
    assert "c needs a memo" in breakdown.error and "receipt b" in breakdown.finished[1]


def test_an_action_that_may_have_landed_is_called_again_only_with_approval():
    bank = Bank(ValueError)
    repaired = "pay('a')\npay('b')\npay('c', 'x')\npay('d')"
    agent, model = agent_of(bank, PAY_ALL, repaired, repaired)
    (request,) = agent.run().requests
    assert (request.kind, request.arguments) == ("approval", {"name": "c", "memo": "x"})
    (again,) = agent.answer(request.id, False, reason="c has left").run().requests
    assert "c has left" in model.prompts[2].breakdown.error
    assert bank.paid == ["a", "b"]
    assert agent.answer(again.id, True).run().status == "done"
    assert bank.paid == list("abcd")


@pytest.mark.parametrize("accept", [True, False])
def test_a_plan_that_a_person_could_look_at_is_repaired_only_with_their_consent(accept):
    bank = Bank()
    agent, _ = agent_of(bank, PAY_ALL, "pay('a')\npay('b')\npay('d')")
    agent.run(until=Signal.PLAN_DONE)
    (request,) = agent.run().requests
    assert (request.kind, agent.plan) == ("repair", PAY_ALL)
    agent = Langur.from_json(agent.to_json(), use=[bank.pay]).answer(request.id, accept)
    if accept:
        assert (agent.run().status, agent.plan) == ("done", request.arguments["plan"])
    else:
        with pytest.raises(RunFailed, match="declined"):
            agent.run()
    assert bank.paid == ["a", "b", "d"][: 2 + accept]


def test_repairs_are_bounded_and_can_be_off():
    for options, calls in (({}, 4), ({"repair": "off"}, 1)):
        bank = Bank()
        agent, model = agent_of(bank, *[PAY_ALL] * 9, **options)
        with pytest.raises(RunFailed, match="c needs a memo"):
            agent.run()
        assert (len(model.prompts), bank.paid) == (calls, ["a", "b"])


def test_editing_a_plan_midway_keeps_what_is_done_and_reads_again_only_after_a_new_write():
    world = World()
    agent = Langur(plan="a = count()\nnote(a)\nb = count()\nnote('old')").use(*world.actions())
    agent.run(until=lambda graph: graph.run.steps == 3)
    agent.plan = "a = count()\nnote(a)\nnote('new')\nreturn [a, count()]"
    assert agent.run().value == [0, 2]
    assert world.notes == [0, "new"]


def test_a_subtask_is_repaired_by_itself_and_its_work_survives_a_repair_of_its_parent():
    world = World()
    plans = ["subtask('Go')\nodd(2)", "note(1)\nodd(4)", "note(1)\nnote(2)", "subtask('Go')\nreturn note(3)"]
    model = ScriptedModel(plans=plans)
    assert Langur("Do", llm_config=model).use(*world.actions()).run().value == 3
    assert (world.notes, len(model.prompts)) == ([1, 2, 3], 4)


def test_a_renamed_column_is_repaired_once_and_the_next_run_needs_no_model(tmp_path):
    plan = "return sum(row['total'] for row in read_table('invoices.csv', {'total': 'number'}))"
    (tmp_path / "invoices.csv").write_text("vendor,amount\nAcme,5\nBolt,7\n")
    model = ScriptedModel(plans=[plan.replace("total", "amount")])
    agent = Langur("Total the invoices", plan=plan, llm_config=model, repair="auto").use(Workspace(path=tmp_path))
    assert agent.run().value == 12
    assert "amount" in model.prompts[0].breakdown.error
    (tmp_path / "invoices.csv").write_text("vendor,amount\nAcme,1\n")
    result = agent.fresh().run()
    assert (result.value, result.usage.model_calls) == (1, 0)


def test_a_repair_sees_a_marked_preview_of_a_large_result_and_steps_get_all_of_it():
    def rows() -> list[dict]:
        return [{"n": n} for n in range(10_000)]

    model = ScriptedModel(plans=["assert len(rows()) == 1", "return rows()"])
    assert Langur("Count", llm_config=model).use(rows).run().value == rows()
    (line,) = model.prompts[1].breakdown.finished
    assert len(line) < 1000 and "[cut:" in line


def test_a_failed_write_is_not_tried_again_while_its_repair_waits_for_budget():
    bank = Bank(ValueError)
    tries = []

    def pay(name: str) -> str:
        tries.append(name)
        return bank.pay(name)

    model = ScriptedModel(plans=["pay('c')", "return 'left'"])
    agent = Langur("Pay", llm_config=model, budget=Budget(model_calls=1)).use(pay)
    assert [agent.run().status for _ in range(2)] == ["waiting"] * 2
    assert (agent.answer(agent.requests[0].id, Budget(model_calls=5)).run().value, tries) == ("left", ["c"])


def test_a_swallowed_failure_never_passes_for_a_success():
    bank = Bank(ValueError)
    agent, _ = agent_of(bank, "assert optional(pay('c'))", "pay('c')\nreturn 'paid'")
    assert [request.kind for request in agent.run().requests] == ["approval"]


def test_an_attempt_that_may_have_landed_is_not_forgotten_after_a_harmless_one():
    errors = [NotDone("busy"), ValueError("odd reply")]

    @action(retries=1)
    def wire() -> None:
        raise errors.pop()

    (request,) = Langur("Wire", llm_config=ScriptedModel(["wire()"] * 2)).use(wire).run().requests
    assert request.kind == "approval"


def test_a_repaired_plan_repeats_an_idempotent_write_with_its_key_and_only_after_it_has_ended(first_attempt_times_out):
    log = []

    @action(idempotent=True, timeout=60)
    def charge(who: str, ctx: ActionContext) -> None:
        first_attempt_times_out()
        log.append(ctx.key)

    model = ScriptedModel(plans=["charge('b')", "first = charge('b')\ncharge('b')"])
    assert Langur("Charge", llm_config=model).use(charge).run().status == "done"
    assert log[0] == log[1] != log[2]


def test_a_write_that_an_edit_moves_to_another_task_is_not_made_again():
    world, model = World(), ScriptedModel(plans=["note('a')", "ask('?')"])
    agent = Langur(behavior=AgentBehavior(Plan("One", "Two"), Execute()), llm_config=model).use(*world.actions())
    agent.run()
    agent.plan = "# Task 1: One\npass\n\n# Task 2: Two\nnote('a')\nnote('b')"
    assert (agent.run().status, world.notes) == ("done", ["a", "b"])


def test_a_plan_cannot_be_edited_past_a_write_in_doubt():
    agent = Langur(plan="pay('c')").use(Bank(TimeoutError).pay)
    agent.run()
    with pytest.raises(LangurError, match="before changing the plan"):
        agent.plan = "pay('d')"


def test_a_task_that_no_action_can_do_fails_with_the_reason_and_is_not_repaired():
    agent, model = agent_of(Bank(), "raise NotImplementedError('No action refunds.')", "return 'Sorry.'")
    for _ in range(2):
        with pytest.raises(RunFailed, match="No action refunds"):
            agent.run()
    assert len(model.prompts) == 1


def test_a_subtask_that_lacks_an_action_gets_its_caller_repaired():
    plans = ["return subtask('Pay a', using=[])", "raise NotImplementedError('No action pays.')", "return pay('a')"]
    agent, model = agent_of(Bank(), *plans)
    assert agent.run().value == "receipt a"
    assert "No action pays" in model.prompts[2].breakdown.error


def test_a_plan_with_no_code_never_ends_as_done():
    agent, model = agent_of(Bank(), "# No action can do this.", "return pay('a')")
    assert agent.run().value == "receipt a"
    assert "has no code" in model.prompts[1].refusal.error
    with pytest.raises(LangurError, match="The plan is empty"):
        Langur("Pay everyone", plan=" ")
