"""Taking the steps of a case. Only a workspace's own file actions write anything, and those in a temporary folder."""

from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from langur.actions import Action
from langur.connectors.workspace import Workspace
from langur.connectors.workspace.staging import touches_only_files
from langur.data.schemas import conform
from langur.data.texts import brief, call_text, digest
from langur.data.values import map_leaves, to_data
from langur.errors import NotDone, did_you_mean
from langur.evaluation.cases import Case, RecordedCall
from langur.evaluation.matching import has_arguments
from langur.graph.nodes import TaskNode
from langur.graph.preview import Write
from langur.guard import Call
from langur.plan.interpreter.failures import Position
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.worker import Worker
from langur.workers.execute import Execute, Execution
from langur.workers.execute.context import StepContext
from langur.workers.execute.failures import Failed
from langur.workers.execute.gate import refusal
from langur.workers.execute.progress import Progress
from langur.workers.execute.steps import StepExecutor
from langur.workers.preview.executor import describe_write, gives_nothing


class Recordings:
    """A case's calls. Those with the same arguments are used in their order, and the last of them again and again."""

    def __init__(self, calls: list[RecordedCall]) -> None:
        self.named: dict[str, dict[tuple[str, ...], None]] = {}  # for each action, the arguments that its calls give
        self._calls: dict[str, list[RecordedCall]] = {}
        for call in sorted(calls, key=lambda call: -len(call.arguments)):
            self.named.setdefault(call.action, {})[tuple(sorted(call.arguments))] = None
            self._calls.setdefault(_key(call.action, call.arguments), []).append(call)

    def take(self, action: str, arguments: dict[str, Any]) -> RecordedCall | None:
        for names in self.named.get(action, ()):
            alike = self._calls.get(_key(action, {name: arguments.get(name) for name in names}), [])
            fitting = list(islice((call for call in alike if has_arguments(call.arguments, arguments)), 2))
            if len(fitting) > 1:
                alike.remove(fitting[0])
            if fitting:
                return fitting[0]
        return None


def _key(action: str, arguments: dict[str, Any]) -> str:
    """Return a text that is the same for all calls that may match, however their numbers are spelt."""

    def as_number(leaf: Any) -> Any:
        with suppress(TypeError, ValueError, OverflowError):
            return float(leaf)
        return leaf

    return digest([action, {name: map_leaves(brief(value), as_number) for name, value in arguments.items()}])


class ExecuteCase(Execute):
    def __init__(self, case: Case) -> None:
        self.case, self.recordings = case, Recordings(case.calls)
        self.writes: list[tuple[Position, Write]] = []

    def join(self, run: Run) -> Worker:
        return Execution(run, partial(_CaseExecutor, self))


class _CaseExecutor(StepExecutor):
    def __init__(self, worker: ExecuteCase, run: Run, progress: Progress) -> None:
        super().__init__(run, progress)
        self._worker = worker

    async def take_intrinsic(self, call: StepCall, name: str) -> None:
        if name == "sleep":
            self._replay(call, RecordedCall(action=name))
        elif name == "ask":
            self._replay(call, self._worker.recordings.take(name, call.arguments))
        else:
            await super().take_intrinsic(call, name)

    async def call_action(self, call: StepCall, action: Action, context: StepContext) -> None:
        recorded = self._worker.recordings.take(call.site.action, call.site.signature.defaults | call.arguments)
        if recorded is None and self._is_harmless(call, action):
            if action.effect == "read" and not self._is_on_the_copy(call, action):
                self._refuse_misspelt(call)
            await super().call_action(call, action, context)
        else:
            self.gate.arguments(call)
            if described := self.gate.needs_ruling(call):
                self._judge(described, may_ask=True)
            if recorded is None and action.effect == "write" and gives_nothing(call):
                recorded = RecordedCall(action=call.site.action)
            self._replay(call, recorded)
        if action.effect == "write":
            self._worker.writes.append((call.position, describe_write(call)))

    async def admit(self, call: StepCall, described: Call) -> None:
        if self._is_on_the_copy(call, call.site.callee):
            self._judge(described, may_ask=True)
        else:
            self._judge(described, may_ask=False)
            await super().admit(call, described)

    async def debrief(self, task: TaskNode, value: object, *, untrusted: bool) -> None:
        """Tell no connector, since a memory would keep it."""

    def _judge(self, described: Call, *, may_ask: bool) -> None:
        decision = self._run.guards.judge(described)
        if decision.verdict == "block" or (decision.verdict == "ask" and not may_ask):
            raise refusal(decision.reason)

    def _refuse_misspelt(self, call: StepCall) -> None:
        """Make no real read while the case has a call that fits nothing, and may have been meant for this one."""
        named, signature = self._worker.recordings.named, call.site.signature
        for name in named:
            if name != "ask" and not any(name in catalog.actions for catalog in self._run.catalog.everyone()):
                hint = did_you_mean(name, [call.site.action]) or f" The plan calls {call.site.action!r}."
                raise Failed(f"the case's calls name {name!r}, which is no action.{hint}", severity="firm")
        for name in chain.from_iterable(named.get(call.site.action, ())):
            if name not in signature.properties and not signature.open:
                cause = f"the case's calls give {call.site.action} the argument {name!r}, which it does not take"
                raise Failed(f"{cause}.{did_you_mean(name, signature.properties)}", severity="firm")

    def _is_harmless(self, call: StepCall, action: Action) -> bool:
        is_live_read = action.effect == "read" and self._worker.case.live_reads
        return action.effect == "pure" or is_live_read or self._is_on_the_copy(call, action)

    def _is_on_the_copy(self, call: StepCall, action: Action) -> bool:
        connector = self.gate.provenance.connector(call.task_run.task, call.site)
        return isinstance(connector, Workspace) and touches_only_files(connector, action)

    def _replay(self, call: StepCall, recorded: RecordedCall | None) -> None:
        if recorded is None:
            shown = call_text(call.site.action, call.arguments, 200)
            raise Failed(f"the case has no result for {shown}. Add one to its calls", severity="firm")
        if recorded.error is not None:
            cause = NotDone(recorded.error, untrusted=recorded.untrusted)
            raise Failed(recorded.error, raised=recorded.raised) from cause
        self.recorder.start(call)
        untrusted = call.id if recorded.untrusted else self.recorder.source(call)
        result = to_data(recorded.result)
        with suppress(ValueError):  # a case may give less than the type asks for
            result = conform(result, call.site.signature.returns or {})
        self.recorder.finish(call, result, untrusted)
