"""The guard's store in PostgreSQL: one audit and one set of limits for many machines."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from langur.guard.store import Ledger, Tables
from langur.system.postgres import PostgresDatabase

FORMAT = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS langur_audit (number bigint PRIMARY KEY, body text NOT NULL, hash text NOT NULL);
CREATE TABLE IF NOT EXISTS langur_guard (key text PRIMARY KEY, value text NOT NULL);
CREATE TABLE IF NOT EXISTS langur_meters (meter text, time bigint, total numeric NOT NULL, PRIMARY KEY (meter, time));
"""
_NAMES = "langur_audit", "langur_guard", "langur_meters"
_WRITE = "BEGIN; SELECT FROM langur_formats WHERE part = 'guard' FOR UPDATE"
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class PostgresGuardStore:
    """One audit trail and one set of limits for many machines. The tables are made at the first use.

    Args:
        url: A `postgresql://` URL.
    """

    def __init__(self, url: str) -> None:
        self._database = PostgresDatabase(url, "guard", FORMAT, _TABLES)
        # One writer a process queues at the server, so a paused process costs the others one timeout, not several.
        self._writing = threading.Lock()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Ledger]:
        with self._writing if write else nullcontext(), self._database.connection() as connection:
            connection.execute(_WRITE if write else _READ)
            yield Tables(lambda query, values: connection.execute(query.replace("?", "%s"), values), *_NAMES)
            connection.execute("COMMIT")  # after an error the connection is closed, which rolls back

    def close(self) -> None:
        self._database.close()
