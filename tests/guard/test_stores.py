"""What every guard store must do. A new kind of store joins the `guard_store` fixture."""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from langur.errors import Blocked, LangurError
from langur.guard import Call, Guard, Policy


@pytest.fixture
def clock(monkeypatch):
    seconds = [1_800_000_000]
    monkeypatch.setattr(time, "time_ns", lambda: seconds[0] * 10**9)
    return seconds


def guarded(store, approver=None, **settings):
    return Guard(None, approver=approver, store=store, policies=[Policy(**settings)])


def passes(guard, name="tool", cost=0.0):
    try:
        guard.require(Call(name, {}, cost=cost))
    except Blocked:
        return False
    return True


def test_a_transaction_is_all_or_nothing(guard_store):
    with guard_store.transaction(write=True) as ledger:
        ledger.put("kept", "é")
        ledger.mark("meter", (5, 2**80))
    with pytest.raises(KeyboardInterrupt), guard_store.transaction(write=True) as ledger:
        ledger.put("kept", "changed")
        ledger.put("new", "value")
        ledger.append((1, "body", "hash"))
        ledger.mark("meter", (6, 0))
        raise KeyboardInterrupt
    guard_store.close()

    with guard_store.transaction(write=False) as ledger:
        assert (ledger.get("kept"), ledger.get("new"), ledger.rows(0, 9)) == ("é", None, [])
        assert [ledger.reading("meter", until) for until in (4, 5, 2**63 - 1)] == [None, (5, 2**80), (5, 2**80)]


def test_limits_hold_across_threads_and_guards(guard_store):
    limits = {"rate_limit": {"max": 10, "per": "day", "tool": "a"}, "budget": {"max_spend": 0.7, "action": "b"}}
    guards = [guarded(guard_store, **limits) for _ in range(4)]

    with ThreadPoolExecutor(8) as pool:
        admitted = list(pool.map(lambda n: passes(guards[n % 4], "ab"[n // 100], 0.1), range(200)))

    assert (sum(admitted[:100]), sum(admitted[100:])) == (10, 7)
    assert guards[0].audit.verify() and [entry.number for entry in guards[0].audit] == list(range(1, 201))
    assert [entry.number for entry in guards[0].audit.entries(last=2)] == [199, 200]


def test_calls_that_come_together_each_get_their_own_verdict_and_entry(guard_store):
    guard = guarded(guard_store, deny="wipe", rate_limit={"max": 5})
    calls = [Call("wipe" if n % 2 else "read", {"n": n}) for n in range(40)]

    async def admit_all():
        return await asyncio.gather(*map(guard.admit, calls))

    outcomes = [decision.outcome for decision in asyncio.run(admit_all())]

    assert outcomes[1::2] == ["denied"] * 20 and outcomes.count("allowed") == 5
    assert guard.audit.verify() and {entry.arguments["n"]: entry.outcome for entry in guard.audit} == dict(
        enumerate(outcomes)
    )


def test_limits_agree_with_counting_by_hand(guard_store, clock):
    rates = [{"max": 3, "per": {"seconds": 30_000.5}}, {"max": 20, "per": "week"}]
    guard, done = guarded(guard_store, rate_limit=rates, budget={"max_spend": 9, "period": "day"}), []
    chance = random.Random(1)

    for _ in range(150):
        clock[0] += chance.choice([7, 7_001, 40_009])
        cost = chance.randrange(4)
        burst, week, day = ([paid for at, paid in done if clock[0] - at < span] for span in (30_000.5, 604_800, 86_400))
        expected = len(burst) < 3 and len(week) < 20 and sum(day) + cost <= 9
        assert bool(guard.check("tool", cost=cost)) == passes(guard, cost=cost) == expected
        done += [(clock[0], cost)] * expected

    assert {entry.outcome for entry in guard.audit} == {"allowed", "rate_limited", "budget_exceeded"}


@pytest.mark.parametrize(("period", "days"), [("day", 1), ("week", 7), ("month", 30), ("total", None)])
def test_a_budget_counts_earlier_spend_until_its_period_has_passed(guard_store, clock, period, days):
    Guard(None, store=guard_store).wrap(abs, cost=lambda n: n / 10)(3)
    guard = guarded(guard_store, budget={"max_spend": 1, "period": period})
    guard.spend("tool", 0.7)

    clock[0] += (days or 999) * 86_400 - 1
    assert not passes(guard, cost=0.01)
    clock[0] += 2
    assert passes(guard, cost=1) is bool(days)


def test_a_clock_that_steps_back_frees_nothing(guard_store, clock):
    guard = guarded(guard_store, rate_limit={"max": 2})
    assert passes(guard)
    clock[0] -= 1000
    assert [passes(guard), passes(guard)] == [True, False]


@pytest.mark.parametrize("cost", [-1, float("nan"), float("inf")])
def test_a_cost_cannot_refill_or_dodge_a_budget(cost):
    with pytest.raises(LangurError, match="finite number"):
        Guard(None).wrap(abs, cost=lambda n: cost)(1)


def test_limits_are_checked_before_asking_and_booked_after(guard_store):
    asked, together = [], threading.Barrier(3)

    def approver(call, reason):
        asked.append(together.wait(20))
        return True

    guard = guarded(guard_store, approver, require_approval="*", rate_limit={"max": 1})
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: passes(guard), range(3))) == 1

    assert not passes(guard) and len(asked) == 3


def test_a_saved_answer_settles_one_call_and_only_an_allowed_call_is_booked(guard_store):
    guard, call = guarded(guard_store, deny="wipe", rate_limit={"max": 1}), Call("pay", {}, concerns=("It pays",))

    def verdict(call, answer):
        return asyncio.run(guard.admit(call, answer=answer)).verdict

    assert verdict(Call("wipe", {}), True) == verdict(Call("read", {}), False) == "block"
    assert [verdict(call, one) for one in (None, False, None, True, True)] == ["ask", "block", "ask", "allow", "block"]


def test_an_hours_approval_covers_one_action_and_ends(guard_store, clock):
    assert passes(guarded(guard_store, lambda call, reason: "hour", require_approval="*"), "deploy")
    guard = guarded(guard_store, require_approval="*")

    clock[0] += 3599
    assert [guard.check(name, {"to": "any"}).verdict for name in ("deploy", "wipe")] == ["allow", "ask"]
    assert passes(guard, "deploy")
    clock[0] += 1
    assert guard.check("deploy").verdict == "ask"
