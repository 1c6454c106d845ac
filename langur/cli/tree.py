"""The tree of steps on a terminal, redrawn as a run goes on."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from langur.agent import Langur
from langur.cli import output
from langur.graph import CognitionGraph
from langur.system.terminal import terminal
from langur.system.threads import background_loop, call_on
from langur.view import Row, rows
from langur.view.labels import count, duration, money, spent
from langur.view.outline import ARMS, GLYPHS

_PAUSE = 0.1  # seconds between frames
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_COLOURS = {"done": "green", "failed": "red", "in_doubt": "yellow", "waiting": "yellow", "running": "cyan"}
_COLOURS |= {"caught": "red", "sleeping": "cyan", "replaced": "yellow"}


def _line(row: Row, width: int, spinner: str = GLYPHS["running"]) -> Text:
    """Draw a row. Its label is cut to fit, so that time and cost always show."""
    running = row.state == "running" and row.started is not None
    seconds = time.time() - (row.started or 0) if running else row.seconds
    figures = count(row.runs, "run") if row.runs else "", "" if seconds is None else duration(seconds), money(row.cost)
    tail = "".join(f"  {figure}" for figure in figures if figure)
    glyph = spinner if row.state == "running" else GLYPHS.get(row.state, "○")
    text = Text.assemble(
        (row.guide, "dim"),
        ("" if row.kind in ("more", "text") else f"{glyph} ", _COLOURS.get(row.state, "dim")),
        ("".join(f"{mark}: " for mark in row.marks if mark in ARMS) + row.label, "bold" if row.depth == 0 else ""),
        (f"  {row.note}" if row.note and row.kind != "task" else "", _COLOURS.get(row.state, "")),
    )
    text.truncate(max(width - len(tail) - 1, 10), overflow="ellipsis")
    return text.append(tail, "dim")


def leave_tree(graph: CognitionGraph) -> None:
    """Print the tree as it ended, to stay on the screen."""
    console = output.console()
    console.print(*(_line(row, console.width) for row in rows(graph)), sep="\n")


def _frame(graph: CognitionGraph, console: Console, seconds: float) -> Group:
    every, room = rows(graph), max(console.height - 3, 1)
    busy = max((number for number, row in enumerate(every) if row.state == "running"), default=0)
    start = max(min(busy - room // 2, len(every) - room), 0)
    spinner = _SPINNER[int(seconds / _PAUSE) % len(_SPINNER)]
    doing = f"{spinner} {'Planning' if graph.unplanned else 'Running'}"
    footer = Text(" · ".join([doing, f"{seconds:.1f} s", *spent(graph.run.usage)]), "dim")
    return Group(*(_line(row, console.width, spinner) for row in every[start : start + room]), footer)


class _Canvas:
    """The bottom of the screen, which is wiped before anything else is printed."""

    def __init__(self) -> None:
        self.console = Console(file=sys.stderr)
        self.closed, self.lock = threading.Event(), threading.RLock()
        self.taken_until = 0.0
        self._live: Live | None = None

    def wipe(self) -> None:
        with self.lock:
            if self._live:
                self._live.stop()
            self._live = None

    def keep_drawing(self, agent: Langur) -> None:
        began, pause = time.monotonic(), _PAUSE
        while not self.closed.wait(pause):
            now = time.monotonic()
            frame = call_on(background_loop(), lambda: _frame(agent.graph, self.console, time.monotonic() - began))
            pause = max(_PAUSE, min(10 * (time.monotonic() - now), 5))  # a large graph is drawn less often
            if terminal.acquire(blocking=False):  # or a question is on the screen
                try:
                    self._draw(frame)
                finally:
                    terminal.release()

    def _draw(self, frame: Group) -> None:
        with self.lock:
            if self.closed.is_set() or time.monotonic() < self.taken_until:
                return
            if self._live is None:
                self._live = Live(
                    console=self.console,
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()
            self._live.update(frame, refresh=True)


class _SharedStream:
    """A stream that takes the screen from the tree: for questions, approvals, logs and an action's own `print`."""

    def __init__(self, stream: TextIO, canvas: _Canvas, *, whole_lines: bool) -> None:
        self._stream, self._canvas, self._whole_lines = stream, canvas, whole_lines

    def write(self, text: str) -> int:
        with self._canvas.lock:
            if text:
                self._canvas.wipe()
                is_bar = text.startswith("\r")  # of a download, say, which writes its line again and again
                unfinished = (self._whole_lines or is_bar) and not text.endswith("\n")
                self._canvas.taken_until = float("inf") if unfinished else time.monotonic() + _PAUSE
            written = self._stream.write(text)
            self._stream.flush()
            return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def live_tree(agent: Langur) -> Iterator[None]:
    canvas = _Canvas()
    # A question's line is ended by the person's Enter, which no stream sees.
    errors: Any = _SharedStream(sys.stderr, canvas, whole_lines=False)
    output: Any = _SharedStream(sys.stdout, canvas, whole_lines=True) if sys.stdout.isatty() else sys.stdout
    threading.Thread(target=canvas.keep_drawing, args=(agent,), name="langur-tree", daemon=True).start()
    try:
        with redirect_stderr(errors), redirect_stdout(output):
            yield
    finally:
        canvas.closed.set()
        canvas.wipe()
