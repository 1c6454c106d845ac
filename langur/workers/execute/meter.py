"""The clock and the memory gauge behind the limits on pure code."""

from collections import Counter
from datetime import datetime
from time import perf_counter, thread_time
from typing import Any

from langur.graph import CognitionGraph
from langur.plan.pure.bounds import LimitReached
from langur.plan.pure.items import LoopItem

SECONDS = 1.25  # of processor time for one stretch of pure code, in a run that holds no data
SECONDS_PER_VALUE = 0.001
MAX_SECONDS = 600.0
BYTES = 1_000_000_000
BYTES_PER_VALUE = 1000
_GLANCE = 0.02


def _count(value: Any, depth: int = 0) -> int:
    """Roughly how many values this is, judging a long list by its first item."""
    if isinstance(value, str | bytes):
        return 1 + len(value) // 16
    if isinstance(value, list | dict) and value and depth < 4:
        sample = [
            item for item, _ in zip(value.values() if isinstance(value, dict) else value, range(20), strict=False)
        ]
        return sum(_count(item, depth + 1) for item in sample) * len(value) // len(sample)
    return 1


class ResourceMeter:
    """Pure code gets more time and memory the more data the run holds. Short stretches cost one clock read."""

    def __init__(self, graph: CognitionGraph, now: datetime) -> None:
        self.started = self.now = now
        self._graph, self.pieces = graph, 0
        self.errors: list[tuple[Exception, int, LoopItem | None]] = []
        self.turns: Counter[int] = Counter()
        self._grown = 0  # bytes, over all the stretches that were long enough to be looked at
        self._resident = 0
        self._values: int | None = None  # that the run holds, once a stretch has been long enough to count them
        self.restart()

    def seconds(self) -> float:
        return perf_counter()

    def caught(self, error: Exception, line: int, item: LoopItem | None) -> None:
        self.errors.append((error, line, item))

    def count_items(self, line: int, turns: int) -> None:
        self.turns[line] += turns

    def restart(self) -> None:
        self._next_look = perf_counter() + _GLANCE
        self._since: float | None = None

    def tick(self) -> None:
        if perf_counter() > self._next_look:
            self.check()

    def check(self) -> None:
        import psutil

        resident = psutil.Process().memory_info().rss
        if self._since is None:
            self._since, self._resident, self._values = thread_time(), resident, None
        self._grown, self._resident = max(0, self._grown + resident - self._resident), resident
        spent = thread_time() - self._since
        if spent > SECONDS or self._grown > BYTES:
            self._judge(spent)
        self._next_look = perf_counter() + _GLANCE

    def _judge(self, spent: float) -> None:
        if self._values is None:
            self._values = _count(self._graph.run.inputs) + sum(_count(step.result) for step in self._graph.steps())
        if spent > (allowed := min(MAX_SECONDS, SECONDS + (self._values + self.pieces) * SECONDS_PER_VALUE)):
            raise LimitReached(f"the plan's own code ran for over {allowed:.3g} seconds. Move the work to an action")
        if self._grown > (allowed := BYTES + self._values * BYTES_PER_VALUE):
            raise LimitReached(f"the plan's own code took over {allowed // 10**6:,.0f} MB. Move the work to an action")
