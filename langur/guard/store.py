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

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...

    def append(self, row: Row) -> None: ...

    def rows(self, after: int, limit: int) -> list[Row]:
        """Up to `limit` audit entries with a number above `after`, in order."""

    def mark(self, meter: str, reading: Reading) -> None:
        """Add a reading, which is later than the meter's others."""

    def reading(self, meter: str, until: int) -> Reading | None:
        """The meter's last reading at or before a time."""


class GuardStore(Protocol):
    def transaction(self, *, write: bool) -> AbstractContextManager[Ledger]:
        """All or nothing. Writers take turns, across threads and processes; a reader sees one moment.

        Raises StoreError if the store cannot be used.
        """

    def close(self) -> None:
        """Let go of connections. A later transaction opens them again."""


@dataclass(frozen=True)
class Tables:
    """A ledger in SQL that SQLite and PostgreSQL both take."""

    ask: Callable[[str, Sequence[Any]], Any]  # runs a query that has a `?` for each value, and gives its cursor
    audit: str = "audit"
    state: str = "state"
    meters: str = "meters"

    def get(self, key: str) -> str | None:
        found = self.ask(f"SELECT value FROM {self.state} WHERE key = ?", (key,)).fetchone()
        return str(found[0]) if found else None

    def put(self, key: str, value: str) -> None:
        query = f"INSERT INTO {self.state} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self.ask(query, (key, value))

    def append(self, row: Row) -> None:
        self.ask(f"INSERT INTO {self.audit} VALUES (?, ?, ?)", row)

    def rows(self, after: int, limit: int) -> list[Row]:
        query = f"SELECT number, CAST(body AS TEXT), hash FROM {self.audit} WHERE number > ? ORDER BY number LIMIT ?"
        return list(self.ask(query, (after, limit)))

    def mark(self, meter: str, reading: Reading) -> None:
        self.ask(f"INSERT INTO {self.meters} VALUES (?, ?, ?)", (meter, reading[0], str(reading[1])))

    def reading(self, meter: str, until: int) -> Reading | None:
        query = f"SELECT time, total FROM {self.meters} WHERE meter = ? AND time <= ? ORDER BY time DESC LIMIT 1"
        found = self.ask(query, (meter, until)).fetchone()
        return (found[0], int(found[1])) if found else None


class MemoryGuardStore:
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
