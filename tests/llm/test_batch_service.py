"""`batch_api=True`, over HTTP in each provider's format."""

import re
import subprocess
import sys

import pytest
from batch_servers import REASON, AnthropicBatches, GeminiBatches, OpenAIBatches, texts_of
from model_server import KEY, ModelServer, Response

from langur import Budget, Langur
from langur.errors import RunFailed
from langur.llm.wire.batches import Batches
from langur.workers.batching import submissions

PLAN = 'return [think("Double it", inputs.rules, n, returns=int) for n in inputs.numbers]'
RULES = "Lines\u2028may\x85end\u2029in many ways"

each_provider = pytest.mark.parametrize("service", [AnthropicBatches, OpenAIBatches, GeminiBatches])


def number_in(request):
    return int(re.search(r"<data json>\n(\d+)", texts_of(request))[1])


def doubling(prompt):
    return str(2 * number_in(prompt))


def submitted(server):
    return [sorted(map(number_in, job.requests.values())) for job in server.jobs]


def asked_directly(server):
    return sorted(map(number_in, server.direct))


def agent_of(server, count=3, config=None, **options):
    inputs = {"numbers": list(range(count)), "rules": RULES}
    options = {"batch_api": True, "repair": "off"} | options
    return Langur(plan=PLAN, inputs=inputs, llm_config=config or server.config(), **options)


def waiting(server, **options):
    agent = agent_of(server, **options)
    assert agent.run(max_sleep=0).status == "waiting"
    return agent


@each_provider
def test_every_item_gets_its_own_answer_at_half_the_price(service):
    with service(doubling, ends=True) as server:
        slow = agent_of(server, 12, max_concurrency=2).run()
        assert (submitted(server), server.direct, any(server.files)) == ([[*range(12)]], [], False)
        quick = agent_of(server, 12, batch_api=False).run()
    assert slow.value == quick.value == [2 * n for n in range(12)]
    assert 0 < slow.usage.cost == pytest.approx(quick.usage.cost / 2)


def test_openai_is_batched_through_its_responses_api_if_its_options_mean_the_same_there():
    with OpenAIBatches(doubling, ends=True) as server:
        chat = server.config(max_completion_tokens=50).model_copy(update={"provider": "openai"})
        assert agent_of(server, config=chat).run().value == [0, 2, 4]
        assert {(one["store"], one["max_output_tokens"]) for one in server.jobs[0].requests.values()} == {(False, 50)}
        chat = server.config(reasoning_effort="low").model_copy(update={"provider": "openai"})
        with pytest.raises(RunFailed, match=r"reasoning_effort.*openai-responses"):
            agent_of(server, config=chat).run()


@pytest.mark.parametrize(
    ("service", "options", "sent"),
    [
        (AnthropicBatches, {"metadata": {"user_id": "a"}}, {"metadata": {"user_id": "a"}, "max_tokens": 50}),
        (OpenAIBatches, {"metadata": {"team": "a"}}, {"metadata": {"team": "a"}, "max_output_tokens": 50}),
        (GeminiBatches, {"generationConfig": {"seed": 7}}, {"seed": 7, "maxOutputTokens": 50}),
    ],
)
def test_options_reach_each_request_of_a_batch(service, options, sent):
    with service(doubling, ends=True) as server:
        config = server.config(max_tokens=50, query_params={"team": "a"}, **options)
        assert agent_of(server, 1, config).run().value == [0]
    (request,) = server.jobs[0].requests.values()
    assert sent.items() <= request.get("generationConfig", request).items()
    assert all("team=a" in target for target in server.targets)


@each_provider
def test_an_item_that_failed_or_has_no_valid_answer_is_asked_directly(service):
    def answer(prompt):
        return doubling(prompt) if server.direct else ["0", None, "four"][number_in(prompt)]

    with service(answer, ends=True) as server:
        assert agent_of(server).run().value == [0, 2, 4]
    assert (submitted(server), asked_directly(server)) == ([[0, 1, 2]], [1, 2])


