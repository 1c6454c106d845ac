"""The worker that takes Execute's place in a run that is previewed. It makes, checks and confirms the preview first."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from langur.data.texts import call_text
from langur.data.texts import preview as cut
from langur.errors import Blocked, PreviewOutdated
from langur.graph import CognitionGraph
from langur.graph.events import PreviewDecided, Previewed
from langur.graph.nodes import Step
from langur.graph.preview import PREVIEW_NODE, Preview
from langur.runtime.context import Run
from langur.runtime.requests import YES_OR_NO, ask_in_turn
from langur.runtime.signals import Signal
from langur.runtime.worker import Job, Worker
from langur.workers.execute import Execute, Execution
from langur.workers.preview.checked import CheckedExecutor
from langur.workers.preview.dry_run import DryRun, current_preview, dry_run

MAX_MESSAGE = 100_000  # characters. The request's arguments have all of it
_call = partial(call_text, limit=200)


class PreviewFirst(Worker):
    """It serves one call of `run()` or `preview()`."""

    stage = Execute.stage

    def __init__(self, concurrency: int, *, required: bool, only: bool) -> None:
        """Set what the call is for.

        Args:
            concurrency: The most steps that a dry run takes at once.
            required: Make a preview wherever none holds, and write nothing until a person has approved it.
            only: Make a new preview, and run nothing.
        """
        self._concurrency, self._required, self._only = concurrency, required, only
        self._execution: Worker | None = None
        self._shapes: list[str | None] = []  # of the plans that `_execution` is for
        self.made: Preview | None = None

    def join(self, run: Run) -> Worker:
        return self

    def jobs(self, graph: CognitionGraph) -> Iterable[Job]:
        if self._execution and self._shapes != [task.shape for task in graph.roots]:
            self._execution = None
        return self._execution.jobs(graph) if self._execution else ()

    def idle_jobs(self, graph: CognitionGraph, waiting: Collection[str]) -> Iterable[Job]:
        """The preview comes after the jobs of other workers, which may change a plan."""
        if self._execution:
            return self._execution.idle_jobs(graph, waiting)
        if self.made and self._only:
            return ()
        if not Signal.PLAN_DONE(graph) or any(task.state == "failed" for task in graph.roots):
            return ()
        return [Job(PREVIEW_NODE, self._prepare)]

    async def _prepare(self, run: Run) -> None:
        graph, preview = run.graph, run.graph.run.preview
        if self._only:
            await self._make(run)
            return
        required = self._required
        if preview and not current_preview(graph):
            # A person has seen an edit, or a repair that was asked about. Nobody has seen any other repair.
            required = required or (run.repair == "auto" and graph.run.repairs > preview.basis.repairs)
            preview = None
        if preview is None and not required:
            self._execute(graph, Execution(run))
            return
        reads: dict[str, tuple[str, Step]] = {}
        news = ""
        if preview:
            await self._confirm(run, preview, required)
            try:
                reads = await self._check(run, preview)
            except PreviewOutdated as error:
                if not required:
                    raise
                preview, news = None, f"{error.change} Here is a new preview.\n"
        if preview is None:
            made = await self._make(run)
            preview, reads = made.preview, made.reads
            if await self._confirm(run, preview, required, news):
                reads = await self._check(run, preview)
        self._execute(graph, Execution(run, partial(CheckedExecutor, preview, reads, renews=self._required)))

    def _execute(self, graph: CognitionGraph, execution: Worker) -> None:
        self._execution, self._shapes = execution, [task.shape for task in graph.roots]

    async def _make(self, run: Run) -> DryRun:
        found = await dry_run(run, self._concurrency)
        if lack := found.shortfall:
            run.request("budget", lack.node, lack.message, action=lack.action, arguments=lack.arguments)
        run.journal.emit(Previewed(found.preview, found.now, found.zone))
        self.made = found.preview
        return found

    async def _confirm(self, run: Run, preview: Preview, required: bool, news: str = "") -> bool:
        """Return once the run may go on, and say whether a person was asked. Raises Waiting or Blocked."""
        request = run.graph.run.requests.get(f"approval:{PREVIEW_NODE}")
        if required:
            is_wanted = bool(preview.writes or preview.unknown)
        else:
            is_wanted = preview.needs_approval and not run.guards.has_approver
        if run.graph.run.preview_approved or not (is_wanted or request):
            return False
        answer, reason = None, ""
        if run.interactive and request is None:
            run.journal.flush()
            with suppress(EOFError):
                answer = await ask_in_turn(f"{news}{preview}\nMake these writes?", YES_OR_NO)
        if answer is None:
            message = f"{news}{cut(str(preview), MAX_MESSAGE)}\nMake these writes?"
            request = run.request("approval", PREVIEW_NODE, message, action="preview", arguments=preview.as_data())
            answer, reason = request.answer, request.detail or ""
        run.journal.emit(PreviewDecided(bool(answer)))
        if not answer:
            raise Blocked(f"A person refused the preview, so none of it was written. {reason}".strip())
        return True

    async def _check(self, run: Run, preview: Preview) -> dict[str, tuple[str, Step]]:
        """Read again, unless the run has begun to write and so has changed things itself. Raises PreviewOutdated."""
        writes = (step for step in run.graph.steps() if step.effect == "write" and step.action != "subtask")
        if any((step.started or 0) >= preview.basis.time for step in writes):
            return {}
        again = await dry_run(run, self._concurrency, repeating=preview)
        if change := _first_change(preview, again):
            raise PreviewOutdated(change)
        return again.reads


def _first_change(preview: Preview, again: DryRun) -> str | None:
    old, new = preview.basis, again.preview.basis
    for name, (_, step) in sorted(again.reads.items(), key=lambda read: read[1][1].position):
        if old.reads.get(name, new.reads[name]) != new.reads[name]:
            return f"What line {step.line} reads has changed since the preview: {_call(step.action, step.arguments)}."
    for name, version in old.versions.items():
        if new.versions.get(name, version) != version:
            return f"{name} has changed since the preview."
    if again.shortfall:
        return "The model would be asked something else than in the preview, as on another day."
    before, now = ({(one.step, one.fingerprint): one for one in each.writes} for each in (preview, again.preview))
    differing = (before.get(key) or now[key] for key in before.keys() ^ now.keys())
    if write := min(differing, key=lambda write: (write.line, write.step), default=None):
        return f"What line {write.line} writes has changed since the preview: {_call(write.action, write.arguments)}."
    return None
