"""The actions that a plan can take on a folder."""

import codecs
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import field_validator
from typing_extensions import TypedDict

from langur.actions import Action
from langur.connector import Connector, action
from langur.connectors.workspace import text
from langur.connectors.workspace.columns import Kind
from langur.connectors.workspace.folder import Folder, about
from langur.connectors.workspace.formats import Content, check_plain, json_text, suffix_of, table_bytes
from langur.connectors.workspace.overview import describe
from langur.connectors.workspace.table import as_rows, read_records
from langur.errors import LangurError, NotDone

MAX_MATCHES = 10_000
MATCH_CHARACTERS = 400


class Match(TypedDict):
    path: str
    line: int
    text: str


class Workspace(Connector):
    """The files in one folder. Paths are relative to it."""

    path: Path
    read_only: bool = False
    code_page: str | None = None

    @field_validator("path")
    @classmethod
    def _existing_folder(cls, path: Path) -> Path:
        path = path.expanduser().resolve()
        if not path.is_dir():
            raise LangurError(f"There is no folder {path}. Create it, or correct the workspace's path.")
        return path

    @field_validator("code_page")
    @classmethod
    def _known_code_page(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise LangurError(f"There is no code page {name!r}. Use a name such as 'cp1252'.") from None

    def overview(self) -> str:
        return describe(self._folder(), self.code_page)

    def offers(self, action: Action) -> bool:
        return super().offers(action) and not (self.read_only and action.effect == "write")

    @action(effect="read", tags=["read"])
    def list_files(self, pattern: str = "**/*") -> list[str]:
        """Sorted paths of the files that match a glob. `*` stays in one folder; `**/` spans any."""
        with about(pattern):
            return self._folder().matching(pattern)

    @action(effect="read", tags=["read"])
    def search_files(self, query: str, pattern: str = "**/*") -> list[Match]:
        """The lines that hold the query (plain text, any case), in the files that match the glob."""
        query = text.tidy(query).lower()
        found = (match for path in self.list_files(pattern) for match in self._search(path, query))
        matches = list(islice(found, MAX_MATCHES + 1))
        if len(matches) > MAX_MATCHES:
            raise NotDone(f"More than {MAX_MATCHES:,} lines hold {query!r}. Narrow the query or the pattern.")
        return matches

    @action(effect="read", tags=["read"])
    def read_file(self, path: str) -> str:
        """The text of a text, PDF, Word or Excel file."""
        with about(path):
            return self._content(path).text()

    @action(effect="read", tags=["read"])
    def read_json(self, path: str) -> Any:
        """The value in a JSON file, or the list of values in a .jsonl file."""
        with about(path):
            return self._content(path).json()

    @action(effect="read", tags=["read"])
    def read_table(
        self, path: str, columns: dict[str, Kind] | None = None, sheet: str | None = None
    ) -> list[dict[str, Any]]:
        """The rows of a CSV, TSV or xlsx file, as dicts. Without `columns`, every cell is text.

        Prefer `columns={"vendor": "text", "total": "number", "due": "date"}`: it picks columns, reads local
        formats and drops a totals row. Dates become YYYY-MM-DD; an empty number or date is None.
        """
        with about(path):
            return read_records(self._content(path).sheets(), columns, sheet)

    @action(effect="write", tags=["write"], idempotent=True)
    def write_file(self, path: str, content: str) -> None:
        """Create or replace a text file, making folders as needed."""
        with about(path):
            check_plain(path)
            self._folder().write(path, content.encode())

    @action(effect="write", tags=["write"], idempotent=True)
    def write_json(self, path: str, value: Any) -> None:
        """Create or replace a JSON file."""
        with about(path):
            self.write_file(path, json_text(path, value))

    @action(effect="write", tags=["write"], idempotent=True)
    def write_table(self, path: str, rows: list[dict[str, Any]]) -> None:
        """Create or replace a .csv, .tsv or .xlsx file. The rows' keys are its header."""
        with about(path):
            self._folder().write(path, table_bytes(path, as_rows(rows)))

    @action(effect="write", tags=["write"])
    def edit_file(self, path: str, old: str, new: str) -> None:
        """Replace `old`, which must occur exactly once in a text file, with `new`."""
        with about(path):
            check_plain(path)
            self._folder().rewrite(path, lambda data: text.edit(data, old, new, self.code_page))

    @action(effect="write", tags=["write"])
    def move_file(self, source: str, destination: str) -> str:
        """Move or rename a file and return its new path. Never overwrites. End a folder's name with `/`."""
        with about(source):
            return self._folder().move(source, destination)

    @action(effect="write", tags=["write"], destructive=True)
    def delete_file(self, path: str) -> None:
        """Delete one file."""
        with about(path):
            self._folder().delete(path)

    def _folder(self) -> Folder:
        return Folder(self.path, self.read_only)

    def _content(self, path: str) -> Content:
        return Content(self._folder().read(path), suffix_of(path), self.code_page)

    def _search(self, path: str, query: str) -> Iterator[Match]:
        try:
            lines = self._content(path).text().split("\n")
        except (OSError, ValueError):
            return  # Pictures and the like lie among the files of most folders.
        for number, line in enumerate(lines, 1):
            if (place := line.lower().find(query)) >= 0:
                start = max(0, min(place - MATCH_CHARACTERS // 2, len(line) - MATCH_CHARACTERS))
                yield Match(path=path, line=number, text=line[start : start + MATCH_CHARACTERS])
