"""Where things run: one long-lived event loop behind `run()`, and threads for code that blocks."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")
Item = TypeVar("Item")
Callback = Callable[[], None]

_IDLE_SECONDS = 5
_caller: ContextVar[SimpleQueue[Callback] | None] = ContextVar("caller", default=None)


@cache
def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="langur-loop", daemon=True).start()
    return loop


def background_loop(_lock: threading.Lock = threading.Lock()) -> asyncio.AbstractEventLoop:  # noqa: B008
    """Return the loop that outlives every run, so that connections made on it stay usable."""
    with _lock:
        return _start_loop()


async def on_background_loop(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the background loop, from any loop."""
    if asyncio.get_running_loop() is background_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, background_loop()))


class _Pool:
    """Daemon threads, made as needed. The standard executor would hold the process open for a stuck action."""

    def __init__(self) -> None:
        self._callbacks: SimpleQueue[Callback] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def put(self, callback: Callback) -> None:
        self._callbacks.put(callback)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="langur-action", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                self._callbacks.get(timeout=_IDLE_SECONDS)()
                self._idle.release()
            except Empty:
                if self._idle.acquire(blocking=False):
                    return


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_start_loop.cache_clear)
    os.register_at_fork(after_in_child=_pool.cache_clear)


def submit(function: Callable[[], T], *, on_caller: bool = False) -> Future[T]:
    """Start `function` off the loop, with the current context variables."""
    future: Future[T] = Future()
    context = copy_context()

    def callback() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(context.run(function))
            except StopIteration as error:  # which asyncio refuses to carry
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    queue = _caller.get() if on_caller else _pool()
    queue.put(callback) if queue else callback()  # under `arun`, the caller's thread is the loop's
    return future


async def in_thread(function: Callable[..., T], /, *arguments: Any) -> T:
    return await asyncio.wrap_future(submit(partial(function, *arguments)))


class Batcher(Generic[Item, T]):
    """Blocking work that is cheaper for many items at once. Those that come during one batch form the next.

    `work` takes the items and returns a result for each. If it raises, every caller of that batch gets the error.
    """

    def __init__(self, work: Callable[[list[Item]], list[T]]) -> None:
        self._work = work
        # A loop has an entry for as long as one of its batches is under way.
        self._waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[asyncio.Future[T], Item]] = WeakKeyDictionary()

    async def call(self, item: Item) -> T:
        loop = asyncio.get_running_loop()
        result: asyncio.Future[T] = loop.create_future()
        if loop in self._waiting:
            self._waiting[loop][result] = item
        else:
            self._start(loop, {result: item})
        return await result

    def _start(self, loop: asyncio.AbstractEventLoop, batch: dict[asyncio.Future[T], Item]) -> None:
        outcome = asyncio.wrap_future(submit(partial(self._work, list(batch.values()))))
        outcome.add_done_callback(partial(self._finish, list(batch)))
        self._waiting[loop] = {}

    def _finish(self, results: list[asyncio.Future[T]], outcome: asyncio.Future[list[T]]) -> None:
        loop, error = outcome.get_loop(), outcome.exception()
        for place, result in enumerate(results):
            if result.cancelled():
                continue
            if error:
                result.set_exception(error)
            else:
                result.set_result(outcome.result()[place])
        if batch := {result: item for result, item in self._waiting.pop(loop).items() if not result.cancelled()}:
            self._start(loop, batch)


def call_on(loop: asyncio.AbstractEventLoop, function: Callable[[], T]) -> T:
    """Call `function` on a loop's thread, from any thread, and wait for it."""

    async def call() -> T:
        return function()

    here = None
    with suppress(RuntimeError):
        here = asyncio.get_running_loop()
    return function() if here is loop else asyncio.run_coroutine_threadsafe(call(), loop).result()


def run_sync(work: Callable[[], Coroutine[Any, Any, T]], wind_down: Callable[[], bool] = bool) -> T:
    """Run `work` on the background loop and wait for it, doing the calls that are bound to this thread.

    The first Ctrl-C calls `wind_down` on the loop. If that returns False, or at the next, the work is cancelled.
    KeyboardInterrupt is raised once the work has ended.
    """
    callbacks: SimpleQueue[Callback] = SimpleQueue()
    outcome: Future[T] = Future()
    tasks: list[asyncio.Task[None]] = []

    async def main() -> None:
        _caller.set(callbacks)
        try:
            outcome.set_result(await work())
        except BaseException as error:  # KeyboardInterrupt and SystemExit would end the loop itself
            outcome.set_exception(error)

    def start() -> None:
        tasks.append(asyncio.ensure_future(main()))
        tasks[0].add_done_callback(lambda _: outcome.cancel())  # if it was cancelled before it began
        outcome.add_done_callback(lambda _: callbacks.put(lambda: None))

    def cancel() -> bool:
        return tasks[0].cancel()

    if threading.current_thread().name == "langur-loop":  # an async action that calls `run()`
        threading.Thread(target=copy_context().run, args=(asyncio.run, main()), daemon=True).start()
        return outcome.result()
    loop, stops, interrupt = background_loop(), [lambda: wind_down() or cancel(), cancel], None
    loop.call_soon_threadsafe(start)
    while not outcome.done():
        try:
            with suppress(Empty):
                callbacks.get(timeout=0.25)()  # a signal that another thread received is noticed on waking
        except KeyboardInterrupt as error:
            if not stops:
                raise
            interrupt = error
            loop.call_soon_threadsafe(stops.pop(0))
    if interrupt:
        raise interrupt
    return outcome.result()
