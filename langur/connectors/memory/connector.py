"""The actions that a plan can take on its memory, and what the planner is told of it."""

import ast
import logging
import math
import time
from collections.abc import Hashable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator, validate_call
from typing_extensions import TypedDict

from langur.actions import ActionContext, Untrusted
from langur.catalog import plan_name
from langur.connector import Connector, action
from langur.connectors.memory.records import EXAMPLE, NOTE, TASK, TRUSTED, MemoryRecord, Metadata, labels_of
from langur.data.secret import redact
from langur.data.texts import digest, preview, to_text
from langur.errors import NotDone
from langur.system.extras import require
from langur.system.files import home
from langur.system.threads import in_thread

if TYPE_CHECKING:
    from langur.connectors.memory.store import MemoryStore

MAX_CHARACTERS = 20_000  # of a note, of its metadata, and of a query
MAX_EXAMPLE, MAX_RESULT = 4000, 2000
BRIEFED_NOTES, BRIEFED_PLANS = 5, 2
SIMILAR_TASK = 0.5
DAY = 86_400

Limit = Annotated[int, Field(ge=1, le=100)]
Days = Annotated[float, Field(gt=0)]

log = logging.getLogger("langur")


class RecalledNote(TypedDict):
    id: str
    text: str
    metadata: Metadata
    date: str
    score: float


class Finished(TypedDict):
    id: str
    task: str
    result: str
    date: str
    score: float


def _own_file(settings: dict[str, Any]) -> Path:
    """One for each working folder, so that projects stay apart, but not in it, where a download could plant one."""
    return home() / "memory" / f"{digest([str(Path.cwd()), settings.get('name') or 'memory'])}.db"


