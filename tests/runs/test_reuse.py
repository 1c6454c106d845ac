"""`fresh()` runs a plan again, and pays only for what changed."""

from itertools import count

import pytest
from model_server import ModelServer
from world import World

from langur import Langur
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.testing import ScriptedModel

GRADE = "return [think('Grade', read_file('rubric.md'), read_file(p), returns=int) for p in list_files('*.txt')]"


def test_a_sixth_quiz_costs_one_call_and_unchanged_quizzes_none(tmp_path):
    def calls(**options):
        agent = Langur.load(tmp_path / "agent.json", llm_config=server.config()).fresh(**options)
        before = len(server.requests)
        assert agent.run().usage.model_calls == len(server.requests) - before
        agent.save(tmp_path / "agent.json")
        return agent.result.usage.model_calls

    (tmp_path / "rubric.md").write_text("A point a letter.")
    for number in range(1, 6):
        (tmp_path / f"{number}.txt").write_text("x" * number)
    with ModelServer(lambda request: "3") as server:
        Langur(plan=GRADE).use(Workspace(path=tmp_path)).save(tmp_path / "agent.json")
        assert [calls(), calls()] == [5, 0]
        (tmp_path / "0.txt").write_text("new")
        assert [calls(), calls(forget=True)] == [1, 6]
        (tmp_path / "0.txt").unlink()
        assert calls() == 0
        (tmp_path / "0.txt").write_text("new")
        assert calls() == 1  # the run before did not use that reply, so it was not carried on


def test_repeats_of_one_prompt_keep_their_own_replies():
    numbers = count()

    async def think(instruction, data):
        return next(numbers)

    plan = "return [think('Pick', returns=int) for _ in range(inputs.n)]"
    agent = Langur(plan=plan, inputs={"n": 3}, llm_config=ScriptedModel(think=think))
    assert agent.run().value == [0, 1, 2]
    assert agent.fresh({"n": 4}).run().value == [0, 1, 2, 3]

    plan = "return [think('Pick', item, returns=int) for item in inputs.items_]"
    agent = Langur(plan=plan, inputs={"items_": ["a", "a"]}, llm_config=ScriptedModel(think=think))
    assert agent.run().value == [4, 5]
    assert agent.fresh({"items_": ["c", "a", "a"]}).run().value == [6, 4, 5]


def test_a_subtasks_plan_is_reused_when_only_its_inputs_change():
    world, model = World(), ScriptedModel(plans=["note(inputs.row)"])
    plan = "subtask('Enter it', 'a form', inputs={'row': inputs.row})"
    agent = Langur(plan=plan, inputs={"row": 1}, llm_config=model).use(*world.actions())
    agent.run()
    assert agent.fresh({"row": 2}).run().usage.model_calls == 0
    assert world.notes == [1, 2]


def test_a_fresh_run_starts_over_and_a_finished_one_points_to_it(caplog):
    world = World()
    agent = Langur(plan="return note(inputs.month)", inputs={"month": 1}).use(*world.actions())
    assert [agent.run().value, agent.run().value, agent.fresh({"month": 2}).run().value] == [1, 1, 2]
    assert world.notes == [1, 2]
    assert "fresh()" in caplog.text
    with pytest.raises(LangurError, match="Did you mean 'month'"):
        agent.fresh({"mnoth": 3})


def test_a_large_value_goes_from_step_to_step_and_out_with_no_model():
    text = "é" * 10_000_000

    def make() -> str:
        return text

    def echo(value: str) -> str:
        return value

    result = Langur(plan="return echo(make())").use(make, echo).run()
    assert (result.value == text, result.usage.model_calls) == (True, 0)
