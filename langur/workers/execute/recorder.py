"""Writing down in the graph how a step starts and ends."""

from time import time
from typing import Any

from langur.data.texts import brief, excerpts_of
from langur.graph.events import StepCaught, StepFailed, StepFinished, StepStarted, StepWithdrawn
from langur.plan.interpreter.failures import describe_item
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.workers.execute.failures import Failed

MAX_EXCERPTS = 500  # after that many, only a write's long arguments get one


def argument_summary(call: StepCall) -> dict[str, Any]:
    if call.brief is None:
        call.brief = call.arguments if call.flat else {key: brief(value) for key, value in call.arguments.items()}
    return call.brief


class StepRecorder:
    def __init__(self, run: Run) -> None:
        self._run, self._graph, self._emit = run, run.graph, run.journal.emit

    def state(self, call: StepCall) -> str | None:
        return getattr(self._graph.by_id.get(call.id), "state", None)

    def start(self, call: StepCall, cost: float = 0.0, *, budgeted: bool = True, key: str | None = None) -> None:
        if budgeted:
            self._run.budget.afford_step(cost)
        summary, known, excerpts = argument_summary(call), self._graph.run.excerpts, None
        if not call.flat and (call.site.effect == "write" or len(known) < MAX_EXCERPTS):
            excerpts = excerpts_of(call.arguments, summary, known) or None
        template, sources = call.template, call.origin.steps
        self._emit(
            StepStarted(call.id, template, summary, call.position, sources, call.after, time(), cost, key, excerpts)
        )

    def withdraw(self, call: StepCall, cost: float = 0.0) -> None:
        self._emit(StepWithdrawn(call.id, cost))

    def finish(
        self,
        call: StepCall,
        value: Any,
        untrusted: str | None = None,
        error: str | None = None,
        seen: dict[str, str] | None = None,
    ) -> None:
        self._emit(StepFinished(call.id, value, time(), untrusted or call.untrusted, error, seen, call.answered))

    def fail(self, call: StepCall, failure: Failed, seen: dict[str, str] | None = None) -> None:
        if self.state(call) not in ("running", "in_doubt"):
            self.start(call, budgeted=False)
        untrusted = call.id if getattr(failure.__cause__, "untrusted", False) else self.source(call)
        error = str(failure)
        self._emit(
            StepFailed(
                step=call.id,
                error=error,
                time=time(),
                landed=failure.landed,
                in_doubt=failure.in_doubt,
                untrusted=untrusted,
                severity=failure.severity,
                raised=failure.raised,
                seen=seen,
            )
        )
        self._run.causes[call.id] = failure.__cause__
        if call.site.optional and not failure.in_doubt and failure.severity == "ordinary":
            self.finish(call, None, untrusted, error, seen)
            self._emit(StepCaught(call.id, describe_item(call.turn)))

    def source(self, call: StepCall) -> str | None:
        """Return the untrusted step that whatever comes of this call is due to, if there is one."""
        return call.id if getattr(call.site.callee, "untrusted", False) else call.untrusted
