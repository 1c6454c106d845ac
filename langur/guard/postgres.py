"""The guard's store in PostgreSQL: one audit and one set of limits for many machines."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from langur.guard.store import Ledger, Reading, Row
from langur.postgres import Database

if TYPE_CHECKING:
    from psycopg import Connection

FORMAT = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS langur_audit (number bigint PRIMARY KEY, body text NOT NULL, hash text NOT NULL);
CREATE TABLE IF NOT EXISTS langur_guard (key text PRIMARY KEY, value text NOT NULL);
CREATE TABLE IF NOT EXISTS langur_meters (meter text, time bigint, total numeric NOT NULL, PRIMARY KEY (meter, time));
"""
_WRITE = "BEGIN; SELECT FROM langur_formats WHERE part = 'guard' FOR UPDATE"
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class PostgresGuardStore:
    """The tables are made at the first use."""

    def __init__(self, url: str) -> None:
        self._database = Database(url, "guard", FORMAT, _TABLES)
        # One writer a process queues at the server, so a paused process costs the others one timeout, not several.
        self._writing = threading.Lock()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Ledger]:
        with self._writing if write else nullcontext(), self._database.connection() as connection:
            connection.execute(_WRITE if write else _READ)
            yield _Tables(connection)  # after an error the connection is closed, which rolls back
            connection.execute("COMMIT")

    def close(self) -> None:
        self._database.close()


class _Tables:
    def __init__(self, connection: "Connection[Any]") -> None:
        self._execute = connection.execute

    def get(self, key: str) -> str | None:
        found = self._execute("SELECT value FROM langur_guard WHERE key = %s", (key,)).fetchone()
        return str(found[0]) if found else None

    def put(self, key: str, value: str) -> None:
        query = "INSERT INTO langur_guard VALUES (%s, %s) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._execute(query, (key, value))

    def append(self, row: Row) -> None:
        self._execute("INSERT INTO langur_audit VALUES (%s, %s, %s)", row)

    def rows(self, after: int, limit: int) -> list[Row]:
        query = "SELECT number, body, hash FROM langur_audit WHERE number > %s ORDER BY number LIMIT %s"
        return self._execute(query, (after, limit)).fetchall()

    def mark(self, meter: str, reading: Reading) -> None:
        self._execute("INSERT INTO langur_meters VALUES (%s, %s, %s)", (meter, *reading))

    def reading(self, meter: str, until: int) -> Reading | None:
        query = "SELECT time, total FROM langur_meters WHERE meter = %s AND time <= %s ORDER BY time DESC LIMIT 1"
        found = self._execute(query, (meter, until)).fetchone()
        return (found[0], int(found[1])) if found else None
