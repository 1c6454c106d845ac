"""Which failures of a call are tried again, and after how long."""

import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest
from model_server import ModelServer, Response, Say
from wire_samples import BEDROCK, GEMINI, bedrock, chat

from langur.errors import ModelError, ModelUnavailable
from langur.llm import LLMConfig, choose_model
from langur.llm.model import PlanPrompt, PromptRejected, ThinkPrompt

PROMPT = PlanPrompt(task="Count", actions="")


@pytest.mark.parametrize(
    "failure",
    [
        *(Response.error(status, wait=None) for status in (408, 409, 429, 500, 529)),
        Response.error(200, "overloaded_error"),
        Response({"error": {"code": 502, "message": "Upstream failed"}}),
        Response({"error": {"code": "503", "message": "Upstream failed"}}),
        Response("<html>Busy</html>", headers={"content-type": "text/html"}),
        Response("<html>Bad gateway</html>", 502),
        Response('{"content": [', headers={"content-length": "99", "connection": "close"}),
        Response(None),
    ],
)
def test_a_transient_failure_is_retried(call, failure):
    with ModelServer(failure, "hi") as server:
        reply = call(server.config())
    assert (reply.text, reply.usage.model_calls, len(server.requests)) == ("hi", 1, 2)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Response.error(400, message="prompt is too long"), "HTTP 400.*prompt is too long"),
        (Response.error(401), "HTTP 401"),
        (Response.error(200, "invalid_request_error"), "invalid_request_error"),
        (Response.error(429, "insufficient_quota"), "insufficient_quota"),
        (Response.error(429, "enforced_spend_limit_reached"), "spend_limit"),
        (Response.error(429, wait=86400), "wait of 86,400 seconds"),
        (Response.error(429, wait=formatdate(time.time() + 86400, usegmt=True)), "asks for a wait"),
        (Response("", 307, {"location": "/v2"}), "HTTP 307: the endpoint redirects"),
        (Response({"hello": 1}), "not in this provider's format"),
    ],
)
def test_a_lasting_failure_stops_at_once(call, failure, message):
    with ModelServer(failure, "hi") as server, pytest.raises(ModelError, match=message):
        call(server.config())
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "failure", "reply"),
    [
        ("openrouter", Say("Half", stop="error"), "hi"),
        ("openai", Response(chat({}) | {"choices": []}), "hi"),
        ("google-ai", Response({"usageMetadata": {"promptTokenCount": 5}}), Response(GEMINI)),
    ],
)
def test_a_reply_that_the_provider_gave_up_on_is_retried(call, provider, failure, reply):
    with ModelServer(failure, reply) as server:
        assert call(server.config(provider)).text == "hi"


def refusal(message, status=400, **more):
    return Response({"error": {"message": message, "type": "invalid_request_error", **more}}, status)


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        ("openai", refusal("Request too large for m on tokens per min (TPM): Limit 30000, Requested 51000.", 429)),
        ("openai-generic", refusal("request (9000 tokens) exceeds the available context size (4096 tokens)")),
        ("openai-generic", refusal("AnthropicError - prompt is too long: 210000 tokens > 200000 maximum")),
        ("ollama", refusal("the prompt is longer than the context length currently available to the model")),
        ("openai", refusal("Your prompt was flagged.", code="invalid_prompt")),
        ("openai-generic", refusal("The response was filtered.", code="content_filter")),
        ("openrouter", refusal("Your input was flagged.", 403, code=403, metadata={"reasons": ["harassment"]})),
        ("anthropic", refusal("Output blocked by content filtering policy")),
    ],
)
def test_a_refusal_of_one_prompt_is_no_outage(call, provider, failure):
    with ModelServer(failure) as server, pytest.raises(PromptRejected):
        call(server.config(provider))
    assert len(server.requests) == 1


def test_a_damaged_image_is_no_outage(call):
    prompt = ThinkPrompt(task="Read", instruction="Read it", data=[b"GIF89a cut"], schema={"type": "string"})
    with ModelServer(lambda _: refusal("Could not process image")) as server:
        with pytest.raises(PromptRejected, match="Could not process image"):
            call(server.config(), prompt)
        with pytest.raises(ModelUnavailable):
            call(server.config())


