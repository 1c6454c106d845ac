"""The guard's store as one SQLite file, shared by threads and processes."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langur.errors import StoreError
from langur.guard.store import Ledger, MemoryGuardStore, Tables

FORMAT = 1
_APPLICATION = 0x4C475244  # "LGRD"
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE audit (number INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE meters (meter TEXT, time INTEGER, total TEXT NOT NULL, PRIMARY KEY (meter, time)) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SQLiteGuardStore:
    """The file is made at the first write."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self._mutex = threading.RLock()
        self._database: sqlite3.Connection | None = None
        with _forking:
            _stores.add(self)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Ledger]:
        try:
            with self._mutex:
                if self._database is None and not write and not self.path.exists():
                    yield MemoryGuardStore()
                    return
                with self._database or self._connect() as database:
                    database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield Tables(database.execute)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The guard's store {self.path} cannot be used: {error}.") from None

    def close(self) -> None:
        with self._mutex:
            if self._database:
                self._closer()
                self._database = None

    def _connect(self) -> sqlite3.Connection:
        from filelock import FileLock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}-setup"):  # switching to WAL does not wait for other connections
            if not self.path.exists():
                self.path.touch(mode=0o600)
            database = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            self._closer, ask = weakref.finalize(self, database.close), database.execute
            (application,), (version,) = ask("PRAGMA application_id").fetchone(), ask("PRAGMA user_version").fetchone()
            empty = not application and not ask("SELECT 1 FROM sqlite_master").fetchall()
            if not empty and application != _APPLICATION:
                raise StoreError(f"{self.path} is not a guard's store.")
            if not empty and version != FORMAT:
                raise StoreError(f"{self.path} has format {version}; upgrade Langur.")
            # NORMAL loses nothing when a process dies, and spares each call a wait for the disk.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _TABLES * empty)
        self._database = database
        return database


_stores: weakref.WeakSet[SQLiteGuardStore] = weakref.WeakSet()
_forking = threading.Lock()
_held: list[SQLiteGuardStore] = []


def _before_fork() -> None:
    """A child that inherits a connection believes that it holds its parent's locks, and can lose what it writes."""
    _forking.acquire()
    for store in _stores:
        store._mutex.acquire()
        _held.append(store)
        store.close()


def _after_fork() -> None:
    while _held:
        _held.pop()._mutex.release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
