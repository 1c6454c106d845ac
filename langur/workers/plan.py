from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from langur.errors import ModelError, PlanError
from langur.graph import CognitionGraph, nodes
from langur.graph.events import TaskFailed
from langur.graph.nodes import Fault
from langur.runtime.context import Run
from langur.runtime.review import accept
from langur.runtime.worker import Job, Worker
from langur.workers.model_calls import severity
from langur.workers.planner import plan_prompt, write_plan
from langur.workers.repair.replan import repair


@dataclass(frozen=True)
class Task:
    """What the user wants.

    Attributes:
        goal: The task, in words.
        context: What came before it, such as a conversation's earlier turns, oldest first.
    """

    goal: str
    context: tuple[str, ...] = ()


class Plan(Worker):
    """Write a plan for each task and subtask that has none, and repair a plan that failed.

    Args:
        *tasks: Tasks to give the agent.
    """

    stage = 20

    def __init__(self, *tasks: Task | str) -> None:
        self.tasks = [Task(task) if isinstance(task, str) else task for task in tasks]

    def jobs(self, graph: CognitionGraph) -> Iterable[Job]:
        return self._jobs(graph) if graph.unplanned else ()  # this is asked after every step

    def _jobs(self, graph: CognitionGraph) -> Iterator[Job]:
        for task in graph.unplanned.values():
            if task.state == "new":
                yield Job(task.id, partial(self._plan, task))
            elif task.fault and not task.fault.given_up and task.fault.severity != "outage":
                yield Job(task.id, partial(repair, task, task.fault))

    async def _plan(self, task: nodes.TaskNode, run: Run) -> None:
        try:
            accept(run, task, await write_plan(run, task, await plan_prompt(run, task)))
        except (PlanError, ModelError) as error:
            if task.step is None:
                raise
            fault = Fault(error=f"it could not be planned: {error}", severity=severity(error), given_up=True)
            run.journal.emit(TaskFailed(task.id, fault))
