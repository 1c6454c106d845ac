"""Matching the steps of a repaired plan with what the plans before it did, so that nothing is done twice."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langur.data.error_values import reported_error
from langur.data.texts import to_text
from langur.graph import CognitionGraph
from langur.graph.nodes import Step, TaskNode
from langur.plan.interpreter.machine import StepCall


def _key(agent: str | None, action: str, arguments: object) -> str:
    return to_text([agent, action, arguments], sort_keys=True)


@dataclass(frozen=True)
class PreviousStep:
    task: TaskNode
    name: str
    step: Step


class PreviousSteps:
    """An index of one task's `earlier` steps. The graph has the last word on which are still unmatched."""

    def __init__(self, graph: CognitionGraph, task: TaskNode) -> None:
        self._graph, self._task = graph, task
        self._same: dict[str, list[str]] = defaultdict(list)
        self._writes: list[str] = []
        self._unsure: list[str] = []
        for name, step in reversed(task.earlier.items()):  # so that the oldest comes off the end
            if step.state == "done" or step.caught:
                self._same[_key(step.agent, step.action, step.arguments)].append(name)
            did_not_finish = step.landed != "no" and (step.state != "done" or step.error)
            if step.state == "running" or did_not_finish or _returned_an_error(step):
                self._unsure.append(name)
            elif step.is_write and not step.error:
                self._writes.append(name)

    def _open(self, names: list[str]) -> list[str]:
        while names and names[-1] not in self._task.earlier:
            names.pop()
        return names

    def _matches(self, names: list[str]) -> Iterator[PreviousStep]:
        earlier = self._task.earlier
        return (
            PreviousStep(self._task, name, earlier[name]) for name in reversed(self._open(names)) if name in earlier
        )

    def same(self, call: StepCall, arguments: object) -> PreviousStep | None:
        """Find the oldest finished step that did just this.

        A read must also follow the same writes as it did. So must a write that returned an error, which is given only
        to a plan that looks at it.
        """
        after = {self._graph.step(name).was for name in call.after}
        agent = self._graph.step(call.template).agent
        for match in self._matches(self._same.get(_key(agent, call.site.action, arguments), [])):
            catches = call.in_try if match.step.state == "failed" else call.site.optional
            if match.step.error and not catches:
                continue
            is_error = _returned_an_error(match.step)
            if is_error and call.site.would_overlook(match.step.result):
                continue
            if not (call.site.effect == "read" or is_error) or after == set(match.step.after):
                return match
        return None

    def unmatched_write(self, action: str, arguments: dict[str, Any]) -> PreviousStep | None:
        """The finished write, among those that the plan has not come to, that is most like this call."""
        return _closest(self._matches(self._writes), action, arguments)

    def unsure(self) -> Iterator[PreviousStep]:
        """Give the attempts that may have landed, and that no step has taken the place of."""
        return self._matches(self._unsure)


def _returned_an_error(step: Step) -> bool:
    return step.is_write and reported_error(step.result, step.arguments) is not None


def _closest(matches: Iterator[PreviousStep], action: str, arguments: dict[str, Any]) -> PreviousStep | None:
    def likeness(match: PreviousStep) -> tuple[bool, int]:
        old = match.step.arguments
        return match.step.action == action, sum(key in old and old[key] == value for key, value in arguments.items())

    return max(matches, key=likeness, default=None)
