"""Taking one step, from whatever state the graph has it in."""

import asyncio
import random
from functools import partial
from typing import Any

from langur.actions import Action
from langur.data.error_values import ReportedError, reported_error
from langur.data.usage import Usage
from langur.errors import NotDone, RetryAfter
from langur.graph.events import Charged
from langur.graph.nodes import Step, TaskNode
from langur.guard import Call
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.waiting import Waiting
from langur.system.step import QuestionAsked
from langur.workers.execute.attempts import ActionResult, Attempts
from langur.workers.execute.context import StepContext
from langur.workers.execute.failures import Failed, failure_of
from langur.workers.execute.gate import CallGate, validate
from langur.workers.execute.intrinsics import INTRINSIC_STEPS
from langur.workers.execute.progress import Progress
from langur.workers.execute.recorder import StepRecorder, argument_summary
from langur.workers.execute.replay import WriteDeduplicator

FIRST_BACKOFF, MAX_BACKOFF = 0.1, 30.0


class StepExecutor:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self._versions = run, progress.versions
        self.recorder, self._attempts = StepRecorder(run), Attempts(run)
        self.gate = CallGate(run, progress.untrusted)
        self.deduplicator = WriteDeduplicator(run, self.recorder, progress.unsure)

    async def take(self, call: StepCall) -> None:
        """Leave the step done, failed or postponed, or its subtask under way, or raise Waiting."""
        context = None
        try:
            if intrinsic := call.site.intrinsic:
                await self.take_intrinsic(call, intrinsic)
            elif not self.deduplicator.settles(call):
                action = call.site.callee
                key = self._inherited_key(call) if action.takes_context or action.idempotent else None
                context = StepContext(self._run, call, self._versions, key)
                await self.call_action(call, action, context)
        except Failed as failure:
            self.recorder.fail(call, failure, context.seen if context else None)
            if context and failure.landed == "no":
                self.deduplicator.release_claim(call)
            if failure.in_doubt:
                await self.take(call)

    async def take_intrinsic(self, call: StepCall, name: str) -> None:
        if not self.deduplicator.reuse(call):
            validate(call, {key: value for key, value in call.arguments.items() if key not in ("data", "inputs")})
            await INTRINSIC_STEPS[name](self._run, self.recorder, call)

    async def call_action(self, call: StepCall, action: Action, context: StepContext) -> None:
        run = self._run
        if run.cache.abandoned_attempts:
            for before in (call.id, *call.after, *self._attempts.orphans):
                await self._attempts.wait_for_abandoned(before)
        context.arguments = self.gate.arguments(call)
        if described := self.gate.needs_ruling(call):
            run.budget.afford_step(action.cost)  # first, so that nobody approves a call that then cannot be made
            await self.admit(call, described)
        attempt = partial(self._attempt, call, action, context)
        connector = self.gate.provenance.connector(call.task_run.task, call.site)
        if connector and (shared := connector.limiter(action.name, context.arguments)):
            attempt = partial(shared.call, attempt)
        retries = 0
        while True:
            try:
                value, untrusted = await action.limiter.call(attempt)
                break
            except QuestionAsked:
                raise Waiting from None
            except NotDone as error:  # the limiter gave up
                raise failure_of(action, error) from error
            except Failed as failure:
                if not self._may_retry(action, failure, retries):
                    raise
            await self._back_off(call, action, retries)
            retries += 1
        self.recorder.finish(call, value, call.id if untrusted else context.source, None, context.seen)
        is_as_declared = type(value) is action.signature.scalar_result
        if not (is_as_declared or untrusted or context.source or call.untrusted) and run.graph.run.foreign is None:
            run.shapes.note(call.site.action, action, call.arguments, value)

    async def admit(self, call: StepCall, described: Call) -> None:
        await self.gate.admit(call, described)

    async def debrief(self, task: TaskNode, value: object, *, untrusted: bool) -> None:
        """Tell the connectors that one of the user's tasks is done."""
        is_foreign = self._run.graph.run.foreign is not None
        for connector in self._run.catalog.connectors.values():
            await connector.debrief(
                task.goal,
                task.plan or "",
                value,
                untrusted=untrusted or is_foreign,
                untrusted_plan=bool(task.untrusted) or is_foreign,
            )

    async def _attempt(self, call: StepCall, action: Action, context: StepContext) -> ActionResult:
        """Make one attempt. A step starts only now, so that a crash leaves none of the waiting ones in doubt."""
        if not context.started:
            self._start(call, action, context)
            if self._run.journal.store:
                try:
                    await self._run.journal.checkpoint()
                except BaseException:
                    self._withdraw(call, action, context)
                    raise
        # An attempt may change its arguments, so each after the first gets a new copy.
        arguments = self.gate.arguments(call) if context.arguments is None else context.arguments
        context.arguments = None
        try:
            value, untrusted = await self._attempts.attempt(context, action, arguments)
        except (RetryAfter, QuestionAsked):
            self._withdraw(call, action, context)
            raise
        is_unread = action.effect == "write" and call.site.would_overlook(value)
        if is_unread and (said := reported_error(value, call.arguments)):
            reported = ReportedError(said, untrusted=untrusted)  # the plan would go on as if the write had worked
            raise failure_of(action, reported) from reported
        return value, untrusted

    def _start(self, call: StepCall, action: Action, context: StepContext) -> None:
        self._run.budget.afford_step(action.cost)
        is_write = action.effect == "write"
        if is_write:
            self.deduplicator.claim(call)
        has_key = action.takes_context or (is_write and action.idempotent)
        self.recorder.start(call, action.cost, budgeted=False, key=context.key if has_key else None)
        context.started = True
        if is_write:
            self.deduplicator.note_start(call)

    def _withdraw(self, call: StepCall, action: Action, context: StepContext) -> None:
        context.started = False
        self.recorder.withdraw(call, action.cost)
        self.deduplicator.release_claim(call)

    def _may_retry(self, action: Action, failure: Failed, retries: int) -> bool:
        is_safe = failure.landed == "no" or action.idempotent
        wanted = retries < action.retries and failure.severity in ("ordinary", "bug")
        return wanted and is_safe and not self._run.budget.shortfall(Usage(cost=action.cost))

    async def _back_off(self, call: StepCall, action: Action, retries: int) -> None:
        if action.cost:
            self._run.journal.emit(Charged(call.id, action.cost))
        await self._attempts.wait_for_abandoned(call.id)
        await asyncio.sleep(min(MAX_BACKOFF, FIRST_BACKOFF * 2 ** min(retries, 20)) * random.uniform(0.5, 1))

    def _inherited_key(self, call: StepCall) -> str | None:
        """An attempt that may have landed passes its key on, to this step's next or to a repaired plan's same call."""
        former = self.deduplicator.former_attempt(call)
        before: Any = former.step if former else self._run.graph.by_id.get(call.id)
        if isinstance(before, Step) and before.key and before.arguments == argument_summary(call):
            return before.key
        return None
