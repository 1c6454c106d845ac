"""The run, as its jobs see it."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal

from langur.catalog.team import Team
from langur.data.results import ResultType
from langur.data.secret import Secret
from langur.graph import CognitionGraph
from langur.graph.events import Event
from langur.graph.nodes import Request, RequestKind
from langur.plan.compiler.instructions import Program
from langur.runtime.budget import BudgetTracker
from langur.runtime.claims import Claims
from langur.runtime.guard_chain import GuardChain
from langur.runtime.journal import Journal
from langur.runtime.models import ModelRouter
from langur.runtime.programs import PlanCache
from langur.runtime.shapes import ResultShapes
from langur.runtime.waiting import require_answer, require_time

Repair = Literal["auto", "ask", "off"]


@dataclass
class RunCache:
    """What an agent keeps from one `run()` to the next, and could do without."""

    programs: dict[Any, Program] = field(default_factory=dict)
    reviewed: dict[str, Program] = field(default_factory=dict)  # by task
    abandoned_attempts: dict[str, Future[Any]] = field(default_factory=dict)  # blocking calls that timed out, by step
    progress: object = None  # the Execute worker's


@dataclass(eq=False, kw_only=True)
class Run:
    """What a job can use."""

    graph: CognitionGraph
    """The run's graph. Read it freely, and change it only with `emit`."""
    journal: Journal
    catalog: Team
    plans: PlanCache
    models: ModelRouter
    budget: BudgetTracker
    guards: GuardChain
    secrets: dict[str, Secret]  # those that were given; any other is read from the environment
    repair: Repair
    interactive: bool  # whether a person is at the terminal
    cache: RunCache
    result_type: ResultType | None
    claims: Claims | None  # set once the run has been saved to a file, or loaded from one, after it began
    shapes: ResultShapes = field(default_factory=ResultShapes)
    causes: dict[str, BaseException | None] = field(default_factory=dict)  # of failures, by step or else by message
    # Each gives jobs, and is asked before the workers when no job is queued or under way.
    idle_hooks: list[Callable[[], Iterable[Any]]] = field(default_factory=list)
    wake: Callable[[Iterable[str]], None] = field(init=False)  # has the waiting jobs of these nodes done again

    def emit(self, event: Event) -> None:
        """Change the graph. Raises LangurError for an event that a store could not give back.

        Args:
            event: One of `langur.graph.events`.
        """
        self.journal.emit_checked(event)

    def request(self, kind: RequestKind, node: str, message: str, **details: Any) -> Request:
        """Return the request once a person has answered it. Until then the job stops here, and is done again later.

        Args:
            kind: What is asked, such as "question" or "approval".
            node: The id of the job's task or step.
            message: The request, for a person to read.
            **details: The request's `action`, `arguments` and `schema`.
        """
        return require_answer(self.journal, kind, node, message, **details)

    def sleep_until(self, node: str, deadline: float) -> None:
        """Return once a time has come. Until then the job stops here, and is done again later.

        Args:
            node: The id of the job's task or step.
            deadline: A Unix time. It survives a restart.
        """
        require_time(self.journal, node, deadline)
