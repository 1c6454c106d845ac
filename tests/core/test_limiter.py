"""The limiter against simulated services, on a clock that jumps to the next timer."""

import asyncio
import math
import random
import selectors
from itertools import pairwise
from types import SimpleNamespace

import pytest

from langur import Connector, Langur, action
from langur.errors import LangurError, NotDone, RetryAfter
from langur.system import limiter
from langur.system.limiter import Limiter, Rate


class Clock(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += (timeout or 0) + 1e-9
        return []


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time, clock.run = lambda: clock.now, loop.run_until_complete
    monkeypatch.setattr(limiter, "time", SimpleNamespace(monotonic=loop.time))
    yield clock
    loop.close()


def fixed_window(calls, seconds):
    """Each of these gives a function of the time, which returns 0 for a call that it accepts, else the wait."""
    counts = {}

    def admit(now):
        counts[window] = counts.get(window := now // seconds, 0) + 1
        return 0 if counts[window] <= calls else seconds - now % seconds

    return admit


def sliding_window(calls, seconds):
    log = []

    def admit(now):
        if len(log) >= calls and log[-calls] + seconds > now:
            return log[-calls] + seconds - now
        log.append(now)
        return 0

    return admit


def bucket(calls, seconds, burst=None):
    full_at = 0

    def admit(now):
        nonlocal full_at
        if (wait := full_at - now - ((burst or calls) - 1) * seconds / calls) > 0:
            return wait
        full_at = max(full_at, now) + seconds / calls
        return 0

    return admit


HINTS = {"exact": lambda wait: wait, "whole seconds": math.ceil, "none": lambda wait: 1}


def simulate(clock, admit, hint, total=500, workers=32, latency=0.02, seed=0, limit=None):
    """Return how long the calls took, and the share of attempts that were refused."""
    limit, pick, left, refused = limit or Limiter(), random.Random(seed), iter(range(total)), []
    clock.now += pick.random()
    began = clock.now

    async def attempt():
        await asyncio.sleep(latency * pick.uniform(0.2, 1))
        wait = admit(clock.now)
        await asyncio.sleep(latency * 0.4)
        if wait:
            refused.append(wait)
            raise RetryAfter(hint(wait))

    async def work():
        for _ in left:
            await limit.call(attempt)

    async def main():
        await asyncio.gather(*(work() for _ in range(workers)))

    clock.run(main())
    return clock.now - began, len(refused) / (len(refused) + total)


@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize("service", [fixed_window, sliding_window, bucket])
@pytest.mark.parametrize("workers", [1, 32])
def test_an_unstated_rate_is_learnt_from_few_refusals(clock, service, hint, workers):
    seconds, refused = simulate(clock, service(20, 1), HINTS[hint], workers=workers)

    assert seconds < 1.2 * 500 / 20
    assert refused < 0.1


def test_a_limit_by_the_minute_that_names_no_wait_is_not_hammered(clock):
    seconds, refused = simulate(clock, fixed_window(100, 60), HINTS["none"])

    assert seconds < 1.3 * 300
    assert refused < 0.15


def test_a_pace_that_was_learnt_from_a_small_burst_rises_again(clock):
    seconds, _ = simulate(clock, bucket(20, 1, burst=5), HINTS["whole seconds"])

    assert seconds < 1.6 * 500 / 20  # at the pace of the burst, it would take four times as long


def test_one_stray_refusal_is_soon_forgotten(clock):
    waits = iter([1])

    assert simulate(clock, lambda _: next(waits, 0), HINTS["exact"], workers=1, latency=0)[0] < 10


def test_calls_that_a_stall_held_up_are_not_sent_together(clock):
    limit, starts = Limiter(Rate.parse("20/s")), []

    async def attempt():
        starts.append(clock.now)
        if len(starts) == 5:
            clock.now += 0.5

    async def main():
        await asyncio.gather(*(limit.call(attempt) for _ in range(40)))

    clock.run(main())

    assert min(later - earlier for earlier, later in pairwise(starts)) > 0.049


def test_a_stated_rate_is_never_refused(clock):
    limit = Limiter(Rate.parse("20/s"))

    seconds, refused = simulate(clock, sliding_window(20, 1), HINTS["exact"], limit=limit)

    assert (refused, seconds < 1.05 * 500 / 20) == (0, True)


@pytest.mark.parametrize(("wait", "patience"), [(1, limiter.PATIENCE), (86_400, 0)])
def test_a_service_that_lets_nothing_through_is_given_up_once_for_all_its_calls(clock, wait, patience):
    limit, began = Limiter(), clock.now

    async def attempt():
        raise RetryAfter(wait, "Quota spent")

    for _ in range(5):
        with pytest.raises(NotDone, match=r"Quota spent\. No call would have got through for 15 minutes"):
            clock.run(limit.call(attempt))

    assert patience <= clock.now - began < 1.5 * patience + 1
    clock.now += 3600
    waits = iter([1])
    assert simulate(clock, lambda _: next(waits, 0), HINTS["exact"], total=1, limit=limit)[1] == 0.5


def test_no_more_calls_are_under_way_than_allowed_and_a_cancelled_one_frees_its_place(clock):
    limit, running, most = Limiter(concurrency=3), set(), []

    async def attempt():
        running.add(task := asyncio.current_task())
        most.append(len(running))
        try:
            await asyncio.sleep(1)
        finally:
            running.remove(task)

    async def main():
        calls = [asyncio.create_task(limit.call(attempt)) for _ in range(12)]
        await asyncio.sleep(0.5)
        calls[0].cancel(), calls[5].cancel()
        await asyncio.wait(calls)

    clock.run(main())

    assert (max(most), most[-2], len(most)) == (3, 3, 11)


@pytest.mark.parametrize(
    ("text", "rate"), [("1/100ms", (1, 0.1)), ("5 / 10 Seconds", (5, 10)), ("100/min", (100, 60)), ("9/2h", (9, 7200))]
)
def test_a_rate_is_read_in_its_own_unit(text, rate):
    assert Rate.parse(text) == rate


@pytest.mark.parametrize("text", ["fast", "0/s", "5/0s", "5/fortnight"])
def test_a_rate_that_cannot_be_read_is_refused(text):
    with pytest.raises(LangurError, match="is not a rate"):
        Rate.parse(text)


@pytest.mark.parametrize(("names", "most"), [("aa", 1), ("ab", 2)])
def test_instances_of_a_connector_share_a_stated_limit_by_name(names, most):
    running, seen = set(), []

    class Desk(Connector):
        @action(concurrency=1)
        async def ring(self) -> None:
            running.add(id(self))
            for _ in range(200):
                await asyncio.sleep(0)
                seen.append(len(running))
            running.remove(id(self))

    async def both():
        await asyncio.gather(*(Langur(plan=f"{name}.ring()").use(Desk(name=name)).arun() for name in names))

    asyncio.run(both())
    assert max(seen) == most
