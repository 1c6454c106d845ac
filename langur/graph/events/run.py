"""Events about the whole run."""

from dataclasses import replace
from typing import Any

from langur.data.usage import Usage
from langur.graph.cognition import CognitionGraph
from langur.graph.events.event import FORMAT, Event, close_requests
from langur.graph.nodes import CachedReply, Grant, Request, Step, TaskNode
from langur.graph.transitions import RunStatus

REVIEW = ("does", "tainted", "will_ask", "blocked", "agent")
"""The fields of a step that `Reviewed` sets."""


class RunStarted(Event):
    """A call of `run()` began.

    Attributes:
        budget: The limits that the agent was given.
        reviewed: Whether a person could look at the plan first.
        format: The format of the events that follow.
    """

    budget: dict[str, Any]
    reviewed: bool = False
    format: int = FORMAT

    def apply(self, graph: CognitionGraph) -> None:
        graph.set_status("running")
        graph.run.reviewed |= self.reviewed
        graph.run.reported = False
        if self.budget != graph.run.budget_given:
            graph.run.budget = graph.run.budget_given = self.budget
            close_requests(graph, "run", "budget")


class Retried(Event):
    """The failed tasks get another try at the steps that failed. A write that may have landed is then in doubt."""

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.denied = {}
        blamed: set[str | None] = set()
        tasks = list(graph.roots)
        for task in tasks:
            steps = list(graph.steps(task))
            if task.state == "failed":
                blamed.add(task.fault.step if task.fault else None)
                started = any(step.started for step in steps)
                graph.set_task_state(task, "new" if task.plan is None else "running" if started else "planned")
                task.fault = None
            for step in steps:
                if step.caught and step.id not in blamed:  # the plan has gone on from that failure
                    continue
                if step.state == "failed":
                    graph.set_step_state(step, "pending" if step.landed == "no" else "in_doubt")
                    step.caught = False
                if subtask := graph.subtask(step.id):
                    tasks.append(subtask)
        graph.rewrites += 1


class Undone(Event):
    """The effects of these writes were taken back, so the run has yet to make them.

    Attributes:
        actions: The names of the actions.
    """

    actions: list[str]

    def apply(self, graph: CognitionGraph) -> None:
        for task in graph.tasks():
            task.earlier = {key: step for key, step in task.earlier.items() if step.action not in self.actions}
        for step in graph.steps():
            if step.action in self.actions and step.state == "done" and step.error is None:
                graph.set_step_state(step, "pending")
                step.result = step.seen = None
                self._reopen(graph, graph.task(step.task))
        graph.rewrites += 1

    def _reopen(self, graph: CognitionGraph, task: TaskNode) -> None:
        for owner in graph.lineage(task):
            if owner.state == "done":
                graph.set_task_state(owner, "running")
                owner.result = None
            if owner.step and graph.step(owner.step).state == "done":
                graph.set_step_state(graph.step(owner.step), "running")


class Claimed(Event):
    """A run that has been saved to a file is about to make a write, or has found that it made none.

    Attributes:
        call: A hash of the action and its arguments.
        times: How often this run has begun that call.
    """

    call: str
    times: int

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.claims[self.call] = self.times


class TimerSet(Event):
    """A node goes on at a set time, or no longer waits for one.

    Attributes:
        node: The id of the step or task.
        deadline: A Unix time, or None.
    """

    node: str
    deadline: float | None

    def apply(self, graph: CognitionGraph) -> None:
        if self.deadline is None:
            graph.run.timers.pop(self.node, None)
        else:
            graph.run.timers[self.node] = self.deadline


def is_retry(graph: CognitionGraph) -> bool:
    """Tell whether starting a run now means trying again: it has raised its failure, and no repair is on offer.

    Args:
        graph: The run's graph.
    """
    has_failed = graph.run.reported and any(task.state == "failed" for task in graph.unplanned.values())
    return has_failed and not any(request.kind == "repair" for request in graph.run.requests.values())


class InputsGiven(Event):
    """The run was given its inputs.

    Attributes:
        inputs: All of them, with each secret as a placeholder.
        untrusted: The names of those that are untrusted.
        secrets: Each secret's name and who may have it, by its placeholder.
    """

    inputs: dict[str, Any]
    untrusted: list[str]
    secrets: dict[str, Grant]

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.inputs, graph.run.untrusted_inputs, graph.run.secrets = self.inputs, self.untrusted, self.secrets


class RunBegun(Event):
    """A saved plan of which nothing has run becomes a run of its own each time that it is loaded.

    Attributes:
        id: The new run's id.
    """

    id: str

    def apply(self, graph: CognitionGraph) -> None:
        run = graph.run
        run.id = self.id
        if run.now is None:
            run.planning, run.usage = run.planning + run.usage, Usage()


class Configured(Event):
    """A stored run was continued with other options.

    Attributes:
        options: The options that hold now.
    """

    options: dict[str, Any]

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.options = self.options


