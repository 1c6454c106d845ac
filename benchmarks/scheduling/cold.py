"""The shortest program in each engine that runs one step, and prints its result: 2."""

PROGRAMS = {
    "Langur": """
from langur import Langur
def inc(x: int) -> int: return x + 1
print(Langur(plan="return inc(1)").use(inc).run().value)
""",
    "pydantic-graph": """
import asyncio
from pydantic_graph import GraphBuilder
g = GraphBuilder(input_type=int, output_type=int, auto_instrument=False)
@g.step
async def inc(ctx): return ctx.inputs + 1
g.add_edge(g.start_node, inc)
g.add_edge(inc, g.end_node)
print(asyncio.run(g.build().run(inputs=1)))
""",
    "LangGraph": """
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict): x: int
g = StateGraph(State).add_node("inc", lambda state: {"x": state["x"] + 1}).add_edge(START, "inc")
print(g.compile().invoke({"x": 1})["x"])
""",
    "floor": """
import asyncio, networkx, pydantic
class Step(pydantic.BaseModel): x: int
async def inc(step): return step.x + 1
g = networkx.DiGraph()
g.add_node("inc", step=Step(x=1))
print(asyncio.run(inc(g.nodes["inc"]["step"])))
""",
}
