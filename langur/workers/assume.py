from collections.abc import Iterator
from functools import partial

from langur.graph import CognitionGraph
from langur.graph.events import Assumed
from langur.graph.nodes import TaskNode
from langur.llm.model import AssumePrompt
from langur.llm.replies import read_assumptions
from langur.runtime.context import Run
from langur.runtime.worker import Job, Worker
from langur.workers.model_calls import call_model, collect_overviews


class Assume(Worker):
    """Write down what each of the user's tasks leaves unsaid, before it is planned."""

    stage = 10

    def jobs(self, graph: CognitionGraph) -> Iterator[Job]:
        for task in graph.unplanned.values():
            if task.state == "new" and task.assumptions is None and task.step is None:
                yield Job(task.id, partial(self._assume, task))

    async def _assume(self, task: TaskNode, run: Run) -> None:
        run.models.preload_planner(task)  # while the overviews are made
        goal = task.goal_in_context
        prompt = AssumePrompt(task=goal, actions=run.catalog.stubs(goal), overviews=await collect_overviews(run, task))
        run.journal.emit(Assumed(task.id, await call_model(run, task, task.id, prompt, read_assumptions)))
