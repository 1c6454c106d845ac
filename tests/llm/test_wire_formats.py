"""What is sent to each provider, and what is read from its reply."""

import asyncio
import threading

import pytest
from model_server import ModelServer, Response, Say
from wire_samples import AWS, BEDROCK, CLAUDE, GEMINI, GEMINI_LIMIT, RESPONSES, VERTEX, chat

from langur.data.usage import Usage
from langur.llm import LLMConfig, choose_model
from langur.llm.model import PlanPrompt

PROMPT = PlanPrompt(task="Count", actions="")


@pytest.mark.parametrize(
    ("provider", "limit"),
    [
        ("anthropic", "max_tokens"),
        ("openai", "max_completion_tokens"),
        ("azure-openai", "max_completion_tokens"),
        ("openai-generic", "max_tokens"),
        ("ollama", "max_tokens"),
        ("openrouter", "max_tokens"),
    ],
)
def test_a_request_holds_only_the_prompt_and_a_limit_that_callers_can_only_lower(call, provider, limit):
    with ModelServer(lambda _: Say("hi", input_tokens=500)) as server:
        reply = call(server.config(provider))
        call(server.config(provider, max_tokens=500), max_tokens=900)
        call(server.config(provider, **{limit: 500}), max_tokens=20)
    assert (reply.text, reply.fault, reply.usage.tokens) == ("hi", None, 510)
    assert [request.body[limit] for request in server.requests] == [16_000, 500, 20]
    assert all(request.body.keys() <= {"model", "system", "messages", "stream", limit} for request in server.requests)


@pytest.mark.parametrize(
    ("provider", "options", "body", "sent"),
    [
        ("anthropic", {}, CLAUDE, {"max_tokens": 7}),
        ("openai-responses", {"api_key": "k"}, RESPONSES, {"max_output_tokens": 7, "store": False}),
        ("google-ai", {"api_key": "k"}, GEMINI, GEMINI_LIMIT),
        ("vertex-ai", VERTEX, GEMINI, GEMINI_LIMIT),
        ("vertex-ai", VERTEX | {"model": "claude-x"}, CLAUDE, {"max_tokens": 7}),
        ("aws-bedrock", AWS, BEDROCK, {"inferenceConfig": {"maxTokens": 7}}),
    ],
)
def test_each_wire_format_gives_all_its_text_and_tokens(call, provider, options, body, sent):
    with ModelServer(Response(body)) as server:
        endpoint = {"endpoint_url" if provider == "aws-bedrock" else "base_url": server.url}
        config = LLMConfig(provider=provider, options={"model": "unheard-of"} | endpoint | options)
        reply = call(config, PROMPT, max_tokens=7)
    assert (reply.text, reply.fault, reply.usage) == ("hi", None, Usage(1, 100, 10, 40, cost=None))
    assert sent.items() <= server.requests[0].body.items()
    assert "cachePoint" not in str(server.requests[0].body)


def test_cached_tokens_are_priced_as_such(call):
    usage = CLAUDE["usage"] | {"cache_creation_input_tokens": 1000}
    with ModelServer(Response(CLAUDE | {"usage": usage})) as server:
        reply = call(server.config())
    assert reply.usage.input_tokens == 1100
    assert reply.usage.cost == pytest.approx((60 * 2 + 40 * 0.1 + 1000 * 2.5 + 10 * 10) / 1e6)


def test_a_cost_that_cannot_be_known_is_not_zero(call):
    with ModelServer("hi", Response(chat({"content": "hi"}))) as server:
        assert call(server.config("openai-generic")).usage.cost is None
        assert call(server.config("openai")).usage.cost is None


def test_the_cost_that_openrouter_reports_is_used(call):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2, "cost": 0.25}
    with ModelServer(Response(chat({"content": "hi"}) | {"usage": usage})) as server:
        assert call(server.config("openrouter")).usage.cost == 0.25


