"""The actions that a plan can take on a folder."""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self, TypeVar, cast
from urllib.parse import urlsplit

from pydantic import PrivateAttr, field_validator, model_validator
from typing_extensions import TypedDict

from langur.actions import Action
from langur.connector import Connector, Stage, action
from langur.connectors.sandbox import TIMEOUT, ProcessOutcome, Sandbox, existing_folder, python
from langur.connectors.untrusted_files import untrusted_if
from langur.connectors.workspace import approvals, editing, output, text
from langur.connectors.workspace.charts import ChartKind, chart_bytes
from langur.connectors.workspace.columns import Kind
from langur.connectors.workspace.disks import LocalDisk, RemoteDisk
from langur.connectors.workspace.folder import Folder, about
from langur.connectors.workspace.folder_editor import FolderEditor
from langur.connectors.workspace.formats import HTML, Content, split_attachment
from langur.connectors.workspace.overview import describe
from langur.connectors.workspace.table import read_records
from langur.connectors.workspace.totals import Doubtful
from langur.connectors.workspace.undo import UndoLog
from langur.data.secret import Secret
from langur.errors import LangurError, NotDone
from langur.system.step import current_step

T = TypeVar("T")

WRITE = ("write", "undoable")
MAX_MATCHES = 10_000
MATCH_CHARACTERS = 400


class SearchHit(TypedDict):
    path: str
    line: int
    text: str


class FileInfo(TypedDict):
    size: int
    modified: str | None


