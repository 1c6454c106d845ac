"""Which failures of a call are tried again, and after how long."""

import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest
from model_server import ModelServer, Response
from wire_samples import BEDROCK, bedrock

from langur.errors import ModelError
from langur.llm import LLMConfig, choose_model
from langur.llm.model import PlanPrompt

PROMPT = PlanPrompt(task="Count", actions="")


@pytest.mark.parametrize(
    "failure",
    [
        *(Response.error(status, wait=None) for status in (408, 409, 429, 500, 529)),
        Response.error(200, "overloaded_error"),
        Response({"error": {"code": 502, "message": "Upstream failed"}}),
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
        (Response({"hello": 1}), "not in this provider's format"),
    ],
)
def test_a_lasting_failure_stops_at_once(call, failure, message):
    with ModelServer(failure, "hi") as server, pytest.raises(ModelError, match=message):
        call(server.config())
    assert len(server.requests) == 1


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


def test_a_bedrock_model_with_a_lower_limit_than_the_default_gets_its_own(call):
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


def test_an_unknown_timeout_is_named(call):
    with ModelServer() as server, pytest.raises(ModelError, match="patience"):
        call(server.config(http={"patience": 1}))
