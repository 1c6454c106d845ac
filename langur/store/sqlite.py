"""The embedded store: one SQLite file, in WAL mode with full sync."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from langur.errors import Conflict, StoreError
from langur.store import FORMAT, RunInfo
from langur.store.rows import entries_of, row_of, title_of
from langur.system.locks import release_and_delete
from langur.system.sqlite import SQLiteDatabase

_APPLICATION = 0x4C414E47  # "LANG"
# A short log is soon written over in place, which syncs faster than a file that grows.
_SETTINGS = "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 200;"
_TABLES = """
CREATE TABLE runs (id TEXT PRIMARY KEY, task TEXT, status TEXT, created REAL, updated REAL, entries INTEGER);
CREATE TABLE entries (run TEXT, number INTEGER, checksum INTEGER, body BLOB, PRIMARY KEY (run, number)) WITHOUT ROWID;
CREATE TABLE blobs (run TEXT, hash TEXT, body BLOB, UNIQUE (run, hash));
"""
_BLOBS = """
SELECT hash, body FROM blobs WHERE run = :run AND (:start = 0 OR EXISTS (
    SELECT 1 FROM entries WHERE run = :run AND number >= :start AND instr(body, CAST(hash AS BLOB))))
"""


class SQLiteStore:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if "://" in str(path):
            kind = str(path).partition("://")[0]
            raise StoreError(f"{kind}:// is not a kind of store. Give a SQLite path or a postgresql:// URL.")
        self.path = Path(path).expanduser().resolve()
        self._locks = self.path.with_name(f"{self.path.name}-owners")
        self._database = SQLiteDatabase(self.path, "run store", _APPLICATION, FORMAT, _SETTINGS, _TABLES)

    @contextmanager
    def own(self, run: str) -> Iterator[None]:
        # The operating system drops a file lock with its process, so there is no lease to wait out.
        lock = FileLock(self._locks / sha256(run.encode()).hexdigest()[:32], thread_local=False)
        with self._database.transaction():  # which names the cause if there can be no file
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise Conflict(f"The run {run!r} in {self.path} is being run by someone else.") from None
        try:
            yield
        finally:
            release_and_delete(lock)

    def create(self, run: str, task: str, entry: str, blobs: dict[str, bytes]) -> None:
        with self._database.transaction() as database:
            title = title_of(task)
            database.execute("INSERT INTO runs VALUES (?, ?, 'new', ?, ?, 1)", (run, title, *[time.time()] * 2))
            self._insert(database, run, 0, entry, blobs)

    def append(self, run: str, number: int, entry: str, blobs: dict[str, bytes], status: str | None) -> None:
        with self._database.transaction() as database:
            self._insert(database, run, number, entry, blobs)
            if status:
                update = "UPDATE runs SET status = ?, updated = ?, entries = ? WHERE id = ?"
                database.execute(update, (status, time.time(), number + 1, run))

    def batch(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def _insert(self, database: sqlite3.Connection, run: str, number: int, entry: str, blobs: dict[str, bytes]) -> None:
        database.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", (run, *row_of(number, entry)))
        for name, blob in blobs.items():
            database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", (run, name, blob))

    def read(self, run: str, start: int = 0) -> tuple[list[str], dict[str, bytes]]:
        if not self.path.exists():
            return [], {}
        with self._database.transaction() as database:
            database.execute("BEGIN")  # so that all three see one moment, whatever the owner commits meanwhile
            query = "SELECT number, checksum, body FROM entries WHERE run = ? AND number >= ? ORDER BY number"
            rows = database.execute(query, (run, start)).fetchall()
            blobs = dict(database.execute(_BLOBS, {"run": run, "start": start})) if rows else {}
            (at_least,) = database.execute("SELECT max(entries) FROM runs WHERE id = ?", (run,)).fetchone()
        return entries_of(self.path, run, start, rows, blobs, at_least or 0), blobs

    def runs(self) -> list[RunInfo]:
        if not self.path.exists():
            return []
        with self._database.transaction() as database:
            query = "SELECT id, task, status, created, updated FROM runs ORDER BY created DESC"
            rows = database.execute(query).fetchall()
        return [RunInfo(*row) for row in rows]  # outside the transaction, which holds up every commit

    def delete(self, run: str) -> None:
        with self.own(run), self._database.transaction() as database:
            database.execute("DELETE FROM runs WHERE id = ?", (run,))
            database.execute("DELETE FROM entries WHERE run = ?", (run,))
            database.execute("DELETE FROM blobs WHERE run = ?", (run,))

    def close(self) -> None:
        self._database.close()
