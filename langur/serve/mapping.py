"""Map a run's events and state to the protocol's models."""

from collections.abc import Iterable
from typing import Any

from langur import protocol
from langur.agent.result import Result
from langur.data.texts import call_text, preview, to_text
from langur.graph import CognitionGraph, events
from langur.graph.caught import summarize_errors
from langur.graph.nodes import Request, Step
from langur.graph.preview import PREVIEW_NODE
from langur.protocol import bodies
from langur.runtime.requests import YES_OR_NO, schema_of
from langur.serve.history import ENDED, RESUMABLE, error_of, uncertain_writes, wake_time
from langur.view.diff import plan_diff

_STATUSES: dict[str, protocol.Status] = {
    "new": "queued",
    "interrupted": "queued",
    "paused": "queued",
    "running": "running",
    "answered": "running",
    "waiting": "waiting",
    "stalled": "waiting",
    "done": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}


def to_wire_status(stored: str) -> protocol.Status:
    return _STATUSES[stored]


def to_wire_event(event: events.Event, graph: CognitionGraph) -> protocol.Event | None:
    """Map an event of a plan or a step, which has been applied to the graph already."""
    if isinstance(event, events.Planned):
        return protocol.PlanAccepted(task=event.task, text=event.plan)
    if isinstance(event, events.TextStreamed):
        return to_text_delta(event)
    if not isinstance(event, events.StepStarted | events.StepFinished | events.StepFailed):
        return None
    step = graph.by_id.get(event.step)  # a repair in the same commit may have removed it
    name = step.action if isinstance(step, Step) else event.step
    if isinstance(event, events.StepStarted):
        return protocol.ToolCall(step=event.step, name=name, input=event.arguments)
    text = event.error or preview(getattr(event, "result", None))
    return protocol.ToolResult(step=event.step, name=name, is_error=event.error is not None, text=text)


def to_text_delta(event: events.TextStreamed) -> protocol.TextDelta:
    return protocol.TextDelta(step=event.step, text=event.text, offset=event.offset)


def to_ask_user(request: Request, graph: CognitionGraph) -> protocol.AskUser:
    schema = schema_of(request)
    options = ["yes", "no"] if schema == YES_OR_NO else [_as_text(one) for one in schema.get("enum", ())]
    return protocol.AskUser(
        call_id=request.id,
        question=request.message,
        input=protocol.Question(question=request.message, options=options or None),
        kind=request.kind,
        action=request.action,
        arguments=request.arguments,
        answer_schema=schema,
        result_schema=request.schema if request.kind == "in_doubt" else None,
        repair=_to_repair(request, graph) if request.kind == "repair" else None,
        is_preview=request.node == PREVIEW_NODE,
    )


def _to_repair(request: Request, graph: CognitionGraph) -> protocol.ProposedRepair:
    task = graph.task(request.node)
    lines = [
        protocol.ChangedLine(
            change=line.kind,
            number=line.new or line.old or 0,
            parts=[protocol.DiffPart(text=text, changed=changed) for text, changed in line.parts],
        )
        for line in plan_diff(task.plan or "", request.arguments["plan"])
        if line.kind != "gap"
    ]
    return protocol.ProposedRepair(failure=graph.explain(task.fault) if task.fault else "", diff=lines)


def to_turn(graph: CognitionGraph) -> protocol.Turn:
    result = Result.of(graph)
    return protocol.Turn(
        text="" if result.value is None else _as_text(result.value),
        value=result.value,
        run_id=graph.run.id,
        context_tokens=result.usage.input_tokens,
        cost_usd=result.usage.cost,
        errors=_to_errors(result),
        error_summary=summarize_errors(graph),
    )


def to_closing_event(graph: CognitionGraph) -> protocol.Closing:
    if graph.status == "done":
        return to_turn(graph)
    if error := error_of(graph):
        return protocol.Error(message=error)
    message = "The run was cancelled."
    if writes := uncertain_writes(graph):
        calls = ", ".join(call_text(step.action, step.arguments, 200) for step in writes)
        message += f" These were under way, and may have had their effect: {preview(calls)}"
    return protocol.Error(message=message)


def open_requests(graph: CognitionGraph) -> list[Request]:
    return [] if graph.status in ENDED else graph.requests()


def needs_person(graph: CognitionGraph) -> bool:
    return graph.status == "stalled" or bool(open_requests(graph))


def _to_errors(result: Result) -> list[protocol.CaughtFailure]:
    return [
        protocol.CaughtFailure(
            step=error.step,
            line=error.line,
            item=error.item.value if error.item else None,
            action=error.action,
            arguments=error.arguments,
            message=error.message,
            may_have_landed=error.may_have_landed,
        )
        for error in result.errors
    ]


def to_run_detail(graph: CognitionGraph, answers: Iterable[tuple[Request, events.Answered]] = ()) -> bodies.RunDetail:
    result = Result.of(graph)
    return bodies.RunDetail(
        id=graph.run.id,
        title=graph.title[:500],
        task="\n".join(task.goal for task in graph.roots),
        status=to_wire_status(graph.status),
        needs_person=needs_person(graph),
        can_resume=graph.status in RESUMABLE,
        wake_at=wake_time(graph),
        plan="\n\n".join(filter(None, (task.current_plan for task in graph.roots))) or None,
        value=result.value,
        error=error_of(graph),
        errors=_to_errors(result),
        error_summary=summarize_errors(graph),
        requests=[to_ask_user(request, graph) for request in open_requests(graph)],
        answers=[_to_given_answer(request, answer) for request, answer in answers],
        uncertain_writes=[
            bodies.UncertainWrite(step=step.id, action=step.action, arguments=step.arguments)
            for step in uncertain_writes(graph)
        ],
        usage=graph.run.usage,
        budget=graph.run.budget,
    )


def _to_given_answer(request: Request, answer: events.Answered) -> bodies.GivenAnswer:
    is_result = request.kind == "in_doubt" and answer.answer == "done"
    return bodies.GivenAnswer(
        call_id=request.id,
        kind=request.kind,
        question=preview(request.message),
        value=answer.answer,
        result=answer.detail if is_result else None,
        reason=None if is_result or answer.detail is None else _as_text(answer.detail),
    )


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_text(value)
