"""Running a plan again: what a new run takes over from the last."""

from dataclasses import replace

from langur.graph import CognitionGraph
from langur.graph.events import Assumed, InputsGiven, TaskAdded
from langur.graph.nodes import CachedReply, RunState, TaskNode
from langur.runtime.journal import Journal


def fresh_graph(old: CognitionGraph, run_id: str, *, forget: bool) -> CognitionGraph:
    run = RunState(id=run_id, reviewed=old.run.reviewed, foreign=old.run.foreign)
    run.from_plan_file, run.input_types = old.run.from_plan_file, old.run.input_types
    if not forget:
        for reply in _replies(old):
            run.remembered.setdefault(reply.key, []).append(replace(reply, reused=False))
    journal = Journal(CognitionGraph.of(run))
    journal.emit(InputsGiven(old.run.inputs, old.run.untrusted_inputs, old.run.secrets))
    for task in old.roots:
        new = TaskNode(
            id=task.id,
            goal=task.goal,
            context=task.context,
            prefix=task.prefix,
            draft=task.current_plan,
            returns=task.returns,
            untrusted=task.untrusted,
            trusted_calls=task.trusted_calls,
        )
        journal.emit(TaskAdded(new))
        if task.assumptions is not None:
            journal.emit(Assumed(task.id, task.assumptions))
    return journal.graph


def _replies(graph: CognitionGraph) -> list[CachedReply]:
    """A successful run's replies, in plan order. Any other run passes on only what it was given."""
    replies: list[CachedReply] = []
    for step in sorted(graph.steps(), key=lambda step: step.position):
        replies += step.replies
        if (task := graph.subtask(step.id)) and (reply := task.plan_as_reply()) and not step.error:
            replies.append(reply)
    if all(task.state == "done" for task in graph.roots):
        return replies
    unused = [reply for known in graph.run.remembered.values() for reply in known]
    return [reply for reply in replies if reply.reused] + unused
