"""The guard's store as one SQLite file, shared by threads and processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langur.guard.store import Ledger, MemoryGuardStore, Tables
from langur.system.sqlite import SQLiteDatabase

FORMAT = 1
_APPLICATION = 0x4C475244  # "LGRD"
_SETTINGS = "PRAGMA synchronous = FULL;"  # an entry and its booking must outlast a power cut, as the call's effect does
_TABLES = """
CREATE TABLE audit (number INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE meters (meter TEXT, time INTEGER, total TEXT NOT NULL, PRIMARY KEY (meter, time)) WITHOUT ROWID;
"""


class SQLiteGuardStore:
    """One file, which threads and processes can share. It is made at the first write.

    Args:
        path: The file, on a local disk.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self._database = SQLiteDatabase(self.path, "guard's store", _APPLICATION, FORMAT, _SETTINGS, _TABLES)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Ledger]:
        if not (write or self.path.exists()):
            yield MemoryGuardStore()
            return
        with self._database.transaction() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tables(connection.execute)

    def close(self) -> None:
        self._database.close()
