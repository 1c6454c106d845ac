"""What an action can know of the run around it, through `ActionContext` and `current_step()`."""

from contextlib import suppress
from typing import Any

from langur.actions import Action, ActionContext
from langur.data.schemas import Schema
from langur.data.secret import redact
from langur.data.texts import digest, preview
from langur.graph.events import Noted
from langur.plan.compiler.taint import SUPPLIED
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.requests import ask_in_turn
from langur.runtime.waiting import Waiting
from langur.system.step import QuestionAsked
from langur.workers.execute.recorder import argument_summary
from langur.workers.execute.think import ask_model
from langur.workers.execute.versions import CLAIMED, VersionIndex, comes_before

MAX_RESULT, MAX_HISTORY = 50_000, 400_000  # characters


class StepContext:
    """The run as one step sees it."""

    arguments: dict[str, Any] | None = None  # validated, until an attempt takes them
    started = False
    source: str | None = None  # an untrusted step that it took in by reading its history
    seen: dict[str, str] | None = None
    _questions = 0  # that are open
    _asked = False  # since `is_asking` was last called

    def __init__(self, run: Run, call: StepCall, versions: VersionIndex, key: str | None) -> None:
        self._run, self._call, self._versions, self._key, self.id = run, call, versions, key, call.id

    def for_action(self, action: Action) -> ActionContext | None:
        if not action.takes_context:
            return None
        return ActionContext(self._call.site.purpose, self.key, self._run.graph, self.tainted, self)

    @property
    def run_id(self) -> str:
        return self._run.graph.run.id

    @property
    def key(self) -> str:
        call = self._call
        self._key = self._key or digest([self.run_id, call.task_run.task.shape, call.id, argument_summary(call)])
        return self._key

    @property
    def tainted(self) -> bool:
        return self._call.untrusted is not None

    @property
    def untrusted(self) -> frozenset[str]:
        call = self._call
        if call.task_run.task.untrusted:
            return frozenset(call.arguments)
        return frozenset(name for name, origin in (call.tainted or {}).items() if origin.taint & SUPPLIED)

    def saw(self, resource: str, version: str) -> None:
        self.seen = {**(self.seen or {}), resource: version}

    def last_seen(self, resource: str) -> str | None:
        return self._versions.last_seen(resource, self._call)

    def claim(self, resource: str) -> bool:
        if not self._call.lanes:
            return True
        self.saw(resource, CLAIMED)
        return self._versions.claim(resource, self._call)

    def is_asking(self) -> bool:
        """Whether a person is being asked, or has been since the last call of this."""
        asked, self._asked = self._asked, False
        return asked or self._questions > 0

    async def ask(self, question: str, schema: Schema) -> Any:
        run, name = self._run, f"answer:{digest([question, schema])}"
        if name not in (notes := run.graph.step(self.id).notes or {}):
            run.emit(Noted(self.id, name, await self._get_answer(redact(question), schema)))
            notes = run.graph.step(self.id).notes or {}
        return notes[name]

    async def _get_answer(self, question: str, schema: Schema) -> Any:
        run, schema = self._run, {"anyOf": [schema, {"type": "null"}]}
        request = run.graph.run.requests.get(f"question:{self.id}")
        if run.interactive and not (request and request.answered):
            self._questions += 1
            try:
                with suppress(EOFError):
                    return redact(await ask_in_turn(f"{self._call.site.action} asks: {question}", schema))
            finally:
                self._questions, self._asked = self._questions - 1, True
        details = {"action": self._call.site.action, "arguments": {"question": question}, "schema": schema}
        try:
            return run.request("question", self.id, f"{self._call.site.action} asks: {question}", **details).answer
        except Waiting:
            raise QuestionAsked from None

    def history(self) -> str:
        call, task = self._call, self._call.task_run.task
        steps = [
            step for step in self._run.graph.steps(task) if step.state == "done" and comes_before(step.position, call)
        ]
        self.source = next((step.untrusted for step in steps if step.untrusted), None)
        lines: list[str] = []
        room = MAX_HISTORY
        for step in sorted(steps, key=lambda step: step.position, reverse=True):
            if room < 0:
                lines.append(f"[cut: {len(steps) - len(lines):,} earlier steps]")
                break
            lines.append(f"{step.action}({preview(step.arguments)}) gave: {preview(step.result, MAX_RESULT)}")
            room -= len(lines[-1])
        data = [f"Data: {preview(datum, MAX_RESULT)}" for datum in task.data]
        return "\n".join([f"Task: {task.goal_in_context}", *data, *reversed(lines)])

    async def think(self, instruction: str, data: list[Any], schema: Schema) -> Any:
        return await ask_model(self._run, self._call, instruction, data, schema)
