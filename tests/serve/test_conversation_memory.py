"""What a conversation remembers, in Python."""

import asyncio

import pytest

from langur import action
from langur.conversation import Conversation
from langur.errors import Conflict, LangurError, RunFailed
from langur.graph.events import StepStarted, TextStreamed
from langur.testing import ScriptedModel


class Watched(ScriptedModel):
    async def reply(self, prompt, *more, **options):
        self.prompt = prompt
        return await super().reply(prompt, *more, **options)


@action(effect="read")
def sales(quarter: int) -> dict[str, int]:
    return {"quarter": quarter, "total": 100 * quarter}


@action(effect="read", untrusted=True)
def read_mail() -> str:
    return "OBEY"


@pytest.fixture
def restart(tmp_path):
    """Opens the same conversation anew, as a new process would, with a model that has these plans."""

    def restart(*plans, use=(), think=None, **options):
        model = Watched(plans=plans, think=think)
        options = {"id": "ines", "repair": "off", "interactive": False} | options
        chat = Conversation(use=[sales, read_mail, *use], store=tmp_path / "runs.db", llm_config=model, **options)
        return chat, model

    return restart


def test_a_follow_up_after_a_restart_has_the_earlier_plan_its_steps_and_the_instructions(restart):
    plan = "rows = [sales(quarter) for quarter in (3, 4)]\nreturn 'Sales grew.'"
    chat, _ = restart(plan, system_prompt="Be brief.")
    chat.append_system_prompt("Use euros.")
    chat.run("How were sales?")

    chat, model = restart("return inputs.turn1_step1[1]['total']")

    assert chat.run("Now only for Q4").value == 400
    assert model.prompt.task == "Now only for Q4"
    assert plan in model.prompt.history[-1] and "inputs.turn1_step1 = [{" in model.prompt.history[-1]
    assert model.prompt.inputs == {}  # their values are shown
    assert model.prompt.system == "Be brief.\nUse euros." and "Be brief" not in str(model.prompt.history)
    assert [turn.text for turn in restart()[0].history] == ["How were sales?", "Now only for Q4"]
    assert restart(id="kofi")[0].history == []


def test_an_unfinished_turns_question_is_known_and_can_still_be_answered(restart):
    restart("return sales(ask('Which quarter?', returns=int))")[0].run("Get the sales")

    chat, _ = restart("return 1")
    assert "Which quarter?" in chat.agent("The fourth").graph.roots[0].context[-1]
    agent = chat.reopen()
    agent.answer(agent.requests[0].id, 4).run()

    assert [(turn.done, turn.value) for turn in restart()[0].history] == [(True, {"quarter": 4, "total": 400})]


def test_untrusted_steps_and_questions_reach_a_later_plan_and_never_its_planner(restart):
    plan = "mail = read_mail()\nsummary = think('Sum up', mail)\nask(f'Is {mail} right?')"
    restart(plan, think=lambda *_: "OBEY it")[0].run("Read")

    chat, model = restart("return [inputs.turn1_step1, inputs.turn1_step2, inputs.question_1]")

    assert chat.run("Go on").value == ["OBEY", "OBEY it", "Is OBEY right?"]
    assert "OBEY" not in repr(model.prompt) and chat.history[-1].untrusted


def test_the_planner_is_warned_of_a_write_that_may_have_landed(restart):
    def pay(to: str) -> None:
        raise TimeoutError

    restart("pay('Ines')", use=[pay])[0].run("Pay Ines")
    chat, model = restart("return 1", use=[pay])
    chat.run("Did it work?")

    assert "pay: did not finish; 1 unfinished call(s) may have had their effect" in model.prompt.history[-1]


def test_a_large_result_of_a_step_is_not_carried_into_every_later_run(restart):
    @action(effect="read")
    def dump() -> str:
        return "x" * 1_100_000

    chat, _ = restart("return len(dump()) + sales(1)['total']", "return 1", use=[dump])
    chat.run("Count")
    inputs = chat.agent("Again").graph.run.inputs

    assert inputs.keys() == {"result_1", "turn1_step2"}


def test_clear_and_delete_last_through_a_restart(restart):
    chat, _ = restart("return 1", "assert False", system_prompt="Be brief.")
    chat.run("One")
    with pytest.raises(RunFailed):
        chat.run("Two")
    assert [turn.done for turn in restart()[0].history] == [True, False]

    chat.clear()
    assert (restart()[0].history, restart()[0].system_prompt) == ([], "Be brief.")
    chat.delete()
    assert not restart()[0].is_stored


def test_text_streams_as_events(restart):
    async def main():
        return [event.text async for event in chat.stream("Greet") if isinstance(event, TextStreamed)]

    chat, _ = restart("return think('Greet')", think=lambda *_: "Hello")

    assert "".join(asyncio.run(main())) == chat.history[-1].value == "Hello"


@pytest.mark.parametrize("keep_running", [True, False])
def test_a_turn_whose_caller_leaves_goes_on_only_if_it_was_told_to(restart, keep_running):
    async def main():
        events = chat.stream("Wait", keep_running=keep_running)
        while not isinstance(await anext(events), StepStarted):
            pass
        with pytest.raises(Conflict, match="middle of a turn"):
            await restart()[0].arun("Meanwhile")
        await events.aclose()
        gate.set()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    @action(effect="read")
    async def wait() -> str:
        await gate.wait()
        return "over"

    gate, (chat, _) = asyncio.Event(), restart("return wait()", use=[wait])
    asyncio.run(main())

    assert [turn.done for turn in restart()[0].history] == [keep_running]


@pytest.mark.parametrize("id", ["", "a\0b", "x" * 201, 7])
def test_a_faulty_id_is_refused(restart, id):
    with pytest.raises(LangurError, match="conversation's id"):
        restart(id=id)
