"""Running a plan again: what a new run takes over from the last."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langur.errors import LangurError, did_you_mean
from langur.graph import CognitionGraph
from langur.graph.events import Assumed, TaskAdded
from langur.graph.nodes import Reply, RunState, Task
from langur.values import Unsavable, to_data


def check_inputs(graph: CognitionGraph, inputs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Inputs as data. A misspelt name is refused, or the plan would quietly use the old value."""
    try:
        given: dict[str, Any] = to_data(dict(inputs or {}))
    except Unsavable as error:
        raise LangurError(f"In the inputs, {error}.") from None
    plans = [task.draft or task.plan for task in graph.roots]
    for name in given if graph.run.inputs and all(plans) else ():
        if name not in graph.run.inputs and not any(name in plan for plan in filter(None, plans)):
            hint = did_you_mean(name, graph.run.inputs) or f" It has: {', '.join(graph.run.inputs)}."
            raise LangurError(f"The plan has no input {name!r}.{hint}")
    return given


def fresh_graph(old: CognitionGraph, run_id: str, inputs: Mapping[str, Any] | None, *, forget: bool) -> CognitionGraph:
    graph = CognitionGraph()
    graph.run = RunState(id=run_id, inputs=old.run.inputs | check_inputs(old, inputs), reviewed=old.run.reviewed)
    for task in old.roots:
        plan = task.plan if task.draft is None else task.draft
        TaskAdded(Task(id=task.id, goal=task.goal, prefix=task.prefix, draft=plan, untrusted=task.untrusted)).apply(
            graph
        )
        if task.assumptions is not None:
            Assumed(task.id, task.assumptions).apply(graph)
    for reply in () if forget else _replies(old):
        graph.run.remembered.setdefault(reply.key, []).append(replace(reply, reused=False))
    return graph


def _replies(graph: CognitionGraph) -> list[Reply]:
    """A successful run's replies, in plan order. Any other run passes on only what it was given."""
    replies: list[Reply] = []
    for step in sorted(graph.steps(), key=lambda step: step.position):
        replies += step.replies
        if (task := graph.subtask(step.id)) and task.reply and not step.error:
            replies.append(replace(task.reply, value=task.plan))  # as mended, if it was
    if all(task.state == "done" for task in graph.roots):
        return replies
    unused = [reply for known in graph.run.remembered.values() for reply in known]
    return [reply for reply in replies if reply.reused] + unused