@each_provider
@pytest.mark.parametrize("finished", [0, 2])
def test_an_expired_batch_keeps_its_answers_and_the_rest_is_asked_directly(service, finished):
    with service(doubling) as server:
        agent = waiting(server)
        server.end("expired", after=finished)
        assert agent.run(max_sleep=0).value == [0, 2, 4]
    assert (len(server.jobs), asked_directly(server)) == (1, [*range(finished, 3)])


@each_provider
@pytest.mark.parametrize("finished", [0, 2])
def test_a_cancelled_batch_stops_the_run_and_a_resume_submits_only_the_rest(service, finished):
    with service(doubling) as server:
        agent = waiting(server)
        server.end("cancelled", after=finished)
        with pytest.raises(RunFailed, match="was cancelled"):
            agent.run(max_sleep=0)
        assert len(server.jobs) == 1
        agent = Langur.from_json(agent.to_json(), llm_config=server.config())
        assert agent.run(max_sleep=0).status == "waiting"
        server.end()
        result = agent.run(max_sleep=0)
    assert (result.value, result.usage.model_calls) == ([0, 2, 4], 3)
    assert (submitted(server)[1:], server.direct) == ([[*range(finished, 3)]], [])


@pytest.mark.parametrize(("service", "message"), [(OpenAIBatches, f"failed: {REASON}"), (GeminiBatches, "failed")])
def test_a_batch_that_fails_as_a_whole_is_an_error_and_is_not_bought_at_the_full_price(service, message):
    with service(doubling) as server:
        agent = waiting(server)
        server.end("failed", after=0)
        with pytest.raises(RunFailed, match=message):
            agent.run(max_sleep=0)
        assert agent.run(max_sleep=0).status == "waiting"
    assert (submitted(server), server.direct) == ([[0, 1, 2]] * 2, [])


@each_provider
def test_an_outage_while_a_batch_is_under_way_is_waited_out_and_loses_no_answer(service, monkeypatch):
    with service(doubling) as server:
        agent = waiting(server)
        server.end("expired", after=2)
        server.instead = {"look": [Response.error(503), Response(None)], "results": [Response.error(503)]}
        monkeypatch.setattr(submissions, "SHORTEST_POLL", 0.01)
        monkeypatch.setattr(submissions, "LONGEST_POLL", 0.01)
        while (result := agent.run(max_sleep=0)).status == "waiting":
            pass
    assert (result.value, len(server.jobs), asked_directly(server)) == ([0, 2, 4], 1, [2])


def test_an_outage_that_outlasts_the_batch_is_reported_and_the_batch_is_kept(monkeypatch):
    with OpenAIBatches(doubling, ends=True) as server:
        monkeypatch.setattr(submissions, "PATIENCE", 0)
        server.instead = {"look": [Response.error(503)]}
        agent = agent_of(server)
        with pytest.raises(RunFailed, match="HTTP 503"):
            agent.run()
        assert (agent.run().value, len(server.jobs)) == ([0, 2, 4], 1)


@each_provider
def test_a_batch_that_is_refused_is_an_error_and_can_be_submitted_later(service):
    with service(doubling, ends=True) as server:
        server.instead = {"create": [Response.error(400, "invalid_request_error", "Billing limit")]}
        agent = agent_of(server)
        with pytest.raises(RunFailed, match="Billing limit"):
            agent.run()
        assert (agent.run().value, len(server.jobs)) == ([0, 2, 4], 1)


@each_provider
def test_a_batch_without_a_receipt_is_sent_again_only_on_a_persons_word(service):
    with service(doubling, ends=True) as server:
        server.loses_receipts = True
        agent = agent_of(server)
        (request,) = agent.run().requests
        assert "no receipt" in request.message
        server.loses_receipts = False
        agent = Langur.from_json(agent.to_json(), llm_config=server.config())
        assert (agent.run().status, len(server.jobs)) == ("waiting", 1)
        agent.answer(request.id, True)
        assert (agent.run().value, len(server.jobs)) == ([0, 2, 4], 2)


