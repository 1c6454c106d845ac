"""`think` in a run: which model answers, what it is told, and what is made of its reply."""

import json
import subprocess
import sys
from base64 import b64decode
from datetime import date, timedelta
from decimal import Decimal
from io import BytesIO

import pytest
import time_machine
from model_server import KEY, ModelServer, Response, fenced
from PIL import Image

from langur import Langur
from langur.conversation import Conversation
from langur.errors import LangurError, RunFailed
from langur.graph.events import ModelCalled, TextStreamed
from langur.llm import LLMConfig, retries
from langur.testing import ScriptedModel


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)


def run(plan, config, **options):
    return Langur(plan=plan, llm_config=config, repair="off", **options).run()


def schema_of(request):
    return request.body.get("output_config", {}).get("format", {}).get("schema")


def test_a_typed_answer_uses_the_providers_structured_output_and_is_still_checked():
    plan = 'return think("Count", "x", returns={"boxes": int, "kind": Literal["a", "b"] | None})'
    with ModelServer('{"ANSWER": {"boxes": 3.7, "kind": "a"}}', '{"ANSWER": {"boxes": 3, "kind": null}}') as server:
        assert run(plan, server.config()).value == {"boxes": 3, "kind": None}
    record, declined = schema_of(server.requests[0])["properties"]["ANSWER"]["anyOf"]
    assert (record["required"], declined["required"]) == (["boxes", "kind"], ["NO_ANSWER"])
    assert "3.7 is not of type" in server.requests[1].text


def test_a_decimal_keeps_every_digit():
    plan = 'return think("Read it", returns={"total": Decimal, "rate": float, "due": date})'
    with ModelServer('{"ANSWER": {"total": 12345678901234567.10, "rate": 0.1, "due": "2027-01-31"}}') as server:
        value = run(plan, server.config()).value
    assert (str(value["total"]), value["rate"], value["due"]) == ("12345678901234567.10", 0.1, "2027-01-31")
    assert schema_of(server.requests[0])["properties"]["ANSWER"]["anyOf"][0]["properties"]["total"] == {
        "type": "number"
    }


def test_a_model_that_is_held_to_a_schema_can_still_decline():
    with ModelServer('{"ANSWER": {"NO_ANSWER": "no total"}}') as server, pytest.raises(RunFailed, match="no total"):
        run('return think("Total?", "x", returns=int)', server.config())


@pytest.mark.parametrize(("returns", "value"), [("dict[str, int]", {"a": 1}), ('{"ANSWER": int}', {"ANSWER": 1})])
def test_a_type_that_strict_mode_would_distort_is_asked_for_in_words(returns, value):
    with ModelServer(json.dumps(value)) as server:
        assert run(f'return think("Count", returns={returns})', server.config()).value == value
    assert schema_of(server.requests[0]) is None


def test_a_gateway_that_refuses_schemas_is_asked_without_from_then_on():
    def gateway(request):
        return Response.error(400, "invalid_request_error") if schema_of(request) else "1"

    with ModelServer(gateway) as server:
        plan = 'return [think("Count", n, returns=int) for n in range(3)]'
        assert run(plan, server.config(), max_concurrency=1).value == [1, 1, 1]
    assert len(server.requests) == 4


@pytest.mark.parametrize("opening", ["<think>\n", ""])
@pytest.mark.parametrize("closing", ["\n</think>\n\nI need the amount.", "unclosed"])
def test_a_draft_in_the_models_reasoning_never_runs(opening, closing):
    paid = []

    def refund(amount: int) -> None:
        paid.append(amount)

    draft = f"{fenced('refund(500)')}\nNo, that is a guess."
    reply = f"<think>{draft}" if closing == "unclosed" else opening + draft + closing
    with ModelServer(lambda _: reply) as server, pytest.raises(LangurError, match=r"no plan|reasoning"):
        Langur("Refund it", llm_config=server.config("openai-generic")).use(refund).run()
    assert paid == []


@pytest.mark.parametrize("text", ["Use <think>a</think> tags", "End it with </think> always"])
def test_an_answer_may_quote_reasoning_tags_from_its_data(text):
    with ModelServer(text) as server:
        assert run(f'return think("Copy it", {text!r})', server.config("openai-generic")).value == text


