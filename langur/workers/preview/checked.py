"""Taking the steps of a run that was previewed: no write is made that the preview did not list."""

from langur.actions import Action
from langur.data.texts import call_text
from langur.errors import NotDone
from langur.graph.events import PreviewDropped
from langur.graph.nodes import Step
from langur.graph.preview import Preview
from langur.guard import Call
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.workers.execute.context import StepContext
from langur.workers.execute.failures import Failed
from langur.workers.execute.gate import refusal
from langur.workers.execute.progress import Progress
from langur.workers.execute.steps import StepExecutor
from langur.workers.preview.executor import fingerprint, repeat_failed_think


class CheckedExecutor(StepExecutor):
    def __init__(
        self, preview: Preview, reads: dict[str, tuple[str, Step]], run: Run, progress: Progress, *, renews: bool
    ) -> None:
        """`reads` were made just now, to check the preview. With `renews`, a run that goes on makes a new preview."""
        super().__init__(run, progress)
        self._reads, self._unanswered = reads, preview.basis.unanswered
        self._renews = renews
        self._shown = {write.step: write.fingerprint for write in preview.writes}
        self._failing = {write.step: write.fingerprint for write in preview.failing}
        self._unknown = {write.site for write in preview.unknown}

    async def take_intrinsic(self, call: StepCall, name: str) -> None:
        repeat_failed_think(self._unanswered, call)
        await super().take_intrinsic(call, name)

    async def call_action(self, call: StepCall, action: Action, context: StepContext) -> None:
        if action.effect == "write" and not self._is_listed(call):
            if self._renews:
                self._run.journal.emit(PreviewDropped())
            shown = call_text(call.site.action, call.arguments, 200)
            # As in an outage, nothing else starts, and no handler or repair works around it.
            raise Failed(f"the preview did not show {shown}, so it was not called. Preview again", severity="outage")
        known, step = self._reads.pop(call.id, (None, None))
        if step is None or known != fingerprint(call):
            await super().call_action(call, action, context)
        elif step.error is None:
            self.recorder.start(call)
            self.recorder.finish(call, step.result, step.untrusted, seen=step.seen)
        else:
            context.seen = step.seen
            cause = NotDone(step.error, untrusted=step.untrusted == step.id)
            raise Failed(step.error, severity=step.severity, raised=step.raised) from cause

    async def admit(self, call: StepCall, described: Call) -> None:
        run, is_shown = self._run, self._shown.get(call.id) == fingerprint(call)
        if is_shown and run.graph.run.preview_approved and not run.guards.has_approver:
            if not (decision := await run.guards.admit(described, answer=True)):
                raise refusal(decision.reason)
        else:
            await super().admit(call, described)
        call.answered = None  # the plan keeps the clock that it had in the preview

    def _is_listed(self, call: StepCall) -> bool:
        graph = self._run.graph
        callers = [graph.step(task.step) for task in graph.lineage(call.task_run.task) if task.step]
        sites = [call.template, *(name for step in callers for name in (step.id, step.parent))]
        known = self._shown.get(call.id) or self._failing.get(call.id)
        return known == fingerprint(call) or not self._unknown.isdisjoint(sites)