class Workspace(Connector):
    """The files in one folder. Paths are relative to it."""

    stateless = True
    off_by_default: ClassVar[tuple[str, ...]] = ("exec",)

    path: Path | str
    """The folder, which must exist, or its URL as text."""
    read_only: bool = False
    """Whether to offer only the actions that read."""
    code_page: str | None = None
    """The encoding of files that are not Unicode, such as "cp1252", in place of a guess."""
    storage_options: dict[str, Secret | Any] = {}  # noqa: RUF012
    """For a URL: the options of its fsspec filesystem."""
    _remote: RemoteDisk | None = PrivateAttr(default=None)

    @field_validator("path")
    @classmethod
    def _folder_or_url(cls, path: Path | str) -> Path | str:
        if isinstance(path, Path) or "://" not in path:
            return existing_folder(Path(path))
        if path.startswith(("file://", "local://")):
            return existing_folder(Path(path.partition("://")[2]))
        if any(urlsplit(part).password for part in path.split("::")):
            raise LangurError('Keep the password out of the URL. Pass storage_options={"password": Secret("NAME")}.')
        return path

    @model_validator(mode="after")
    def _reach_url(self) -> Self:
        self._remote = RemoteDisk(self.path, self.storage_options) if isinstance(self.path, str) else None
        return self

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
        barred = (self.read_only and action.effect == "write") or (self._remote and "exec" in action.tags)
        return super().offers(action) and not barred

    def actions(self) -> Iterable[Action]:
        for one in super().actions():
            if "exec" in one.tags and self.offers(one):
                yield Sandbox(Path(self.path)).require_approval_if_unconfined(one)
            else:
                yield one

    def stage(self) -> Stage:
        from langur.connectors.workspace.staging import WorkspaceStage

        return WorkspaceStage(self, self._folder())

    def working_folder(self) -> Path | None:
        return self.path if isinstance(self.path, Path) else None

    def concerns(self, action: str, arguments: Mapping[str, Any], untrusted: Collection[str]) -> Iterable[str]:
        return approvals.reasons_to_ask(self._folder(), action, arguments, untrusted) if untrusted else ()

    def may_be_untrusted(self, action: str, arguments: Mapping[str, Any]) -> bool:
        return approvals.may_be_marked(self._folder(), action, arguments)

    def undo(self, run_id: str) -> list[str]:
        try:
            return self._editor().undo(run_id)
        except OSError as error:
            raise LangurError(f"The undo in {self.path} stopped: {error}. Fix that, and undo again.") from error

    async def close(self) -> None:
        if self._remote:
            self._remote.close()

    @action(effect="read", tags=["read"])
    def list_files(self, pattern: str = "**/*") -> list[str]:
        """Sorted paths of the files that match a glob. `*` stays in one folder; `**/` spans any."""
        with about(pattern):
            folder = self._folder()
            paths = folder.matching(pattern)
            return untrusted_if(any(path in folder.marks for path in paths), paths)

    @action(effect="read", tags=["read"])
    def list_sheets(self, path: str) -> list[str]:
        """The names of a workbook's visible sheets."""
        return self._read(path, lambda content: [sheet.name for sheet in content.sheets() if sheet.name])

    @action(effect="read", tags=["read"])
    def file_info(self, path: str) -> FileInfo:
        """A file's size in bytes, and the local time of its last change."""
        with about(path):
            folder = self._folder()
            real, entry = folder.find_file(path)
            modified = folder.disk.modified(real)
        return FileInfo(size=entry.size, modified=modified.isoformat(timespec="seconds") if modified else None)

    @action(effect="read", tags=["read"])
    def search_files(self, query: str, pattern: str = "**/*") -> list[SearchHit]:
        """The lines that hold the query (plain text, any case), in the files that match the glob."""
        query, folder = text.tidy(query).lower(), self._folder()
        with about(pattern):
            paths = folder.matching(pattern)
            found = (match for path in paths for match in self._search(folder, path, query))
            matches = list(islice(found, MAX_MATCHES + 1))
            if len(matches) > MAX_MATCHES:
                raise NotDone(f"More than {MAX_MATCHES:,} lines hold {query!r}. Narrow the query or the pattern.")
            marked = any(path in folder.marks for path in paths)
            return untrusted_if(marked or any(map(folder.is_marked, {match["path"] for match in matches})), matches)

    @action(effect="read", tags=["read"])
    def read_file(self, path: str, raw: bool = False) -> str:
        """The text of a text, PDF, Office, HTML or email file. Raises for a scan. `raw` gives HTML's source."""
        return self._read(path, lambda content: content.text(raw=raw))

    @action(effect="read", tags=["read"])
    def read_image(self, path: str, page: int | None = None) -> bytes | list[bytes]:
        """A picture, or a PDF's page (from 1; else all), for `think` to see."""
        return self._read(path, lambda content: content.image(page))

    @action(effect="read", tags=["read"])
    def read_json(self, path: str) -> Any:
        """The value in a JSON or .jsonl file, or an email's fields. Any read takes "a.eml#b.pdf" for an attachment."""
        return self._read(path, Content.json)

    @action(effect="read", tags=["read"])
    def read_table(
        self,
        path: str,
        columns: dict[str, Kind] | None = None,
        sheet: str | None = None,
        doubtful_totals: Doubtful | None = None,
    ) -> list[dict[str, Any]]:
        """The rows of a CSV, workbook, JSON, YAML, HTML or parquet table. Without `columns`, every cell is text.

        Prefer `columns={"vendor": "text", "total": "decimal", "due": "date"}`: it picks columns, reads local
        formats and drops (sub)total rows. Money is "decimal" (a Decimal). Dates are YYYY-MM-DD.
        An empty number or date is None.
        """
        content, marked = self._open(path)
        with about(path, untrusted=marked):
            sheets = content.sheets(sheet)
            del content  # The rows of a large file need the memory of its bytes.
            return untrusted_if(marked, read_records(sheets, columns, sheet, doubtful_totals))

    @action(effect="write", tags=WRITE, idempotent=True)
    def write_file(self, path: str, content: str) -> None:
        """Create or replace a text file, making folders as needed."""
        with about(path):
            output.check_text(path, content)
            self._editor().write(path, content.encode())

    @action(effect="write", tags=WRITE)
    def append_file(self, path: str, content: str) -> None:
        """Add text to the end of a file, or create it. Safe in parallel."""
        with about(path):
            output.check_text(path, content)
            self._append(path, lambda data: editing.append(data, content, self.code_page))

    @action(effect="write", tags=WRITE, idempotent=True)
    def write_json(self, path: str, value: Any) -> None:
        """Create or replace a JSON file."""
        with about(path):
            self.write_file(path, output.json_text(path, value))

    @action(effect="write", tags=WRITE, idempotent=True)
    def write_table(
        self, path: str, rows: list[dict[str, Any]], columns: list[str] | None = None, sheet: str | None = None
    ) -> None:
        """Create or replace a .csv or .tsv file, or one sheet of an .xlsx. Header: `columns`, else the keys.

        A file that exists keeps its title, separator and formulas. For date cells pass dates, not text.
        """
        with about(path):
            change = partial(
                output.with_table, path, records=rows, columns=columns, sheet=sheet, code_page=self.code_page
            )
            if output.is_workbook(path):
                self._editor().update(path, change, create=True, sheet=sheet or "")
            else:
                self._editor().rewrite(path, change)

    @action(effect="write", tags=WRITE)
    def append_rows(self, path: str, rows: list[dict[str, Any]], sheet: str | None = None) -> None:
        """Add rows to a .csv or .xlsx table, or create it. Keeps formats, formulas and totals. Safe in parallel."""
        with about(path):
            self._append(path, lambda data: output.with_rows_added(path, data, rows, sheet, self.code_page))

    @action(effect="write", tags=WRITE, idempotent=True)
    def update_rows(
        self, path: str, rows: list[dict[str, Any]], key: str | list[str], sheet: str | None = None
    ) -> None:
        """Change cells of a .csv or .xlsx table. Each row gives its `key` columns and the new values. Keeps formats."""
        keys = [key] if isinstance(key, str) else key
        with about(path):
            self._editor().update(
                path, lambda data: output.with_rows_updated(path, data, rows, keys, sheet, self.code_page)
            )

    @action(effect="write", tags=WRITE, idempotent=True)
    def set_cells(self, path: str, cells: dict[str, Any], sheet: str | None = None) -> None:
        """Fill in a workbook's form with values: `{"B2": 5}`. Never count read_table's rows to find a cell."""
        with about(path):
            self._editor().update(path, lambda data: output.with_cells(path, data, cells, sheet))

    @action(effect="write", tags=WRITE, idempotent=True)
    def write_chart(
        self,
        path: str,
        rows: list[dict[str, Any]],
        kind: ChartKind,
        x: str,
        y: str | list[str],
        title: str | None = None,
    ) -> None:
        """Draw a .png or .svg chart. `x` and `y` are keys of the rows."""
        with about(path):
            self._editor().write(path, chart_bytes(path, rows, kind, x, y, title))

    @action(effect="write", tags=WRITE)
    def edit_file(self, path: str, old: str, new: str) -> None:
        """Replace `old`, which must occur exactly once in a text file, with `new`."""
        with about(path):
            output.check_text(path, new)
            self._editor().update(path, lambda data: editing.edit(data, old, new, self.code_page))

    @action(effect="write", tags=WRITE, idempotent=True)
    def copy_file(self, source: str, destination: str) -> str:
        """Copy a file or an attachment, as move_file moves one."""
        editor, (file, attachment) = self._editor(), split_attachment(source)
        with about(source):
            data, marked = editor.folder.read_for_plan(file)
        name = PurePath(file).name
        if attachment is not None:
            with about(source, untrusted=marked):
                name, data = Content.of(file, data, self.code_page).attached_file(attachment)
        with about(destination):
            return editor.create(destination, name, data, marked=marked)

    @action(effect="write", tags=WRITE)
    def move_file(self, source: str, destination: str) -> str:
        """Move or rename a file and return its new path. Never overwrites. End a folder's name with `/`."""
        with about(source):
            return self._editor().move(source, destination)

    @action(effect="write", tags=WRITE, destructive=True)
    def delete_file(self, path: str) -> None:
        """Delete one file."""
        with about(path):
            self._editor().delete(path)

    @action(effect="write", tags=["exec"])
    async def run_python(
        self, code: str, timeout: float = TIMEOUT, inputs: dict[str, Any] | None = None
    ) -> ProcessOutcome:
        """Run a Python script in the folder, with no network. A failure does not raise: check exit_code.

        Pass data as `inputs`, never inside `code`: the script has it as the dict `inputs`.
        """
        if self.read_only or self._remote:
            raise NotDone("Code runs only in a local workspace that is not read-only.")
        return await Sandbox(Path(self.path)).run(python.COMMAND, timeout, python.script_input(code, inputs or {}))

    def _folder(self) -> Folder:
        return Folder(self._remote or LocalDisk(cast(Path, self.path)), self.name)

    def _editor(self) -> FolderEditor:
        """Return an editor that records its changes for the running step, if there is one."""
        folder, step = self._folder(), current_step()
        if step is None:
            return FolderEditor(folder, self.read_only)
        return FolderEditor(folder, self.read_only, UndoLog(folder.disk, step.run_id), step.tainted)

    def _append(self, path: str, change: Callable[[bytes], bytes]) -> None:
        self._editor().update(path, change, create=True, only_adds=True)

    def _read(self, path: str, parse: Callable[[Content], T]) -> T:
        content, marked = self._open(path)
        with about(path, untrusted=marked):  # An error may quote the file.
            return untrusted_if(marked, parse(content))

    def _open(self, path: str) -> tuple[Content, bool]:
        """Return a file or an attachment, and whether it is marked as untrusted."""
        file, attachment = split_attachment(path)
        with about(path):
            data, marked = self._folder().read_for_plan(file)
        with about(path, untrusted=marked):
            content = Content.of(file, data, self.code_page)
            return content if attachment is None else content.attachment(attachment), marked

    def _search(self, folder: Folder, path: str, query: str) -> Iterator[SearchHit]:
        try:
            content = Content.of(path, folder.read(path), self.code_page)
            lines = content.text(raw=content.suffix in HTML).split("\n")
        except (OSError, ValueError):
            return  # Pictures and the like lie among the files of most folders.
        for number, line in enumerate(lines, 1):
            if (place := line.lower().find(query)) >= 0:
                start = max(0, min(place - MATCH_CHARACTERS // 2, len(line) - MATCH_CHARACTERS))
                yield SearchHit(path=path, line=number, text=line[start : start + MATCH_CHARACTERS])