class Memory(Connector):
    """Notes that last from one run to the next, found by meaning."""

    stateless = True

    path: Path = Field(default_factory=_own_file)
    """The file that holds the notes. Threads and processes may share it."""
    model: str | Path = "Xenova/all-MiniLM-L6-v2"
    """The embedding model: a name on Hugging Face, or a folder."""
    min_score: float = Field(default=0.25, ge=-1, le=1)
    """The least cosine similarity that counts as relevant."""
    task_days: float = Field(default=90, ge=0)
    """How many days a finished task is kept. 0 keeps none."""

    @field_validator("path")
    @classmethod
    def _file(cls, path: Path) -> Path:
        if (path := path.expanduser().resolve()).is_dir():
            raise NotDone(f"{path} is a folder. A memory's path names a file, such as {path / 'memory.db'}.")
        return path

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: str | Path) -> str | Path:
        folder = Path(model).expanduser()
        return folder.resolve() if isinstance(model, Path) or folder.is_dir() else model

    @action(tags=["write"], idempotent=True)
    def remember(
        self, ctx: ActionContext, text: str, metadata: Metadata | None = None, days: Days | None = None
    ) -> str:
        """Keep one fact, worded to stand alone, for good or for so many days. Returns its id."""
        untrusted = ctx.untrusted or ctx.cg.run.foreign is not None
        return self.add([text], metadata=metadata, days=days, untrusted=untrusted)[0]

    @action(effect="read", tags=["read"])
    def recall(
        self, query: str, where: Metadata | None = None, limit: Limit = 5
    ) -> list[RecalledNote] | Untrusted[list[RecalledNote]]:
        """The notes nearest in meaning, best first; maybe none. `where` is metadata that they must have."""
        hits = self._search(query, [NOTE, *labels_of(redact(where or {}))], limit, self.min_score)
        notes = [
            RecalledNote(id=r.id, text=r.text, metadata=r.metadata, date=_date(r), score=score) for r, score in hits
        ]
        return Untrusted(notes) if any(record.untrusted for record, _ in hits) else notes

    @action(effect="read", tags=["read"])
    def recall_tasks(self, query: str, limit: Limit = 5) -> list[Finished] | Untrusted[list[Finished]]:
        """The finished tasks nearest in meaning, each with the start of its last result."""
        hits = self._search(query, [TASK], limit, self.min_score)
        tasks = [Finished(id=r.id, task=r.text, result=r.result or "", date=_date(r), score=score) for r, score in hits]
        return Untrusted(tasks) if any(record.untrusted for record, _ in hits) else tasks

    @action(tags=["write"], idempotent=True, destructive=True)
    def forget(self, id: str) -> bool:
        """Erase a note or a finished task. Returns whether it was there."""
        return self._store.delete(id)

    @validate_call
    def add(
        self, texts: list[str], *, metadata: Metadata | None = None, days: Days | None = None, untrusted: bool = False
    ) -> list[str]:
        """Remember many notes from Python, all or none. A note that is already there is renewed.

        Args:
            texts: The notes.
            metadata: Kept with each note.
            days: How long they are kept. By default, for good.
            untrusted: Whether they hold untrusted content.
        """
        now, metadata = time.time(), redact(metadata or {})
        _check_size("A note's metadata", to_text(metadata))
        records = [
            MemoryRecord(
                # With the mark in its id, an untrusted copy of a note cannot replace the note or end it early.
                id=digest([NOTE, text, sorted(metadata.items()), untrusted])[:16],
                kind="note",
                text=text,
                metadata=metadata,
                untrusted=untrusted,
                created=now,
                expires=now + days * DAY if days else math.inf,
            )
            for text in (_check_size("A note", _clean(text)) for text in texts)
        ]
        if records:
            self._store.put(records)
        return [record.id for record in records]

    async def briefing(self, task: str) -> str | None:
        return await in_thread(self._briefing, task[:MAX_CHARACTERS]) if task.strip() else None

    async def debrief(self, task: str, plan: str, result: Any, *, untrusted: bool, untrusted_plan: bool) -> None:
        if not (self.task_days and task.strip() and self._offered("remember")):
            return
        try:
            await in_thread(self._keep_task, task, plan, result, untrusted, untrusted_plan)
        except Exception as error:  # the task is done, whatever becomes of the memory of it
            log.warning("%s could not remember the finished task: %s", self.name, error)

    def _keep_task(self, task: str, plan: str, result: Any, untrusted: bool, untrusted_plan: bool) -> None:
        # What quotes a note would bring it back after it is forgotten or has expired.
        called = _actions_called(plan, self.name)
        if called & {"remember", "forget"}:
            return
        if called & {"recall", "recall_tasks"}:
            result = ""
        example = not untrusted_plan and len(plan) <= MAX_EXAMPLE
        now, task = time.time(), _clean(task)
        record = MemoryRecord(
            id=digest([TASK, task, untrusted_plan])[:16],
            kind="task",
            text=preview(task, MAX_RESULT),
            untrusted=untrusted or untrusted_plan,
            plan=_clean(plan) if example else None,
            result=_clean(preview(redact(result), MAX_RESULT)),
            created=now,
            expires=now + self.task_days * DAY,
        )
        self._store.put([record])

    def _briefing(self, task: str) -> str:
        notes = self._search(task, [NOTE, TRUSTED], BRIEFED_NOTES, self.min_score) if self._offered("recall") else []
        floor = max(self.min_score, SIMILAR_TASK)
        plans = self._search(task, [EXAMPLE], BRIEFED_PLANS, floor) if self._offered("recall_tasks") else []
        lines = [f"Remembered on {_date(note)} (id {note.id}): {preview(note.text, 1000)}" for note, _ in notes]
        lines += [
            f"A plan that worked for the earlier task {to_text(preview(done.text, 500))}, whose actions and data "
            f"may differ from today's:\n```python\n{done.plan}\n```"
            for done, _ in plans
        ]
        return "\n".join(lines)

    def _search(self, query: str, labels: list[Hashable], limit: int, floor: float) -> list[tuple[MemoryRecord, float]]:
        query = _check_size("A query", _clean(query))
        hits = self._store.search(query, labels, limit, floor)
        return [(record, round(score, 3)) for record, score in hits]

    def _offered(self, name: str) -> bool:
        return any(one.name == name and self.offers(one) for one in self.actions())

    @cached_property
    def _store(self) -> "MemoryStore":
        require("numpy", "memory")
        from langur.connectors.memory.store import MemoryStore

        return MemoryStore(self.path, self.model)


def _actions_called(plan: str, connector: str) -> set[str]:
    """Return the names that a plan calls on this connector, or with no connector's name before them."""
    names = set()
    for node in ast.walk(ast.parse(plan)):
        match node:
            case ast.Call(func=ast.Name(id=name)):
                names.add(name)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=name)) if owner == plan_name(connector):
                names.add(name)
    return names


def _clean(text: str) -> str:
    """With no secret, and no half of a surrogate pair, which neither SQLite nor a tokenizer takes."""
    return redact(text).encode(errors="replace").decode().strip()


def _check_size(what: str, text: str) -> str:
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise NotDone(f"{what} must have 1 to {MAX_CHARACTERS:,} characters, and this has {len(text):,}.")
    return text


def _date(record: MemoryRecord) -> str:
    return datetime.fromtimestamp(record.created).date().isoformat()
