"""The front door."""

import asyncio
import logging
import os
import re
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, get_args

from cuid2 import create_id

from langur.answers import check_answer
from langur.behavior import AgentBehavior, Execute, Plan, Task, Worker
from langur.budget import Budget
from langur.errors import Conflict, LangurError, LoadError
from langur.files import write_atomically
from langur.graph import CognitionGraph, nodes
from langur.graph.events import Answered, Drafted, Event, RunBegun, TaskAdded
from langur.graph.nodes import Request
from langur.journal import Journal, Listener
from langur.kit import Kit
from langur.llm import LLMConfig, Model
from langur.reuse import check_inputs, fresh_graph
from langur.runtime import Runtime, Until
from langur.saving import Document, Options
from langur.session import Result, drive
from langur.signals import Signal
from langur.store import Store, open_store
from langur.terminal import at_terminal
from langur.threads import call_on, wait_for
from langur.values import digest
from langur.work import Keepsakes, Repair, Run

MAX_CONCURRENCY = 32
PathLike = str | os.PathLike[str]
log = logging.getLogger("langur")


class Langur:
    """An agent: it plans a task once, then runs the plan as a graph that can be paused, saved and resumed."""

    def __init__(
        self,
        instructions: str | None = None,
        behavior: AgentBehavior | Worker | None = None,
        llm_config: LLMConfig | Model | None = None,
        *,
        plan: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        repair: Repair | None = None,
        budget: Budget | None = None,
        store: PathLike | Store | None = None,
        run_id: str | None = None,
        max_concurrency: int | None = None,
        interactive: bool | None = None,
        _saved: tuple[Document, str] | None = None,
    ) -> None:
        if repair not in (None, *get_args(Repair)):
            raise LangurError(f"repair={repair!r} is not a mode. Use 'auto', 'ask' or 'off'.")
        if max_concurrency is not None and max_concurrency < 1:
            raise LangurError("max_concurrency must be at least 1.")
        if isinstance(llm_config, str):
            llm_config = LLMConfig.parse(llm_config)
        self._model, self._interactive = llm_config, interactive
        self._options = Options(
            repair=repair, budget=asdict(budget) if budget else None, max_concurrency=max_concurrency
        )
        self._kit, self._kept, self._busy = Kit(), Keepsakes(), threading.Lock()
        self._journal = Journal(CognitionGraph())
        self._store = open_store(store) if store is not None else None
        self._runtime: Runtime | None = None
        self._new_id: str | None = None
        self._loaded, self._declared = False, 0
        self.graph.run.id = run_id or create_id()
        if _saved:
            self._adopt(*_saved)
            self._declared, self._loaded = len(self.graph.roots), Signal.PLAN_DONE(self.graph)
            self._new_id = run_id or (create_id() if self.graph.run.now is None else None)
        continued = self._catch_up() if run_id or _saved else False
        self._give_inputs(inputs, settled=continued or self.graph.run.now is not None)
        self._give_work(instructions, behavior, plan, continued=continued)

    def use(self, *things: Any) -> Self:
        """Add connectors, functions, actions, behaviors, workers and tasks."""
        for thing in things:
            if isinstance(thing, AgentBehavior | list | tuple):
                self.use(*thing.parts if isinstance(thing, AgentBehavior) else thing)
            elif isinstance(thing, Task):
                self._add_task(thing.goal)
            else:
                self._kit.add(thing)
                self.use(*thing.tasks if isinstance(thing, Plan) else ())
        return self

    def on(self, listener: Listener) -> Self:
        """Call `listener` with each event, on the run's event loop, once the event is committed."""
        self._journal.listeners.append(listener)
        return self

    # Running

    def run(self, until: Until | None = None) -> Result:
        """Work until every task is done, the signal holds, or only a person's answer can help."""
        return wait_for(lambda: self.arun(until), self._wind_down)

    async def arun(self, until: Until | None = None) -> Result:
        if until is not None and not callable(until):
            raise LangurError(f"until={until!r} is not a Signal or a function of the graph.")
        with self._owning():
            if not self.graph.roots:
                raise LangurError('This agent has no task. Give it one: Langur("Grade quizzes").')
            if Signal.EXECUTE_DONE(self.graph):
                log.warning("This run is finished, so here is its result. Use agent.fresh().run() to run it again.")
                return Result.of(self.graph)
            self._kit.bind()
            result = None
            try:
                result = await self._drive(until)
                return result
            finally:
                self._runtime = None
                if result is None or result.status == "done":
                    await self._kit.close()

    async def stream(self, until: Until | None = None) -> AsyncIterator[Event]:
        """Run, giving each event as it happens. `agent.result` has the outcome afterwards."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        self.on(events.put_nowait)
        running = asyncio.ensure_future(self.arun(until))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await running
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            self._journal.listeners.remove(events.put_nowait)

    def close(self) -> None:
        """Close the connectors of a run that is paused or waiting. A run that ends closes its own."""
        wait_for(self._kit.close)

    async def _drive(self, until: Until | None) -> Result:
        catalog, options = await self._kit.open(), self._options
        if self._new_id:
            self._journal.emit(RunBegun(self._new_id))
            self._new_id = None
        if self._store and not self._journal.store:
            self._journal.begin(self._store, self._document(None))
        reviewed = self._loaded or self.graph.run.reviewed
        run = Run(
            self._journal,
            catalog,
            self._model or (LLMConfig(**options.model) if options.model else None),
            options.repair or ("ask" if reviewed else "auto"),
            at_terminal() if self._interactive is None else self._interactive,
            self._kept,
        )
        self.graph.client_registry = lambda: run.model.client_registry()
        self._runtime = Runtime(run, self._kit.workers, until, options.max_concurrency or MAX_CONCURRENCY)
        return await drive(run, self._runtime, Budget(**options.budget or {}), reviewed=reviewed)

    def _wind_down(self) -> bool:
        if self._runtime:
            self._runtime.wind_down()
        return self._runtime is not None

    # Looking, and stepping in

    @property
    def graph(self) -> CognitionGraph:
        return self._journal.graph

    @property
    def run_id(self) -> str:
        return self._new_id or self.graph.run.id

    @property
    def result(self) -> Result:
        """Where the run stands."""
        return Result.of(self.graph)

    @property
    def plan(self) -> str | None:
        """The plan's text. With several tasks, each plan follows a `# Task n:` line."""
        plans = [task.plan if task.draft is None else task.draft for task in self.graph.roots]
        if len(plans) == 1 or all(plan is None for plan in plans):
            return next(iter(plans), None)
        parts = enumerate(zip(self.graph.roots, plans, strict=True), 1)
        return "\n\n".join(f"# Task {n}: {' '.join(task.goal.split())}\n{plan or ''}" for n, (task, plan) in parts)

    @plan.setter
    def plan(self, text: str) -> None:
        with self._owning():
            tasks = self.graph.roots
            parts = re.split(r"(?:\n\n|^)# Task \d+:.*\n", text, flags=re.MULTILINE)[1:] if tasks[1:] else [text]
            if len(parts) != len(tasks):
                raise LangurError(f"This agent has {len(tasks)} tasks. Keep one `# Task n:` line above each plan.")
            for task, part in zip(tasks, parts, strict=True):
                if part != task.plan or task.draft is not None:
                    self._journal.emit(Drafted(task.id, part))

    @property
    def requests(self) -> list[Request]:
        """What the run waits for a person to settle."""
        return self.graph.requests()

    def answer(self, id: str, value: Any, *, result: Any = None, reason: str | None = None) -> Self:
        """Settle a request. `result` goes with "done" for a step in doubt, and `reason` with a refusal."""

        def settle() -> None:
            request = next((one for one in self.graph.requests() if one.id == id), None)
            if request is None:
                raise Conflict(f"No request {id!r} is waiting: it was answered already, or never made.")
            answer, detail = check_answer(request, value, reason if result is None else result)
            self._journal.emit(Answered(request.kind, request.node, answer, detail))
            self._journal.flush()
            if self._runtime:
                self._runtime.wake()

        if runtime := self._runtime:
            call_on(runtime.loop, settle)
        else:
            with self._owning():
                settle()
        return self

    def fresh(self, inputs: Mapping[str, Any] | None = None, *, forget: bool = False) -> Self:
        """A new run of the same plan. It reuses this run's model replies where it can, unless told to forget."""
        agent = type(self)(llm_config=self._model, store=self._store, interactive=self._interactive)
        agent._journal.graph = fresh_graph(self.graph, agent.run_id, inputs, forget=forget)
        agent._kit, agent._options, agent._loaded = self._kit.copy(), self._options, self._loaded
        agent._kept.programs, agent._declared = self._kept.programs, len(self.graph.roots)
        agent._journal.listeners += self._journal.listeners
        return agent

    def undo(self) -> list[str]:
        """Put back the files that this run changed, and name them."""
        with self._owning():
            self._kit.bind()
            return [name for connector in reversed(self._kit.connectors) for name in connector.undo(self.run_id)]

    # Saving

    def save(self, path: PathLike) -> None:
        path = Path(path).expanduser().resolve()
        text = self._between_jobs(lambda: self._document(path.parent).to_json())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
        except OSError as error:
            raise LangurError(f"The agent cannot be saved to {path}: {error.strerror}.") from None

    def to_json(self) -> str:
        return self._between_jobs(lambda: self._document(None).to_json())

    @classmethod
    def load(cls, path: PathLike, *, use: Any = (), **options: Any) -> Self:
        """Read a saved agent. Nothing is imported, called or connected until it runs."""
        try:
            text = (file := Path(path).expanduser().resolve()).read_bytes()
        except OSError as error:
            raise LoadError(f"{path} cannot be read: {error.strerror}.") from None
        return cls._open(text, str(path), file.parent, use, options)

    @classmethod
    def from_json(cls, text: str | bytes, *, use: Any = (), **options: Any) -> Self:
        return cls._open(text, "The text", Path.cwd(), use, options)

    @classmethod
    def _open(cls, text: str | bytes, name: str, folder: Path, use: Any, options: dict[str, Any]) -> Self:
        document = Document.from_json(text, name)
        document.connectors = [one.arriving(folder) for one in document.connectors]
        return cls(_saved=(document, name), **options).use(use)

    def _document(self, folder: Path | None) -> Document:
        model = self._options.model
        if isinstance(self._model, LLMConfig):
            model = self._model.without_secrets().model_dump(mode="json")
        document = Document.of(self.graph, options=replace(self._options, model=model), **self._kit.described())
        document.connectors = [one.leaving(folder) for one in document.connectors]
        return document

    def _between_jobs(self, look: Any) -> str:
        text: str = call_on(self._runtime.loop, look) if self._runtime else look()
        return text

    def _adopt(self, document: Document, name: str) -> None:
        self._journal.graph = document.graph(name)
        self._kit.expect(document, name)
        chosen = {key: value for key, value in vars(self._options).items() if value is not None}
        self._options = replace(document.options, **chosen)

    # The store

    @contextmanager
    def _owning(self) -> Iterator[None]:
        """Be the only one who changes this run, in this process and in any other."""
        if not self._busy.acquire(blocking=False):
            raise Conflict("This agent is running. Wait for it to stop, or use fresh() for a run of its own.")
        try:
            with self._store.own(self.run_id) if self._store else nullcontext():
                self._catch_up()
                yield
                self._journal.flush()
        finally:
            self._busy.release()

    def _catch_up(self) -> bool:
        """Take in what others have committed to this run. Says whether there was anything."""
        if self._store is None:
            return False
        journal, run_id = self._journal, self.run_id
        if journal.entries and not self._store.read(run_id, journal.entries)[0]:
            return False
        entries, blobs = self._store.read(run_id)
        if entries:
            name = f"The run {run_id!r}"
            self._adopt(Document.from_json(entries[0], name, blobs), name)
            journal.resume(self._store, entries[1:], blobs)
            self._new_id = None
        return bool(entries)

    # Being given work

    def _give_inputs(self, inputs: Mapping[str, Any] | None, *, settled: bool) -> None:
        run = self.graph.run
        given = run.inputs | check_inputs(self.graph, inputs)
        if settled and digest(given) != digest(run.inputs):
            raise LangurError("This run began with other inputs. Use fresh(inputs) for a new run of its plan.")
        run.inputs = given

    def _give_work(self, instructions: str | None, behavior: Any, plan: str | None, *, continued: bool) -> None:
        if not isinstance(instructions, str | None):
            raise LangurError(f"The first argument is the task as text, not {instructions!r:.80}. Use behavior=.")
        if instructions is not None:
            self._add_task(instructions)
        self.use(behavior or ((Plan(), Execute()) if instructions is not None or plan is not None else ()))
        if plan is not None and not self.graph.roots:
            self._add_task("Run the given plan.")
        if plan is not None and not continued:
            self.plan, self.graph.run.given = plan, digest(plan)
        elif plan is not None and digest(plan) != self.graph.run.given and plan != self.plan:
            raise LangurError(
                f"The run {self.run_id!r} began with another plan. Assign agent.plan, or use a new run_id."
            )

    def _add_task(self, goal: str) -> None:
        if not goal.strip():
            raise LangurError("A task cannot be empty.")
        self._declared = number = self._declared + 1
        if number > len(self.graph.roots):
            with self._owning():
                prefix = f"task:{number}/" if number > 1 else ""
                self._journal.emit(TaskAdded(nodes.Task(id=f"task:{number}", goal=goal, prefix=prefix)))
        elif goal != (known := self.graph.roots[number - 1].goal):
            raise LangurError(f"The run {self.run_id!r} has another task ({known!r:.80}). Use a new run_id.")
