"""Making each write once: through interruptions, failures, changes of plan and copies of a saved run.

Where it is not certain that a write has yet to be made, a person decides.
"""

from collections import deque
from collections.abc import Collection, Iterator
from functools import partial
from time import time

from langur.actions import Action
from langur.data.error_values import reported_error
from langur.data.texts import call_digest, call_text
from langur.graph.events import Claimed, Noted, StepMatched
from langur.graph.nodes import Step
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.workers.execute.failures import Failed
from langur.workers.execute.recorder import StepRecorder, argument_summary
from langur.workers.repair.previous import PreviousStep, PreviousSteps

_shown = partial(call_text, limit=500)


def _fingerprint(call: StepCall) -> str:
    return call_digest(call.site.action, argument_summary(call))


class WriteDeduplicator:
    def __init__(self, run: Run, recorder: StepRecorder, unsure: dict[str, Step]) -> None:
        """`unsure` has the writes that the plan went on from although they may have landed, by fingerprint."""
        self._run, self._graph, self._recorder, self._unsure = run, run.graph, recorder, unsure
        self._previous = {task.id: PreviousSteps(run.graph, task) for task in run.graph.tasks() if task.earlier}
        self._postponed: list[StepCall] = []
        self._next_up: StepCall | None = None
        self._claims: dict[str, int] = {}  # by step

    def settles(self, call: StepCall) -> bool:
        """Whether the step has been finished or postponed without calling its action. Raises Waiting or Failed."""
        action: Action = call.site.callee
        if not action.repeatable and self._recorder.state(call) in ("running", "in_doubt"):
            return self._settle_doubt(call)
        if self._previous:
            history_matters = action.takes_context and action.effect == "pure"
            if not history_matters and self.reuse(call):
                return True
            if action.effect == "write":
                if self._defer_write(call):
                    return True
                self._check_former_attempts(call, action)
        if action.repeatable:
            return False
        if self._unsure and (tried := self._unsure.get(_fingerprint(call))) and tried.id != call.id:
            shown = _shown(call.site.action, call.arguments)
            return self._decide(call, f"{shown} failed before, and may have had its effect: {tried.error}.")
        return self._made_by_another_copy(call)

    def reuse(self, call: StepCall) -> bool:
        """Take the outcome of a former plan's step that did just this."""
        if not self._previous:
            return False
        match = next(filter(None, (pool.same(call, argument_summary(call)) for pool in self._pools(call))), None)
        if match:
            self._recorder.start(call, budgeted=False)
            self._run.journal.emit(StepMatched(call.id, match.task.id, match.name))
        return match is not None

    def former_attempt(self, call: StepCall) -> PreviousStep | None:
        """Return a former plan's attempt at this very call, if it may have landed."""
        if not self._previous:
            return None
        return next((one for one in self._former_attempts(call) if one.step.fingerprint == _fingerprint(call)), None)

    def claim(self, call: StepCall) -> None:
        """Tell other copies of a saved run that this write starts now."""
        if self._run.claims is None or call.site.callee.repeatable:
            return
        fingerprint, times = self._next_claim(call)
        if self._run.claims.claim(fingerprint, times):
            self._claims[call.id] = times
        elif f"in_doubt:{call.id}" not in self._graph.run.requests:  # else a person has said to call it
            raise Failed("another copy of this saved run is making the same call", severity="outage")
        self._run.journal.emit(Claimed(fingerprint, times))

    def note_start(self, call: StepCall) -> None:
        """Let a step that has started take the place of a former plan's attempt."""
        if former := self.former_attempt(call):
            self._run.journal.emit(StepMatched(call.id, former.task.id, former.name, takes_result=False))

    def release_claim(self, call: StepCall) -> None:
        """Tell other copies of the run that this write was not made after all."""
        if self._run.claims and (times := self._claims.pop(call.id, None)):
            self._run.claims.release(fingerprint := _fingerprint(call), times)
            if self._graph.run.claims.get(fingerprint) == times:
                self._run.journal.emit(Claimed(fingerprint, times - 1))

    def offer_postponed(self, ready: deque[StepCall], waiting: Collection[str]) -> bool:
        """With nothing else to run, offer the postponed writes again. Only the first is put to a person."""
        if not self._postponed or (self._next_up and self._next_up.id in waiting):
            return False
        calls, self._postponed = sorted(self._postponed, key=lambda call: call.position), []
        self._next_up = calls[0]
        ready += calls
        return True

    def _settle_doubt(self, call: StepCall) -> bool:
        if self._recorder.state(call) == "running":
            self._recorder.fail(call, Failed("the run stopped while it was under way", "maybe", in_doubt=True))
        shown = _shown(call.site.action, call.arguments)
        return self._decide(call, f"{shown} may or may not have had its effect: {self._graph.step(call.id).error}.")

    def _defer_write(self, call: StepCall) -> bool:
        """No new write starts while a finished one is unmatched: it may be that one in other words."""
        found = (pool.unmatched_write(call.site.action, argument_summary(call)) for pool in self._pools(call))
        unmatched, template = next(filter(None, found), None), self._graph.step(call.template)
        if unmatched is None or (template.notes or {}).get("confirmed_new"):
            return False
        if call is not self._next_up:  # the replay may yet come to it
            self._postponed.append(call)
            return True
        message = (
            f"The former plan finished {_shown(unmatched.step.action, unmatched.step.arguments)}, which the new one "
            f"has not called. It calls {_shown(call.site.action, call.arguments)}. Is that already done?"
        )
        if self._decide(call, message, unmatched):
            return True
        if unmatched.step.action != call.site.action:
            self._run.journal.emit(Noted(template.id, "confirmed_new", True))
        return False

    def _check_former_attempts(self, call: StepCall, action: Action) -> None:
        """Have a person approve a write that could repeat, or replace, a former plan's write that may have landed."""
        task, same, note = call.task_run.task, self.former_attempt(call), f"cleared:{call.site.action}"
        actions = self._run.plans.catalog_of(call.task_run.task).actions
        cleared = (task.notes or {}).get(note, [])
        risky = [
            one
            for one in self._former_attempts(call)
            if one.step.fingerprint not in cleared
            and not (one.step.action in actions and actions[one.step.action].idempotent)
        ]
        if same:
            risky = [] if action.idempotent else [same]
        if not risky:
            return
        tried = risky[0].step
        failure = tried.error or reported_error(tried.result, tried.arguments)
        message = (
            f"{_shown(tried.action, tried.arguments)} may have had its effect, though it did not "
            f"finish ({failure}). May the repaired plan call {_shown(call.site.action, call.arguments)}?"
        )
        arguments = call.site.signature.defaults | call.arguments
        request = self._run.request("approval", call.id, message, action=call.site.action, arguments=arguments)
        if not request.answer:
            raise Failed(f"a person refused it. {request.detail or ''}".strip(), severity="firm")
        if not same:  # the other calls of this action need not ask again
            self._run.journal.emit(Noted(task.id, note, [*cleared, *(one.step.fingerprint for one in risky)]))

    def _made_by_another_copy(self, call: StepCall) -> bool:
        if self._run.claims is None or not self._run.claims.is_claimed(*self._next_claim(call)):
            return False
        shown = _shown(call.site.action, call.arguments)
        return self._decide(call, f"This saved run was continued before, and {shown} was called then. Is it done?")

    def _next_claim(self, call: StepCall) -> tuple[str, int]:
        fingerprint = _fingerprint(call)
        return fingerprint, self._graph.run.claims.get(fingerprint, 0) + 1

    def _pools(self, call: StepCall) -> Iterator[PreviousSteps]:
        """Several tasks are one plan, so a call may have moved from one to another."""
        tasks = dict.fromkeys(task.id for task in (*self._graph.lineage(call.task_run.task), *self._graph.roots))
        return (self._previous[name] for name in tasks if name in self._previous)

    def _former_attempts(self, call: StepCall) -> Iterator[PreviousStep]:
        return (one for pool in self._pools(call) for one in pool.unsure())

    def _decide(self, call: StepCall, message: str, instead: PreviousStep | None = None) -> bool:
        """Return whether a person says that the call is done. Otherwise it is to be made."""
        message += ' Answer "done" if so, "retry" to call it now, or "fail".'
        schema = call.site.signature.returns if call.site.result_used else None
        if schema and instead:  # without a result of its own, it takes the other step's
            schema = {**{key: schema[key] for key in ("$defs",) if key in schema}, "anyOf": [schema, {"type": "null"}]}
        request = self._run.request(
            "in_doubt", call.id, message, action=call.site.action, arguments=call.arguments, schema=schema
        )
        call.answered = time()
        if request.answer == "fail":
            raise Failed("a person said that it failed")
        if request.answer == "retry":
            return False
        if self._recorder.state(call) != "in_doubt":
            self._recorder.start(call, budgeted=False)
        if instead and request.detail is None:
            self._run.journal.emit(StepMatched(call.id, instead.task.id, instead.name))
            return True
        if instead:
            self._run.journal.emit(StepMatched(call.id, instead.task.id, instead.name, takes_result=False))
        self._recorder.finish(call, request.detail, self._recorder.source(call))
        return True
