"""The graphs that every engine runs, and their right answers."""

import asyncio
import math
import random
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

WIDTH = 10  # of a layer of the uneven graph
FULL_SYNC = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
Run = Callable[[], int]


class Node(NamedTuple):
    """Sleep for `delay`, then give `add` plus the sum of the parents' results."""

    parents: list[int]
    add: int = 1
    delay: float = 0.0


async def step(value: int, add: int = 1, delay: float = 0.0) -> int:
    if delay:
        await asyncio.sleep(delay)
    return value + add


@dataclass
class Workload:
    shape: str  # "chain", "fan-out" or "uneven"
    n: int
    db: str | None  # where every step is committed, if the workload is durable
    wait: Callable[[Any], Any]  # runs an awaitable to its end
    stack: ExitStack

    @cached_property
    def nodes(self) -> list[Node]:
        """In topological order. The last holds the answer."""
        if self.shape == "chain":
            return [Node([i - 1] if i else []) for i in range(self.n)]
        if self.shape == "fan-out":
            return [*(Node([], i + 1) for i in range(self.n)), Node(list(range(self.n)), 0)]
        rng, nodes = random.Random(0), []
        for i in range(self.n):
            above = range((i // WIDTH - 1) * WIDTH, i // WIDTH * WIDTH)
            parents = sorted(rng.sample(above, rng.randint(1, 2))) if i >= WIDTH else []
            nodes.append(Node(parents, 1, rng.lognormvariate(math.log(0.020), 1.0)))
        used = {parent for node in nodes for parent in node.parents}
        return [*nodes, Node([i for i in range(self.n) if i not in used], 0)]

    def oracle(self) -> tuple[int, float]:
        """The right answer, and the critical path in seconds."""
        values: list[int] = []
        ends: list[float] = []
        for node in self.nodes:
            values.append(node.add + sum(values[parent] for parent in node.parents))
            ends.append(node.delay + max((ends[parent] for parent in node.parents), default=0.0))
        return values[-1], ends[-1]

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(str(self.db), check_same_thread=False)
        connection.executescript(FULL_SYNC)
        return self.stack.enter_context(closing(connection))

    def aconnect(self) -> Any:
        import aiosqlite

        connection = self.wait(aiosqlite.connect(self.db))
        self.wait(connection.executescript(FULL_SYNC))
        self.stack.callback(lambda: self.wait(connection.close()))
        return connection
