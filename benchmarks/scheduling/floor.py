"""A bare scheduler on networkx and pydantic, with no checks, guard or events: the limit for a design like Langur's."""

import asyncio
from typing import Any

import networkx as nx
from pydantic import BaseModel
from pydantic_core import to_json

from benchmarks.scheduling.workload import Run, Workload, step


class Step(BaseModel):
    add: int
    delay: float
    result: Any = None


class Arguments(BaseModel):
    inputs: list[int]
    add: int
    delay: float


class Journal:
    """`save` returns once its row is committed. With `grouped`, steps that end together share a commit."""

    def __init__(self, work: Workload, grouped: bool) -> None:
        self.connection, self.grouped = work.connect(), grouped
        self.connection.execute("CREATE TABLE log (seq INTEGER PRIMARY KEY, node INTEGER, body BLOB)")
        self.rows: list[tuple[int, bytes]] = []
        self.committed: asyncio.Future[None] | None = None

    def commit(self) -> None:
        self.connection.executemany("INSERT INTO log (node, body) VALUES (?, ?)", self.rows)
        self.connection.commit()
        self.rows.clear()
        if self.committed:
            self.committed.set_result(None)
            self.committed = None

    async def save(self, node: int, value: object) -> None:
        self.rows.append((node, to_json(value)))
        if not self.grouped:
            self.commit()
            return
        if not self.committed:
            self.committed = asyncio.get_running_loop().create_future()
            asyncio.get_running_loop().call_soon(self.commit)
        await self.committed


def build(work: Workload) -> Run:
    graph: nx.DiGraph[int] = nx.DiGraph()
    for key, node in enumerate(work.nodes):
        graph.add_node(key, step=Step(add=node.add, delay=node.delay))
        graph.add_edges_from((parent, key) for parent in node.parents)
    steps, waiting = dict(graph.nodes(data="step")), dict(graph.in_degree)
    journal = Journal(work, grouped=work.shape != "chain") if work.db else None

    async def visit(key: int, group: asyncio.TaskGroup) -> None:
        one = steps[key]
        given = Arguments(inputs=[steps[parent].result for parent in graph.pred[key]], add=one.add, delay=one.delay)
        one.result = await step(sum(given.inputs), given.add, given.delay)
        if journal:
            await journal.save(key, one.result)
        for child in graph.succ[key]:
            waiting[child] -= 1
            if not waiting[child]:
                group.create_task(visit(child, group))

    async def run() -> int:
        async with asyncio.TaskGroup() as group:
            for key in [key for key, count in waiting.items() if not count]:
                group.create_task(visit(key, group))
        return int(steps[len(steps) - 1].result)

    return lambda: work.wait(run())
