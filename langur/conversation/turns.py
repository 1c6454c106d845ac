"""What is remembered of a turn, read from its run."""

from dataclasses import dataclass
from typing import Any

from langur.agent.result import Result
from langur.data.texts import to_text
from langur.graph import CognitionGraph
from langur.graph.nodes import Step, TaskNode

MAX_STEPS = 20  # calls in a turn's plan that are remembered; a loop's call counts once
MAX_KEPT = 1_000_000  # characters of their results, in all


@dataclass(frozen=True)
class PastStep:
    """One call in a turn's plan. In a loop, `value` lists the result of each item that finished."""

    line: int
    action: str
    value: Any
    untrusted: bool
    finished: int
    uncertain: int  # writes that did not finish, and may have had their effect
    in_loop: bool
    too_large: bool


@dataclass(frozen=True)
class PastTurn:
    """A turn of a conversation. Its error is left out, since that may quote untrusted data."""

    number: int
    """Its place in the conversation, from 1."""
    text: str
    """What the user asked for."""
    done: bool
    """Whether its run is done."""
    value: Any = None
    """What its plan returned."""
    untrusted: bool = False
    run_id: str = ""
    """The id of its run."""
    plan: str | None = None
    """Its plan's text."""
    steps: tuple[PastStep, ...] = ()
    more_steps: int = 0  # past MAX_STEPS
    caught_errors: int = 0
    question: str | None = None  # that it waits for an answer to
    question_untrusted: bool = False

    @classmethod
    def of(cls, number: int, text: str, graph: CognitionGraph) -> "PastTurn":
        result = Result.of(graph)
        task, done = graph.roots[0], result.status == "done"
        calls = _calls(graph, task)
        question = next((request for request in result.requests if request.kind == "question"), None)
        return cls(
            number,
            text,
            done,
            result.value,
            untrusted=done and task.result_untrusted,
            run_id=graph.run.id,
            plan=None if task.untrusted else task.current_plan,
            steps=_past_steps(graph, calls[:MAX_STEPS]),
            more_steps=len(calls[MAX_STEPS:]),
            caught_errors=len(result.errors),
            question=question.message if question else None,
            question_untrusted=question is not None and _may_quote_untrusted(graph, graph.step(question.node)),
        )


def _calls(graph: CognitionGraph, task: TaskNode) -> list[list[Step]]:
    """Group the steps that have started by their call in the plan, in the plan's order."""
    calls: dict[str, list[Step]] = {}
    for step in sorted((step for step in graph.steps(task) if step.started), key=lambda step: step.position):
        calls.setdefault(step.parent if _is_unfolded(graph, step) else step.id, []).append(step)
    return list(calls.values())


def _is_unfolded(graph: CognitionGraph, step: Step) -> bool:
    return isinstance(graph.by_id[step.parent], Step)


def _past_steps(graph: CognitionGraph, calls: list[list[Step]]) -> tuple[PastStep, ...]:
    past, room = [], MAX_KEPT
    for steps in calls:
        first, finished = steps[0], [step for step in steps if step.state == "done" and not step.error]
        in_loop = _is_unfolded(graph, first)
        results = [step.result for step in finished]
        value = results if in_loop else next(iter(results), None)
        if all(result is None for result in results):
            value = None
        size = len(to_text(value))
        too_large = size > room
        if not too_large:
            room -= size
        past.append(
            PastStep(
                line=first.line,
                action=first.action,
                value=None if too_large else value,
                untrusted=bool(graph.roots[0].untrusted) or any(step.untrusted for step in steps),
                finished=len(finished),
                uncertain=sum(map(_is_uncertain, steps)),
                in_loop=in_loop,
                too_large=too_large,
            )
        )
    return tuple(past)


def _is_uncertain(step: Step) -> bool:
    if step.does is None or (step.state == "done" and not step.error):
        return False
    return step.state in ("running", "in_doubt") or step.landed != "no"


def _may_quote_untrusted(graph: CognitionGraph, step: Step) -> bool:
    return step.tainted or any(task.untrusted for task in graph.lineage(graph.task(step.task)))
