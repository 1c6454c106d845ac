"""The one gate that every call of an action passes."""

from time import time
from typing import Any

from langur.data.secret import current_redactor, redact
from langur.data.texts import call_digest, call_text
from langur.data.values import copy_data, map_leaves
from langur.errors import Blocked, NotDone
from langur.graph.events import Denied
from langur.graph.nodes import Raised
from langur.guard import Call
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.inputs import revealer
from langur.runtime.provenance import Provenance
from langur.runtime.untrusted import UntrustedIndex
from langur.workers.execute.failures import Failed
from langur.workers.execute.recorder import argument_summary


def validate(call: StepCall, arguments: dict[str, Any], *, secret: bool = False) -> dict[str, Any]:
    try:
        return call.site.signature.validate(arguments)
    except Exception as error:  # a validator of the user's may raise anything
        text = (
            "its arguments do not fit, with its secret."
            if secret
            else f"its arguments do not fit: {redact(str(error))}"
        )
        raise Failed(text, severity="bug", raised=Raised(name="ValueError", builtin="ValueError", text=text)) from None


def refusal(reason: str) -> Failed:
    failure = Failed(f"the guard refused it: {reason}", severity="firm")
    failure.__cause__ = Blocked(reason)
    return failure


class CallGate:
    def __init__(self, run: Run, index: UntrustedIndex) -> None:
        self._run, self.provenance = run, Provenance(run, index)
        self._redactor = current_redactor()
        self._exempt: set[tuple[Any, ...]] = set()  # the actions and argument names that the default guard has passed

    def arguments(self, call: StepCall) -> dict[str, Any]:
        """The action's own copy, in its declared types, with the secrets that it is granted."""
        run, action = self._run, call.site.callee
        if (
            action.effect == "write"
            and "deliver" not in action.tags
            and (mark := self._redactor.find_mark(call.arguments))
        ):
            reason = f"it would write {mark} in place of a secret that was redacted from what the plan read"
            raise Failed(f"{reason}. Change only the part that needs it, or leave the secret out", severity="firm")
        if run.graph.run.secrets:
            try:
                fill = revealer(
                    run.graph, run.secrets, self.provenance.names(call.task_run.task, call.site), call.arguments
                )
            except Blocked as error:
                raise refusal(str(error)) from None
            except NotDone as error:
                raise Failed(str(error), severity="firm") from None
            if fill:
                return validate(call, map_leaves(call.arguments, fill), secret=True)
        return validate(call, call.arguments.copy() if call.flat else copy_data(call.arguments))

    def needs_ruling(self, call: StepCall) -> Call | None:
        """Describe the call for the guard, unless the guard says that it has no rule for it."""
        # Of a call with only small, trusted arguments, the default guard looks at nothing but their names.
        is_plain = call.flat and call.untrusted is None and self._run.guards.is_default
        kind = (call.site.callee, *call.arguments)
        if is_plain and kind in self._exempt:
            return None
        taints = {name: origin.taint for name, origin in call.tainted.items()} if call.tainted else {}
        described = self.provenance.describe(call.task_run.task, call.site, call.arguments, taints, step=call.id)
        if not self._run.guards.is_exempt(described):
            return described
        if is_plain:
            self._exempt.add(kind)
        return None

    async def admit(self, call: StepCall, described: Call) -> None:
        """Return if the call may go ahead. Raises Failed or Waiting."""
        run, name = self._run, call.site.action
        denied = run.graph.run.denied
        if denied and run.graph.run.repairs and call_digest(name, argument_summary(call)) in denied:
            raise refusal("a person has refused this very call.")
        known = run.graph.run.requests.get(f"approval:{call.id}")
        decision = None if known else await run.guards.admit(described, interactive=run.interactive)
        why = None
        if decision is None or decision.verdict == "ask":
            reason = run.guards.judge(described).reason
            message = f"Allow {call_text(name, described.arguments, 1000)}? {reason}"
            request = run.request("approval", call.id, message, action=name, arguments=dict(described.arguments))
            decision, why = await run.guards.admit(described, answer=request.answer), request.detail
        if known or decision.outcome == "approved":
            call.answered = time()
        if decision.verdict != "allow":
            if run.guards.judge(described).verdict == "ask":
                run.journal.emit(Denied(name, call_digest(name, argument_summary(call))))
            raise refusal(f"{decision.reason} {why or ''}".strip())
