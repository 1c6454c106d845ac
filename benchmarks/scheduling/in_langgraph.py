"""LangGraph. Its chains are fastest as one blocking node in a loop, and a fan-out is a `Send` for each item."""

import operator
from functools import partial
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from benchmarks.scheduling.workload import Run, Workload, step


class Count(TypedDict):
    x: int


class Total(TypedDict):
    x: Annotated[int, operator.add]


class Results(Count):
    by_node: Annotated[dict[int, int], operator.or_]


def build(work: Workload) -> Run:
    graph = {"chain": _chain, "fan-out": _fan_out, "uneven": _uneven}[work.shape](work)
    options: dict[str, Any] = {"config": {"recursion_limit": 10**6, "configurable": {"thread_id": "t"}}}
    saver = None
    if work.db:
        options["durability"] = "sync"
        if work.shape == "chain":
            saver = SqliteSaver(work.connect())
            saver.setup()
        else:
            saver = work.wait(_async_saver(work.aconnect()))
    app = graph.compile(checkpointer=saver)
    if work.shape == "chain":
        return lambda: app.invoke({"x": 0}, **options)["x"]
    return lambda: work.wait(app.ainvoke({"x": 0}, **options))["x"]


async def _async_saver(connection: Any) -> Any:
    saver = AsyncSqliteSaver(connection)
    await saver.setup()
    return saver


def _chain(work: Workload) -> Any:
    graph = StateGraph(Count).add_node("link", lambda state: {"x": state["x"] + 1}).add_edge(START, "link")
    return graph.add_conditional_edges("link", lambda state: "link" if state["x"] < work.n else END)


def _fan_out(work: Workload) -> Any:
    async def one(state: Any) -> Any:
        return {"x": await step(state["x"])}

    async def spread(_: Any) -> Any:
        return [Send("one", {"x": i}) for i in range(work.n)]

    return StateGraph(Total).add_node("one", one).add_conditional_edges(START, spread, ["one"])


def _uneven(work: Workload) -> Any:
    async def visit(i: int, state: Any) -> Any:
        node = work.nodes[i]
        value = await step(sum(state["by_node"][parent] for parent in node.parents), node.add, node.delay)
        return {"by_node": {i: value}} if i < work.n else {"x": value}

    graph = StateGraph(Results)
    for i, node in enumerate(work.nodes):
        graph.add_node(f"n{i}", partial(visit, i))
        graph.add_edge([f"n{parent}" for parent in node.parents] or START, f"n{i}")
    return graph
