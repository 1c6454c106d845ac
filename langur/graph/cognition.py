"""The cognition graph: the whole state of an agent."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import networkx as nx

from langur.data.texts import preview
from langur.errors import LangurError
from langur.graph.nodes import GIVEN_PLAN_GOAL, Edge, Fault, Group, Node, Request, RunState, Step, TaskNode
from langur.graph.transitions import (
    RUN_TRANSITIONS,
    STEP_TRANSITIONS,
    TASK_TRANSITIONS,
    RunStatus,
    StepState,
    TaskState,
    check_transition,
)

if TYPE_CHECKING:
    DiGraph = nx.DiGraph[str]
else:
    DiGraph = nx.DiGraph


class CognitionGraph(DiGraph):
    """Read it as any networkx graph, or through the typed methods. Change it only by applying an event."""

    validate: ClassVar[bool] = False  # whether every change of state is checked against the transition tables

    def __init__(self, *arguments: Any, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.run = RunState()
        self.status: RunStatus = "new"  # follows from the events, so a saved agent begins anew
        self.by_id: dict[str, Node] = {}
        self.roots: list[TaskNode] = []  # the user's own tasks, in order
        self.unplanned: dict[str, TaskNode] = {}  # the tasks that are new or failed
        self.failed_once: dict[str, Step] = {}  # the steps that have had an error, whatever came of it
        self.rewrites = 0  # rises whenever steps are taken back, so that execution starts from the top
        self.client_registry: Callable[[], Any] | None = None
        self._tasks: dict[str, TaskNode] = {}
        self._parts: dict[str, list[Step | Group]] = {}

    @classmethod
    def of(cls, run: RunState) -> "CognitionGraph":
        """Return a graph of this run that has no nodes yet."""
        graph = cls()
        graph.run = run
        return graph

    def tasks(self) -> Iterator[TaskNode]:
        """Every task and subtask, oldest first."""
        return iter(list(self._tasks.values()))

    def task(self, id: str) -> TaskNode:
        """Return one task or subtask.

        Args:
            id: Its id.
        """
        return self._tasks[id]

    def step(self, id: str) -> Step:
        """Return one step.

        Args:
            id: Its id.
        """
        step = self.by_id[id]
        assert isinstance(step, Step)
        return step

    def parts(self, task: TaskNode) -> list[Step | Group]:
        """The nodes of one task's plan."""
        return self._parts[task.id]

    def steps(self, task: TaskNode | None = None) -> list[Step]:
        """List the steps.

        Args:
            task: List only those of this task.
        """
        return [node for node in list(self.parts(task) if task else self.by_id.values()) if isinstance(node, Step)]

    def earlier_steps(self) -> list[Step]:
        """List the steps of former plans that no step of a present one has taken the place of."""
        return [step for task in self._tasks.values() for step in task.earlier.values()]

    def subtask(self, step: str) -> TaskNode | None:
        return self._tasks.get(f"task:{step}")

    def lineage(self, task: TaskNode) -> Iterator[TaskNode]:
        """A task, the task that started it, and so on."""
        yield task
        while task.step:
            yield (task := self._tasks[self.step(task.step).task])

    def family(self, task: TaskNode) -> list[TaskNode]:
        """A task and all the subtasks below it."""
        found = [task]
        for member in found:
            found += filter(None, (self.subtask(step.id) for step in self.steps(member)))
        return found

    def requests(self) -> list[Request]:
        """The requests that wait for an answer."""
        return [request for request in self.run.requests.values() if not request.answered]

    @property
    def title(self) -> str:
        """What a list of runs calls this one: its first task, or its plan if that was given without a task."""
        first = self.roots[0]
        if first.goal == GIVEN_PLAN_GOAL and first.current_plan:
            return " ".join(first.current_plan[:2000].split())
        return first.goal

    def explain(self, fault: Fault) -> str:
        """Describe a failure in one sentence: the line, the step and the cause."""
        place = f"line {fault.line}: " if fault.line else ""
        item = f" (at {fault.item.turn}, which is {preview(fault.item.value, 200)})" if fault.item else ""
        step = self.by_id.get(fault.step or "")
        if isinstance(step, Step):
            return f"{place}step {step.id} ({step.action}) failed: {fault.error}{item}"
        return place + fault.error + item

    def get_client_registry(self) -> Any:
        """The agent's model, as a BAML `ClientRegistry`."""
        if self.client_registry is None:
            raise LangurError("This graph has no model until its agent runs.")
        return self.client_registry()

    # For events and for loading

    def put(self, node: Node) -> None:
        self.add_node(node.id)
        attributes = self.nodes[node.id]
        attributes.update(vars(node))
        node.__dict__ = attributes  # one dict behind both views, so that they cannot disagree
        self.by_id[node.id] = node
        if isinstance(node, TaskNode):
            self._tasks[node.id], self._parts[node.id] = node, []
            if node.step is None:
                self.roots.append(node)
            self._index_state(node)
        elif isinstance(node, Step | Group):
            self._parts[node.task].append(node)
        if isinstance(node, Step) and node.error is not None:
            self.failed_once[node.id] = node

    def unfold(self, template: str, id: str) -> Step:
        """Add one of the steps that a template stands for."""
        self.add_edge(template, id, kind="part")
        self.by_id[id] = step = object.__new__(Step)  # its fields are copied, not set one by one
        step.__dict__ = attributes = self._node[id]  # type: ignore[attr-defined]
        attributes.update(vars(self.by_id[template]), id=id, parent=template, state="pending")
        self._parts[step.task].append(step)
        return step

    def connect(self, edges: Iterable[Edge]) -> None:
        for source, target, kind in edges:
            self.add_edge(source, target, kind=kind)

    def set_status(self, status: RunStatus) -> None:
        if self.validate:
            check_transition(RUN_TRANSITIONS, "The run", self.status, status)
        self.status = status

    def set_step_state(self, step: Step, state: StepState) -> None:
        if self.validate:
            check_transition(STEP_TRANSITIONS, step.id, step.state, state)
        step.state = state

    def set_task_state(self, task: TaskNode, state: TaskState) -> None:
        if self.validate:
            check_transition(TASK_TRANSITIONS, task.id, task.state, state)
        task.state = state
        self._index_state(task)

    def _index_state(self, task: TaskNode) -> None:
        if task.state in ("new", "failed"):
            self.unplanned[task.id] = task
        else:
            self.unplanned.pop(task.id, None)

    def clear_plan(self, task: TaskNode) -> None:
        """Remove all that came of a task's plan."""
        family = self.family(task)
        gone = [node.id for member in family for node in self._parts[member.id]] + [one.id for one in family[1:]]
        self.remove_nodes_from(gone)
        for name in gone:
            for index in (self.by_id, self._tasks, self._parts, self.unplanned, self.failed_once):
                index.pop(name, None)
        self._parts[task.id] = []
