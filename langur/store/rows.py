"""How a run's entries are kept as rows, and checked when they are read back."""

from hashlib import sha256
from zlib import crc32

from langur.errors import StoreError

Row = tuple[int, int, bytes]  # an entry's number, checksum and body


def title_of(task: str) -> str:
    return task[:500].replace("\0", "?").encode(errors="replace").decode()


def row_of(number: int, entry: str) -> Row:
    body = entry.encode()
    return number, crc32(body), body


def entries_of(store: object, run: str, start: int, rows: list[Row], blobs: dict[str, bytes], count: int) -> list[str]:
    """Return the entries, if none is missing or altered. The run is known to have at least `count`."""
    whole = start + len(rows) >= count and all(
        number == expected and isinstance(body, bytes) and checksum == crc32(body)
        for expected, (number, checksum, body) in enumerate(rows, start)
    )
    if not whole or any(sha256(blob).hexdigest() != name for name, blob in blobs.items()):
        raise StoreError(f"The store {store} is damaged: part of the run {run!r} is missing or altered.")
    return [body.decode() for _, _, body in rows]
