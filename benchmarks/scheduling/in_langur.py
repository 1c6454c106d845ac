"""Langur through its public API, with the default guard on."""

from benchmarks.scheduling.workload import Run, Workload, step
from langur import Langur, Signal, action


def build(work: Workload) -> Run:
    @action(effect="write" if work.db and work.shape == "chain" else "read")
    async def inc(value: int, add: int = 1, delay: float = 0.0) -> int:
        return await step(value, add, delay)

    if work.shape == "fan-out":
        plan = f"return sum([inc(i) for i in range({work.n})])"
    else:
        lines = [
            f"s{i} = inc({' + '.join(f's{parent}' for parent in node.parents) or 0}, {node.add}, {node.delay})"
            for i, node in enumerate(work.nodes)
        ]
        plan = "\n".join([*lines, f"return s{len(lines) - 1}"])
    agent = Langur(plan=plan, store=work.db, max_concurrency=work.n).use(inc)
    work.wait(agent.arun(until=Signal.PLAN_DONE))
    return lambda: work.wait(agent.arun()).value
