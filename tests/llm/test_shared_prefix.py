import threading
import time

import pytest
from model_server import ModelServer, Say

from langur import Langur

PNG = b"\x89PNG\r\n\x1a\n"


def marked(request):
    return [part.get("text") for part in request.parts if "cache_control" in part]


def caching(request):
    response = Say("fine").to(request)
    response.body["usage"]["cache_read_input_tokens"] = 600 * len(marked(request))
    return response


def judge(data, reply=caching, provider="anthropic", **inputs):
    """The requests for four items, one after another."""
    with ModelServer(reply) as server:
        plan = f"return [think('Judge', {data}) for item in range(4)]"
        agent = Langur(plan=plan, inputs=inputs, llm_config=server.config(provider), max_concurrency=1)
        assert agent.run().value == ["fine"] * 4
    return server.requests


def test_only_what_has_come_before_is_marked_for_the_cache():
    rubric = f"<data>\n{'x' * 5000}\n</data>"
    assert list(map(marked, judge("'a', 'x' * 5000, item, item"))) == [[], [rubric], [rubric], [rubric]]
    assert not any(map(marked, judge("str(item) * 5000, 'x' * 5000")))
    assert not any(map(marked, judge("'x' * 5000, item", lambda _: "fine", "openai")))


def test_shared_images_take_one_mark():
    assert len(marked(judge("inputs.shots, inputs.shots, item", shots=[PNG + bytes([n]) for n in range(5)])[-1])) == 1


def test_a_prefix_just_too_short_for_the_cache_is_filled_up():
    first, *others = judge("'x' * 1000, item")
    assert " pad" not in first.text
    assert len({str(request.parts[:-1]) for request in others}) == 1
    assert 2048 <= sum(len(part["text"]) for part in others[0].parts[:-1]) < 2200
    assert not any(marked(request) or " pad" in request.text for request in judge("'x' * 100, item"))


def test_filling_stops_where_the_model_caches_nothing_for_it():
    assert [" pad" in request.text for request in judge("'x' * 1000, item", lambda _: "fine")] == [0, 1, 0, 0]


@pytest.mark.parametrize(("characters", "leaders"), [(10, 0), (5000, 2)])
def test_items_wait_only_for_the_call_that_fills_a_cache(characters, leaders):
    together = threading.Barrier(5 - leaders, timeout=20)
    company = []

    def reply(request):
        if not any(request is leader for leader in server.requests[:leaders]):
            together.wait()
        elif marked(request):
            time.sleep(0.3)
            company.append(sum(map(bool, map(marked, server.requests))) - 1)
        return "fine"

    with ModelServer(reply) as server:
        plan = f"return [think('Judge', 'x' * {characters}, item) for item in range(5)]"
        assert Langur(plan=plan, llm_config=server.config()).run().value == ["fine"] * 5
    assert company == [0] * bool(leaders)
