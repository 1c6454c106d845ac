"""Taking the steps of a dry run: reads and thinks as usual, and in place of each write a record of it."""

from dataclasses import dataclass, field, replace
from typing import Any

from langur.actions import Action
from langur.connector import Connector, Stage
from langur.data.secret import redact
from langur.data.texts import call_digest
from langur.data.values import to_data
from langur.errors import LangurError
from langur.graph.preview import UnknownWrite, Write
from langur.plan.interpreter.failures import Position
from langur.plan.interpreter.machine import StepCall
from langur.plan.interpreter.partial import NOT_KNOWN, PartialInterpreter, PartialMachine
from langur.runtime.context import Run
from langur.runtime.waiting import Waiting
from langur.system.threads import in_thread
from langur.workers.execute.context import StepContext
from langur.workers.execute.failures import Failed, failure_of
from langur.workers.execute.gate import refusal
from langur.workers.execute.progress import Progress
from langur.workers.execute.steps import StepExecutor
from langur.workers.preview.order import OmittedWrites

_ASKING = ("approval", "question", "in_doubt")


def fingerprint(call: StepCall) -> str:
    return call_digest(call.site.action, call.arguments)


def describe_write(call: StepCall) -> Write:
    return Write(step=call.id, line=call.site.line, action=call.site.action, arguments=to_data(call.arguments))


def gives_nothing(call: StepCall) -> bool:
    """Whether the plan can go on without the call's result."""
    return not call.site.result_used or call.site.signature.returns == {"type": "null"}


def repeat_failed_think(unanswered: dict[str, tuple[str, str]], call: StepCall) -> None:
    """Fail as in the preview. Only accepted replies are remembered, and the model might not decline twice."""
    if (known := unanswered.get(call.id)) and known[0] == fingerprint(call):
        raise Failed(known[1])


class PartialProgress(Progress):
    machine_type, interpreter_type = PartialMachine, PartialInterpreter
    machine: PartialMachine


@dataclass
class Findings:
    """What a dry run has met so far. It outlasts a new start of the interpreter."""

    unanswered: dict[str, tuple[str, str]]
    writes: dict[str, tuple[Position, Write]] = field(default_factory=dict)
    unknown: dict[str, tuple[Position, UnknownWrite]] = field(default_factory=dict)
    reads: dict[str, str] = field(default_factory=dict)  # the fingerprint of each that was made, by step
    versions: dict[str, str] = field(default_factory=dict)
    omitted: OmittedWrites = field(default_factory=OmittedWrites)
    stages: dict[int, Stage | None] = field(default_factory=dict)
    progress: PartialProgress | None = None

    def note_unknown(self, call: StepCall) -> None:
        site = call.site
        if site.effect != "write":
            return
        self.omitted.add(call)
        if site.intrinsic not in ("ask", "sleep"):
            known = to_data({name: value for name, value in call.arguments.items() if name not in ("*", "**")})
            write = UnknownWrite(
                site=call.template, line=site.line, action=site.action, text=site.text, arguments=known
            )
            self.unknown[call.id] = call.position, write

    def collect_skipped(self) -> None:
        while self.progress and self.progress.machine.skipped:
            self.note_unknown(self.progress.machine.skipped.popleft())

    def stage_of(self, connector: Connector | None) -> Stage | None:
        if id(connector) not in self.stages:
            self.stages[id(connector)] = connector.stage() if connector else None
        return self.stages[id(connector)]


class DryExecutor(StepExecutor):
    def __init__(self, findings: Findings, run: Run, progress: Progress) -> None:
        super().__init__(run, progress)
        assert isinstance(progress, PartialProgress)
        self._findings, findings.progress = findings, progress

    async def take(self, call: StepCall) -> None:
        self._findings.collect_skipped()
        try:
            await super().take(call)
        except Waiting:
            if not any(f"{kind}:{call.id}" in self._run.graph.run.requests for kind in _ASKING):
                raise
            self._leave_out(call)

    async def take_intrinsic(self, call: StepCall, name: str) -> None:
        if name in ("ask", "sleep"):
            if not self.deduplicator.reuse(call):
                self._leave_out(call)
            return
        repeat_failed_think(self._findings.unanswered, call)
        try:
            await super().take_intrinsic(call, name)
        except Failed as failure:
            if name == "think" and failure.severity == "ordinary":
                self._findings.unanswered[call.id] = fingerprint(call), str(failure)
            raise

    async def call_action(self, call: StepCall, action: Action, context: StepContext) -> None:
        connector = self.gate.provenance.connector(call.task_run.task, call.site)
        if action.effect == "write":
            await self._record_write(call, action, connector)
        elif await self._sees_a_write(call, action, connector) or self._would_ask(call):
            self._leave_out(call)
        else:
            if action.effect == "read":
                self._findings.reads[call.id] = fingerprint(call)
            await super().call_action(call, action, context)

    async def _sees_a_write(self, call: StepCall, action: Action, connector: Connector | None) -> bool:
        omitted = self._findings.omitted
        if (action.effect == "pure" and not action.takes_context) or not omitted.may_affect(call):
            return False
        stage = self._findings.stage_of(connector)
        if stage is None or action.takes_context:
            return True
        resources = await in_thread(stage.resources_read, action.name, self.gate.arguments(call))
        return omitted.may_affect(call, connector, resources)

    def _would_ask(self, call: StepCall) -> bool:
        described = self.gate.needs_ruling(call)
        return described is not None and self._run.guards.judge(described).verdict == "ask"

    async def _record_write(self, call: StepCall, action: Action, connector: Connector | None) -> None:
        write = describe_write(call)
        try:
            arguments = self.gate.arguments(call)
            if described := self.gate.needs_ruling(call):
                decision = self._run.guards.judge(described)
                if decision.verdict == "block":
                    raise refusal(decision.reason)
                write = replace(write, will_ask=decision.reason if decision.verdict == "ask" else None)
            write = replace(write, diff=await self._stage(call, action, connector, arguments))
        except Failed as failure:
            self._findings.writes[call.id] = call.position, replace(write, error=str(failure))
            raise
        self._findings.writes[call.id] = call.position, write
        self._finish(call, None if gives_nothing(call) else NOT_KNOWN)

    async def _stage(
        self, call: StepCall, action: Action, connector: Connector | None, arguments: dict[str, Any]
    ) -> str | None:
        """Note what the write would change, and return its diff if its connector has one."""
        findings, staged = self._findings, None
        if stage := findings.stage_of(connector):
            try:
                staged = await in_thread(stage.write, action.name, arguments)
            except Exception as error:
                if not isinstance(error, LangurError):
                    raise LangurError(f"{call.site.action} could not be previewed: {error!r}") from error
                if not findings.omitted.may_affect(call, connector, ()):  # or an earlier write may clear its way
                    raise failure_of(action, error) from error
        if staged is None:
            if "deliver" not in action.tags:
                findings.omitted.add(call)
            return None
        findings.omitted.add_staged(call, connector, staged.resources)
        owner = call.site.action.partition(".")[0]
        findings.versions |= {f"{name} in {owner}": version for name, version in staged.versions.items()}
        return redact(staged.diff)

    def _leave_out(self, call: StepCall) -> None:
        self._findings.note_unknown(call)
        self._findings.reads.pop(call.id, None)
        self._finish(call, NOT_KNOWN)

    def _finish(self, call: StepCall, value: Any) -> None:
        if self.recorder.state(call) not in ("running", "in_doubt"):
            self.recorder.start(call, budgeted=False)
        self.recorder.finish(call, value)
