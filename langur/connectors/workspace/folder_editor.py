"""Change the files of a folder, so that no edit is lost, every change can be undone and marks follow the content."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePath

from langur.connectors import untrusted_files
from langur.connectors.file_versions import ABSENT, version_of
from langur.connectors.records import PROTECTED
from langur.connectors.workspace.disks import Disk, RemoteDisk
from langur.connectors.workspace.folder import MAX_BYTES, Folder, about, check_size
from langur.connectors.workspace.undo import UndoLog
from langur.system.locks import all_file_locks, file_lock

_making_folders = threading.Lock()  # Writes to two files may need the same new folder.


@dataclass(frozen=True)
class FolderEditor:
    """Makes the changes of one action."""

    folder: Folder
    read_only: bool = False
    history: UndoLog | None = None  # of the run that the action belongs to
    untrusted: bool = False  # whether the action's arguments are
    keeps_marks: bool = True  # A preview leaves the marks of untrusted files as they are.

    @property
    def _disk(self) -> Disk:
        return self.folder.disk

    def write(self, path: str, data: bytes, *, marked: bool = False) -> None:
        """Create or replace a file, unless someone else has changed it since the plan saw it."""
        real = self.folder.locate(path)
        with self._changing(real):
            self._check_writable(path, real)
            versions, before, after = self.folder.versions(real), self._version(real), version_of(data)
            if before != after:  # They are equal when a step is repeated after a crash.
                versions.check(before)
                versions.claim_to_replace(before)
            else:
                versions.claim()
            self._replace(real, data, marked)
            versions.note_change(before, after)
            versions.note_seen(after)

    def rewrite(self, path: str, change: Callable[[bytes], bytes]) -> None:
        """Write `change(bytes)`. It is shown the file that is there, unless that is untrusted and the step is not."""
        old, marked = b"", self.folder.is_marked(path)
        if self.untrusted or not marked:
            with suppress(OSError, ValueError):
                old = self.folder.read(path)
        self.write(path, change(old))

    def create(self, destination: str, name: str, data: bytes, *, marked: bool) -> str:
        """Write a file where there is no other, and return its path. In a folder, it gets this name."""
        new = self._target(destination, name)
        with self._changing(new):
            versions, after = self.folder.versions(new), version_of(data)
            if self._version(new) != after:  # It is there already when a step is repeated after a crash.
                self._check_free(new)
                self._replace(new, data, marked)
            versions.claim()
            versions.note_seen(after)
        return self.folder.name(new)

    def update(
        self,
        path: str,
        change: Callable[[bytes], bytes],
        *,
        create: bool = False,
        only_adds: bool = False,
        sheet: str | None = None,
    ) -> None:
        """Replace a file's bytes with `change(bytes)`. It keeps its mark.

        Args:
            path: The file.
            change: Returns the new bytes, and has no other effect.
            create: Take a missing file for an empty one.
            only_adds: The change loses nothing, so it does not matter who else has changed the file.
            sheet: The name of the sheet that the change replaces, or "" for the only one.
        """
        real = self.folder.locate(path)
        with self._changing(real):
            self._check_writable(path, real)
            entry = self._disk.look(real)
            old = None if create and entry is None else self.folder.read(path)
            versions, before, marked = (
                self.folder.versions(real),
                version_of(old),
                bool(entry) and self.folder.is_marked(path),
            )
            if not only_adds:
                versions.check(before)
            with about(path, untrusted=marked):  # An error may quote the file.
                data = change(old or b"")
            if self._disk.look(real) != entry:  # Other programs take no lock.
                raise ValueError("was saved by another program just now, so it is left as it is. Try again.")
            if sheet is not None and data != old:
                versions.claim_to_replace(before, sheet.lower())
            else:
                versions.claim((sheet or "").lower())
            if data != old:
                self._replace(real, data, marked)
                versions.note_change(before, version_of(data))

    def move(self, source: str, destination: str) -> str:
        old = self.folder.locate_link(source)
        with about(destination):
            new = self._target(destination, old.name)
        with self._changing(old, new):
            entry = self.folder.find_file(source)[1]
            if isinstance(self._disk, RemoteDisk):
                check_size(entry.size)  # It passes through memory.
            self._check_free(new)
            versions = self.folder.versions(old)
            version = self._version(old) if versions.was_seen else None
            if version:
                versions.check(version)
            self.folder.versions(new).claim()
            self._make_folder(new.parent)
            if self.history:
                self.history.moving(old, new)
            with self._marking(new, self.folder.is_marked(source)):
                self._disk.move(old, new)
            self._unmark(old)
            if version:
                versions.note_change(version, ABSENT)
                self.folder.versions(new).note_seen(version)
            elif self.folder.versions(new).was_seen:
                self.folder.versions(new).note_seen(self._version(new))
        return self.folder.name(new)

    def delete(self, path: str) -> None:
        entry = self.folder.locate_link(path)
        with self._changing(entry):
            self.folder.find_file(path)
            versions = self.folder.versions(entry)
            if versions.was_seen:
                versions.check(self._version(entry))
            if self.history:
                self.history.replacing(entry, None)
            self._disk.delete(entry)
            self._unmark(entry)
            if versions.was_seen:
                versions.note_seen(ABSENT)

    def undo(self, run_id: str) -> list[str]:
        with all_file_locks():
            return [] if self.read_only else UndoLog(self._disk, run_id).undo()

    def _target(self, destination: str, name: str) -> PurePath:
        into = destination.endswith("/") or self.folder.kind_of(self.folder.locate(destination)) == "folder"
        return self.folder.locate_link(PurePath(destination, name) if into else destination)

    def _check_free(self, path: PurePath) -> None:
        if self.folder.kind_of(path):
            raise ValueError(f"{self.folder.name(path)} already exists. Delete it first, or choose another name.")

    def _replace(self, real: PurePath, data: bytes, marked: bool) -> None:
        check_size(len(data))
        self._make_folder(real.parent)
        if self.history:
            self.history.replacing(real, data)
        with self._marking(real, marked):
            self._disk.write(real, data)

    def _check_writable(self, path: str, real: PurePath) -> None:
        if path.endswith("/"):
            raise ValueError("is a folder, not a file.")
        if self.folder.kind_of(real) and not self._disk.writable(self.folder.find_file(path)[0]):
            raise ValueError("is write-protected.")

    def _version(self, path: PurePath) -> str:
        entry = self._disk.look(path)
        if entry is None or entry.kind != "file":
            return ABSENT
        return f"{entry.size} bytes" if entry.size > MAX_BYTES else version_of(self._disk.read(path))

    @contextmanager
    def _changing(self, *paths: PurePath) -> Iterator[None]:
        """Check that these paths may be changed, and hold the lock while they are."""
        if self.read_only:
            raise ValueError("cannot be changed, since the workspace is read-only.")
        for path in paths:
            if protected := PROTECTED.intersection(self.folder.name(path).lower().split("/")):
                raise ValueError(f"nothing in {min(protected)} may be changed.")
        with file_lock(*(str(self._disk.address(path)) for path in paths)):
            yield

    @contextmanager
    def _marking(self, path: PurePath, marked: bool) -> Iterator[None]:
        if self.keeps_marks and (marked or self.untrusted):
            untrusted_files.mark(self._disk.address(path))
        yield
        if not (marked or self.untrusted):
            # A trusted plan has spelt out the names of the folders too.
            self._unmark(path, *path.parents[: self.folder.name(path).count("/")])

    def _unmark(self, *paths: PurePath) -> None:
        if self.keeps_marks:
            with suppress(OSError):  # The change has landed, and a mark too many does no harm.
                untrusted_files.unmark(*(self._disk.address(path) for path in paths))

    def _make_folder(self, folder: PurePath) -> None:
        missing = []
        with _making_folders:
            while (
                folder != self.folder.root
                and folder.is_relative_to(self.folder.root)
                and (kind := self.folder.kind_of(folder)) != "folder"
            ):
                if kind:
                    raise ValueError(f"{self.folder.name(folder)} is a file, not a folder.")
                missing.append(folder)
                folder = folder.parent
            for one in reversed(missing):
                if self.history:
                    self.history.creating(one)
                if self.untrusted:
                    untrusted_files.mark(self._disk.address(one))
                self._disk.make_folder(one)
