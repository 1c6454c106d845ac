"""The public API: the `Langur` class."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Generic, Self, get_args

from langur.agent.components import Components
from langur.agent.driver import RunDriver
from langur.agent.result import Result, ValueT
from langur.agent.state import AgentState
from langur.agent.trials import check_plan
from langur.agent.undo import undo_run
from langur.agent.work import Work
from langur.behavior import AgentBehavior, Execute, Plan, Task, Worker
from langur.catalog import plan_name
from langur.connector import Connector
from langur.data.results import ResultType
from langur.data.secret import Secret
from langur.errors import Conflict, LangurError, LoadError
from langur.graph import CognitionGraph
from langur.graph.events import Event, PreviewDecided
from langur.graph.nodes import Request
from langur.graph.plan_text import join_plans
from langur.graph.preview import Preview
from langur.llm import LLMConfig, Model
from langur.runtime.budget import Budget
from langur.runtime.context import Repair
from langur.runtime.journal import Listener
from langur.runtime.review import Review
from langur.runtime.scheduler import Until
from langur.runtime.signals import Signal
from langur.saving import Options
from langur.saving.plan_file import write_plan_file
from langur.store import Store, open_store
from langur.system.files import write_atomically
from langur.system.threads import run_sync
from langur.workers.preview.dry_run import current_preview
from langur.workers.preview.worker import PreviewFirst

if TYPE_CHECKING:
    from langur.guard import Guard

PathLike = str | os.PathLike[str]


class Langur(Generic[ValueT]):
    """An agent: it plans a task once, then runs the plan as a graph that can be paused, saved and resumed."""

    def __init__(
        self,
        instructions: str | None = None,
        behavior: AgentBehavior | Worker | None = None,
        llm_config: LLMConfig | Model | str | None = None,
        *,
        plan: str | None = None,
        inputs: Mapping[str, Any] | None = None,
        repair: Repair | None = None,
        budget: Budget | None = None,
        guard: "Guard | None" = None,
        store: PathLike | Store | None = None,
        run_id: str | None = None,
        max_concurrency: int | None = None,
        name: str | None = None,
        interactive: bool | None = None,
        trust: bool = False,
        returns: "type[ValueT] | UnionType | None" = None,
        system: str | None = None,
        models: Mapping[str, LLMConfig | Model | str] | None = None,
        batch_api: bool | None = None,
        confirm: bool | None = None,
    ) -> None:
        """Describe the work. No model or action is called until it runs.

        Args:
            instructions: The task, in plain words.
            behavior: The workers that do it. By default, `Plan` and then `Execute`.
            llm_config: The model that plans: a config, "provider/model" or a `ScriptedModel`. By default, the one that
                `LANGUR_MODEL` names, or else Anthropic's.
            plan: A plan's text, to run in place of asking a model for one.
            inputs: Values that the plan reads as `inputs.NAME`.
            repair: What follows a failure: "auto" runs the model's repaired plan, "ask" makes it a request, and "off"
                fails the run. By default "ask" if the plan was given, loaded or paused on, and otherwise "auto".
            budget: Limits for the whole run. Reaching one is a request.
            guard: Judges each call. Without one, the default rules hold, in memory.
            store: Keeps the run, so that it survives a crash: a SQLite file's path, a PostgreSQL URL or a store.
            run_id: The run's name in the store. If a run has that name already, this agent continues it.
            max_concurrency: The most steps under way at once. By default, 32.
            name: What a lead calls this agent, as a member of its team.
            interactive: Whether questions and approvals are asked at the terminal, or left as requests. By default they
                are asked if there is a terminal.
            trust: Give an agent that someone else saved all that it asks for.
            returns: The result's type: any that pydantic handles. A result that does not fit is a failure.
            system: Standing instructions, which come before the task in every prompt.
            models: Further models by name, for `think(..., model="NAME")`. The one named "think" answers any other
                `think`.
            batch_api: Send `think` through the provider's half-price batch service.
            confirm: Write nothing until a person has approved a preview.
        """
        if not isinstance(instructions, str | None):
            raise LangurError(f"The first argument is the task as text, not {instructions!r:.80}. Use behavior=.")
        if repair not in (None, *get_args(Repair)):
            raise LangurError(f"repair={repair!r} is not a mode. Use 'auto', 'ask' or 'off'.")
        if max_concurrency is not None and max_concurrency < 1:
            raise LangurError("max_concurrency must be at least 1.")
        self.name = name
        self._returns = None if returns is None else ResultType(returns)
        named = {label: _parse_model(model) for label, model in (models or {}).items()}
        components = Components(_parse_model(llm_config) if llm_config else None, named)
        options = Options(
            repair=repair,
            budget=asdict(budget) if budget else None,
            max_concurrency=max_concurrency,
            system=system,
            batch_api=batch_api,
            confirm=confirm,
        )
        opened = open_store(store) if store is not None else None
        self._adopt(AgentState(components, options, guard, opened, run_id, trust=trust), interactive)
        self._declare(instructions, behavior, plan, inputs, may_be_stored=run_id is not None)

    def _adopt(self, state: AgentState, interactive: bool | None) -> None:
        self._state, self._work = state, Work(state, self._returns)
        self._driver = RunDriver(state, self._work, self._returns, interactive)

    @classmethod
    def _from_document(
        cls, text: str | bytes, name: str, folder: Path | None, *, confine: bool, **options: Any
    ) -> Self:
        work = {key: options.pop(key, None) for key in ("instructions", "behavior", "plan", "inputs")}
        run_id = options.pop("run_id", None)
        agent = cls(**options)
        agent._state.load(text, name, folder, confine, run_id)
        agent._declare(**work, may_be_stored=True)
        return agent

    def _declare(
        self,
        instructions: str | None,
        behavior: AgentBehavior | Worker | None,
        plan: str | None,
        inputs: Mapping[str, Any] | None,
        *,
        may_be_stored: bool,
    ) -> None:
        """Give the agent its work, or check that the stored run which it continues has that same work."""
        self._work.count_tasks()
        continued = may_be_stored and self._state.catch_up()
        self._work.give_inputs(inputs or {}, settled=continued)
        if instructions is not None:
            self._work.add_task(instructions)
        self.use(behavior or ((Plan(), Execute()) if instructions is not None or plan is not None else ()))
        if plan is not None:
            self._work.give_plan(plan, continued=continued)

    def use(self, *tools: Any) -> Self:
        """Give the agent things to work with, and return it.

        Args:
            *tools: Connectors, functions, actions, LangChain tools, behaviors, workers, secrets, other agents, or lists
                of those.
        """
        components = self._state.components
        for item in tools:
            if isinstance(item, AgentBehavior | list | tuple):
                self.use(*item.parts if isinstance(item, AgentBehavior) else item)
            elif isinstance(item, Task):
                self._work.add_task(item.goal, item.context)
            elif isinstance(item, Langur):
                components.add_member(*item._as_member())
            elif isinstance(item, Secret):
                known = next((grant for grant in self.graph.run.secrets.values() if grant.name == item.name), None)
                if known is None:
                    self._work.give_inputs({item.name: item})
                components.secrets[item.name] = item
            else:
                components.add(item)
                self.use(*item.tasks if isinstance(item, Plan) else ())
        return self

    def on(self, listener: Listener) -> Self:
        """Have each event reported once it is committed, and return the agent.

        Args:
            listener: Takes the event. It is called on the run's event loop, so it should not block.
        """
        self._state.journal.listeners.append(listener)
        return self

    # Running

    def run(self, until: Until | None = None, *, max_sleep: float | None = None) -> Result[ValueT]:
        """Work until every task is done, `until` holds, or only an answer or a long sleep remains.

        Calling it again goes on from there, and repeats no finished step.

        Args:
            until: Pause once this holds: a `Signal`, or a function of the graph.
            max_sleep: The seconds of `sleep` to wait out. A longer one ends the call as "waiting". By default 60 with a
                store.

        Raises:
            PlanError: The plan was refused, and none of it ran.
            RunFailed: A step or the plan's own code failed, and was not repaired.
            ModelError: A model was needed, and none is configured or it gave no usable reply.
            Conflict: Another process is running this run.
        """
        return run_sync(lambda: self.arun(until, max_sleep=max_sleep), self._driver.wind_down)

    async def arun(self, until: Until | None = None, *, max_sleep: float | None = None) -> Result[ValueT]:
        """Do as `run` does, on the caller's event loop.

        Args:
            until: Pause once this holds: a `Signal`, or a function of the graph.
            max_sleep: The seconds of `sleep` to wait out. A longer one ends the call as "waiting". By default 60 with a
                store.
        """
        if until is not None and not callable(until):
            raise LangurError(f"until={until!r} is not a Signal or a function of the graph.")
        return await self._driver.run(until, max_sleep)

    def preview(self) -> Preview:
        """Do the plan's reads and thinks, and none of its writes. Plan first if need be.

        The next `run()` makes the writes that this lists and no others, and does not ask the model again.
        """
        return run_sync(self.apreview, self._driver.wind_down)

    async def apreview(self) -> Preview:
        """Do as `preview` does, on the caller's event loop."""
        if self.graph.roots and Signal.EXECUTE_DONE(self.graph):
            raise LangurError("This run is finished. Use agent.fresh().preview() to preview its plan again.")
        worker = PreviewFirst(self._driver.concurrency, required=False, only=True)
        result = await self._driver.run(lambda _: worker.made, None, worker)
        if worker.made is None:
            cause = result.requests[0].message if result.requests else "The agent has no plan, or was interrupted."
            raise LangurError(f"The preview is not finished. {cause}")
        return worker.made

    def approve(self, preview: Preview) -> Self:
        """Approve the calls that a preview lists, all at once. Those that it could not know still ask.

        Args:
            preview: What `preview()` last returned.
        """
        with self._state.owning():
            if preview != current_preview(self.graph):
                raise Conflict("This is not the run's latest preview. Preview it again, and approve that one.")
            self._state.journal.emit(PreviewDecided(True))
        return self

    async def stream(self, until: Until | None = None) -> AsyncIterator[Event]:
        """Run, giving each event as it happens. `agent.result` has the outcome afterwards.

        Args:
            until: Pause once this holds: a `Signal`, or a function of the graph.
        """
        events: asyncio.Queue[Event | None] = asyncio.Queue()

        def listener(event: Event) -> None:
            events.put_nowait(event)

        listener.wants_text = True  # type: ignore[attr-defined]
        self.on(listener)
        running = asyncio.ensure_future(self.arun(until))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await running
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            self._state.journal.listeners.remove(listener)

    def enter(self) -> Self:
        """Put the run in its store without running it, for another process to take up."""
        if self._state.store is None:
            raise LangurError("This agent has no store. Give it store=.")
        with self._state.owning(if_stored=True):  # only one can create a run, so that needs no owner
            self._work.require_task()
            self._state.begin()
        return self

    def close(self) -> None:
        """Close the connectors of a run that is paused or waiting. A run that ends closes its own."""
        run_sync(self.aclose)

    async def aclose(self) -> None:
        """Do as `close` does, on the caller's event loop."""
        await self._driver.close()

    # Looking

    @property
    def graph(self) -> CognitionGraph:
        """The run's tasks and steps, with their states and results."""
        return self._state.graph

    @property
    def run_id(self) -> str:
        """The run's name, in a store and on the command line."""
        return self._state.run_id

    @property
    def result(self) -> Result[ValueT]:
        """Where the run stands."""
        return Result.of(self.graph, self._returns)

    @property
    def confirms(self) -> bool:
        """Whether it writes nothing until a person has approved a preview: `Langur(confirm=True)`."""
        return bool(self._state.options.confirm)

    @property
    def stateful_connectors(self) -> list[Connector]:
        """The connectors that this run has called and that are not `stateless`. A later process starts them anew."""
        called = {step.action.partition(".")[0] for step in self.graph.steps() if step.started}
        called |= {step.action.partition(".")[0] for step in self.graph.earlier_steps()}
        return [one for one in self._state.components.connectors if not one.stateless and plan_name(one.name) in called]

    @property
    def requests(self) -> list[Request]:
        """What the run waits for a person to settle."""
        return self.graph.requests()

    def review(self) -> Review:
        """What the plan may write, delete, run and send, what is blocked and what will ask. Plans first if need be."""
        if not (self._driver.is_running or any(task.state in ("done", "failed") for task in self.graph.roots)):
            self.run(until=Signal.PLAN_DONE)
        return self._driver.between_jobs(lambda: Review.of(self.graph))

    def check(self) -> Review:
        """Check the plan against today's actions and guard, with no model, input or step. Raises PlanError."""
        return check_plan(self)

    def show(self) -> Any:
        """The graph, for a notebook: a widget with the `jupyter` extra, and otherwise the offline viewer."""
        return self._draw("widget")

    def save_graph_html(self, path: PathLike) -> None:
        """Write the viewer, as one file that works offline.

        Args:
            path: The file to write.
        """
        _write(Path(path).expanduser(), self._draw("html"))

    def to_mermaid(self) -> str:
        """Draw the graph as Mermaid text."""
        return str(self._draw("mermaid"))

    def to_svg(self) -> str:
        """Draw the graph as SVG text."""
        return str(self._draw("svg"))

    def __str__(self) -> str:
        return str(self._draw("tree"))

    def _repr_html_(self) -> str:
        return str(self._draw("inline")._repr_html_())

    def _draw(self, picture: str) -> Any:
        draw = getattr(import_module("langur.view"), picture)
        return self._driver.between_jobs(lambda: draw(self.graph))

    # Stepping in

    @property
    def plan(self) -> str | None:
        """The plan's text. With several tasks, each plan follows a `# Task n:` line."""
        return join_plans(self.graph.roots)

    @plan.setter
    def plan(self, text: str) -> None:
        self._work.draft(text)

    def answer(self, id: str, value: Any, *, result: Any = None, reason: str | None = None) -> Self:
        """Settle a request, and return the agent. Unless it is running, call `run` to go on.

        Args:
            id: The request's id.
            value: For a question, a value of the type asked for. For an approval, a preview or a repair, True or False.
                For a step in doubt, "retry", "done" or "fail". For a budget, the new limit or limits.
            result: With "done", what the step gave.
            reason: With a refusal, why. The planner is told.

        Raises:
            Conflict: No such request is waiting.
        """
        self._driver.answer(id, value, result, reason)
        return self

    def fresh(self, inputs: Mapping[str, Any] | None = None, *, forget: bool = False) -> Self:
        """Return a new run of the same plan. It reuses this run's model replies wherever the prompt is the same.

        Args:
            inputs: New values. Those that are left out keep their old ones.
            forget: Reuse no reply.
        """
        agent = self._copy(forget=forget)
        for listener in self._state.journal.listeners:
            agent.on(listener.follow(agent) if hasattr(listener, "follow") else listener)
        agent._work.give_inputs(inputs or {})
        return agent

    def _copy(self, *, forget: bool) -> Self:
        agent = type(self)(name=self.name, interactive=self._driver.interactive)
        agent._returns = self._returns
        agent._adopt(self._state.fresh(forget=forget), agent._driver.interactive)
        agent._driver.cache.programs = self._driver.cache.programs
        return agent

    def undo(self) -> list[str]:
        """Put back the files that this run changed, and name them."""
        return undo_run(self._state)

    # Saving

    def save(self, path: PathLike) -> None:
        """Write the whole run, with its data and no key, to a file that only its owner can read.

        Args:
            path: The JSON file, such as "agent.json". The paths of connectors are written relative to it.
        """
        if (path := Path(path).expanduser().resolve()).suffix.lower() == ".py":
            raise LangurError(
                f"A saved run is JSON, so {path.name} is no name for it. To write a plan file, use export."
            )
        _write(path, self._driver.between_jobs(lambda: self._driver.saved_text(path.parent)))

    def export(self, path: PathLike) -> None:
        """Write the program, without any data or key, as a plan file for version control.

        Args:
            path: The file, such as "close.py". The paths of connectors are written relative to it.
        """
        path = Path(path).expanduser().resolve()
        _write(path, self.to_plan_file(path.parent), private=False)

    def to_plan_file(self, folder: PathLike | None = None) -> str:
        """Return what `export` would write.

        Args:
            folder: Where the file will lie. Without it, paths are absolute.
        """
        place = None if folder is None else Path(folder).expanduser().resolve()
        return self._driver.between_jobs(lambda: write_plan_file(self._state.document(), place))

    def to_json(self) -> str:
        """Return the whole run as JSON text, for `from_json`."""
        return self._driver.between_jobs(self._driver.saved_text)

    @classmethod
    def load(cls, path: PathLike, *, use: Any = (), **options: Any) -> Self:
        """Read a saved agent or a plan file. Nothing is imported, called or connected until it runs.

        Args:
            path: A file that `save` or `export` wrote.
            use: Connectors, actions and secrets that the file names and cannot hold, or that replace those it holds.
            **options: Those of `Langur`, which override what was saved.

        Raises:
            LoadError: The file cannot be read, or is not a saved agent or a plan file.
        """
        try:
            text = (file := Path(path).expanduser().resolve()).read_bytes()
        except OSError as error:
            raise LoadError(f"{path} cannot be read: {error.strerror}.") from None
        return cls._from_document(text, str(path), file.parent, confine=False, **options).use(use)

    @classmethod
    def from_json(cls, text: str | bytes, *, use: Any = (), confine: bool = False, **options: Any) -> Self:
        """Read an agent from text, as `load` does from a file.

        Args:
            text: What `to_json` returned.
            use: Connectors, actions and secrets that the file names and cannot hold, or that replace those it holds.
            confine: Treat it as an upload: it is foreign whatever its seal, and has only what it is given here.
            **options: Those of `Langur`, which override what was saved.
        """
        return cls._from_document(text, "This agent", None, confine=confine, **options).use(use)

    def _as_member(self) -> tuple[str, str, Components]:
        state = self._state
        if not self.name:
            raise LangurError('An agent in a team needs a name: Langur("Finds facts", name="researcher").')
        if state.guard or state.saved.guard or state.saved.budget or state.chosen.budget:
            raise LangurError(f"A team has one guard and one budget. Move those of {self.name} to the lead.")
        state.bind()
        return self.name, " ".join(task.goal for task in self.graph.roots), state.components


def _parse_model(model: LLMConfig | Model | str) -> LLMConfig | Model:
    return LLMConfig.parse(model) if isinstance(model, str) else model


def _write(path: Path, text: str, *, private: bool = True) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(), private=private)
    except UnicodeEncodeError:
        raise LangurError(f"{path} cannot be written: its text holds half a surrogate pair.") from None
    except OSError as error:
        raise LangurError(f"The agent cannot be saved to {path}: {error.strerror}.") from None