def test_a_prompt_that_is_too_long_gets_the_plan_repaired():
    too_long = Response.error(400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum")
    with ModelServer(too_long, fenced('return think("Sum up", "less")'), "fine") as server:
        agent = Langur(plan='return think("Sum up", "more")', llm_config=server.config(), repair="auto")
        assert agent.run().value == "fine"


def png(width, height):
    Image.new("RGB", (width, height)).save(data := BytesIO(), "PNG")
    return data.getvalue()


@pytest.mark.parametrize(("count", "size"), [(1, (8, 8000)), (21, (2, 2000))])
def test_images_are_scaled_to_the_providers_limits(count, size):
    pages = [png(9, 9000), *(png(1, n) for n in range(1, count))]
    with ModelServer("ok") as server:
        run('return think("Look", inputs.pages)', server.config(), inputs={"pages": pages})
    first, *others = (b64decode(part["source"]["data"]) for part in server.requests[0].parts if "source" in part)
    assert (Image.open(BytesIO(first)).size, others) == (size, pages[1:])


def test_standing_instructions_lead_every_prompt_and_are_marked_for_the_cache():
    plans = fenced('return subtask("Go on")'), fenced('return think("Greet")')
    with ModelServer(*plans, "Hei") as server:
        assert Langur("Say hello", system="Answer in Norwegian.", llm_config=server.config()).run().value == "Hei"
    for request in server.requests:
        assert request.parts[0]["text"].startswith("Standing instructions from the user:\nAnswer in Norwegian.")
        assert "cache_control" in request.parts[0]


def test_earlier_turns_come_before_the_request_so_that_a_prefix_cache_holds_them():
    plans = fenced("return 7"), fenced('return Decimal("1.50")'), fenced("return inputs.result_1")
    with ModelServer(*plans) as server:
        chat = Conversation(llm_config=server.config())
        assert [chat.run(text).value for text in ("First", "Second", "Third")] == [7, Decimal("1.50"), 7]
    second, third = (request.parts for request in server.requests[1:])
    assert [part["text"] for part in third[:-2]] == [part["text"] for part in second[:-1]]
    assert ["cache_control" in part for part in third[-3:]] == [False, True, False]
    assert "inputs.result_1 = 7" in third[-3]["text"]
    assert "inputs.result_2 = Decimal('1.50')" in third[-2]["text"]
    assert "inputs" not in third[-1]["text"]


def named(name):
    return ScriptedModel(think=lambda instruction, data: name)


def test_each_think_goes_to_the_model_that_it_names():
    plan = 'return [think("a"), think("b", model="strong"), think("c", model="eyes")]'
    planner = ScriptedModel([plan], think=lambda instruction, data: "planner")
    models = {"think": named("cheap"), "eyes": named("eyes")}
    assert Langur("Go", llm_config=planner, models=models).run().value == ["cheap", "planner", "eyes"]
    assert planner.prompts[0].models == ["eyes", "strong"]
    with pytest.raises(RunFailed, match="no model 'eyes'"):
        run('return optional(think("c", model="eyes"))', planner)


def test_fallbacks_answer_in_order_while_a_model_is_down():
    def down(_):
        return Response.error(503)

    with ModelServer(down) as first, ModelServer(down) as second, ModelServer(lambda _: "hi") as third:
        fallbacks = [second.config(), "openai/has-no-key", third.config("openai")]
        config = LLMConfig(options=first.config().options, retries=1, fallbacks=fallbacks)
        agent = Langur(plan='return [think("Hi", n) for n in range(3)]', llm_config=config, max_concurrency=1)
        events = []
        assert agent.on(events.append).run().value == ["hi"] * 3
    assert [len(server.requests) for server in (first, second, third)] == [2, 4, 3]
    assert {event.model for event in events if isinstance(event, ModelCalled)} == {"openai/gpt-6.2-sol"}


def test_a_fallback_is_saved_without_its_key_and_needs_trust():
    spare = LLMConfig(options={"base_url": "https://gateway.test", "api_key": KEY})
    agent = Langur("Go", llm_config=LLMConfig(fallbacks=[spare]))
    assert "gateway.test" in agent.to_json() and KEY not in agent.to_json() + repr(LLMConfig(fallbacks=[spare]))
    assert "the model endpoint https://gateway.test" in LLMConfig(fallbacks=[spare]).powers()


def test_only_an_answer_that_needed_the_date_is_asked_again_on_another_day():
    def model(request):
        if "Abgelaufen" in request.text and "Today is" not in request.text:
            return "NO_ANSWER: NEED_DATE"
        return request.text.partition("Today is ")[2].partition(".")[0][-10:] or "timeless"

    plan = 'return [think("Colour?", "x"), think("Is it overdue?", "x"), think("Abgelaufen?", "x")]'
    today, tomorrow = (str(date.today() + timedelta(days)) for days in (0, 1))
    with ModelServer(model) as server:
        agent = Langur(plan=plan, llm_config=server.config())
        assert (agent.run().value, len(server.requests)) == (["timeless", today, today], 4)
        again = agent.fresh()
        assert again.run().usage.model_calls == 0
        with time_machine.travel(timedelta(days=1)):
            result = again.fresh().run()
    assert (result.value, result.usage.model_calls) == (["timeless", tomorrow, tomorrow], 3)


def test_a_listener_that_wants_text_gets_the_answer_and_never_a_refusal_to_give_one():
    class Listener(list):
        wants_text = True

        def __call__(self, event):
            if isinstance(event, TextStreamed):
                self.append((event.text, event.offset))

    with ModelServer(iter(["NO_", "ANSWER: NEED_DATE"]), iter(["N", "orth", " Cape"])) as server:
        agent = Langur(plan='return think("Where?")', llm_config=server.config())
        assert agent.on(live := Listener()).run().value == "North Cape"
        assert live == [("North", 0), (" Cape", 5)]
        agent.fresh().run()
    assert live[2:] == [("North Cape", 0)]


def test_a_run_that_calls_no_model_imports_no_client():
    code = """
import sys
from langur import Langur
assert Langur(plan="return 1 + 1", llm_config="anthropic/claude-sonnet-5-6").run().value == 2
assert not {"pydantic_ai", "anthropic", "openai", "baml_py", "genai_prices"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
