"""Runs that sleep on the server."""

import psutil
import pytest

from langur import Langur
from langur.client import Client
from langur.protocol import StatusChanged

BASKET = """
from langur import Connector, action

class Basket(Connector):
    _items: list[str] = []

    @action
    def add(self, item: str) -> list[str]:
        self._items.append(item)
        return self._items
"""
CLOSE = """
    async def close(self):
        self._items.clear()
"""


def test_a_run_wakes_once_and_not_early_after_a_kill_during_its_sleep(place):
    with place.serve() as api:
        id = api.start("pay('before')\nsleep(4)\npay('after')\nsleep(1.2)\npay('last')")
        wake_at = next(event["wake_at"] for _, event in api.events(id) if event.get("wake_at"))
        api.process.kill()

    with place.serve() as api:
        assert list(api.events(id))[-1][1]["type"] == "turn"
        steps = Langur.from_json(api.get(f"/v1/runs/{id}/agent").text).graph.steps()

    assert place.effects() == ["pay before", "pay after", "pay last"]
    assert next(step.started for step in steps if step.arguments == {"to": "after"}) >= wake_at


def test_a_connector_starts_with_no_state_after_a_crash(place):
    (place.folder / "shop.py").write_text(BASKET)
    with place.serve(imports=("--import", "shop.py")) as api:
        run = api.settled(api.start("basket.add('tea')\nreturn basket.add(ask('What else?'))"))
        api.process.kill()

    with place.serve(imports=("--import", "shop.py")) as api:
        api.answer(run, "jam")
        assert api.settled(run["id"])["value"] == ["jam"]
        assert "basket" not in place.log.read_text()


def test_sleeping_runs_hold_no_slot_and_no_thread(place):
    with place.serve("--max-runs", "1") as api:
        ids = [api.start("sleep(86400)\npay('never')") for _ in range(40)]

        assert api.settled(api.start("return 1"))["value"] == 1
        listed = api.get("/v1/runs", params={"status": "waiting", "needs_person": False}).json()["runs"]
        assert len(listed) == 40 and all(run["wake_at"] for run in listed)
        assert psutil.Process(api.process.pid).num_threads() < 15
        cancelled = api.post(f"/v1/runs/{ids[0]}/cancel").json()
        assert (cancelled["status"], cancelled["wake_at"], cancelled["uncertain_writes"]) == ("cancelled", None, [])


def test_a_run_that_sleeps_in_one_branch_takes_an_answer_in_another(api):
    id = api.start("for n in parallel([0, 1]):\n    close_account('a') if n else sleep(86400)")
    run = api.settled(id)
    assert run["needs_person"] and run["wake_at"]

    api.answer(run, True)

    assert (api.settled(id)["wake_at"], api.place.effects()) == (run["wake_at"], ["close a"])
    api.post(f"/v1/runs/{id}/cancel")


def test_a_turn_says_that_it_sleeps_and_goes_on(api):
    with Client.remote(api.url, api.place.token) as client:
        events = list(client.chat("<<sleep(3)\nreturn pay('rested')>>"))

    assert events[-1].text == "paid rested"
    assert any(isinstance(event, StatusChanged) and event.wake_at for event in events)


@pytest.mark.parametrize(("source", "queued"), [(BASKET, "done"), (BASKET + CLOSE, "queued")], ids=["plain", "closing"])
def test_a_connector_keeps_its_state_through_a_wait_and_sleeps_in_a_slot_if_it_can_be_closed(
    place, until, source, queued
):
    (place.folder / "shop.py").write_text(source)
    with place.serve("--max-runs", "1", imports=("--import", "shop.py")) as api:
        nap = api.start("basket.add('tea')\nsleep(2)\nreturn basket.add(ask('What else?'))")
        asked = until(lambda: (run := api.run(nap))["requests"] and run["status"] == "waiting" and run)
        assert api.settled(api.start("return 1"))["value"] == 1
        api.answer(asked, "jam")
        assert list(api.events(nap))[-1][1]["value"] == ["tea", "jam"]

        asleep = api.settled(api.start("basket.add('tea')\nsleep(86400)"))
        other = api.start("return 1")
        assert asleep["wake_at"] and (api.settled if queued == "done" else api.run)(other)["status"] == queued
        assert api.post(f"/v1/runs/{asleep['id']}/cancel").json()["status"] == "cancelled"
        assert api.settled(other)["value"] == 1
