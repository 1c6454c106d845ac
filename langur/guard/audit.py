"""The audit trail: each entry's hash covers the one before it, and the store remembers the last."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

from langur.errors import LangurError, StoreError
from langur.guard.store import GuardStore, Ledger, Row
from langur.system.files import write_atomically

_GENESIS = "GENESIS"
_HEAD = "audit head"
_ANCHOR = re.compile(rf"(\d{{1,18}}):([0-9a-f]{{64}}|{_GENESIS})")
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_PAGE = 1000
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class AuditError(StoreError):
    """The audit trail is not as it was written."""


@dataclass(frozen=True)
class Entry:
    """One decision in the audit trail.

    Attributes:
        number: Its place in the trail, from 1.
        time: When it was made, as ISO text in UTC.
        action: The action's name.
        arguments: Its arguments, masked and cut to about 4,000 characters.
        outcome: A word such as "allowed", "approved", "blocked" or "rate_limited".
        reason: Why, for a person to read.
        policy: The name of the policy or rule that decided.
        user: The user that `acting_as` named.
        cost: What was booked, in US dollars.
    """

    number: int
    time: str
    action: str
    arguments: dict[str, Any]
    outcome: str
    reason: str | None = None
    policy: str | None = None
    user: str | None = None
    cost: float = 0.0


def _link(body: str, previous: str) -> str:
    return sha256((body + previous).encode()).hexdigest()


def _head(ledger: Ledger) -> tuple[int, str]:
    found = _ANCHOR.fullmatch(ledger.get(_HEAD) or f"0:{_GENESIS}")
    if not found:
        raise AuditError("The record of the audit's last entry is damaged.")
    return int(found[1]), found[2]


def append(ledger: Ledger, now: int, fields: dict[str, Any]) -> None:
    """Add an entry with these of `Entry`'s fields, which are already masked."""
    count, previous = _head(ledger)
    time = datetime.fromtimestamp(now / 1e9, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    body = _compact({"number": count + 1, "time": time, **fields})
    link = _link(body, previous)
    ledger.append((count + 1, body, link))
    ledger.put(_HEAD, f"{count + 1}:{link}")


class Audit:
    """A guard's audit trail: `guard.audit`. It has a length, and you can loop over its entries."""

    def __init__(self, store: GuardStore) -> None:
        self._store = store

    def __len__(self) -> int:
        with self._store.transaction(write=False) as ledger:
            return _head(ledger)[0]

    def __iter__(self) -> Iterator[Entry]:
        return self.entries()

    def entries(self, *, last: int | None = None) -> Iterator[Entry]:
        """Give the entries, oldest first. Reading does not verify them.

        Args:
            last: Give only this many of the latest.
        """
        count = len(self)
        return map(_entry, self._rows(0 if last is None else max(count - last, 0), count))

    def anchor(self) -> str:
        """Return a short text that stands for the trail so far. Keep it where the store's writers cannot reach."""
        with self._store.transaction(write=False) as ledger:
            return "{}:{}".format(*_head(ledger))

    def verify(self, anchor: str | None = None) -> bool:
        """Return True if the trail is as it was written. Otherwise raise AuditError.

        Args:
            anchor: What `anchor()` returned earlier. The trail must then also begin as it did at that time.
        """
        for _ in self._verified(anchor):
            pass
        return True

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write the trail as grimdall's audit.json, and return the number of entries.

        The export has hashes of its own, so a trail that does not verify is refused.

        Args:
            path: The file to write.
        """
        lines, previous = [], _GENESIS
        for row in self._verified(None):
            payload = _for_grimdall(_entry(row))
            link = _link(_compact(payload), previous)
            lines.append(_compact(payload | {"previous_hash": previous, "current_hash": link}))
            previous = link
        try:
            write_atomically(Path(path), ("[\n" + ",\n".join(lines) + "\n]\n").encode())
        except OSError as error:
            raise LangurError(f"The audit cannot be written to {path}: {error.strerror}.") from None
        return len(lines)

    def _rows(self, after: int, until: int) -> Iterator[Row]:
        while after < until:
            with self._store.transaction(write=False) as ledger:  # a page at a time, so that calls go on meanwhile
                page = ledger.rows(after, _PAGE)
            yield from (row for row in page if row[0] <= until)
            after = page[-1][0] if page else until

    def _verified(self, anchor: str | None) -> Iterator[Row]:
        known = _ANCHOR.fullmatch(f"0:{_GENESIS}" if anchor is None else anchor.strip())
        if not known:
            raise LangurError(f"{anchor!r} is not an anchor. Pass what audit.anchor() returned.")
        with self._store.transaction(write=False) as ledger:
            count, last = _head(ledger)
            if ledger.rows(count, 1):
                raise AuditError(f"The audit should end at entry {count:,}, but goes on.")
        seen, previous, anchored = 0, _GENESIS, int(known[1])
        for seen, row in enumerate(self._rows(0, count), 1):
            number, body, link = row
            if number != seen:
                raise AuditError(f"Entry {seen:,} of the audit was removed.")
            if link != _link(body, previous):
                raise AuditError(f"Entry {seen:,} of the audit was edited or moved.")
            if number == anchored and link != known[2]:
                raise AuditError(f"The audit was rewritten at or before entry {seen:,}: it does not fit the anchor.")
            previous = link
            yield row
        if seen < (expected := max(count, anchored)):
            raise AuditError(f"The audit's tail was cut: it ends at entry {seen:,} of {expected:,}.")
        if previous != last:
            raise AuditError("The audit's last entry was replaced.")


def _entry(row: Row) -> Entry:
    try:
        return Entry(**json.loads(row[1]))
    except (ValueError, TypeError):
        raise AuditError(f"Entry {row[0]:,} of the audit cannot be read.") from None


def _for_grimdall(entry: Entry) -> dict[str, Any]:
    # Its format allows no further keys, so the user and the cost go into the reason.
    notes = entry.reason, entry.user and f"[user {entry.user}]", entry.cost and f"[cost {entry.cost}]"
    payload = {
        "id": str(entry.number),
        "timestamp": entry.time,
        "tool": entry.action,
        "arguments_masked": _portable(entry.arguments),
        "decision": entry.outcome,
        "reason": " ".join(str(note) for note in notes if note) or None,
        "policy_matched": entry.policy,
    }
    return {key: value for key, value in payload.items() if value is not None}


def _portable(value: Any) -> Any:
    """JSON that Python and JavaScript write alike, since grimdall has a verifier in each."""
    if isinstance(value, dict):  # JavaScript puts keys that look like array indices first
        keys = sorted(value, key=lambda key: min(int(key), 2**32 - 1) if _INDEX.fullmatch(key) else 2**32 - 1)
        return {key: _portable(value[key]) for key in keys}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    if isinstance(value, float):
        if "e" in repr(value) or abs(value) >= 2**53:
            return repr(value)
        return int(value) if value.is_integer() else value
    return value
