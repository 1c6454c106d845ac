"""A preview's diffs. The workspace's own actions run on a disk that keeps every change in memory."""

import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, cast

from langur.actions import Action
from langur.connector import StagedWrite
from langur.connectors.file_versions import version_of
from langur.connectors.workspace.approvals import FILE_READS
from langur.connectors.workspace.connector import Workspace
from langur.connectors.workspace.disks import DirectoryEntry, Disk, EntryKind
from langur.connectors.workspace.folder import MAX_BYTES, Folder
from langur.connectors.workspace.folder_editor import FolderEditor
from langur.connectors.workspace.formats import WORKBOOKS, Content, split_attachment, suffix_of
from langur.data.diffs import unified_diff
from langur.errors import LangurError

MAX_DIFFED = 32 * 2**20  # bytes


@dataclass(frozen=True)
class _Version:
    """A file or a folder. Its bytes are given, or else are those of a real file."""

    entry: DirectoryEntry
    source: bytes | PurePath = b""


@dataclass(frozen=True)
class _StagedChange:
    path: PurePath
    old: _Version | None
    new: _Version | None
    moved_to: PurePath | None = None


class _StagedDisk:
    """Reads see the changes so far, over the real disk."""

    def __init__(self, real: Disk) -> None:
        self._real, self.root, self.address = real, real.root, real.address
        self._staged: dict[PurePath, _Version | None] = {}
        self.changes: list[_StagedChange] = []

    def resolve(self, path: PurePath) -> PurePath:
        return path if path in self._staged else self._real.resolve(path)

    def look(self, path: PurePath) -> DirectoryEntry | None:
        return version.entry if (version := self._version(path)) else None

    def scan(self, folder: PurePath, most: int | None = None) -> list[tuple[str, EntryKind]]:
        return self._real.scan(folder, most)

    def read(self, path: PurePath, first: int | None = None) -> bytes:
        return self.data(self._version(path))[:first]

    def data(self, version: _Version | None) -> bytes:
        source = version.source if version else b""
        return source if isinstance(source, bytes) else self._real.read(source)

    def writable(self, path: PurePath) -> bool:
        return path in self._staged or self._real.writable(path)

    def write(self, path: PurePath, data: bytes, mode: int | None = None) -> None:
        new = _Version(DirectoryEntry("file", len(data)), data)
        self.changes.append(_StagedChange(path, self._version(path), new))
        self._staged[path] = new

    def move(self, old: PurePath, new: PurePath) -> None:
        self.changes.append(_StagedChange(old, version := self._version(old), None, new))
        self._staged[old], self._staged[new] = None, version

    def delete(self, path: PurePath) -> None:
        self.changes.append(_StagedChange(path, self._version(path), None))
        self._staged[path] = None

    def make_folder(self, path: PurePath) -> None:
        self._staged[path] = _Version(DirectoryEntry("folder"))

    def _version(self, path: PurePath) -> _Version | None:
        if path in self._staged:
            return self._staged[path]
        return _Version(entry, path) if (entry := self._real.look(path)) else None


class _StagedWorkspace(Workspace):
    editor: FolderEditor

    def _editor(self) -> FolderEditor:
        return self.editor


def touches_only_files(workspace: Workspace, action: Action) -> bool:
    """Whether it is a built-in file action. Code that is run, or a subclass's own method, could do anything."""
    is_built_in = getattr(type(workspace), action.name, None) is getattr(Workspace, action.name, False)
    return is_built_in and "exec" not in action.tags


class WorkspaceStage:
    def __init__(self, workspace: Workspace, folder: Folder) -> None:
        self._folder, self._disk = folder, _StagedDisk(folder.disk)
        editor = FolderEditor(Folder(cast(Disk, self._disk)), workspace.read_only, keeps_marks=False)
        self._workspace = _StagedWorkspace.model_construct(editor=editor, code_page=workspace.code_page)
        self._own = {one.name for one in workspace.actions() if touches_only_files(workspace, one)}
        self._touched: set[PurePath] = set()
        self._last_text: tuple[_Version | None, str | None] = None, ""  # a workbook is slow to read
        self._lock = threading.Lock()

    def write(self, action: str, arguments: Mapping[str, Any]) -> StagedWrite | None:
        if action not in self._own:
            return None
        with self._lock:
            changes = self._disk.changes
            changes.clear()
            getattr(self._workspace, action)(**arguments)
            paths = [path for change in changes for path in (change.path, change.moved_to) if path]
            versions = {
                self._folder.name(path): self._real_version(path) for path in paths if path not in self._touched
            }
            self._touched.update(paths)
            diff = "\n".join(filter(None, map(self._diff, changes))) or "The content stays as it is."
        return StagedWrite(diff, list(map(_resource, paths)), versions)

    def resources_read(self, action: str, arguments: Mapping[str, Any]) -> Collection[str] | None:
        if action in FILE_READS and action in self._own:
            path = split_attachment(arguments["path"])[0]
            with suppress(OSError, ValueError):
                return [_resource(self._folder.locate(path)), _resource(self._folder.root / path)]
        return None

    def _real_version(self, path: PurePath) -> str:
        entry = self._folder.disk.look(path)
        if entry and (entry.kind != "file" or entry.size > MAX_BYTES):
            return repr(entry)
        return version_of(self._folder.disk.read(path) if entry else None)

    def _diff(self, change: _StagedChange) -> str:
        name = self._folder.name(change.path)
        if change.moved_to:
            return f"rename from {name}\nrename to {self._folder.name(change.moved_to)}"
        names = name if change.old else "/dev/null", name if change.new else "/dev/null"
        old, new = self._text(name, change.old), self._text(name, change.new)
        if old is not None and new is not None and (old != new or (change.old and change.new)):
            return unified_diff(old, new, *names)
        sizes = (f"{one.entry.size:,} bytes" if one else "no file" for one in (change.old, change.new))
        return "--- {}\n+++ {}\n[from {} to {}]".format(*names, *sizes)

    def _text(self, name: str, version: _Version | None) -> str | None:
        """Return a file's text, or a workbook's cells, or None for what a diff cannot show."""
        if version is None:
            return ""
        if version is not self._last_text[0]:
            text = None
            if version.entry.kind == "file" and version.entry.size <= MAX_DIFFED:
                with suppress(OSError, ValueError, LangurError):
                    content = Content.of(name, self._disk.data(version), self._workspace.code_page)
                    text = content.text(raw=suffix_of(name) not in WORKBOOKS)
            self._last_text = version, text
        return self._last_text[1]


def _resource(path: PurePath) -> str:
    return str(path).casefold()  # many disks ignore case
