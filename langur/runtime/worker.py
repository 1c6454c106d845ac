"""Workers, and the jobs that they offer to the scheduler."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from typing import ClassVar

from langur.graph import CognitionGraph
from langur.runtime.context import Run


@dataclass(slots=True)
class Job:
    """Work on one node. A node has one job at a time, and the worker of the earliest stage gets it first.

    Attributes:
        node: The id of the task or step.
        do: The async function that does the work. It is given the `Run`.
        waits: Whether it is known to need an answer first.
    """

    node: str
    do: Callable[[Run], Awaitable[None]]
    waits: bool = False


class Worker:
    """Reads what the graph lacks, and offers jobs that change it by emitting events."""

    stage: ClassVar[int] = 30
    """A lower stage gets a node first. Assume is 10, Plan is 20 and Execute is 40."""

    def jobs(self, graph: CognitionGraph) -> Iterable[Job]:
        """Offer jobs. Called whenever a job has ended; offering one again while it is under way does no harm.

        Args:
            graph: The run's graph.
        """
        raise NotImplementedError(f"{type(self).__name__} must define jobs(self, graph).")

    def idle_jobs(self, graph: CognitionGraph, waiting: Collection[str]) -> Iterable[Job]:
        """Offer the jobs that must not overlap any other. Called when no job is queued or under way.

        Args:
            graph: The run's graph.
            waiting: The nodes whose jobs wait for an answer or a time.
        """
        return ()

    def join(self, run: Run) -> "Worker":
        """Return the worker to ask during this run. Override it to keep something for that long.

        Args:
            run: The run that is starting.
        """
        return self
