"""Showing a run as it goes: a live tree on a terminal, and elsewhere a line for each thing that happened."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.text import Text

from langur.agent import Langur
from langur.cli.screen import highlighted, one_line, stderr
from langur.cli.tree import line, live_tree
from langur.graph.events import Event, Planned, RepairTried, StepFailed, StepFinished
from langur.graph.nodes import Step
from langur.terminal import printable, terminal
from langur.values import to_text
from langur.view import rows

log = logging.getLogger("langur")


class Progress(logging.Handler):
    """Listens to an agent, and to Langur's log."""

    def __init__(self, agent: Langur) -> None:
        super().__init__(logging.WARNING)
        self._agent, self._show_plans = agent, False
        self._draws = sys.stderr.isatty() and not stderr.is_dumb_terminal
        self._lines: list[Text] = []
        agent.on(self._hear)

    @contextmanager
    def watching(self, *, show_plans: bool) -> Iterator[None]:
        self._show_plans = show_plans
        log.addHandler(self)
        try:
            with live_tree(self._agent) if self._draws else nullcontext():
                yield
        finally:
            log.removeHandler(self)
            self._show_plans = False
            self._print()

    def finish(self) -> None:
        """Leave the tree on the screen, as it ended."""
        for row in rows(self._agent.graph) if self._draws and self._agent.graph.run.now else ():
            stderr.print(line(row, stderr.width))

    def emit(self, record: logging.LogRecord) -> None:
        if record.module not in ("agent", "session"):  # their advice is for Python callers; commands give their own
            self._lines.append(Text(printable(record.getMessage()), "yellow"))

    def _hear(self, event: Event) -> None:
        self._note(event)
        # Lines wait while a question is on the screen.
        if self._lines and terminal.acquire(blocking=False):
            try:
                self._print()
            finally:
                terminal.release()

    def _note(self, event: Event) -> None:
        match event:
            case Planned() if self._show_plans:
                self._lines += plan_lines(event.plan)
            case RepairTried():
                self._lines.append(Text("Asking the model to mend the plan.", "yellow"))
            case StepFinished(error=None):
                self._end(event.step, "done", "green")
            case StepFinished():
                self._end(event.step, "skipped", "yellow")
            case StepFailed():
                self._end(event.step, "in doubt" if event.in_doubt else "failed", "red")

    def _end(self, id: str, verdict: str, style: str) -> None:
        if not self._draws:
            step = self._agent.graph.step(id)
            error = f": {one_line(step.error)}" if step.error else ""
            self._lines.append(Text.assemble((f"{verdict:<9}", style), printable(_call(step) + error)))

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        for text in lines:
            stderr.print(text)


def plan_lines(plan: str) -> list[Text]:
    """Numbered, since reviews and errors name lines."""
    lines = highlighted(plan).split()
    numbered = (Text.assemble((f"{number:>3}  ", "dim"), text) for number, text in enumerate(lines, 1))
    return [Text("Plan:", "bold"), *numbered, Text()]


def _call(step: Step) -> str:
    values = list(step.arguments.values())
    if step.action in ("think", "ask", "subtask"):  # the rest is their data and a schema
        return f"{step.action}({one_line(to_text(values[0]), 80)})"
    arguments = ", ".join(one_line(to_text(value), 40) for value in values)
    return one_line(f"{step.action}({arguments})")
