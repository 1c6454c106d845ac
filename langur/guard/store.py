"""What the guard needs of a store, and the two ways to keep it: in SQL tables, and in memory."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

Row = tuple[int, str, str]  # an audit entry's number, body and hash
Reading = tuple[int, int]  # a time in nanoseconds, and a meter's running total then, which may exceed 64 bits


class Ledger(Protocol):
    """One transaction. Texts hold no NUL and no lone surrogate, and must come back exactly."""

    def get(self, key: str) -> str | None:
        """Return the text that is kept under a key, if any.

        Args:
            key: The key.
        """

    def put(self, key: str, value: str) -> None:
        """Keep a text, in place of any before it.

        Args:
            key: The key.
            value: The text.
        """

    def append(self, row: Row) -> None:
        """Add an audit entry.

        Args:
            row: Its number, body and hash.
        """

    def rows(self, after: int, limit: int) -> list[Row]:
        """Return audit entries, in order.

        Args:
            after: Return only those with a higher number.
            limit: The most to return.
        """

    def mark(self, meter: str, reading: Reading) -> None:
        """Add a reading, which is later than the meter's others.

        Args:
            meter: The meter's name.
            reading: A time in nanoseconds, and the running total then.
        """

    def reading(self, meter: str, until: int) -> Reading | None:
        """Return the meter's last reading at or before a time.

        Args:
            meter: The meter's name.
            until: The time, in nanoseconds.
        """


class GuardStore(Protocol):
    """Keeps a guard's audit trail, the counts of its limits, and approvals for an hour."""

    def transaction(self, *, write: bool) -> AbstractContextManager[Ledger]:
        """Open a transaction, which is all or nothing. Raises StoreError if the store cannot be used.

        Args:
            write: Writers take turns, across threads and processes. A reader sees one moment.
        """

    def close(self) -> None:
        """Let go of connections. A later transaction opens them again."""


@dataclass(frozen=True)
class Tables:
    """A ledger in SQL that SQLite and PostgreSQL both take."""

    execute: Callable[[str, Sequence[Any]], Any]  # runs a query that has a `?` for each value, and gives its cursor
    audit: str = "audit"
    state: str = "state"
    meters: str = "meters"

    def get(self, key: str) -> str | None:
        found = self.execute(f"SELECT value FROM {self.state} WHERE key = ?", (key,)).fetchone()
        return str(found[0]) if found else None

    def put(self, key: str, value: str) -> None:
        query = f"INSERT INTO {self.state} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self.execute(query, (key, value))

    def append(self, row: Row) -> None:
        self.execute(f"INSERT INTO {self.audit} VALUES (?, ?, ?)", row)

    def rows(self, after: int, limit: int) -> list[Row]:
        query = f"SELECT number, CAST(body AS TEXT), hash FROM {self.audit} WHERE number > ? ORDER BY number LIMIT ?"
        return list(self.execute(query, (after, limit)))

    def mark(self, meter: str, reading: Reading) -> None:
        self.execute(f"INSERT INTO {self.meters} VALUES (?, ?, ?)", (meter, reading[0], str(reading[1])))

    def reading(self, meter: str, until: int) -> Reading | None:
        query = f"SELECT time, total FROM {self.meters} WHERE meter = ? AND time <= ? ORDER BY time DESC LIMIT 1"
        found = self.execute(query, (meter, until)).fetchone()
        return (found[0], int(found[1])) if found else None


class MemoryGuardStore:
    """A store that lasts as long as the process."""

    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._values: dict[str, str] = {}
        self._rows: list[Row] = []
        self._meters: dict[str, list[Reading]] = {}
        self._replaced: dict[str, str | None] = {}
        self._grown: list[list[Row] | list[Reading]] = []

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Ledger]:
        with self._mutex:
            self._replaced, self._grown = {}, []
            try:
                yield self
            except BaseException:
                for grown in self._grown:
                    grown.pop()
                self._values = {key: old for key, old in (self._values | self._replaced).items() if old is not None}
                raise

    def close(self) -> None:
        pass

    def get(self, key: str) -> str | None:
        return self._values.get(key)

    def put(self, key: str, value: str) -> None:
        self._replaced.setdefault(key, self._values.get(key))
        self._values[key] = value

    def append(self, row: Row) -> None:
        self._rows.append(row)
        self._grown.append(self._rows)

    def rows(self, after: int, limit: int) -> list[Row]:
        start = bisect_right(self._rows, after, key=lambda row: row[0])
        return self._rows[start : start + limit]

    def mark(self, meter: str, reading: Reading) -> None:
        self._meters.setdefault(meter, []).append(reading)
        self._grown.append(self._meters[meter])

    def reading(self, meter: str, until: int) -> Reading | None:
        readings = self._meters.get(meter, [])
        end = bisect_right(readings, until, key=lambda reading: reading[0])
        return readings[end - 1] if end else None
