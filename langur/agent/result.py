"""Where a run stands."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from langur.data.results import ResultType
from langur.data.usage import Usage
from langur.data.values import copy_data
from langur.errors import LangurError
from langur.graph import CognitionGraph
from langur.graph.caught import CaughtError, caught_errors, summarize_errors
from langur.graph.nodes import Request
from langur.runtime.signals import Signal

Status = Literal["done", "paused", "waiting", "failed"]
ValueT = TypeVar("ValueT", default=Any)


@dataclass(frozen=True)
class Result(Generic[ValueT]):
    """Where a run stands.

    Attributes:
        status: "waiting" is for a person's answer, or for the end of a `sleep`.
        value: Once it is done, what the plan returned, or a list of those for several tasks. Until then None.
        requests: What a person has yet to settle.
        usage: What its model calls, and its actions with a cost, have used.
        errors: Every failure that the plan went on from, as with `except` or `optional`.
        wake_at: When a run that sleeps can go on.
        summary: The status and the errors in a few words, as in "done, 3 of 500 items failed".
    """

    status: Status
    value: ValueT
    requests: list[Request]
    usage: Usage
    errors: list[CaughtError] = field(default_factory=list)
    wake_at: datetime | None = None
    summary: str = ""

    @staticmethod
    def of(graph: CognitionGraph, returns: ResultType | None = None, *, signalled: bool = False) -> "Result[Any]":
        status, errors = _status(graph, signalled=signalled), caught_errors(graph)
        summary = f"{status}, {summarize_errors(graph)}" if errors else status
        if status == "done":
            return Result(status, _value(graph, returns), [], graph.run.usage, errors, None, summary)
        timers = graph.run.timers
        wake_at = datetime.fromtimestamp(min(timers.values()), UTC) if timers and status != "failed" else None
        return Result(status, None, graph.requests(), graph.run.usage, errors, wake_at, summary)


def _status(graph: CognitionGraph, *, signalled: bool) -> Status:
    if Signal.EXECUTE_DONE(graph):
        return "done"
    if graph.run.reported:
        return "failed"
    return "waiting" if (graph.requests() or graph.run.timers) and not signalled else "paused"


def _value(graph: CognitionGraph, returns: ResultType | None) -> Any:
    values = [copy_data(task.result) for task in graph.roots]
    if returns:
        try:
            values = [returns.make(value) for value in values]
        except ValueError as error:
            raise LangurError(f"This run's result does not fit returns=: {error}") from None
    return values[0] if len(values) == 1 else values
