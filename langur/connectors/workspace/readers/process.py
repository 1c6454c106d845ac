"""Run a reader in a child process, so that no file can crash this one or use up its memory.

The readers are native libraries, and a small file can make one allocate without bound. PDFium is also not thread-safe.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from langur.connectors.workspace.sheet import Unreadable
from langur.errors import NotDone

T = TypeVar("T")

MAX_MEMORY = 2 * 2**30
MAX_SECONDS = 120
MAX_PROCESSES = 4
MAX_IDLE_MEMORY = 256 * 2**20
POLL_SECONDS = 0.02
# With -I and this process's own path, no module is imported from the folder that the child happens to start in.
START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class ReaderProcess:
    """A child that answers one call at a time."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-c", START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._calls, self._replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        self._out_of_memory = False

    def call(self, kind: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Return the function's result, or the exception that it raised."""
        finished, started = threading.Event(), time.monotonic()
        threading.Thread(target=self._watch_memory, args=(finished,), name="langur-reader", daemon=True).start()
        try:
            pickle.dump((kind, function, arguments, MAX_SECONDS), self._calls)
            self._calls.flush()
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            if self._out_of_memory:
                raise ValueError(f"needs over {MAX_MEMORY // 2**20:,} MB of memory to read. Split it.") from None
            if time.monotonic() - started >= MAX_SECONDS:
                raise ValueError(f"takes over {MAX_SECONDS} seconds to read. Split it.") from None
            raise ValueError(f"cannot be read as {kind}: it is damaged, or too large for memory.") from None
        finally:
            finished.set()

    def is_reusable(self) -> bool:
        return self._child.poll() is None and self._memory() < MAX_IDLE_MEMORY

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._replies.close()
        with suppress(OSError):  # Part of a call may be left in the buffer.
            self._calls.close()

    def _memory(self) -> int:
        import psutil  # which is slow to load, and not needed to read text

        try:
            return psutil.Process(self._child.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def _watch_memory(self, finished: threading.Event) -> None:
        while not finished.wait(POLL_SECONDS):
            if self._memory() > MAX_MEMORY:
                self._out_of_memory = True
                self._child.kill()
                return


class ReaderPool:
    """Children are kept between calls, since starting one takes longer than reading most files."""

    def __init__(self) -> None:
        self._idle: list[ReaderProcess] = []
        self._slots = threading.Semaphore(MAX_PROCESSES)
        atexit.register(self._close)

    def call(self, kind: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._slots:
            process = self._take()
            try:
                reply = process.call(kind, function, arguments)
            except BaseException:
                process.close()
                raise
            if process.is_reusable():
                self._idle.append(process)
            else:
                process.close()
            return reply

    def _take(self) -> ReaderProcess:
        while True:
            try:
                process = self._idle.pop()
            except IndexError:
                return ReaderProcess()
            if process.is_reusable():
                return process
            process.close()

    def _close(self) -> None:
        while self._idle:
            self._idle.pop().close()


_pools: dict[int, ReaderPool] = {}  # by process id, since a fork must not share its parent's pipes
_pools_lock = threading.Lock()


def isolated(kind: str, function: Callable[..., T], *arguments: Any) -> T:
    """Call a module-level function in a child. `kind` names the format in errors, as in "a PDF"."""
    with _pools_lock:
        if os.getpid() not in _pools:
            _pools[os.getpid()] = ReaderPool()
    reply = _pools[os.getpid()].call(kind, function, arguments)
    if isinstance(reply, Exception):
        raise reply
    return cast(T, reply)


def serve() -> None:
    """Answer calls until the parent closes the pipe. This is the child's main function."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not end up among the replies.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies)
        replies.flush()


def _answer(kind: str, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    # This timer also stops native code, and a child whose parent has died.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return function(*arguments)
    except (Unreadable, NotDone) as error:
        return error
    except BaseException as error:  # Damaged files raise errors of every type, and Rust's panics are no Exception.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        return ValueError(f"cannot be read as {kind} ({cause}). If it is not damaged, save it again as a plain copy.")
    finally:
        faulthandler.cancel_dump_traceback_later()
