"""The uneven graph in pydantic-graph, with a join before each node that has several parents."""

from typing import Any

from pydantic_graph import GraphBuilder, reduce_sum

from benchmarks.scheduling.workload import Node, Run, Workload, step


def build(work: Workload) -> Run:
    builder: Any = GraphBuilder(input_type=int, output_type=int, auto_instrument=False)

    def add(i: int, node: Node) -> Any:
        async def visit(ctx: Any) -> int:
            return await step(ctx.inputs, node.add, node.delay)

        return builder.step(visit, node_id=f"n{i}")

    steps = [add(i, node) for i, node in enumerate(work.nodes)]
    for i, node in enumerate(work.nodes):
        target = steps[i]
        if len(node.parents) > 1:
            target = builder.join(reduce_sum, initial=0, node_id=f"j{i}")
            builder.add_edge(target, steps[i])
        for parent in [steps[at] for at in node.parents] or [builder.start_node]:
            builder.add_edge(parent, target)
    builder.add_edge(steps[-1], builder.end_node)
    graph = builder.build()
    return lambda: work.wait(graph.run(inputs=0))
