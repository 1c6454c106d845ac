"""The four order rules. Each test holds one step back, and looks at what else has started."""

import asyncio
from typing import Any

import networkx as nx
import pytest
from world import FAILED, by_langur

from langur import Langur, Signal, action
from langur.errors import RunFailed

ROWS = "read('r', [{'n': 'slow'}, {'n': 'a'}])"


def while_held(plan, **options):
    """What starts before the steps named "slow" may end, and what starts after."""
    started = []

    async def main():
        release = asyncio.Event()

        async def step(name, value):
            started.append(name)
            if name == "slow":
                await release.wait()
            return value

        @action(effect="pure")
        async def pure(name: Any, value: Any = 1) -> Any:
            return await step(name, value)

        @action(effect="read")
        async def read(name: Any, value: Any = 1) -> Any:
            return await step(name, value)

        @action(effect="pure")
        async def judge(name: Any, *data: Any) -> int:
            return await step(name, 1)

        async def write(name: Any, value: Any = 1) -> Any:
            return await step(name, value)

        running = asyncio.ensure_future(Langur(plan=plan, **options).use(pure, read, judge, write).arun())
        for _ in range(300):
            await asyncio.sleep(0)
        before = list(started)
        release.set()
        await running
        return set(before) - {"slow"}, started[len(before) :]

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("plan", "before", "after"),
    [
        ("pure('slow')\nwrite('a')", "", "a"),
        ("write('slow')\nread('a')\npure('b')", "b", "a"),
        ("read('slow')\nread('a', read('b'))", "ab", ""),
        ("if read('slow'):\n    read('a')\nread('b')", "b", "a"),
        ("if read('slow', 0):\n    write('a')\nread('b')\npure('c')", "c", "b"),
        ("if not read('slow'):\n    return\npure('a')", "", "a"),
        ("assert read('slow')\npure('a')", "", "a"),
        ("for n in ['slow', 'a']:\n    if read(n) == 2:\n        break", "", "a"),
        ("for n in ['slow', 'a']:\n    if not read(n):\n        continue\n    pure(n[-1].upper())", "aA", "W"),
        (
            "out = []\nfor n in ['slow', 'a']:\n    r = read(n, [1])\n    out.append(r)\n    pure(n[-1].upper(), r)",
            "aA",
            "W",
        ),
        ("for r in read('r', [{'n': 'slow'}, {'n': 'a'}]):\n    r['x'] = read(r['n'], r)", "ra", ""),
        ("for n in ['slow', 'a']:\n    r = read(n, {})\n    r['n'] = n\n    pure(n[-1].upper(), r)", "aA", "W"),
        ("seen = {}\nfor n in ['slow', 'a']:\n    seen.setdefault('k', []).append(read(n))", "a", ""),
        (f"p = read('p', [])\nfor r in {ROWS}:\n    r['x'] = judge(r['n'], p, r)", "pra", ""),
        (f"g = {{}}\nfor r in {ROWS}:\n    g.setdefault(r['n'], []).append([r, judge(r['n'], r)])", "ra", ""),
        (f"s = {ROWS}\nt = {{r['n']: 0 for r in s}}\nfor r in s:\n    t[r['n']] += judge(r['n'], s)", "ra", ""),
        (f"for i, r in zip(read('i', [1, 2]), {ROWS}):\n    r['x'] = judge(r['n'], i, r)", "ira", ""),
        (f"for r in {ROWS}:\n    r['n'] += str(judge(r['n'], r))", "ra", ""),
        (f"s = {ROWS}\nt = s[0].get('t', 0)\nfor r in s:\n    t += int(judge(r['n'], r))", "ra", ""),
        ("for n in ['slow', 'a']:\n    write(n)", "", "a"),
        ("for n in parallel(['slow', 'a']):\n    write(n)\n    read(n[-1].upper())\nread('z')", "aA", "Wz"),
        ("out = []\nfor n in parallel(['slow', 'a']):\n    out.append(write(n))", "a", ""),
        ("t = 0\nfor n in parallel(['slow', 'a']):\n    t += write(n)\n    write(n[-1].upper())", "aA", "W"),
        ("o = {}\nfor n in parallel(['slow', 'a']):\n    o.setdefault(1, []).append(write(n))\nwrite('z')", "a", "z"),
        (
            "t = 0\nfor n in parallel(['slow', 'a']):\n    if read(n):\n        t += 1\n    write(n[-1].upper())",
            "aA",
            "W",
        ),
        ("x, y = read('slow'), read('a')\nread('b', y)", "ab", ""),
        ("read('slow')\nfor n in parallel('ab'):\n    write(n)", "", "ab"),
        ("for n in parallel(['slow', 'a']):\n    assert read(n)\npure('z')", "a", "z"),
    ],
)
def test_a_step_waits_for_what_the_rules_name_and_for_nothing_else(plan, before, after):
    assert while_held(plan) == (set(before), list(after))


def test_concurrency_is_bounded():
    assert while_held("[read(n) for n in ['slow', 'slow', 'a']]", max_concurrency=2) == (set(), ["a"])


@pytest.mark.parametrize("failing", ["odd(n)", "total += 1 // (n - 2)"])
def test_a_failed_item_of_a_parallel_loop_stops_itself_and_what_follows_the_loop(failing):
    plan = f"total = 0\nfor n in parallel([1, 2, 3]):\n    {failing}\n    note(n)\nnote('after')"
    value, notes = by_langur(plan)
    assert (value, sorted(notes)) == (FAILED, [1, 3])


def test_the_first_failure_in_plan_order_is_the_one_reported():
    @action(effect="read")
    async def fail(name: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        raise ValueError(name)

    with pytest.raises(RunFailed, match=r"line 1: step a \(fail\) failed: ValueError: first") as failure:
        Langur(plan="a = fail('first', 0.05)\nb = fail('second', 0)").use(fail).run()
    assert (failure.value.line, failure.value.step) == (1, "a")


def test_the_graph_shows_every_action_before_any_runs_and_then_how_loops_unfolded():
    calls = []

    @action(effect="read")
    def names() -> list[str]:
        return ["a", "b"]

    def greet(name: str) -> None:
        calls.append(name)

    def wave() -> None:
        calls.append("wave")

    agent = Langur(plan="for name in names():\n    greet(name)\nif not names():\n    wave()").use(names, greet, wave)
    agent.run(until=Signal.PLAN_DONE)
    graph = agent.graph
    assert {data["action"] for _, data in graph.nodes(data=True) if data["kind"] == "step"} == {
        "names",
        "greet",
        "wave",
    }
    assert graph.edges["names", "name[*]"]["kind"] == "data"
    assert graph.edges["name[*].greet", "names#2"]["kind"] == "order"
    assert calls == []

    agent.run()
    assert graph.edges["name[0].greet", "name[1].greet"]["kind"] == "order"
    assert graph.edges["names", "name[1].greet"]["kind"] == "data"
    assert (graph.nodes["name[1].greet"]["state"], graph.nodes["wave"]["state"]) == ("done", "skipped")
    assert nx.is_directed_acyclic_graph(graph)
