"""Format 2 of saved agents and events, and format 1 of plan files, conversations and the notes of writes."""

import os
import shutil
from decimal import Decimal

import pytest

from langur import Langur
from langur.conversation import Conversation
from langur.testing import ScriptedModel


@pytest.fixture
def commit():
    return "c99fd74"


def answered(agent, value):
    (request,) = agent.requests
    return agent.answer(request.id, value).run()


@pytest.mark.parametrize("name", ["values", "caught", "sleeping", "judged", "previewed"])
def test_nothing_of_a_run_is_lost(name, then_and_now):
    then, now = then_and_now(name)
    assert now == then


def test_decimals_and_keys_that_are_numbers_stay_so(reopen, calls):
    prices, word = answered(reopen("values"), "both").value
    assert (repr(prices), word, calls) == ("{1: Decimal('3.30'), 2: Decimal('5.50')}", "both", [])


def test_a_caught_error_is_reported_and_its_call_is_not_repeated(reopen, calls):
    result = answered(reopen("caught"), True)
    assert (result.value, calls) == (["oat"], ["shred old"])
    assert [(error.action, error.arguments) for error in result.errors] == [("price_of", {"item": "oat"})]


def test_a_sleep_whose_time_is_up_is_not_repeated(reopen, calls):
    assert reopen("sleeping").run(max_sleep=0).value == "posted to bo"
    assert calls == ["post bo"]


def test_batched_answers_need_no_model_again(reopen, calls):
    assert answered(reopen("judged"), "tea").value == {"kinds": [True, False], "word": "tea"}


def test_an_approved_preview_stays_approved(reopen, calls):
    assert reopen("previewed").run().value == "shredded tea3"
    assert calls == ["price tea", "shred tea3"]  # it reads again, to see that nothing has changed


def test_a_plan_file_runs_on_new_inputs(samples, actions):
    agent = Langur.load(samples / "plan.py", inputs={"item": "jam", "rate": "1.20"}, use=[actions["price_of"]])
    assert agent.run().value == Decimal("6.00")


def test_a_conversation_goes_on(samples, actions):
    model = ScriptedModel(plans=["return inputs.result_1 * 2"])
    chat = Conversation(use=[actions["price_of"]], store=samples / "chats.db", id="shop", llm_config=model)
    assert (chat.system_prompt, chat.run("And two?").value) == ("Be brief.", 6)


def test_a_write_that_another_copy_of_the_run_made_is_in_doubt(samples, calls):
    shutil.copy(samples / "resumed.db", os.environ["LANGUR_HOME"])
    (request,) = answered(Langur.load(samples / "agents/continued.json", interactive=False), "al").requests
    assert (request.kind, request.arguments, calls) == ("in_doubt", {"to": "al"}, [])
