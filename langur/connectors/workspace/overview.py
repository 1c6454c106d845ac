"""Describe a folder to the planner: a bounded tree, with a sample of each kind of file."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress

from langur.connectors.workspace import readers
from langur.connectors.workspace.folder import Folder
from langur.connectors.workspace.formats import PICTURES, suffix_of
from langur.connectors.workspace.readers.process import isolated
from langur.connectors.workspace.samples import quoted, sample_of
from langur.errors import NotDone

MAX_CHARACTERS = 6_000
SAMPLE_CHARACTERS = 4_000  # Of the above, so that names are still listed when samples have run out.
FOLDERS, KINDS = 40, 8
FEW, OF_MANY = 8, 3  # A few alike are all listed. Of many, three stand for the rest.
SAMPLES = 30
# How far the search for scans goes. They are large, and one may hide among many typed invoices.
SCAN_FILES, SCAN_PAGES, SCAN_FILE_BYTES, SCAN_BYTES = 100, 30, 32 * 2**20, 128 * 2**20


def describe(folder: Folder, code_page: str | None) -> str:
    """Folders nearest the top come first, so it is the depths that a full overview leaves out."""
    lines: list[str] = []
    size, sampled, samples = 0, 0, 0
    for line, path in _listing(folder, ScanFinder(folder)):
        if path and sampled < SAMPLE_CHARACTERS and samples < SAMPLES:
            sample = "".join(f"\n    {part}" for part in sample_of(folder, path, code_page))
            line, sampled, samples = line + sample, sampled + len(sample), samples + 1
        size += len(line) + 1
        if size > MAX_CHARACTERS:
            return "\n".join([*lines, "... and more: use list_files"])
        lines.append(line)
    return "\n".join(lines) or "The folder is empty."


class ScanFinder:
    """Finds the scanned pages of PDFs, until its allowance of files or bytes is used up."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._files_left, self._bytes_left = SCAN_FILES, SCAN_BYTES

    def pages(self, path: str) -> list[int]:
        if suffix_of(path) == ".pdf" and self._files_left > 0 and self._bytes_left > 0:
            with suppress(OSError, ValueError, NotDone):
                data = self._folder.read(path, first=SCAN_FILE_BYTES)
                self._files_left -= 1
                self._bytes_left -= len(data)
                if len(data) < SCAN_FILE_BYTES and not self._folder.is_marked(path):
                    return isolated("a PDF", readers.pdf.scanned_pages, data, SCAN_PAGES)
        return []


def _listing(folder: Folder, scans: ScanFinder) -> Iterator[tuple[str, str | None]]:
    """Yield each line of the tree, with the path of a file to sample under it."""
    pending = deque([""])
    for _ in range(FOLDERS):
        if not pending:
            return
        prefix = pending.popleft()
        folders, files = folder.entries(folder.root / prefix)
        if prefix and not folders and not files:
            yield f"{_shown(prefix)} (empty)", None
        count = len(folders) + len(files)
        folders, files = ([name for name in names if prefix + name not in folder.marks] for names in (folders, files))
        if len(folders) + len(files) < count:
            yield f"... untrusted files in {_shown(prefix or './')}, not shown: use list_files", None
        kinds = defaultdict(list)
        for name in files:
            kinds[suffix_of(name)].append(name)
        commonest = sorted(kinds, key=lambda suffix: (-len(kinds[suffix]), suffix))
        for suffix in sorted(commonest[:KINDS]):
            names = kinds[suffix]
            listed = names if len(names) <= FEW else names[:OF_MANY]
            for index, name in enumerate(listed):
                path = prefix + name
                yield _shown(path) + _image_note(path, scans), path if listed is names or index < 2 else None
            if listed is not names:
                yield f"... {len(names):,} files in all like {_shown(f'{prefix}*{suffix}')}", None
                if scanned := [name for name in names[OF_MANY:] if scans.pages(prefix + name)]:
                    yield (
                        f"... {len(scanned):,} more of them hold scans: use read_image for {quoted(scanned, 300)}",
                        None,
                    )
        if others := sum(len(kinds[suffix]) for suffix in commonest[KINDS:]):
            yield f"... {others:,} files of other kinds in {_shown(prefix or './')}", None
        entered = folders if len(folders) <= 2 * FEW else folders[:OF_MANY]
        pending += (f"{prefix}{name}/" for name in entered)
        if entered is not folders:
            yield f"... {len(folders):,} folders in all like {_shown(f'{prefix}*/')}", None
    for prefix in pending:
        yield f"{_shown(prefix)} ...", None


def _image_note(path: str, scans: ScanFinder) -> str:
    if suffix_of(path) in PICTURES:
        return " (a picture: use read_image)"
    pages = scans.pages(path)
    return f" (scanned pages {pages}: use read_image)" if pages else ""


def _shown(path: str) -> str:
    return path if path.isprintable() else json.dumps(path)
