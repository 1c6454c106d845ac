"""What each run did to a folder's files, noted before it happens, and the way back."""

import hashlib
import json
import os
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from langur.connectors import untrusted_files
from langur.connectors.records import Records
from langur.connectors.workspace.disks import Disk
from langur.errors import LangurError

KEPT_DAYS, KEPT_BYTES, LARGEST_COPY = 7, 2**30, 256 * 2**20
NOTED_DAYS = 90  # Notes outlast copies, so that a late undo is refused and does not pass for having nothing to do.
FOLDER = "folder"

_RECORDS = Records(
    "undo.sqlite",
    1,
    """CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY AUTOINCREMENT, time, run, folder, name, change);
    CREATE TABLE IF NOT EXISTS copies (id INTEGER PRIMARY KEY, time, data);
    CREATE INDEX IF NOT EXISTS by_name ON changes (run, folder, name);
    CREATE INDEX IF NOT EXISTS changes_by_time ON changes (time);
    CREATE INDEX IF NOT EXISTS copies_by_time ON copies (time)""",
)

State = str | None  # what is at a path: a fingerprint, or nothing


@dataclass(frozen=True)
class Change:
    name: str
    before: State
    after: list[State] = field(default_factory=list)  # Several, since the last write may not have landed.
    moved_to: str | None = None
    mode: int | None = None
    link: str = ""
    marked: bool = False

    @property
    def needs_copy(self) -> bool:
        return self.before is not None and self.moved_to is None and not self.link


