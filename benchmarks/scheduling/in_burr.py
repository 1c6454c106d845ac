"""Burr. Its chains are fastest through the blocking API, and a fan-out is one parallel map."""

from itertools import pairwise
from typing import Any

from burr.core import ApplicationBuilder, State, action
from burr.core.parallelism import MapStates
from burr.core.persistence import SQLitePersister
from burr.integrations.persisters.b_aiosqlite import AsyncSQLitePersister

from benchmarks.scheduling.workload import Run, Workload, step


def build(work: Workload) -> Run:
    return _chain(work) if work.shape == "chain" else _fan_out(work)


def _builder(actions: dict[str, Any]) -> Any:
    builder = ApplicationBuilder().with_actions(**actions).with_transitions(*pairwise(actions))
    return builder.with_state(x=0).with_entrypoint(next(iter(actions)))


def _chain(work: Workload) -> Run:
    @action(reads=["x"], writes=["x"])
    def link(state: State[Any]) -> State[Any]:
        return state.update(x=state["x"] + 1)

    builder = _builder({f"n{i}": link for i in range(work.n)})
    if work.db:
        persister = SQLitePersister(work.db, connection=work.connect())
        persister.initialize()
        builder = builder.with_state_persister(persister)
    app = builder.build()
    return lambda: app.run(halt_after=[f"n{work.n - 1}"])[2]["x"]


def _fan_out(work: Workload) -> Run:
    @action(reads=["x"], writes=["x"])
    async def one(state: State[Any]) -> State[Any]:
        return state.update(x=await step(state["x"]))

    class Spread(MapStates):
        reads = writes = property(lambda _: ["x"])

        def is_async(self) -> bool:
            return True

        def action(self, state: Any, inputs: Any) -> Any:
            return one

        def states(self, state: Any, context: Any, inputs: Any) -> Any:
            return (State({"x": i}) for i in range(work.n))

        async def reduce(self, state: Any, states: Any) -> Any:
            return state.update(x=sum([done["x"] async for done in states]))

    builder = _builder({"spread": Spread()})
    if work.db:
        persister = AsyncSQLitePersister(work.aconnect())
        work.wait(persister.initialize())
        builder = builder.with_state_persister(persister)
    app = work.wait(builder.abuild())
    return lambda: work.wait(app.arun(halt_after=["spread"]))[2]["x"]
