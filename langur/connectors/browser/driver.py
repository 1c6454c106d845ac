"""A window for each run, and a new one, back on the same page, when the old one is gone."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from playwright.async_api import Error

from langur.connectors.browser.interact import PageWriter
from langur.connectors.browser.read import PageReader
from langur.connectors.browser.recovery import PageHistory, page_history
from langur.connectors.browser.settings import BrowserSettings
from langur.connectors.browser.window import Window, reason
from langur.connectors.history import record, recorded
from langur.errors import InDoubt, LangurError, NotDone
from langur.graph import CognitionGraph

T = TypeVar("T")
Kind = Literal["read", "write", "open"]
MAX_IDLE = 8  # windows kept for other runs that have not ended; the rest are reopened when needed
_SESSION = "browser session"
_GONE = "The browser that this run used is gone"
log = logging.getLogger("langur")


class PageTools(NamedTuple):
    window: Window
    writer: PageWriter
    reader: PageReader


@dataclass
class _RunWindow:
    graph: CognitionGraph
    window: Window | None = None
    caught_up: bool = False  # whether the window is where the run left off
    told_of_loss: bool = False  # whether a step has failed because a session went with the last window
    writing: bool = False  # the order rules let nothing overlap a write, except in parallel()
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def close(self) -> None:
        window, self.window, self.caught_up = self.window, None, False
        if window:
            await window.close()


class Driver:
    """It lives on the background loop. `writes` are the full names of the actions that change the page."""

    def __init__(self, settings: BrowserSettings, writes: Collection[str]) -> None:
        self._settings, self._writes = settings, writes
        self._runs: dict[str, _RunWindow] = {}  # by run, the least recently used first

    async def use(
        self, graph: CognitionGraph, kind: Kind, work: Callable[[PageTools], Awaitable[T]], seconds: float
    ) -> T:
        """`seconds` is how long `work` itself means to wait."""
        held = self._runs[graph.run.id] = self._runs.pop(graph.run.id, _RunWindow(graph))
        held.graph = graph
        if held.writing:
            raise NotDone("The browser has one current page, so it cannot be used in parallel(). Use a plain loop.")
        held.writing = kind != "read"
        try:
            async with held.lock:
                try:
                    return await self._attempt(held, kind, work, seconds)
                except (Error, NotDone):  # nothing was done, and the cause may be a death that is not yet reported
                    if not held.window or await held.window.still_alive():
                        raise
                return await self._attempt(held, kind, work, seconds)
        except Error as error:  # once an action is under way, the window turns these into InDoubt
            raise NotDone(reason(error)) from None
        finally:
            if kind != "read":
                held.writing = False

    async def _attempt(
        self, held: _RunWindow, kind: Kind, work: Callable[[PageTools], Awaitable[T]], seconds: float
    ) -> T:
        window = held.window if held.window and held.window.alive else await self._start(held)
        if not held.caught_up and (history := page_history(held.graph, self._writes)):
            self._refuse_lost_session(held)
            await self._restore(window, history, navigates=kind == "open")
        held.caught_up |= kind != "open"
        begun = window.actions_begun
        try:
            # Playwright waits without end for a page whose script never yields.
            async with asyncio.timeout(seconds + self._settings.timeout + 3 * self._settings.load_timeout):
                result = await work(PageTools(window, PageWriter(window), PageReader(window)))
                if kind == "write" and not self._settings.profile_dir and await window.has_session():
                    record(_SESSION, "held")
        except TimeoutError:
            await held.close()
            raise (InDoubt if kind == "write" and window.actions_begun > begun else NotDone)(
                "The page stopped answering, and was closed."
            ) from None
        held.caught_up, held.told_of_loss = True, False
        return result

    async def close(self) -> None:
        runs, self._runs = self._runs, {}
        await asyncio.gather(*(held.close() for held in runs.values()))

    async def _start(self, held: _RunWindow) -> Window:
        await held.close()
        idle = [(run, other) for run, other in self._runs.items() if not other.lock.locked()]
        for index, (run, other) in enumerate(reversed(idle)):
            ended = all(task.state == "done" for task in other.graph.roots)
            if (ended or index >= MAX_IDLE) and not other.lock.locked() and run in self._runs:
                del self._runs[run]
                await other.close()
        window = Window(self._settings)
        try:
            await window.start()
        except BaseException:
            await window.close()
            raise
        held.window = window
        return window

    def _refuse_lost_session(self, held: _RunWindow) -> None:
        """Fail once, so that only a plan that knows of the loss goes on. A signed-out page may look like any other."""
        if not held.told_of_loss and recorded(held.graph, _SESSION):
            held.told_of_loss = True
            raise NotDone(
                f"{_GONE}, and with it any login or cart that the site kept for it. Nothing was done. "
                "Open the site, and redo those steps. profile_dir= keeps logins."
            )

    async def _restore(self, window: Window, history: PageHistory, *, navigates: bool) -> None:
        """Reopen the page and enter again what was entered there. A click is never repeated: it may have been sent."""
        if navigates:
            log.warning("%s. Going on in a new one.", _GONE)
            return
        try:
            if not history.recoverable:
                steps = ", ".join(f"{step.action}({step.arguments.get('target', '')!r})" for step in history.since[-8:])
                raise NotDone(f"the page's state was lost with it, after {steps}.")
            log.warning("%s. Reopening %s and repeating %d entries.", _GONE, history.url, len(history.since))
            page = await window.visit(history.url)
            if (page["url"], page["title"]) != (history.url, history.title):
                raise NotDone(f"{history.url} now shows {page['title']!r} at {page['url']}. profile_dir= keeps logins.")
            for step in history.since:
                await getattr(PageWriter(window), step.action.rpartition(".")[2])(**step.arguments)
        except LangurError as error:
            raise NotDone(f"{_GONE}: {error} Nothing was done. Call open(url), and redo what was not saved.") from None
