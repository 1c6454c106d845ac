"""Showing a run as it goes: a line for each thing that happened and, on a terminal, what is under way."""

import logging
from typing import Self

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from langur.agent import Langur
from langur.cli.screen import highlighted, one_line, stderr
from langur.graph.events import Event, Planned, RepairTried, StepFailed, StepFinished, StepStarted, StepWithdrawn
from langur.graph.nodes import Step
from langur.terminal import printable, terminal
from langur.values import to_text

log = logging.getLogger("langur")


class Progress(logging.Handler):
    """Listens to an agent, and to Langur's log, whose lines would otherwise tear the spinner."""

    def __init__(self, agent: Langur, *, show_plans: bool) -> None:
        super().__init__(logging.WARNING)
        self._agent, self._show_plans = agent, show_plans
        self._running: dict[str, Step] = {}
        self._lines: list[Text] = []
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=stderr, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._watching = False
        agent.on(self._hear)

    def __enter__(self) -> Self:
        self._watching = True
        log.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._watching = False
        log.removeHandler(self)
        self._live.stop()
        self._print()

    def emit(self, record: logging.LogRecord) -> None:
        if record.module not in ("agent", "session"):  # their advice is for Python callers; commands give their own
            self._lines.append(Text(printable(record.getMessage()), "yellow"))

    def _hear(self, event: Event) -> None:
        if not self._watching:
            return
        self._note(event)
        # Lines wait while a question is on the screen.
        if terminal.acquire(blocking=False):
            try:
                self._print()
                self._spin()
            finally:
                terminal.release()

    def _note(self, event: Event) -> None:
        match event:
            case Planned() if self._show_plans:
                self._lines += [Text("Plan:", "bold"), highlighted(event.plan), Text()]
            case RepairTried():
                self._lines.append(Text("Asking the model to mend the plan.", "yellow"))
            case StepStarted():
                self._running[event.step] = self._agent.graph.step(event.step)
            case StepWithdrawn():
                self._running.pop(event.step, None)
            case StepFinished(error=None):
                self._end(event.step, "done", "green")
            case StepFinished():
                self._end(event.step, "skipped", "yellow")
            case StepFailed():
                self._end(event.step, "in doubt" if event.in_doubt else "failed", "red")

    def _end(self, id: str, verdict: str, style: str) -> None:
        self._running.pop(id, None)
        step = self._agent.graph.step(id)
        error = f": {one_line(step.error)}" if step.error else ""
        self._lines.append(Text.assemble((f"{verdict:<9}", style), printable(_call(step) + error)))

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        for line in lines:
            stderr.print(line)

    def _spin(self) -> None:
        if not stderr.is_terminal:
            return
        steps = list(self._running.values())
        if self._agent.requests or any(map(_uses_the_terminal, steps)):
            self._live.stop()
            return
        doing = _call(steps[0]) if steps else "Planning" if self._agent.graph.unplanned else "Running"
        self._spinner.update(text=Text(printable(doing) + (f" and {len(steps) - 1} more" if steps[1:] else "")))
        self._live.start()


def _uses_the_terminal(step: Step) -> bool:
    return step.action.rpartition(".")[2] in ("ask", "input", "output")


def _call(step: Step) -> str:
    values = list(step.arguments.values())
    if step.action in ("think", "ask", "subtask"):  # the rest is their data and a schema
        return f"{step.action}({one_line(to_text(values[0]), 80)})"
    arguments = ", ".join(one_line(to_text(value), 40) for value in values)
    return one_line(f"{step.action}({arguments})")