@dataclass(frozen=True)
class UndoLog:
    disk: Disk
    run: str

    def creating(self, folder: PurePath) -> None:
        self._note(Change(self._name(folder), None, [FOLDER]))

    def replacing(self, path: PurePath, data: bytes | None) -> None:
        """Record a write that is about to happen, or a deletion if there is no data."""
        change = self._present(path)
        self._note(replace(change, after=[None if data is None else _fingerprint(data)]))

    def moving(self, old: PurePath, new: PurePath) -> None:
        self._note(replace(self._present(old), after=[None], moved_to=self._name(new)))

    def undo(self) -> list[str]:
        """Check every file, and then take the changes back from the last to the first."""
        if not _RECORDS.exist:
            return []
        with _RECORDS.open() as database:
            query = "SELECT id, change, id IN (SELECT id FROM copies) FROM changes WHERE run = ? AND folder = ?"
            rows = database.execute(f"{query} ORDER BY id DESC", self._key).fetchall()
        changes = [(number, Change(**json.loads(text)), kept) for number, text, kept in rows]
        landed = self._check(changes)
        names = set()
        for number, change, _ in changes:
            with _RECORDS.open() as database:
                if number in landed:
                    copy = database.execute("SELECT data FROM copies WHERE id = ?", [number]).fetchone()
                    self._take_back(change, copy and copy[0])
                    if change.after != [FOLDER]:
                        names |= {change.name, change.moved_to or change.name}
                database.execute("DELETE FROM changes WHERE id = ?", [number])
                database.execute("DELETE FROM copies WHERE id = ?", [number])
        return sorted(names)

    def _check(self, changes: list[tuple[int, Change, bool]]) -> set[int]:
        """Simulate the undo, and return the changes that landed and have not been taken back."""
        names = {name for _, change, _ in changes for name in (change.name, change.moved_to) if name}
        states = {name: self._present(self.disk.root / name).before for name in names}
        landed, problems = set(), dict[str, str]()
        for number, change, kept in changes:
            name, moved, now = change.name, change.moved_to, states[change.name]
            if now == change.before and not (moved and states[moved]):
                continue
            if now not in change.after:
                problems.setdefault(name, "has changed since")
            elif moved and states[moved] != change.before:
                problems.setdefault(moved, "has changed since")
            elif change.needs_copy and not kept:
                problems.setdefault(name, "has no copy: it was too large, or too long ago")
            states |= {name: change.before} | ({moved: None} if moved else {})
            landed.add(number)
        for name in names:
            above = (self.disk.root / name).parents[: name.count("/")]
            if any(self._in_the_way(folder, states) for folder in above):
                problems[name] = "is in a folder that has been replaced"
        if problems:
            listed = "".join(f"\n- {name} {problem}" for name, problem in sorted(problems.items())[:20])
            more = f"\n- and {len(problems) - 20:,} more" if len(problems) > 20 else ""
            raise LangurError(f"Nothing in {self._address} was undone:{listed}{more}")
        return landed

    def _in_the_way(self, folder: PurePath, noted: dict[str, State]) -> bool:
        entry = self.disk.look(folder)
        return entry is not None and entry.kind != "folder" and self._name(folder) not in noted

    def _take_back(self, change: Change, copy: bytes | None) -> None:
        disk, path = self.disk, self.disk.root / change.name
        if change.marked:
            untrusted_files.mark(disk.address(path))
        if change.after == [FOLDER]:
            with suppress(FileNotFoundError):
                if disk.scan(path):
                    return  # Someone else has put files in it.
                disk.remove_folder(path)
        elif change.before is None:
            disk.delete(path)
        else:
            disk.make_folder(path.parent)
            if change.moved_to:
                disk.move(disk.root / change.moved_to, path)
                untrusted_files.unmark(disk.address(disk.root / change.moved_to))
            elif change.link:
                if disk.look(path):
                    disk.delete(path)
                disk.link(path, change.link)
            elif copy is None:
                raise LangurError(f"The copy of {change.name} has just expired, so the undo stopped there.")
            else:
                disk.write(path, copy, None if disk.look(path) else change.mode)
        if not change.marked:
            untrusted_files.unmark(disk.address(path))

    def _present(self, path: PurePath) -> Change:
        """Return a change whose `before` is the file's present state."""
        name, entry = self._name(path), self.disk.look(path)
        if entry is None:
            return Change(name, None)
        if entry.kind != "file":
            state = entry.kind + entry.target
        elif entry.size > LARGEST_COPY:
            state = f"{entry.size} bytes, {entry.version}"
        else:
            state = _fingerprint(self.disk.read(path))
        marked = untrusted_files.is_marked(self.disk.address(path))
        return Change(name, state, mode=entry.mode, link=entry.target, marked=marked)

    def _note(self, change: Change) -> None:
        path, key = self.disk.root / change.name, (*self._key, os.fsencode(change.name))
        with _RECORDS.open() as database:
            query = "SELECT id, change FROM changes WHERE (run, folder, name) = (?, ?, ?) ORDER BY id DESC LIMIT 1"
            if (last := database.execute(query, key).fetchone()) and change.needs_copy:
                earlier = Change(**json.loads(last[1]))
                # A file that the run itself wrote last needs no second copy.
                if earlier.after[-1] == change.before and change.after != [None]:
                    merged = replace(earlier, after=[change.before, *change.after])
                    database.execute("UPDATE changes SET change = ? WHERE id = ?", (_dumps(merged), last[0]))
                    return
            row = (time.time(), *key, _dumps(change))
            number = database.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
            if change.needs_copy and (entry := self.disk.look(path)) and entry.size <= LARGEST_COPY:
                database.execute("INSERT INTO copies VALUES (?, ?, ?)", (number, time.time(), self.disk.read(path)))
            _prune(database)

    def _name(self, path: PurePath) -> str:
        return path.relative_to(self.disk.root).as_posix()

    @property
    def _address(self) -> str:
        return str(self.disk.address(self.disk.root))

    @property
    def _key(self) -> tuple[str, bytes]:
        return self.run, os.fsencode(self._address)


def _prune(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM changes WHERE time < ?", [time.time() - NOTED_DAYS * 86_400])
    database.execute("DELETE FROM copies WHERE time < ?", [time.time() - KEPT_DAYS * 86_400])
    used = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    while database.execute(used).fetchone()[0] > KEPT_BYTES:
        if not database.execute("DELETE FROM copies WHERE id = (SELECT min(id) FROM copies)").rowcount:
            return


def _dumps(change: Change) -> str:
    return json.dumps(vars(change))


def _fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
