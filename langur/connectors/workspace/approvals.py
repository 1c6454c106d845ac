"""Decide when untrusted data would choose a file that it may not choose unasked."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from langur.connector import UNKNOWN
from langur.connectors import untrusted_files
from langur.connectors.workspace.folder import Folder
from langur.connectors.workspace.formats import split_attachment

_PATHS = ("path", "pattern", "source", "destination")
_OVERWRITING = {"write_file", "write_json", "write_table", "write_chart", "edit_file", "set_cells", "update_rows"}
_APPENDING = {"append_file", "append_rows"}
FILE_READS = {"read_file", "read_image", "read_json", "read_table", "list_sheets", "file_info"}


def reasons_to_ask(
    folder: Folder, action: str, arguments: Mapping[str, Any], untrusted: Collection[str]
) -> Iterator[str]:
    for name in _PATHS:
        if name not in untrusted or name not in arguments:
            continue
        path = arguments[name]
        if path is UNKNOWN:
            yield f"untrusted data chooses its {name}, which may be a hidden file, a key or a file that exists"
        elif isinstance(path, str):
            yield from _reasons_for_path(folder, action, path)
    if action == "write_table" and "sheet" in untrusted:
        path = arguments.get("path")
        if not isinstance(path, str) or _exists(folder, path):
            yield "untrusted data chooses the sheet to overwrite"


def may_be_marked(folder: Folder, action: str, arguments: Mapping[str, Any]) -> bool:
    """Whether an action's result may be untrusted because of the marks that files have now."""
    if not untrusted_files.exist():
        return False
    with suppress(OSError, ValueError):  # The action itself will fail.
        path, pattern = arguments.get("path"), arguments.get("pattern", "**/*")
        if action in FILE_READS and isinstance(path, str):
            return folder.is_marked(split_attachment(path)[0])
        if action in ("list_files", "search_files") and isinstance(pattern, str):
            return any(name in folder.marks or folder.is_marked(name) for name in folder.matching(pattern))
        if action in {*FILE_READS, "list_files", "search_files", "run_python"}:
            return bool(folder.marks.paths)
    return False


def _reasons_for_path(folder: Folder, action: str, path: str) -> Iterator[str]:
    with suppress(OSError, ValueError):  # The action itself will refuse such a path.
        if folder.is_private(path) or folder.is_private(split_attachment(path)[0]):
            yield f"untrusted data names {path[:200]!r}, which is hidden or may hold keys"
        elif action in _OVERWRITING and folder.exists(path):
            yield f"untrusted data chooses {path[:200]!r}, which exists, to overwrite"
        # Adding to what untrusted data has written before destroys nothing.
        elif action in _APPENDING and folder.exists(path) and not folder.is_marked(path):
            yield f"untrusted data chooses {path[:200]!r}, which exists, to add to"


def _exists(folder: Folder, path: str) -> bool:
    try:
        return folder.exists(path)
    except (OSError, ValueError):
        return False
