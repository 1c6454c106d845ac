"""The `think` step."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from langur.data.schemas import Schema
from langur.data.values import copy_data, to_data
from langur.errors import LangurError, StoreError
from langur.graph.events import Replied, TextStreamed
from langur.graph.nodes import CachedReply
from langur.llm import Model
from langur.llm.fallbacks import provider_model
from langur.llm.model import TextCallback, ThinkPrompt
from langur.llm.replies import TEXT, NoAnswer, may_be_no_answer, read_answer
from langur.plan.interpreter.machine import StepCall
from langur.runtime.context import Run
from langur.runtime.waiting import Waiting
from langur.workers.batching.groups import QueuedThink
from langur.workers.batching.queue import ThinkQueue
from langur.workers.batching.submissions import BatchApiQueue
from langur.workers.execute.failures import Failed, describe_error
from langur.workers.execute.recorder import StepRecorder
from langur.workers.model_calls import ask_until_accepted, recall, severity

# The model is told to ask for the date when it needs it. These words only spare that round trip.
_ABOUT_TODAY = re.compile(
    r"\b(today|tonight|tomorrow|yesterday|overdue|ago|(right|by|from) now|current (date|day|week|month|year)"
    r"|(this|last|next) (week|weekend|month|quarter|year))\b",
    re.IGNORECASE,
)


async def think(run: Run, recorder: StepRecorder, call: StepCall) -> None:
    given = call.arguments
    try:
        model = run.models.for_think(call.task_run.task, given.get("model"))
    except LangurError as error:
        raise Failed(str(error), severity="firm") from None
    if recorder.state(call) != "running":
        recorder.start(call)
    await run.journal.checkpoint()
    schema = given.get("returns", TEXT)
    wanted = schema == TEXT and any(getattr(listener, "wants_text", False) for listener in run.journal.listeners)
    stream = _AnswerStream(run, call.id) if wanted else None
    try:
        prompt = _prompt(run, call, model, given["instruction"], given.get("data", []), schema)
        answer = await _answer(run, call, model, prompt, stream, _queue(run, call, model))
    except (Waiting, StoreError):
        raise
    except NoAnswer as declined:
        raise Failed(f"the data holds no answer: {declined.reason}") from None
    except Exception as error:
        raise Failed(describe_error(error), severity=severity(error)) from error
    if stream:
        stream.end(answer)
    recorder.finish(call, answer)


async def ask_model(run: Run, call: StepCall, instruction: str, data: list[Any], schema: Schema) -> Any:
    """Ask the model on an action's behalf, or reuse its answer to the same prompt."""
    model = run.models.for_think(call.task_run.task)
    return await _answer(run, call, model, _prompt(run, call, model, instruction, data, schema))


def _batch_size(call: StepCall) -> int:
    """Untrusted items are judged alone, so that none can sway the answers to the others."""
    if call.untrusted or not call.arguments.get("data"):
        return 1
    return int(call.arguments.get("batch") or 1)


def _queue(run: Run, call: StepCall, model: Model) -> ThinkQueue | None:
    if run.models.batch_api and provider_model(model):
        return BatchApiQueue.of(run)
    return ThinkQueue.of(run) if _batch_size(call) > 1 else None


def _prompt(run: Run, call: StepCall, model: Model, instruction: str, data: list[Any], schema: Schema) -> ThinkPrompt:
    """Give the date only where it matters, since an answer is reused for the very same prompt alone."""
    *_, root = run.graph.lineage(call.task_run.task)
    plain = ThinkPrompt(
        task=root.goal_in_context,
        instruction=instruction,
        data=to_data(data),
        schema=schema,
        system=run.models.system or "",
    )
    if _ABOUT_TODAY.search(instruction):
        return _dated(run, call, plain)
    remembered, own = run.graph.run.remembered, {reply.key for reply in run.graph.step(call.id).replies}
    if remembered or own:
        for prompt in plain, _dated(run, call, plain):
            if (key := model.fingerprint(prompt)) in own or remembered.get(key):
                return prompt
    return _dated(run, call, plain) if instruction in run.models.dated else plain


def _dated(run: Run, call: StepCall, prompt: ThinkPrompt) -> ThinkPrompt:
    """Add the day on which the step began, so that the prompt stays the same while the step waits."""
    zone = datetime.fromisoformat(run.graph.run.now or "").tzinfo
    began = datetime.fromtimestamp(run.graph.step(call.id).started or 0, zone)
    return replace(prompt, today=f"{began:%A, %Y-%m-%d}")


async def _answer(
    run: Run,
    call: StepCall,
    model: Model,
    prompt: ThinkPrompt,
    on_text: TextCallback | None = None,
    queue: ThinkQueue | None = None,
) -> Any:
    key = model.fingerprint(prompt)
    from_batch = next((one for one in run.graph.step(call.id).replies if one.key == key), None) if queue else None
    if reply := from_batch or recall(run, call.id, key):
        return copy_data(reply.value)
    if queue:
        queue.wait_for_answer(QueuedThink(call.id, model, prompt, key, _batch_size(call), call.position))
    try:
        read = partial(read_answer, schema=prompt.schema)
        answer = await ask_until_accepted(run, model, call.id, prompt, read, on_text)
    except NoAnswer as declined:
        if prompt.today or not declined.needs_date:
            raise
        run.models.dated.add(prompt.instruction)
        return await _answer(run, call, model, _dated(run, call, prompt), on_text, queue)
    run.journal.emit(Replied(CachedReply(key=key, node=call.id, value=answer)))
    return copy_data(answer)


class _AnswerStream:
    """Passes a text answer to listeners as it arrives, and holds back a reply that may turn out to be no answer."""

    def __init__(self, run: Run, step: str) -> None:
        self._journal, self._step = run.journal, step
        self._arrived = self._shown = ""

    def __call__(self, piece: str, offset: int) -> None:
        if offset == 0:
            self._arrived = self._shown = ""
        self._arrived += piece
        if self._shown or not may_be_no_answer(self._arrived):
            self._show(self._arrived)

    def end(self, answer: str) -> None:
        """Show the answer whole if it did not stream, or if reading it changed more than its outer white space."""
        if self._shown.strip() != answer:
            self._shown = ""
            self._show(answer)

    def _show(self, text: str) -> None:
        self._journal.stream(TextStreamed(self._step, text[len(self._shown) :], len(self._shown)))
        self._shown = text