@pytest.mark.parametrize("stop", [None, "eos", "eos_token", "stop_sequence", "STOP"])
def test_a_whole_reply_is_used_whatever_a_gateway_calls_its_end(call, stop):
    with ModelServer(Response(chat({"content": "hi"}, stop))) as server:
        reply = call(server.config("openai-generic"))
    assert (reply.text, reply.fault) == ("hi", None)


@pytest.mark.parametrize(
    ("provider", "stop", "fault"),
    [
        ("anthropic", "max_tokens", "token limit"),
        ("anthropic", "model_context_window_exceeded", "context window"),
        ("anthropic", "refusal", "refused"),
        ("anthropic", "novel", "unknown reason (stop reason: novel)"),
        ("openai", "length", "token limit"),
        ("openai", "content_filter", "content filter"),
    ],
)
def test_an_unfinished_reply_is_a_fault_that_is_paid_for_and_not_retried(call, provider, stop, fault):
    with ModelServer(Say("[1, 2]", stop=stop)) as server:
        reply = call(server.config(provider))
    assert fault in reply.fault
    assert reply.usage.tokens == 110
    assert reply.usage.cost > 0
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "body", "fault"),
    [
        ("openai", chat({"refusal": "No"}), "refused"),
        (
            "openai-responses",
            RESPONSES | {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
            "limit",
        ),
        ("google-ai", {"promptFeedback": {"blockReason": "SAFETY"}}, "content filter"),
    ],
)
def test_a_fault_is_found_outside_the_stop_reason_too(call, provider, body, fault):
    with ModelServer(Response(body)) as server:
        assert fault in call(server.config(provider)).fault


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_text_is_streamed_as_it_arrives_without_the_reasoning(call, provider):
    pieces, first_seen = [], threading.Event()

    def slowly():
        yield from ("<thi", "nk>Bodø?</think>", "\nTrom")
        first_seen.wait(30)
        yield "sø"

    def on_text(*piece):
        pieces.append(piece)
        first_seen.set()

    with ModelServer(slowly()) as server:
        reply = call(server.config(provider), on_text=on_text)
    assert pieces == [("Trom", 0), ("sø", 4)]
    assert (reply.text, reply.fault, reply.usage.tokens) == ("Tromsø", None, 110)


@pytest.mark.parametrize("provider", ["anthropic", "openai-generic"])
def test_a_stream_that_breaks_off_is_never_taken_for_a_whole_reply(call, provider):
    def breaking():
        yield "Half"
        raise ConnectionError

    pieces = []
    with ModelServer(breaking(), "Whole") as server:
        reply = call(server.config(provider), on_text=lambda *piece: pieces.append(piece))
    assert (reply.text, pieces) == ("Whole", [("Half", 0), ("Whole", 0)])


@pytest.mark.parametrize(
    "no_stream",
    [Response.error(400, "invalid_request_error", "You must be verified to stream."), Response(chat({"content": "a"}))],
)
def test_a_server_that_does_not_stream_is_asked_for_whole_replies_from_then_on(no_stream):
    pieces = []
    with ModelServer(lambda request: no_stream if request.body["stream"] else "hi") as server:
        model = choose_model(server.config("openai"))
        for _ in range(2):
            asyncio.run(model.reply(PROMPT, on_text=lambda *piece: pieces.append(piece)))
    assert (pieces, len(server.requests)) == ([("hi", 0)] * 2, 3)


def test_running_totals_in_a_stream_count_once_and_with_the_reasoning(call):
    def chunk(count, stop):
        usage = {"prompt_tokens": 100, "completion_tokens": count, "total_tokens": 150 + count}
        choices = [{"index": 0, "delta": {"content": "a"}, "finish_reason": stop}]
        return chat({}) | {"object": "chat.completion.chunk", "choices": choices, "usage": usage}

    with ModelServer(Response(iter([chunk(1, None), chunk(2, "stop")]))) as server:
        usage = call(server.config("openai-generic"), on_text=lambda *_: None).usage
    assert (usage.input_tokens, usage.output_tokens) == (100, 52)
