"""Where runs are kept as they go. A run is a numbered list of entries: a saved agent, then batches of events."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from typing import Protocol, runtime_checkable

from langur.system.postgres import is_url, shared

FORMAT = 1


@dataclass(frozen=True)
class RunInfo:
    """A run, as its store lists it.

    Attributes:
        id: The run's id.
        task: Its title.
        status: As its owner last recorded it, so "running" may be a run whose owner died.
        created: When it was added, in Unix time.
        updated: When its status was last recorded, in Unix time.
    """

    id: str
    task: str
    status: str
    created: float
    updated: float


@runtime_checkable
class Store(Protocol):
    """Keeps runs. Every method raises StoreError, naming the store and the cause, if it cannot do its job."""

    def own(self, run: str) -> AbstractContextManager[None]:
        """Be the run's only writer, or raise Conflict at once. A dead owner holds nothing.

        Args:
            run: The run's id.
        """

    def create(self, run: str, task: str, entry: str, blobs: dict[str, bytes]) -> None:
        """Add a run with its entry 0.

        Args:
            run: The run's id.
            task: What `runs` lists it as.
            entry: The saved agent, as JSON.
            blobs: The bytes that the entry refers to, by hash.
        """

    def append(self, run: str, number: int, entry: str, blobs: dict[str, bytes], status: str | None) -> None:
        """Commit one entry durably, as the owner. Raises Conflict if that number, or the run, is taken.

        Args:
            run: The run's id.
            number: The entry's number.
            entry: A batch of events, as JSON.
            blobs: The bytes that the entry refers to, by hash.
            status: The run's new status, or None to leave it.
        """

    def read(self, run: str, start: int = 0) -> tuple[list[str], dict[str, bytes]]:
        """Return a run's entries, and the blobs that they refer to.

        Args:
            run: The run's id.
            start: The number of the first entry to return.
        """

    def runs(self) -> list[RunInfo]:
        """List the runs, newest first."""

    def delete(self, run: str) -> None:
        """Remove a run that nobody owns.

        Args:
            run: The run's id.
        """

    def close(self) -> None:
        """Let go of files and connections. The next call opens them again."""


@runtime_checkable
class BatchingStore(Protocol):
    """What a store may also offer, so that runs in one process share their commits."""

    def batch(self) -> AbstractContextManager[object]:
        """Make the `append` calls inside it one commit, at its end. After an error, none of them has been made."""


def open_store(location: "str | PathLike[str] | Store") -> Store:
    """Return a store. Nothing is opened until it is used.

    Args:
        location: A SQLite file's path, a PostgreSQL URL, or a store to use as it is.
    """
    if isinstance(location, Store):
        return location
    if is_url(location):
        from langur.store.postgres import PostgresStore

        return shared(PostgresStore, str(location))
    from langur.store.sqlite import SQLiteStore

    return SQLiteStore(location)


def prune(store: Store, before: float, statuses: tuple[str, ...] = ("done",)) -> list[str]:
    """Delete old runs, and return their ids.

    Args:
        store: What `open_store` returned.
        before: A Unix time. Only runs that came to their status before it are deleted.
        statuses: The statuses of the runs to delete.
    """
    old = [run.id for run in store.runs() if run.updated < before and run.status in statuses]
    for run in old:
        store.delete(run)
    return old
