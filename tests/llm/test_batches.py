"""`think(batch=)`: several items in one prompt."""

import json
import re

import pytest
from model_server import ModelServer, Response

from langur import Budget, Langur
from langur.actions import Untrusted
from langur.errors import RunFailed
from langur.testing import NoAnswer, ScriptedModel

DOUBLE = 'return [think("Double it", "rules", n, returns=int, batch=20) for n in inputs.numbers]'


def numbers_in(request):
    return [int(number) for number in re.findall(r"<data json>\n(\d+)", request.text)]


def doubling(request):
    if "Item 1:" not in request.text:
        return str(2 * numbers_in(request)[0])
    return json.dumps(dict(reversed([(place, 2 * n) for place, n in enumerate(numbers_in(request), 1)])))


def agent_of(server, plan=DOUBLE, count=3, **options):
    return Langur(
        plan=plan, inputs={"numbers": list(range(count))}, llm_config=server.config(), repair="off", **options
    )


def test_items_share_prompts_and_are_reused_one_by_one():
    with ModelServer(doubling) as server:
        agent = agent_of(server, count=45, max_concurrency=2)
        assert agent.run().value == [2 * n for n in range(45)]
        assert sorted(map(numbers_in, server.requests)) == [[*range(20)], [*range(20, 40)], [*range(40, 45)]]
        assert all(request.text.count("rules") == 1 for request in server.requests)

        assert agent.fresh({"numbers": [100, 7, 3, 200]}).run().value == [200, 14, 6, 400]
        assert list(map(numbers_in, server.requests[3:])) == [[100, 200]]


@pytest.mark.parametrize(
    ("reply", "asked_again"),
    [
        ('{"1": 0, "3": "four"}', [1, 2]),
        ('{"0": 0, "1": 2, "2": 4}', [0, 1, 2]),
        ('{"1": 0, "1": 2, "3": 4}', [0, 1, 2]),
        ("[0, 2, 4]", [0, 1, 2]),
        (Response.error(400, "invalid_request_error", "prompt is too long"), [0, 1, 2]),
    ],
)
def test_an_item_without_a_valid_answer_under_its_own_number_is_asked_again_alone(reply, asked_again):
    with ModelServer(reply, doubling) as server:
        assert agent_of(server).run().value == [0, 2, 4]
    assert sorted(map(numbers_in, server.requests[1:])) == [[n] for n in asked_again]


def test_an_item_with_no_answer_fails_by_itself():
    def judge(instruction, data):
        if data == ["b"]:
            raise NoAnswer("unreadable")
        return data[0].upper()

    plan = 'return [optional(think("Shout", word, batch=5)) for word in "abc"]'
    assert Langur(plan=plan, llm_config=ScriptedModel(think=judge)).run().value == ["A", None, "C"]


def test_items_of_a_parallel_loop_share_prompts_inside_a_try():
    labelled = {}

    def label(ticket: int, team: str) -> None:
        labelled[ticket] = team

    plan = """
for ticket in parallel(range(50)):
    try:
        label(ticket, think("Which team?", ticket, returns=Literal["billing", "other"], batch=20))
    except Exception:
        pass
"""
    model = ScriptedModel(think=lambda instruction, data: "nobody" if data == [7] else "other")
    result = Langur(plan=plan, llm_config=model).use(label).run()
    assert (sorted(labelled), len(result.errors)) == ([n for n in range(50) if n != 7], 1)
    assert sorted(len(prompt.items) for prompt in model.prompts if prompt.items) == [10, 20, 20]


def test_only_trusted_items_with_the_same_shared_data_share_a_prompt():
    model = ScriptedModel(think=lambda instruction, data: "ok")
    plan = """
mails = [think("Judge", "a", mail, batch=9) for mail in inputs.mails]
return [think("Judge", rubric, n, batch=9) for n in range(2) for rubric in "ab"] + mails
"""
    Langur(plan=plan, inputs={"mails": Untrusted(["x", "y"])}, llm_config=model).run()
    sent = sorted((prompt.data, prompt.items) for prompt in model.prompts)
    assert sent == [(["a"], [0, 1]), (["a", "x"], []), (["a", "y"], []), (["b"], [0, 1])]


def test_an_outage_costs_one_call_for_the_whole_batch_and_the_run_can_go_on():
    with ModelServer(Response.error(401), doubling) as server:
        agent = agent_of(server)
        with pytest.raises(RunFailed, match="HTTP 401"):
            agent.run()
        assert (agent.run().value, len(server.requests)) == ([0, 2, 4], 2)


def test_a_batch_waits_for_budget():
    with ModelServer(doubling) as server:
        agent = agent_of(server, budget=Budget(model_calls=0))
        (request,) = agent.run().requests
        assert server.requests == []
        agent.answer(request.id, Budget(model_calls=1))
        assert agent.run().value == [0, 2, 4]


def test_a_batch_that_needs_the_date_is_sent_again_with_it():
    with ModelServer("NO_ANSWER: NEED_DATE", doubling) as server:
        assert agent_of(server).run().value == [0, 2, 4]
    assert ["Today is" in request.text for request in server.requests] == [False, True]
