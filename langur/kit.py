"""What an agent has to work with: connectors, actions and workers, some of them known only by name."""

import asyncio
import atexit
import logging
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import Any

from langur import registry
from langur.actions import Action
from langur.behavior import Assume, Execute, Plan, Worker
from langur.catalog import Catalog
from langur.connector import Connector
from langur.errors import LangurError, LoadError
from langur.saving import Document
from langur.saving.equipment import SavedAction, SavedConnector
from langur.threads import wait_for

log = logging.getLogger("langur")
_BUILT_IN = {registry.address(kind): kind for kind in (Assume, Plan, Execute)}
_users: Counter[int] = Counter()  # how many agents have each connector open
_open: dict[int, Connector] = {}


class Kit:
    def __init__(self) -> None:
        self.things: dict[str, Connector | Action] = {}
        self.workers: list[Worker] = []
        self._saved: dict[str, SavedConnector | SavedAction] = {}
        self._saved_workers: list[str] = []
        self._source = ""
        self._opened: list[Connector] = []
        self._catalog: tuple[Any, Catalog] | None = None

    def add(self, thing: Any) -> None:
        if isinstance(thing, Worker):
            self.workers.append(thing)
            return
        if isinstance(thing, type):
            raise LangurError(f"use() takes an instance, not the class: write {thing.__name__}(...).")
        if not isinstance(thing, Connector | Action):
            if any(kind.__module__.startswith("langchain_core.") for kind in type(thing).__mro__):
                self.add(import_module("langur.connectors.langchain").adapt(thing))
                return
            if not callable(thing):
                raise LangurError(
                    f"use() takes connectors, functions, actions, behaviors and workers, not {thing!r:.80}."
                )
            thing = Action.from_function(thing)
        elif isinstance(thing, Connector):
            list(thing.actions())  # a hint that cannot be read fails here, not in the middle of a run
        known = self.things.setdefault(thing.name, thing)
        if getattr(known, "function", known) is not getattr(thing, "function", thing):
            raise LangurError(f"This agent already has something called {thing.name!r}. Give one of them a name=.")

    def copy(self) -> "Kit":
        kit = Kit()
        kit.things, kit.workers, kit._saved = dict(self.things), list(self.workers), dict(self._saved)
        kit._saved_workers, kit._source, kit._catalog = self._saved_workers, self._source, self._catalog
        return kit

    def expect(self, document: Document, source: str) -> None:
        """Note what a saved agent used. Whatever is added under the same name takes its place."""
        self._saved = {one.name: one for one in document.connectors} | {one.name: one for one in document.actions}
        self._saved_workers, self._source = document.workers, source

    def described(self) -> dict[str, Any]:
        """The fields of a `Document`."""
        saved = self._saved | {
            name: SavedConnector.of(thing) if isinstance(thing, Connector) else SavedAction.of(thing)
            for name, thing in self.things.items()
        }
        workers = [*self._saved_workers, *(registry.address(type(worker)) for worker in self.workers)]
        return {
            "workers": list(dict.fromkeys(workers)),
            "connectors": [one for one in saved.values() if isinstance(one, SavedConnector)],
            "actions": [one for one in saved.values() if isinstance(one, SavedAction)],
        }

    def bind(self) -> None:
        """Find all that the saved agent used, or say at once what is missing."""
        missing = []
        for name in [name for name in self._saved if name not in self.things]:
            try:
                self.things[name] = self._saved[name].bind()
            except LangurError as error:
                missing.append(str(error))
        present = {kind.__qualname__ for worker in self.workers for kind in type(worker).__mro__}
        for address in self._saved_workers:
            if (title := address.partition(":")[2]) in present:
                continue
            if address in _BUILT_IN:
                self.workers.append(_BUILT_IN[address]())
            else:
                missing.append(f"the worker {title!r}")
        if missing:
            raise LoadError(
                f"{self._source} needs:\n" + "".join(f"- {line}\n" for line in missing) + "Import the module that "
                "defines each, or pass them in: Langur.load(path, use=[...])."
            )

    @property
    def connectors(self) -> list[Connector]:
        return [thing for thing in self.things.values() if isinstance(thing, Connector)]

    async def open(self) -> Catalog:
        """Open the connectors, side by side, and list what they offer."""
        opening = [one for one in self.connectors if type(one).open is not Connector.open]
        for connector in self.connectors:
            if type(connector).close is not Connector.close and not any(one is connector for one in self._opened):
                self._opened.append(connector)
                _users[id(connector)] += 1
                _open[id(connector)] = connector
        for outcome in await asyncio.gather(*(one.open() for one in opening), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        catalog = Catalog.of(self.things.values())
        # The same catalog as last time, if it is the same, spares compiling the plans again.
        key = [(name, action.function, action.signature.parameters) for name, action in catalog.actions.items()]
        if (
            self._catalog is None
            or self._catalog[0] != key
            or any(a is not b for a, b in zip(self._catalog[1].connectors.values(), self.connectors, strict=False))
        ):
            self._catalog = key, catalog
        return self._catalog[1]

    async def close(self) -> None:
        """Close the connectors that no other agent has open."""
        opened, self._opened = self._opened, []
        for connector in reversed(opened):
            _users[id(connector)] -= 1
            if _users[id(connector)] <= 0:
                await _close(connector)


async def _close(connector: Connector) -> None:
    del _users[id(connector)]
    _open.pop(id(connector), None)
    try:
        await connector.close()
    except Exception:
        log.exception("%s could not be closed", connector.name)


@atexit.register
def _close_all() -> None:
    """A run that was left paused or waiting still has its connectors open."""
    for connector in list(_open.values()):
        with suppress(RuntimeError):
            wait_for(lambda: asyncio.wait_for(_close(connector), 10))  # noqa: B023
