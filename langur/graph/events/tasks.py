"""Events about a task and its plan."""

from dataclasses import replace
from typing import Any

from langur.graph.cognition import CognitionGraph
from langur.graph.events.event import Event, close_requests
from langur.graph.nodes import Edge, Fault, FormerPlan, Group, Note, Step, TaskNode


class TaskAdded(Event):
    """The run has a new task or subtask.

    Attributes:
        task: Its node.
    """

    task: TaskNode

    def apply(self, graph: CognitionGraph) -> None:
        graph.put(self.task)
        if self.task.step:
            graph.connect([Edge(self.task.step, self.task.id, "part")])
            graph.run.subtasks += 1


class Overviewed(Event):
    """The connectors described what they hold, for the planner.

    Attributes:
        task: The task's id.
        overviews: The text of each, by connector.
    """

    task: str
    overviews: dict[str, str]

    def apply(self, graph: CognitionGraph) -> None:
        for connector, text in self.overviews.items():
            graph.put(note := Note(id=f"overview:{connector}", kind="overview", text=text))
            graph.connect([Edge(note.id, self.task, "context")])


class Assumed(Event):
    """`Assume` wrote down what a task leaves unsaid.

    Attributes:
        task: The task's id.
        assumptions: One sentence for each.
    """

    task: str
    assumptions: list[str]

    def apply(self, graph: CognitionGraph) -> None:
        graph.task(self.task).assumptions = self.assumptions
        for number, text in enumerate(self.assumptions, 1):
            graph.put(note := Note(id=f"{self.task}/assumption:{number}", kind="assumption", text=text))
            graph.connect([Edge(note.id, self.task, "context")])


class Drafted(Event):
    """A plan was given or edited. It is checked at the next run.

    Attributes:
        task: The task's id.
        plan: The plan's text.
        given: The hash of the whole plan, if the agent was made with it.
    """

    task: str
    plan: str
    given: str | None = None

    def apply(self, graph: CognitionGraph) -> None:
        graph.task(self.task).draft, graph.run.reviewed = self.plan, True
        graph.run.given = self.given or graph.run.given


class Planned(Event):
    """A plan was accepted. What a former plan did is put aside, for the new one to match.

    Attributes:
        task: The task's id.
        plan: The plan's text.
        shape: A hash of the plan as it was compiled.
        nodes: Its steps, loops and branches.
        edges: The edges between them.
        untrusted: The id of an untrusted step whose result the planner saw.
        excerpts: More of each large argument, for the viewer.
    """

    task: str
    plan: str
    shape: str
    nodes: list[Step | Group]
    edges: list[Edge]
    untrusted: str | None = None
    excerpts: dict[str, str] | None = None

    def apply(self, graph: CognitionGraph) -> None:
        task = graph.task(self.task)
        if self.untrusted and not task.untrusted:
            tried = [step for step in (*graph.steps(task), *task.earlier.values()) if step.started]
            task.trusted_calls = sorted(step.fingerprint for step in tried if step.effect != "pure")
        if task.shape is not None:
            self._put_aside(graph, task)
        task.plan, task.shape, task.draft, task.fault, task.result = self.plan, self.shape, None, None, None
        task.untrusted = task.untrusted or self.untrusted
        graph.set_task_state(task, "planned")
        for node in self.nodes:
            graph.put(node)
        graph.connect(self.edges)
        graph.run.excerpts.update(self.excerpts or {})

    def _put_aside(self, graph: CognitionGraph, task: TaskNode) -> None:
        family = graph.family(task)
        steps = [step for member in family for step in (*graph.steps(member), *member.earlier.values())]
        outdated = {name for step in steps for name, version in (step.seen or {}).items() if not version}
        current = [step for step in steps if step.effect != "read" or outdated.isdisjoint(step.seen or ())]
        kept = sorted(filter(_worth_matching, current), key=lambda step: step.position)
        made = [step for member in family for step in graph.steps(member) if step.is_write and step.started]
        writes = [replace(step, result=None) for step in made if step.was is None]
        writes += [step for member in family[1:] for former in member.history for step in former.writes]
        if task.plan is not None and (writes or task.fault):
            task.history = [*task.history, FormerPlan(plan=task.plan, fault=task.fault, writes=writes)]
        task.caught, task.turns = {}, {}
        task.earlier = {str(number): step for number, step in enumerate(kept)}
        for member in family[1:]:
            if (reply := member.plan_as_reply()) and member.state != "failed":
                graph.run.remembered.setdefault(reply.key, []).append(reply)
        graph.clear_plan(task)
        graph.rewrites += 1
        graph.run.timers = {node: time for node, time in graph.run.timers.items() if node in graph and node != task.id}
        graph.run.requests = {
            key: request
            for key, request in graph.run.requests.items()
            if request.kind == "budget" or (request.node in graph and request.node != task.id)
        }


def _worth_matching(step: Step) -> bool:
    """Whether it finished, failed in a way that the plan went on from, or is a write that may have landed."""
    if step.state == "done" or step.caught:
        return step.action != "subtask"
    return step.is_write and (step.landed != "no" or step.state == "running")


class RepairTried(Event):
    """The model wrote a repaired plan.

    Attributes:
        task: The task's id.
    """

    task: str

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.repairs += 1


class TaskStarted(Event):
    """A task's plan began to run.

    Attributes:
        task: The task's id.
        now: What the plan's clock says, as ISO text.
        zone: The name of that clock's time zone.
    """

    task: str
    now: str
    zone: str | None = None

    def apply(self, graph: CognitionGraph) -> None:
        graph.set_task_state(graph.task(self.task), "running")
        if graph.run.now is None:
            graph.run.now, graph.run.zone = self.now, self.zone


class CodeErrorsCaught(Event):
    """A task's `except` caught errors of its own code.

    Attributes:
        task: The task's id.
        faults: The errors, under keys that are the same whenever the plan is replayed.
    """

    task: str
    faults: dict[str, Fault]

    def apply(self, graph: CognitionGraph) -> None:
        graph.task(self.task).caught.update(self.faults)


class TaskFailed(Event):
    """A task failed. A repair may follow.

    Attributes:
        task: The task's id.
        fault: Why.
    """

    task: str
    fault: Fault

    def apply(self, graph: CognitionGraph) -> None:
        task = graph.task(self.task)
        graph.set_task_state(task, "failed")
        task.fault = self.fault
        graph.rewrites += 1
        close_requests(graph, task.id, "repair")


class TaskFinished(Event):
    """A task's plan returned.

    Attributes:
        task: The task's id.
        result: What it returned.
        untrusted: Whether that comes from untrusted data.
        turns: By line, the number of items of each loop in which something was caught.
    """

    task: str
    result: Any
    untrusted: bool = False
    turns: dict[str, int] | None = None

    def apply(self, graph: CognitionGraph) -> None:
        task = graph.task(self.task)
        ended = graph.family(task) if task.state == "failed" else [task]
        for member in ended:
            if member.state != "done":
                graph.set_task_state(member, "done")
        task.result, task.result_untrusted = self.result, self.untrusted
        task.turns = self.turns or {}
        task.earlier = {key: step for key, step in task.earlier.items() if step.effect == "write"}
        for step in graph.steps(task):
            if step.state == "pending":
                graph.set_step_state(step, "skipped")
