"""Lasting marks on the files that hold untrusted content, so that saving them does not make them trusted.

A mark belongs to a path, or to the URL of a remote file. Mark a file before writing it: a crash in between then
leaves a mark too many, never one too few. A mark on a folder is about its name.
"""

import atexit
import os
import secrets
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from langur.actions import Untrusted
from langur.connectors.records import Records, own_folder
from langur.errors import NotDone

T = TypeVar("T")
Address = Path | str

# A row with a `cover` stands for everything below its path. Look-ups go by `folded`, since many disks ignore case.
_RECORDS = Records(
    "untrusted.sqlite",
    1,
    """CREATE TABLE IF NOT EXISTS marks (
        folded BLOB, path BLOB, cover TEXT, PRIMARY KEY (folded, path, cover)
    ) WITHOUT ROWID""",
)
_BELOW = "folded >= ?1 AND folded < ?2"


def mark(*paths: Address) -> None:
    """Mark files as untrusted.

    Args:
        *paths: The files, which need not exist yet.
    """
    _insert(map(_key, paths), "")


def unmark(*paths: Address) -> None:
    """Take the marks off these paths, and off nothing below them."""
    if _RECORDS.exist:
        _remove(map(_key, paths), "")


def trust(path: Path | str) -> None:
    """Take every mark off a file or a folder. This is for a person who has looked.

    Args:
        path: A file, or a folder with all that it holds.
    """
    key = _key(path if "://" in str(path) else Path(path).expanduser().resolve())
    with _RECORDS.open() as database:
        database.execute(f"DELETE FROM marks WHERE {_BELOW} OR folded = ?3", (*_range(key), _fold(key)))


def exist() -> bool:
    """Whether anything was ever marked."""
    return _RECORDS.exist


def is_marked(path: Address) -> bool:
    """Whether the file is marked, or is a link to one that is."""
    return _RECORDS.exist and any_is_marked({_key(path), _key(_resolved(path))})


def any_is_marked(resolved: Iterable[Address]) -> bool:
    """Like `is_marked`, and quicker, for paths in whose folders all links are already resolved."""
    return any(_is_marked(path if isinstance(path, str) else path.as_posix()) for path in resolved)


def any_marked(folder: Path) -> bool:
    """Whether the folder holds a marked file, at any depth."""
    marks = marks_in(folder)
    return bool(marks.covered) or any(map(os.path.lexists, marks.paths))


@dataclass(frozen=True)
class FileMarks:
    """The marks in one folder at one moment, for checking many names."""

    root: str
    paths: list[str]
    folded: set[bytes]
    covered: tuple[bytes, ...]

    def __contains__(self, name: str) -> bool:
        """Whether any part of this relative name is marked."""
        if not self.paths:
            return False
        folded, top = _fold(f"{self.root}/{name}"), len(_fold(self.root))
        return folded.startswith(self.covered) or any(one in self.folded for one in _lineage(folded) if len(one) > top)


def marks_in(folder: Address) -> FileMarks:
    key = _key(_resolved(folder)).rstrip("/")
    rows: list[tuple[bytes, bytes, str]] = []
    if _RECORDS.exist:
        with _RECORDS.open() as database:
            database.execute("BEGIN")  # or a cover replaced by marks between two queries would be missed
            rows += database.execute(f"SELECT * FROM marks WHERE {_BELOW}", _range(key))
            for above in _lineage(_fold(key)):
                rows += database.execute("SELECT * FROM marks WHERE folded = ? AND cover != ''", [above])
    covered = tuple(folded + b"/" for folded, _, cover in rows if cover)
    return FileMarks(key, [os.fsdecode(path) for _, path, _ in rows], {folded for folded, _, _ in rows}, covered)


@contextmanager
def covering(folder: Path) -> Iterator[None]:
    """Count all that a folder holds as marked. A crash inside, or an error but `NotDone`, leaves it so."""
    key, cover = _key(_resolved(folder)).rstrip("/"), secrets.token_hex(8)
    _insert([key], cover)
    try:
        yield
    except NotDone:
        _remove([key], cover)
        raise
    _remove([key], cover)


def untrusted_if(marked: bool, value: T) -> T:
    """Wrap the value in `Untrusted` if it is marked. The type stays the value's, which is what a plan receives."""
    return cast(T, Untrusted(value)) if marked else value


class _Reader:
    """One connection for all look-ups, since opening the database takes longer than reading a small file."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened: tuple[tuple[str, int], sqlite3.Connection] | None = None

    def query(self, query: str, values: Sequence[bytes]) -> list[Any]:
        """Return the rows, or none if nothing was ever marked."""
        if (folder := own_folder()) is None:
            return []
        path = os.path.join(folder, _RECORDS.name)
        try:
            identity = (path, os.stat(path).st_ino)
        except FileNotFoundError:
            return []
        try:
            with self._lock:
                if self._opened is None or self._opened[0] != identity:
                    self._close()
                    with _RECORDS.open():  # which checks the format
                        self._opened = identity, sqlite3.connect(path, timeout=60, check_same_thread=False)
                return self._opened[1].execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise OSError(f"Langur cannot use {path}: {error}") from error

    def close(self) -> None:
        with self._lock:
            self._close()

    def close_before_forks(self) -> None:
        """Keep a child from inheriting the connection, which SQLite does not allow."""

        def before() -> None:
            self._lock.acquire()
            self._close()

        os.register_at_fork(before=before, after_in_parent=self._lock.release, after_in_child=self._lock.release)

    def _close(self) -> None:
        if self._opened:
            self._opened[1].close()
            self._opened = None


_reader = _Reader()
atexit.register(_reader.close)
if hasattr(os, "register_at_fork"):
    _reader.close_before_forks()


def _is_marked(key: str) -> bool:
    lineage = list(_lineage(_fold(key)))
    query = f"SELECT 1 FROM marks WHERE folded IN ({', '.join('?' * len(lineage))}) AND (cover != '' OR folded = ?)"
    return bool(_reader.query(query, (*lineage, lineage[0])))


def _insert(keys: Iterable[str], cover: str) -> None:
    with _RECORDS.open() as database:
        database.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", (_row(key, cover) for key in keys))


def _remove(keys: Iterable[str], cover: str) -> None:
    with _RECORDS.open() as database:
        rows = (_row(key, cover) for key in keys)
        database.executemany("DELETE FROM marks WHERE (folded, path, cover) = (?, ?, ?)", rows)


def _key(path: Address) -> str:
    """Return the path that a mark is stored under. A symbolic link is not followed."""
    return path if isinstance(path, str) else Path(os.path.realpath(path.parent), path.name).as_posix()


def _resolved(path: Address) -> Address:
    return path if isinstance(path, str) else Path(os.path.realpath(path))


def _fold(key: str) -> bytes:
    return os.fsencode(unicodedata.normalize("NFC", key).casefold())


def _row(key: str, cover: str) -> tuple[bytes, bytes, str]:
    return _fold(key), os.fsencode(key), cover


def _range(key: str) -> tuple[bytes, bytes]:
    return _fold(key) + b"/", _fold(key) + b"0"  # "0" follows "/"


def _lineage(folded: bytes) -> Iterator[bytes]:
    yield folded
    while b"/" in folded:
        yield (folded := folded.rpartition(b"/")[0])