@each_provider
@pytest.mark.parametrize("again", [True, False])
def test_a_batch_that_the_provider_cannot_find_is_sent_again_only_on_a_persons_word(service, again):
    with service(doubling, ends=True) as server:
        server.instead = {"look": [Response.error(404, "not_found_error")] * 2}
        agent = agent_of(server)
        (request,) = agent.run().requests
        assert "cannot find" in request.message
        agent.answer(request.id, again)
        if not again:
            with pytest.raises(RunFailed, match="not submitted again"):
                agent.run()
        assert (agent.run().value, len(server.jobs)) == ([0, 2, 4], 1 + again)


def test_a_batch_that_is_found_again_needs_no_answer():
    with OpenAIBatches(doubling, ends=True) as server:
        server.instead = {"look": [Response.error(404, "not_found_error")]}
        agent = agent_of(server)
        assert agent.run().requests
        result = agent.run()
    assert (result.value, result.requests, len(server.jobs)) == ([0, 2, 4], [], 1)


@each_provider
def test_what_is_too_much_for_one_batch_is_split(service, monkeypatch):
    with service(doubling, ends=True) as server:
        monkeypatch.setattr(Batches, "limits", (2, None))
        assert agent_of(server, 5).run().value == [0, 2, 4, 6, 8]
    assert submitted(server) == [[0, 1], [2, 3], [4]]


@pytest.mark.parametrize("service", [OpenAIBatches, GeminiBatches])
def test_no_file_is_larger_than_the_provider_takes(service, monkeypatch):
    with service(doubling) as server:
        waiting(server, count=4)
        limit = len(server.files.pop()) - 1
        monkeypatch.setattr(Batches, "limits", (100, limit))
        waiting(server, count=4)
    assert submitted(server)[1:] == [[0, 1, 2], [3]] and max(map(len, server.files)) <= limit


def test_the_key_does_not_follow_a_redirect_to_another_host():
    with GeminiBatches(doubling, ends=True) as server, GeminiBatches(doubling) as other:
        server.instead = {"redirect": [Response("", 302, {"location": f"{other.url}/download"})]}
        with pytest.raises(RunFailed, match="302"):
            agent_of(server).run(max_sleep=0)
    assert other.targets == []


def test_a_batch_waits_for_budget():
    with AnthropicBatches(doubling, ends=True) as server:
        agent = agent_of(server, budget=Budget(model_calls=0))
        (request,) = agent.run().requests
        assert server.targets == []
        agent.answer(request.id, Budget(model_calls=3))
        assert agent.run().value == [0, 2, 4]


def test_a_provider_without_a_batch_service_is_an_error():
    with ModelServer() as server, pytest.raises(RunFailed, match="no batch service for openai-generic"):
        agent_of(server, config=server.config("openai-generic")).run()


@each_provider
def test_a_stored_run_needs_no_process_while_its_batch_is_under_way(service, tmp_path):
    stored = {"store": tmp_path / "runs.db", "run_id": "one"}
    with service(doubling) as server:
        waiting(server, **stored)
        result = Langur(llm_config=server.config(), **stored).run(max_sleep=0)
        assert (result.status, result.requests) == ("waiting", []) and result.wake_at
        server.end()
        result = Langur(llm_config=server.config(api_key="rotated"), **stored).run(max_sleep=0)
    assert (result.value, result.wake_at, len(server.jobs)) == ([0, 2, 4], None, 1)


KILLED = """
import sys
from langur import Langur
from langur.llm import LLMConfig
url, key, plan, store = sys.argv[1:]
config = LLMConfig(provider="openai-responses", options={"model": "gpt-6.2-sol", "base_url": url, "api_key": key})
inputs = {"numbers": [1, 2], "rules": ""}
Langur(plan=plan, inputs=inputs, llm_config=config, batch_api=True, store=store, run_id="one").run()
"""


@pytest.mark.slow
def test_a_run_that_is_killed_while_it_waits_submits_nothing_twice(tmp_path):
    store = tmp_path / "runs.db"
    with OpenAIBatches(doubling) as server:
        with subprocess.Popen([sys.executable, "-c", KILLED, server.url + server.prefix, KEY, PLAN, store]) as child:
            assert server.looked.wait(100)
            child.kill()
        server.end()
        result = Langur(store=store, run_id="one", llm_config=server.config()).run()
    assert (result.value, result.usage.model_calls, len(server.jobs), server.direct) == ([2, 4], 2, 1, [])
