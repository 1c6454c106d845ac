"""A SQLite file that threads and processes share, for the run store and the guard's store."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock  # not later: its fork hook stops locks being taken, so ours must run before it

from langur.errors import Conflict, StoreError


class SQLiteDatabase:
    """The file is made, in WAL mode and for its owner's eyes only, when it is first used."""

    def __init__(self, path: Path, kind: str, application: int, format: int, settings: str, tables: str) -> None:
        self._path, self._kind, self._marks = path, kind, [application, format]
        self._settings = f"PRAGMA journal_mode = WAL; {settings}"
        self._setup = f"BEGIN; {tables} PRAGMA application_id = {application}; PRAGMA user_version = {format}; COMMIT;"
        self._mutex = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._depth = 0  # of the transactions under way, which are all on the thread that has the mutex
        with _forking:
            _databases.add(self)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit at the end, or roll back after an error. A transaction inside another is part of that one."""
        try:
            with self._mutex:
                connection = self._connection or self._connect()
                self._depth += 1
                try:
                    with connection if self._depth == 1 else nullcontext():
                        yield connection
                finally:
                    self._depth -= 1
        except sqlite3.IntegrityError:
            raise Conflict(f"Someone else has written the same entry to {self._path}.") from None
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The {self._kind} {self._path} cannot be used: {error}.") from None

    def close(self) -> None:
        with self._mutex:
            if self._connection:
                self._closer()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._path}-setup"):  # switching to WAL does not wait for other connections
            if not self._path.exists():
                self._path.touch(mode=0o600)
            connection = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            self._closer = weakref.finalize(self, connection.close)
            marks = [connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")]
            is_new = marks == [0, 0] and not connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            if not is_new and marks[0] != self._marks[0]:
                raise StoreError(f"{self._path} is not a {self._kind}.")
            if not is_new and marks != self._marks:
                raise StoreError(f"{self._path} has format {marks[1]}; upgrade Langur.")
            connection.executescript(self._settings + self._setup if is_new else self._settings)
        self._connection = connection
        return connection


_databases: weakref.WeakSet[SQLiteDatabase] = weakref.WeakSet()
_forking = threading.Lock()
_held: list[SQLiteDatabase] = []


def _before_fork() -> None:
    """Close every connection. A child that inherits one believes that it holds its parent's locks, and loses writes."""
    _forking.acquire()
    for database in _databases:
        database._mutex.acquire()
        _held.append(database)
        database.close()


def _after_fork() -> None:
    while _held:
        _held.pop()._mutex.release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
