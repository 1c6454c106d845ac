"""How an agent works: its tasks and its workers."""

from langur.runtime.context import Run
from langur.runtime.worker import Job, Worker
from langur.workers.assume import Assume
from langur.workers.execute import Execute
from langur.workers.plan import Plan, Task

__all__ = ["AgentBehavior", "Assume", "Execute", "Job", "Plan", "Run", "Task", "Worker"]


class AgentBehavior:
    """How an agent works.

    Args:
        *parts: Workers and tasks, in any mix. Tasks keep their order; the order of workers does not matter.
    """

    def __init__(self, *parts: "Worker | Task | AgentBehavior") -> None:
        self.parts = parts
