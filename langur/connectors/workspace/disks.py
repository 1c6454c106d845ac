"""Where a folder's bytes are: on this machine, or behind an fsspec URL. Nothing here checks a plan's paths."""

import os
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, Literal

from langur.data.secret import Secret
from langur.errors import InDoubt, LangurError, NotDone
from langur.system.extras import require
from langur.system.files import write_atomically

EntryKind = Literal["file", "folder", "link", "other"]


@dataclass(frozen=True)
class DirectoryEntry:
    kind: EntryKind
    size: int = 0
    mode: int | None = None
    version: str = ""  # changes with the content, where the disk can tell
    target: str = ""  # of a link


@dataclass(frozen=True)
class LocalDisk:
    root: Path

    def address(self, path: PurePath) -> Path:
        return path if isinstance(path, Path) else Path(path)

    def resolve(self, path: PurePath) -> PurePath:
        real = os.path.realpath(path)
        return path if real == str(path) else Path(real)  # Making a path costs as much as resolving it.

    def look(self, path: PurePath) -> DirectoryEntry | None:
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(found.st_mode):
            return DirectoryEntry("link", target=os.readlink(path))
        kind: EntryKind = (
            "file" if stat.S_ISREG(found.st_mode) else "folder" if stat.S_ISDIR(found.st_mode) else "other"
        )
        return DirectoryEntry(kind, found.st_size, stat.S_IMODE(found.st_mode), str(found.st_mtime_ns))

    def scan(self, folder: PurePath, most: int | None = None) -> list[tuple[str, EntryKind]]:
        def kind(entry: os.DirEntry[str]) -> EntryKind:
            if entry.is_symlink():
                return "link"
            return "file" if entry.is_file() else "folder" if entry.is_dir() else "other"

        with os.scandir(folder) as found:
            return [(entry.name, kind(entry)) for entry in islice(found, most)]

    def read(self, path: PurePath, first: int | None = None) -> bytes:
        with open(path, "rb") as file:
            return file.read(first)

    def modified(self, path: PurePath) -> datetime | None:
        return datetime.fromtimestamp(os.path.getmtime(path))

    def writable(self, path: PurePath) -> bool:
        return os.access(path, os.W_OK)

    def write(self, path: PurePath, data: bytes, mode: int | None = None) -> None:
        write_atomically(Path(path), data)
        if mode is not None:
            os.chmod(path, mode)

    def link(self, path: PurePath, target: str) -> None:
        os.symlink(target, path)

    def move(self, old: PurePath, new: PurePath) -> None:
        os.rename(old, new)

    def delete(self, path: PurePath) -> None:
        os.unlink(path)

    def make_folder(self, path: PurePath) -> None:
        os.makedirs(path, exist_ok=True)

    def remove_folder(self, path: PurePath) -> None:
        os.rmdir(path)


class RemoteDisk:
    """Connects on first use. It calls only those methods of fsspec that never take a name for a glob."""

    root = PurePosixPath("/workspace")  # Not "/", where ".." would lead back in.

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._url, self._options = url, options
        self._connection: tuple[Any, str] | None = None
        self._lock = threading.RLock()  # FTP and SFTP have one connection, for one thread at a time.

    def close(self) -> None:
        self._connection = None

    def address(self, path: PurePath) -> str:
        return "/".join([self._url.removesuffix("/"), *path.relative_to(self.root).parts])

    def resolve(self, path: PurePath) -> PurePath:
        return PurePosixPath(Path(os.path.normpath(path)).as_posix())

    def look(self, path: PurePath) -> DirectoryEntry | None:
        try:
            with self._at(path) as (system, name):
                found = system.info(name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return DirectoryEntry(_kind(found), found.get("size") or 0)

    def scan(self, folder: PurePath, most: int | None = None) -> list[tuple[str, EntryKind]]:
        with self._at(folder) as (system, name):
            found = [(one["name"].strip("/"), _kind(one)) for one in system.ls(name, detail=True)]
        return [(full.rpartition("/")[2], kind) for full, kind in found if full != name.strip("/")][:most]

    def read(self, path: PurePath, first: int | None = None) -> bytes:
        partly = first is not None and (entry := self.look(path)) is not None and entry.size > first
        with self._at(path) as (system, name):
            return bytes(system.cat_file(name, start=0, end=first) if partly else system.cat_file(name))

    def modified(self, path: PurePath) -> datetime | None:
        """Return the time in this machine's zone, or None if the backend does not tell it."""
        with self._at(path) as (system, name), suppress(NotImplementedError):
            return datetime.fromtimestamp(system.modified(name).timestamp())
        return None

    def writable(self, path: PurePath) -> bool:
        return True

    def write(self, path: PurePath, data: bytes, mode: int | None = None) -> None:
        with self._at(path, InDoubt) as (system, name):
            system.pipe_file(name, data)

    def link(self, path: PurePath, target: str) -> None:
        raise ValueError("is a link, which only a local folder can hold.")

    def move(self, old: PurePath, new: PurePath) -> None:
        with self._at(old, InDoubt) as (system, name), self._at(new, InDoubt) as (_, new_name):
            system.pipe_file(new_name, system.cat_file(name))
            system.rm_file(name)

    def delete(self, path: PurePath) -> None:
        with self._at(path, InDoubt) as (system, name):
            system.rm_file(name)

    def make_folder(self, path: PurePath) -> None:
        with self._at(path) as (system, name):
            system.makedirs(name, exist_ok=True)

    def remove_folder(self, path: PurePath) -> None:
        with self._at(path) as (system, name):
            system.rmdir(name)

    @contextmanager
    def _at(self, path: PurePath, failure: type[LangurError] = NotDone) -> Iterator[tuple[Any, str]]:
        with self._lock:
            system, base = self._connection = self._connection or self._connect()
            try:
                yield system, "/".join([base.rstrip("/"), *path.relative_to(self.root).parts]) or base
            except Exception as error:  # Each of fsspec's backends has errors of its own.
                ordinary = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
                if isinstance(error, LangurError) or (ordinary and failure is NotDone):
                    raise
                self.close()
                raise failure(f"{self.address(path)}: {type(error).__name__}: {error}") from error

    def _connect(self) -> tuple[Any, str]:
        fsspec = require("fsspec", "remote")
        options = {key: value.reveal() if isinstance(value, Secret) else value for key, value in self._options.items()}
        try:
            system, base = fsspec.url_to_fs(self._url, skip_instance_cache=True, use_listings_cache=False, **options)
        except Exception as error:
            raise NotDone(f"{self._url} cannot be opened: {type(error).__name__}: {error}") from error
        return system, base


Disk = LocalDisk | RemoteDisk


def _kind(found: Mapping[str, Any]) -> EntryKind:
    """Links are not followed, since there is no telling where they lead."""
    kinds: dict[str, EntryKind] = {"file": "file", "directory": "folder"}
    return "other" if found.get("islink") else kinds.get(found["type"], "other")
