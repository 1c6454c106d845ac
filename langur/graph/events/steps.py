"""Events about one step."""

from dataclasses import replace
from typing import Any

from langur.data.usage import Usage
from langur.graph.cognition import CognitionGraph
from langur.graph.events.event import Event, close_requests
from langur.graph.nodes import Item, Landed, Raised, Severity, Step


class StepStarted(Event):
    """An action is about to be called.

    Attributes:
        step: The step's id.
        template: The id of the step in the plan that it is a run of.
        arguments: Its arguments. A large one is given as its start and a hash.
        position: Sorts steps in plan order.
        sources: The steps whose results it uses.
        after: The writes just before it.
        time: A Unix time.
        cost: The action's `cost`.
        key: Its idempotency key, if its action takes one.
        excerpts: More of each large argument, for the viewer.
    """

    step: str
    template: str
    arguments: dict[str, Any]
    position: tuple[int, ...]
    sources: tuple[str, ...]
    after: tuple[str, ...]
    time: float
    cost: float = 0.0
    key: str | None = None
    excerpts: dict[str, str] | None = None

    def apply(self, graph: CognitionGraph) -> None:
        step = graph.by_id.get(self.step)
        if not isinstance(step, Step):
            step = graph.unfold(self.template, self.step)
            for source in self.after:
                graph.add_edge(source, self.step, kind="order")
            for source in self.sources:
                graph.add_edge(source, self.step, kind="data")
        graph.set_step_state(step, "running")
        step.started, step.ended, step.error = self.time, None, None
        step.arguments, step.position, step.after = self.arguments, self.position, self.after
        step.key = self.key
        if self.excerpts:
            graph.run.excerpts.update(self.excerpts)
        graph.run.steps += 1
        if self.cost:
            Charged(self.step, self.cost).apply(graph)
        if graph.run.requests:
            close_requests(graph, self.step, "approval", "in_doubt")

    def needs_commit(self, graph: CognitionGraph) -> bool:
        return graph.step(self.step).effect == "write"


class Charged(Event):
    """An action with a `cost` is tried once more.

    Attributes:
        step: The step's id.
        cost: US dollars.
    """

    step: str
    cost: float

    def apply(self, graph: CognitionGraph) -> None:
        step = graph.step(self.step)
        step.usage = (step.usage or Usage()) + Usage(cost=self.cost)
        graph.run.usage += Usage(cost=self.cost)


class StepFinished(Event):
    """A step has its result.

    Attributes:
        step: The step's id.
        result: What the action returned.
        time: A Unix time.
        untrusted: The id of an untrusted step that the result comes from.
        error: The failure that `optional` caught.
        seen: The version of each resource, such as a file, that it read or wrote.
        clock: What the plan's clock moved on to, if it slept or waited for a person.
        selected: Whether a subtask's result holds something that untrusted data chose to read.
    """

    step: str
    result: Any
    time: float
    untrusted: str | None = None
    error: str | None = None
    seen: dict[str, str] | None = None
    clock: float | None = None
    selected: bool = False

    def apply(self, graph: CognitionGraph) -> None:
        step = graph.step(self.step)
        graph.set_step_state(step, "done")
        step.result, step.ended = self.result, self.time
        step.untrusted, step.error = self.untrusted, self.error
        step.seen, step.clock, step.selected = self.seen, self.clock, self.selected
        step.caught = self.error is not None
        if step.caught:
            graph.failed_once[step.id] = step
        if graph.run.timers:
            graph.run.timers.pop(self.step, None)
        if graph.run.requests:
            close_requests(graph, self.step, "question", "in_doubt")

    def needs_commit(self, graph: CognitionGraph) -> bool:
        return graph.step(self.step).effect == "write"


class StepFailed(Event):
    """A step failed, or is in doubt.

    Attributes:
        step: The step's id.
        error: What went wrong.
        time: A Unix time.
        landed: Whether it had its effect all the same: "no", "maybe" or "yes".
        in_doubt: Whether a person must say what came of it.
        untrusted: The id of an untrusted step that the error may quote.
        severity: Decides whether the plan can catch it, and whether it can be repaired.
        raised: The exception, as a plan's `except` sees it.
        seen: The version of each resource, such as a file, that it read or wrote.
    """

    step: str
    error: str
    time: float
    landed: Landed = "no"
    in_doubt: bool = False
    untrusted: str | None = None
    severity: Severity = "ordinary"
    raised: Raised | None = None
    seen: dict[str, str] | None = None

    def apply(self, graph: CognitionGraph) -> None:
        step = graph.step(self.step)
        graph.set_step_state(step, "in_doubt" if self.in_doubt else "failed")
        step.error, step.ended = self.error, self.time
        step.untrusted, step.severity = self.untrusted, self.severity
        step.raised, step.seen = self.raised, self.seen
        graph.failed_once[step.id] = step
        step.landed = step.landed if self.landed == "no" else self.landed
        close_requests(graph, self.step, "in_doubt", "approval")


class StepCaught(Event):
    """The plan goes on from a step's failure, so the step is not tried again.

    Attributes:
        step: The step's id.
        item: The item, if it was in a loop.
    """

    step: str
    item: Item | None

    def apply(self, graph: CognitionGraph) -> None:
        step = graph.step(self.step)
        step.caught, step.item = True, self.item


class StepWithdrawn(Event):
    """A step had started, and its action was never called or said that it had done nothing yet.

    Attributes:
        step: The step's id.
        refund: The cost to take back, together with its count as a step.
    """

    step: str
    refund: float | None = None

    def apply(self, graph: CognitionGraph) -> None:
        graph.set_step_state(graph.step(self.step), "pending")
        if self.refund is not None:
            graph.run.steps -= 1
        if self.refund:
            Charged(self.step, -self.refund).apply(graph)


class StepMatched(Event):
    """A step of a repaired plan takes the place of one that a former plan did, or tried.

    Attributes:
        step: The new step's id.
        task: The id of the task that holds the former step.
        earlier: The former step's key in that task.
        takes_result: Whether the new step takes the former one's outcome.
    """

    step: str
    task: str
    earlier: str
    takes_result: bool = True

    def apply(self, graph: CognitionGraph) -> None:
        old, step = graph.task(self.task).earlier.pop(self.earlier), graph.step(self.step)
        if self.takes_result:
            graph.run.steps -= 1
            step.replies = tuple(replace(reply, node=step.id) for reply in old.replies)
            step.started, step.usage = old.started, old.usage
            step.was = old.id
            untrusted = step.id if old.untrusted == old.id else old.untrusted
            ended = old.ended or 0.0
            step.landed, step.raised = old.landed, old.raised
            if old.state == "failed":
                StepFailed(
                    step.id, old.error or "", ended, old.landed, False, untrusted, old.severity, old.raised, old.seen
                ).apply(graph)
            else:
                StepFinished(step.id, old.result, ended, untrusted, old.error, old.seen, old.clock).apply(graph)
