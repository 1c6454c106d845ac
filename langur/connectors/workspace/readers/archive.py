"""The ZIP packages that Office and OpenDocument files are."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from langur.connectors.workspace.sheet import Unreadable

MAX_UNPACKED_BYTES = 2**30
ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # .doc, .xls, .ppt, and any Office file with a password
HAS_PASSWORD = "is protected by a password. Save a copy without one."


@contextmanager
def open_package(data: bytes) -> Iterator[zipfile.ZipFile]:
    """Open a package, and check its size. A file of an older format opens as one with no parts."""
    if not data.startswith(ZIP_SIGNATURE):
        with zipfile.ZipFile(io.BytesIO(), "w") as empty:
            yield empty
        return
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        check_unpacked_size(package)
        yield package


def check_unpacked_size(package: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"unpacks to over {MAX_UNPACKED_BYTES // 2**20:,} MB, which is the limit. Split it.")


def with_parts(package: zipfile.ZipFile, changed: dict[str, bytes]) -> bytes:
    """Return a copy of a package in which these parts are replaced."""
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for part in dict.fromkeys(package.namelist()):
            target.writestr(part, changed.get(part) or package.read(part))
    return copy.getvalue()
