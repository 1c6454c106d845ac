"""`think` steps that are answered by a provider's batch service, across restarts."""

import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from cuid2 import create_id

from langur.errors import ModelError, ModelUnavailable
from langur.graph.events import Noted, TimerSet
from langur.llm import Model
from langur.llm.batch_service import BatchLost, BatchService
from langur.llm.fallbacks import provider_model
from langur.runtime.context import Run
from langur.runtime.waiting import Waiting
from langur.runtime.worker import Job
from langur.workers.batching.groups import QueuedThink, group, prompt_of
from langur.workers.batching.queue import ThinkQueue
from langur.workers.model_calls import afford_calls, record_call

# A batch is looked at again after a quarter of its age, within these bounds in seconds.
SHORTEST_POLL, LONGEST_POLL = 5.0, 900.0
PATIENCE = 2 * 86_400.0  # until a batch is this old, an outage only means another look
_PREFIX = "langur.batch:"  # of the notes on the run's first task
_NO_RECEIPT = "no receipt came back. If the provider's console lists it, cancel it there, or it is paid for twice."
_LOST = "the provider cannot find it now. Its results may have been deleted, or the key may be another project's."


@dataclass(frozen=True, kw_only=True)
class Submission:
    """One batch, as the graph stores it. It is noted before it is sent, so that no restart sends it again."""

    requests: dict[str, list[str]] = field(default_factory=dict)  # by each prompt's name, the ids of its steps
    sent: float = 0.0
    handle: str | None = None  # missing until the provider has acknowledged it
    unanswered: list[str] = field(default_factory=list)  # once it has ended, in place of all the above


class BatchApiQueue(ThinkQueue):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        notes = run.graph.roots[0].notes or {}
        self._submissions = {name: Submission(**note) for name, note in notes.items() if name.startswith(_PREFIX)}
        self._alone.update(one for submission in self._submissions.values() for one in submission.unanswered)

    def __call__(self) -> Iterator[Job]:
        self._forget_old_plan()
        unsent = {think.id: think for think in self._waiting.values()}
        for name, submission in self._submissions.items():
            held = [one for ids in submission.requests.values() for one in ids if one in unsent]
            for one in held:
                del unsent[one]
            if held:
                yield Job(name, partial(self._follow, name))
        by_model: dict[int, list[QueuedThink]] = {}
        for think in unsent.values():
            by_model.setdefault(id(think.model), []).append(think)
        for thinks in by_model.values():
            yield Job(f"batch:{thinks[0].step}", partial(self._submit, thinks))

    async def _submit(self, thinks: list[QueuedThink], run: Run) -> None:
        groups = {f"think-{number}": one for number, one in enumerate(group(thinks))}
        prompts = {name: prompt_of(one) for name, one in groups.items()}
        model = thinks[0].model
        try:
            service = _service(model)
            _, max_tokens = await afford_calls(run, model, list(prompts.values()))
            for batch in await service.encode(prompts, max_tokens):
                requests = {one.custom_id: [think.id for think in groups[one.custom_id]] for one in batch}
                await self._send(Submission(requests=requests, sent=time.time()), partial(service.submit, batch))
                groups = {name: one for name, one in groups.items() if name not in requests}
        except Waiting:  # for a larger budget, which wakes the steps, and they add themselves again
            self._remove(thinks)
        except ModelError as error:
            self._fail([think for one in groups.values() for think in one], error)
        else:
            for one in groups.values():  # which the service cannot take
                self._settle(one, None)

    async def _send(self, submission: Submission, submit: Callable[[], Awaitable[str | None]]) -> None:
        name = _new_name()
        self._note(name, submission)
        try:
            handle = await submit()
        except ModelError:  # it was refused, so nothing has started
            self._forget(name)
            raise
        self._note(name, replace(submission, handle=handle))

    async def _follow(self, name: str, run: Run) -> None:
        """Collect a batch if it has ended. Otherwise wait, and look again."""
        submission, waiting = self._submissions[name], {think.id: think for think in self._waiting.values()}
        groups = {prompt: [waiting.get(one) for one in ids] for prompt, ids in submission.requests.items()}
        present = {prompt: found for prompt, one in groups.items() if (found := [think for think in one if think])}
        thinks = [think for one in present.values() for think in one]
        if not thinks:
            return
        if submission.handle is None:
            self._ask_to_resubmit(name, thinks, _NO_RECEIPT)
            return
        prompts, model = {prompt: prompt_of(one) for prompt, one in present.items()}, thinks[0].model
        age = time.time() - submission.sent
        try:
            outcome = await _service(model).collect(submission.handle, prompts, patient=age < PATIENCE)
        except ModelError as error:
            self._stop_timer(name)
            if isinstance(error, BatchLost):
                self._ask_to_resubmit(name, thinks, _LOST)
            else:
                self._fail(thinks, error)
            return
        while outcome is None:  # a deadline that has passed is cleared, and the next one raises Waiting
            run.sleep_until(name, time.time() + min(max(age / 4, SHORTEST_POLL), LONGEST_POLL))
        self._stop_timer(name)
        for prompt, one in present.items():
            if reply := outcome.replies.get(prompt):
                record_call(run, model, one[0].step, prompts[prompt], reply, submission.sent)
                self._settle(groups[prompt], None if reply.fault else reply.text)
            elif outcome.stopped:  # to ask directly would buy at the full price what somebody has just called off
                self._fail(one, ModelUnavailable(f"{outcome.stopped}\nResume the run to submit what has no answer."))
            else:
                self._settle(groups[prompt], None)
        self._note(name, Submission(unanswered=[think.id for think in thinks if think.id in self._alone]))

    def _ask_to_resubmit(self, name: str, thinks: list[QueuedThink], trouble: str) -> None:
        """Leave it to a person whether to send a batch that may already have been paid for."""
        submission = self._submissions[name]
        sent = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(submission.sent))
        question = (
            f"A batch of {len(thinks):,} think steps was sent to {thinks[0].model.name} at {sent}, and {trouble} "
            "Submit it again?"
        )
        details = {"action": "ask", "arguments": {"question": question, "batch": name}, "schema": {"type": "boolean"}}
        again = self._run.request("question", thinks[0].step, question, **details).answer
        if not again and submission.handle:
            self._note(_new_name(), submission)  # so that a resume looks for it, and may ask anew
        self._forget(name)
        if not again:
            next_step = "look for it again" if submission.handle else "submit it"
            self._fail(thinks, ModelUnavailable(f"The batch was not submitted again. Resume the run to {next_step}."))

    def _stop_timer(self, name: str) -> None:
        if name in self._run.graph.run.timers:
            self._run.journal.emit(TimerSet(name, None))

    def _forget(self, name: str) -> None:
        self._note(name, Submission())

    def _note(self, name: str, submission: Submission) -> None:
        self._submissions[name] = submission
        self._run.journal.emit(Noted(self._run.graph.roots[0].id, name, asdict(submission)))
        self._run.journal.flush()


def _new_name() -> str:
    return _PREFIX + create_id()


def _service(model: Model) -> BatchService:
    at_provider = provider_model(model)
    assert at_provider, "only a provider's model is queued for its batch service"
    return BatchService(at_provider)