class Trusted(Event):
    """The user vouched for an agent that came from someone else's file."""

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.foreign = None


class Denied(Event):
    """A person refused a call. No repaired plan makes it.

    Attributes:
        action: The action's name.
        call: A hash of the action and its arguments.
    """

    action: str
    call: str

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.denied[self.call] = self.action


class Reviewed(Event):
    """The guard looked over a plan.

    Attributes:
        marks: For each step's id, what the guard foresees, as values for the fields in `REVIEW`.
    """

    marks: dict[str, list[Any]]

    def apply(self, graph: CognitionGraph) -> None:
        for step, values in self.marks.items():
            graph.nodes[step].update(zip(REVIEW, values, strict=True))


class RunStopped(Event):
    """A call of `run()` ended.

    Attributes:
        status: Where the run stands.
        seconds: How long it ran, without the time that it only slept.
    """

    status: RunStatus
    seconds: float

    def apply(self, graph: CognitionGraph) -> None:
        graph.set_status(self.status)
        graph.run.seconds += self.seconds
        graph.run.reported |= self.status == "failed"
        graph.run.reviewed |= self.status == "paused" and any(task.plan is not None for task in graph.roots)
        if self.status == "done":
            graph.run.remembered, graph.run.preview, graph.run.preview_approved = {}, None, False


class Requested(Event):
    """The run needs a person to settle something.

    Attributes:
        request: What is asked.
    """

    request: Request

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.requests[f"{self.request.kind}:{self.request.node}"] = self.request


class Answered(Event):
    """A person settled a request.

    Attributes:
        kind: The request's kind.
        node: The id of the step or task that waited.
        answer: What it was settled with.
        detail: The result of a step that was in doubt, or the reason for a refusal.
    """

    kind: str
    node: str
    answer: Any
    detail: Any = None

    def apply(self, graph: CognitionGraph) -> None:
        request = graph.run.requests[f"{self.kind}:{self.node}"]
        request.answered, request.answer, request.detail = True, self.answer, self.detail
        if graph.status != "running":
            graph.set_status("answered")  # so that whoever finds it after a crash knows that it can go on
        if self.kind == "budget":
            # A limit that the answer leaves out stays, unless it is the one that was reached.
            kept = {name: limit for name, limit in graph.run.budget.items() if name != request.action}
            graph.run.budget = {name: kept.get(name) if limit is None else limit for name, limit in self.answer.items()}
            close_requests(graph, self.node, "budget")


class ModelCalled(Event):
    """A call to a model ended.

    Attributes:
        node: The id of the step or task that it was for.
        model: The model's name.
        usage: Its tokens and its cost.
        started: When it started, in Unix time.
        ended: When it ended, in Unix time.
        exchange: The prompt and the reply, for a listener that has `wants_prompts`. They are never stored.
    """

    node: str
    model: str
    usage: Usage
    started: float
    ended: float
    exchange: tuple[str, str] | None = None

    def apply(self, graph: CognitionGraph) -> None:
        graph.run.usage += self.usage
        if isinstance(node := graph.by_id.get(self.node), Step | TaskNode):
            node.usage = (node.usage or Usage()) + self.usage
        if isinstance(node, TaskNode):
            node.planning = [*node.planning, (self.started, self.ended)]

    def needs_commit(self, graph: CognitionGraph) -> bool:
        return True


class TextStreamed(Event):
    """A piece of a model's reply, for listeners that have `wants_text`. It changes nothing and is never stored.

    Attributes:
        step: The step's id.
        text: The piece.
        offset: The number of characters before it. It is 0 again if the model is asked again.
    """

    step: str
    text: str
    offset: int

    def apply(self, graph: CognitionGraph) -> None:
        pass


class Replied(Event):
    """A model's reply was accepted, or an earlier one was reused.

    Attributes:
        reply: The reply, with the fingerprint of its prompt.
        recalled: If it was reused, its place among the replies remembered for that prompt.
    """

    reply: CachedReply
    recalled: int | None = None

    def apply(self, graph: CognitionGraph) -> None:
        if self.recalled is not None:
            del graph.run.remembered[self.reply.key][self.recalled]
        if isinstance(node := graph.by_id[self.reply.node], Step):
            node.replies += (self.reply,)
        elif isinstance(node, TaskNode):
            node.reply, node.untrusted = replace(self.reply, value=None), node.untrusted or self.reply.untrusted


class Noted(Event):
    """A worker of your own keeps what it knows here, in a task's or a step's `notes`.

    Attributes:
        node: The id of the task or step.
        key: The name to keep it under.
        value: Plain data.
    """

    node: str
    key: str
    value: Any

    def apply(self, graph: CognitionGraph) -> None:
        attributes = graph.nodes[self.node]
        attributes["notes"] = {**(attributes["notes"] or {}), self.key: self.value}
