"""Showing a run as it goes: a live tree on a terminal, and elsewhere a line for each thing that happened."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module

from langur.agent import Langur
from langur.cli.output import can_draw, say, say_diff, say_plan
from langur.data.texts import to_text
from langur.graph.events import Event, Planned, RepairTried, StepFailed, StepFinished
from langur.graph.nodes import Step
from langur.system.terminal import terminal
from langur.view.labels import clip

log = logging.getLogger("langur")


class ProgressDisplay(logging.Handler):
    """Listens to an agent, and to Langur's log."""

    def __init__(self, agent: Langur) -> None:
        super().__init__(logging.WARNING)
        self._agent, self._show_plans = agent, False
        self._tree = import_module("langur.cli.tree") if can_draw() else None
        self._to_say: deque[Callable[[], None]] = deque()
        self._plans = {task.id: task.plan for task in agent.graph.tasks()}
        agent.on(self._hear)

    @contextmanager
    def watching(self, *, show_plans: bool) -> Iterator[None]:
        self._show_plans = show_plans
        log.addHandler(self)
        try:
            with self._tree.live_tree(self._agent) if self._tree else nullcontext():
                yield
        finally:
            log.removeHandler(self)
            self._show_plans = False
            self._catch_up()

    def finish(self) -> None:
        if self._tree and self._agent.graph.run.now:
            self._tree.leave_tree(self._agent.graph)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "langur.requests":  # its advice is for Python callers; commands give their own
            self._to_say.append(partial(say, record.getMessage(), "yellow"))

    def _hear(self, event: Event) -> None:
        match event:
            case Planned():
                before, self._plans[event.task] = self._plans.get(event.task), event.plan
                if self._show_plans and before and before != event.plan:
                    self._to_say += [partial(say, "The plan changed:", "bold"), partial(say_diff, before, event.plan)]
                elif self._show_plans:
                    self._to_say.append(partial(say_plan, event.plan))
            case RepairTried():
                self._to_say.append(partial(say, "Asking the model to repair the plan.", "yellow"))
            case StepFinished() | StepFailed() if not self._tree:
                self._to_say.append(partial(say, _ending(event, self._agent.graph.by_id.get(event.step))))
        if self._to_say and terminal.acquire(blocking=False):  # or a question is on the screen
            try:
                self._catch_up()
            finally:
                terminal.release()

    def _catch_up(self) -> None:
        while self._to_say:
            self._to_say.popleft()()


def _ending(event: StepFinished | StepFailed, step: object) -> str:
    """Describe how a step ended. A repair may have taken the step away by the time that its event is heard."""
    if isinstance(event, StepFailed):
        verdict = "in doubt" if event.in_doubt else "failed"
    else:
        verdict = "done" if event.error is None else "caught"
    error = f": {clip(event.error, 100)}" if event.error else ""
    return f"{verdict:<9}{_call(step) if isinstance(step, Step) else event.step}{error}"


def _call(step: Step) -> str:
    values = list(step.arguments.values())
    if step.action in ("think", "ask", "subtask"):  # the rest is their data and a schema
        return f"{step.action}({', '.join(clip(to_text(value), 80) for value in values[:1])})"
    return clip(f"{step.action}({', '.join(clip(to_text(value), 40) for value in values)})", 100)
