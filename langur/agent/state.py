"""An agent's state between runs: its graph, components and options, and who may change them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuid2 import create_id

from langur.agent.binding import bind_components, describe_components, required_permissions
from langur.agent.components import Components
from langur.agent.options import resolve_options
from langur.agent.rerun import fresh_graph
from langur.agent.stored import StoredRun
from langur.errors import Conflict, LoadError
from langur.graph import CognitionGraph
from langur.graph.events import Configured, RunBegun, Trusted
from langur.graph.nodes import RunState
from langur.runtime.guard_chain import GuardChain, describe_guard
from langur.runtime.journal import Journal
from langur.runtime.signals import Signal
from langur.saving import Document, Options
from langur.saving.foreign import strip_privileges
from langur.saving.plan_file import read_document
from langur.store import Store
from langur.system.advice import advice

if TYPE_CHECKING:
    from langur.guard import Guard


class AgentState:
    def __init__(
        self,
        components: Components,
        chosen: Options,
        guard: "Guard | None",
        store: Store | None,
        run_id: str | None,
        *,
        trust: bool,
    ) -> None:
        self.components, self.chosen, self.guard, self.store, self.trust = components, chosen, guard, store, trust
        self.journal = Journal(CognitionGraph.of(RunState(id=run_id or create_id())))
        self.saved = Options()
        self.loaded_plan = False
        self.copied_as: str | None = None  # its id in a file that was saved after it began, which may be continued too
        self._busy = threading.Lock()
        self._new_id: str | None = None

    @property
    def graph(self) -> CognitionGraph:
        return self.journal.graph

    @property
    def run_id(self) -> str:
        return self._new_id or self.graph.run.id

    @property
    def is_foreign(self) -> bool:
        return self.graph.run.foreign is not None and not self.trust

    @property
    def options(self) -> Options:
        return resolve_options(self.chosen, self.saved, foreign=self.is_foreign)

    def load(self, text: str | bytes, name: str, folder: Path | None, confine: bool, run_id: str | None) -> None:
        document, sealed = read_document(text, name)
        if confine:
            document.connectors, document.actions, document.members, document.model = [], [], {}, None
            document.models = {}
            sealed = self.trust = False
        document.resolve_paths(folder or Path.cwd())
        if self.trust:
            document.run.foreign = None
        elif not sealed:
            strip_privileges(document, folder)
        document.run.options = None
        self.journal.graph, self.saved = document.graph(name), document.options
        self.components.set_saved(document, name)
        self.loaded_plan = Signal.PLAN_DONE(self.graph)
        # A foreign file must not name its run either: the id leads to a store's run and to files kept for undo.
        is_new = self.graph.run.now is None or (not sealed and not self.trust)
        self._new_id = run_id or (create_id() if is_new else None)
        self.copied_as = None if self.graph.run.now is None else self.graph.run.id

    def saved_text(self, folder: Path | None = None) -> str:
        document = self.document(folder)
        if self.graph.run.now is not None:
            self.copied_as = self.copied_as or document.run.id
        return document.to_json()

    def document(self, folder: Path | None = None) -> Document:
        document = Document.of(self.graph, self._kept_options(), describe_components(self.components))
        document.run = replace(document.run, options=None)
        if self.is_foreign and self._new_id:
            document.run = replace(document.run, id=self._new_id)
        if not self.is_foreign:
            document.run = replace(document.run, foreign=None)
        document.relativize_paths(folder)
        return document

    def fresh(self, *, forget: bool) -> "AgentState":
        state = AgentState(self.components.copy(), self.chosen, self.guard, self.store, None, trust=self.trust)
        state.journal.graph = fresh_graph(self.graph, state.run_id, forget=forget)
        state.saved, state.loaded_plan = self.saved, self.loaded_plan
        return state

    def guards(self) -> GuardChain:
        return GuardChain(self.guard, self.saved.guard, foreign=self.is_foreign)

    def bind(self) -> None:
        """Find what the agent was saved with, unless it is foreign and asks for too much."""
        if self.is_foreign and (
            asked := required_permissions(self.components, self.graph.run.foreign or "", self.graph.run.secrets)
        ):
            why = "was not saved by you, or was changed since"
            if self.graph.run.from_plan_file:
                why = "is a plan file, which is never trusted by itself"
            raise LoadError(
                f"{self.components.source} {why}. It asks for:\n"
                + "".join(f"- {line}\n" for line in asked)
                + advice(
                    python="Read its plan. Then load it with trust=True, or pass in your own with use=[...].",
                    command="Read its plan. Then pass --trust, or give your own with --workspace, --use and --import.",
                )
            )
        bind_components(self.components)

    def begin(self) -> None:
        """Make ready for a run, as its owner."""
        if self._new_id:
            self.journal.emit(RunBegun(self._new_id))
            self._new_id = None
        if self.trust and self.graph.run.foreign is not None:
            self.journal.emit(Trusted())
        if self.journal.store and (options := self._kept_options()) != self.saved:
            self.journal.emit(Configured(vars(options)))
            self.saved = options
        if self.store and not self.journal.store:
            document = self.document()
            document.run.reviewed |= self.loaded_plan
            self.journal.begin(self.store, document)

    @contextmanager
    def owning(self, *, if_stored: bool = False) -> Iterator[None]:
        """Be the only one who changes this run, in this process and in any other.

        With `if_stored`, a run that is not in its store yet stays a draft of this agent's own.
        """
        store = self.journal.store if if_stored else self.store
        if not self._busy.acquire(blocking=False):
            raise Conflict("This agent is running. Wait for it, close its stream, or use fresh() for a run of its own.")
        try:
            with store.own(self.run_id) if store else nullcontext():
                if store:
                    self.catch_up()
                yield
                self.journal.flush()
        finally:
            self._busy.release()

    def catch_up(self) -> bool:
        """Take in what others have committed to this run. Says whether there was anything."""
        store, journal, run_id = self.store, self.journal, self.run_id
        if store is None or (journal.entries and not store.read(run_id, journal.entries)[0]):
            return False
        if (stored := StoredRun.read(store, run_id)) is None:
            return False
        if not journal.entries and self.graph.roots:
            stored.check_same(self.graph)
        journal.take_over(stored.journal)
        self.components.set_saved(stored.document, stored.name)
        self.saved = Options(**changed) if (changed := self.graph.run.options) else stored.document.options
        self._new_id = None
        return True

    def _kept_options(self) -> Options:
        options = self.options
        if self.guard is None:
            return options
        return replace(options, guard=describe_guard(self.guard, options.guard if self.is_foreign else None))