@pytest.mark.parametrize(
    ("message", "limits"),
    [
        ("The valid range of max_tokens is [1, 4096]", [16_000, 8_192, 4_096, 4_096]),
        ("This model's maximum context length is 8192 tokens. You asked for {} more.", [16_000, 8_192, 4_096] * 2),
    ],
)
def test_the_default_limit_is_lowered_for_a_model_that_refuses_it(message, limits):
    def answer(request):
        return refusal(message.format(request.body["max_tokens"])) if request.body["max_tokens"] > 4_096 else "hi"

    with ModelServer(answer) as server:
        model = choose_model(server.config("openai-generic"))
        assert [asyncio.run(model.reply(PROMPT)).text for _ in range(2)] == ["hi", "hi"]
    assert [request.body["max_tokens"] for request in server.requests] == limits


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google-ai", "aws-bedrock"])
def test_there_is_one_layer_of_retries(call, provider):
    with ModelServer(lambda _: Response.error(503)) as server, pytest.raises(ModelError, match="HTTP 503"):
        call(bedrock(server) if provider == "aws-bedrock" else server.config(provider))
    assert len(server.requests) == 4


def test_a_rate_limit_uses_up_no_retry(call):
    with ModelServer(*[Response.error(429)] * 3, "hi") as server:
        assert call(server.config().model_copy(update={"retries": 0})).text == "hi"


IN_THE_BODY = {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "7200s"}]}}


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("google-ai", Response(IN_THE_BODY, 429)),
        ("azure-openai", Response({}, 429, {"retry-after-ms": "7200000"})),
        ("anthropic", Response.error(429, wait=7199.9)),
    ],
)
def test_the_wait_is_read_wherever_a_provider_puts_it(call, provider, refusal):
    with ModelServer(refusal) as server, pytest.raises(ModelError, match="wait of 7,200 seconds"):
        call(server.config(provider))


def test_a_bedrock_model_with_a_lower_limit_than_the_default_is_asked_for_less(call):
    def answer(request):
        if request.body.get("inferenceConfig", {}).get("maxTokens", 0) > 10_000:
            return Response({"message": "Too many tokens"}, 400, {"x-amzn-errortype": "ValidationException"})
        return Response(BEDROCK)

    with ModelServer(answer) as server:
        assert call(bedrock(server)).text == "hi"
        with pytest.raises(ModelError, match="Too many tokens"):
            call(bedrock(server, max_tokens=12_000))


def test_retry_after_is_honoured(call):
    with ModelServer("warm", Response.error(429, wait=0.5), "hi") as server:
        call(server.config())
        start = time.monotonic()
        assert call(server.config()).text == "hi"
    assert time.monotonic() - start >= 0.5


@pytest.mark.parametrize("waiting_for", ["the next try", "the response"])
def test_a_call_can_be_cancelled(waiting_for):
    release = threading.Event()

    def answer(_):
        if waiting_for == "the response":
            release.wait(50)
        return Response.error(503, wait=50)

    async def cancel(server):
        task = asyncio.create_task(choose_model(server.config()).reply(PROMPT))
        while not server.requests:
            await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task], timeout=5)
        return task.cancelled()

    with ModelServer(answer) as server:
        assert asyncio.run(cancel(server))
        release.set()


def test_a_silent_server_times_out(call):
    release = threading.Event()
    with ModelServer(lambda _: release.wait(50) and "late") as server:
        with pytest.raises(ModelError, match=r"(?s)timed out.*4 tries"):
            call(server.config(http={"request_timeout_ms": 50}))
        release.set()


def test_an_unreachable_server_is_named(call):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"at {url} failed: no response: .*refused"):
            call(LLMConfig(options={"base_url": url}, retries=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"http": {"patience": 1}}, "patience"),
        ({"http": 5}, '"http" must be a dict'),
        ({"headers": "X-Team: a"}, '"headers" must be a dict'),
        ({"max_tokens": "lots"}, '"max_tokens" must be a whole number'),
        ({"max_tokens": -1}, '"max_tokens" must be a whole number'),
    ],
)
def test_a_bad_option_is_named(call, options, message):
    with ModelServer() as server, pytest.raises(ModelError, match=message):
        call(server.config(**options))
