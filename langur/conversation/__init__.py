"""A conversation: one task a turn, each planned in the light of the turns before it."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from typing import Any

from langur.agent import Langur
from langur.agent.result import Result
from langur.behavior import AgentBehavior, Execute, Plan, Task
from langur.conversation.context import context_and_inputs
from langur.conversation.log import ConversationLog
from langur.conversation.turns import PastTurn
from langur.errors import LangurError
from langur.graph.events import Event
from langur.settings import Settings
from langur.store import Store, open_store
from langur.system.threads import run_sync

__all__ = ["Conversation", "PastTurn"]

MAX_TURNS = 10
log = logging.getLogger("langur")
_detached: set[asyncio.Task[None]] = set()  # the event loop keeps only weak references to its tasks


class Conversation:
    """A series of tasks, each a run of its own whose planner knows the turns before it.

    Args:
        settings: The model, connectors, guard and store, as the command line has them.
        system_prompt: Standing instructions for every turn. If it is empty, a stored conversation keeps its own.
        use: Connectors, actions and whatever else `Langur.use` takes.
        store: Where the turns are kept: a SQLite path, a PostgreSQL URL or a store.
        id: The conversation's name in the store. With one, it survives a restart.
        max_turns: How many earlier turns the planner is told of.
        **options: Options for each turn's `Langur`, which override the settings.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        system_prompt: str = "",
        *,
        use: Any = (),
        store: str | os.PathLike[str] | Store | None = None,
        id: str | None = None,
        max_turns: int = MAX_TURNS,
        **options: Any,
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise LangurError(f"The first argument is a Settings, not {settings!r:.80}. Use system_prompt=.")
        if max_turns < 0:
            raise LangurError("A conversation cannot remember fewer than 0 turns.")
        if store is None and (settings is not None or id is not None):
            store = (settings or Settings()).store_location
        self.settings, self.id = settings, id
        self._use, self._max_turns, self._options = use, max_turns, options
        self._store = None if store is None else open_store(store)
        self._log = ConversationLog(self._store, id)
        self._outcomes: dict[str, PastTurn] = {}  # by run id
        if system_prompt and system_prompt != self.system_prompt:
            self.system_prompt = system_prompt

    # Turns

    def run(self, text: str) -> Result:
        """Take one turn, and return its result.

        Args:
            text: The task, in words.
        """
        return run_sync(lambda: self.arun(text))

    async def arun(self, text: str) -> Result:
        """Take one turn on the caller's event loop. Raises Conflict while another turn is under way.

        Args:
            text: The task, in words.
        """
        with self._log.taking_turn():
            agent = self.agent(text)
            try:
                return await agent.arun()
            finally:
                await self._end(agent)

    async def stream(self, text: str, *, keep_running: bool = False) -> AsyncIterator[Event]:
        """Take one turn, and give its events, the model's `TextStreamed` among them. `history[-1]` has the outcome.

        Args:
            text: The task, in words.
            keep_running: Let the turn go on if the caller stops listening, as when a web client hangs up.
        """
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        is_heard = True

        async def take_turn() -> None:
            with self._log.taking_turn():
                agent = self.agent(text)
                try:
                    async for event in agent.stream():
                        if is_heard:
                            events.put_nowait(event)
                finally:
                    await self._end(agent)

        turn = asyncio.create_task(take_turn())
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
        except BaseException:  # the caller has gone
            is_heard = False
            _detach(turn)
            if not keep_running:
                turn.cancel()
                await asyncio.wait([turn])
            raise
        await turn

    def agent(self, text: str) -> Langur:
        """Return the next turn's agent, not yet run. Call `record` when it has stopped.

        Args:
            text: The task, in words.
        """
        if not text.strip():
            raise LangurError("A task cannot be empty.")
        context, inputs = context_and_inputs(self.history)
        options = self._agent_options()
        options["inputs"] = inputs | dict(options.get("inputs") or {})
        if self.system_prompt:
            options["system"] = "\n".join(filter(None, (options.get("system"), self.system_prompt)))
        workers = options.get("behavior") or AgentBehavior(Plan(), Execute())
        options["behavior"] = AgentBehavior(Task(text, context), workers)
        agent = self._equip(Langur(**options))
        if self.id is not None:  # now, so that a turn which a crash cuts short is remembered too
            self._log.add_turn(agent.run_id)
        return agent

    def record(self, agent: Langur) -> None:
        """Add how a turn ended to the history.

        Args:
            agent: The turn's agent, from `agent` or `reopen`.
        """
        if agent.run_id not in self._log.turns:
            self._log.add_turn(agent.run_id)
        self._outcomes[agent.run_id] = self._outcome(agent)

    def reopen(self) -> Langur:
        """Return the last turn's agent from the store, so that its requests can be answered and it can go on."""
        if self._store is None or not (history := self.history):
            raise LangurError("This conversation has no stored turn to reopen.")
        options = self._agent_options()
        options.pop("inputs", None)  # the run has its own
        return self._equip(Langur(run_id=history[-1].run_id, **options))

    # What it remembers

    @property
    def history(self) -> list[PastTurn]:
        """The turns that the next one will know of, oldest first."""
        self._log.catch_up()
        run_ids = list(self._log.turns)[-self._max_turns :] if self._max_turns else []
        self._outcomes = {run_id: turn for run_id in run_ids if (turn := self._latest_outcome(run_id))}
        return list(self._outcomes.values())

    @property
    def system_prompt(self) -> str:
        self._log.catch_up()
        return self._log.system_prompt

    @system_prompt.setter
    def system_prompt(self, text: str) -> None:
        self._log.set_system_prompt(text)

    def append_system_prompt(self, text: str) -> None:
        """Add a line to the standing instructions.

        Args:
            text: The line.
        """
        if text:
            self.system_prompt = "\n".join(filter(None, (self.system_prompt, text)))

    @property
    def is_stored(self) -> bool:
        """Whether the store has anything under this conversation's id."""
        self._log.catch_up()
        return self._log.is_stored

    def clear(self) -> None:
        """Forget the turns. The system prompt stays."""
        self._log.clear()

    def delete(self) -> None:
        """Remove the conversation from its store. The runs of its turns stay there."""
        self._log.delete()

    def _agent_options(self) -> dict[str, Any]:
        options = self.settings.options() if self.settings else {}
        return options | self._options | {"store": self._store}

    def _equip(self, agent: Langur) -> Langur:
        return agent.use(self.settings.components() if self.settings else (), self._use)

    async def _end(self, agent: Langur) -> None:
        self.record(agent)
        await agent.aclose()

    def _outcome(self, agent: Langur) -> PastTurn:
        return PastTurn.of(self._log.turns[agent.run_id], agent.graph.roots[0].goal, agent.graph)

    def _latest_outcome(self, run_id: str) -> PastTurn | None:
        """Read an unfinished turn from the store, since another process may have taken it further."""
        known = self._outcomes.get(run_id)
        if self.id is None or (known and known.done):
            return known
        stored = Langur(store=self._store, run_id=run_id)
        return self._outcome(stored) if stored.graph.roots else known


def _detach(turn: asyncio.Task[None]) -> None:
    def ended(_: object) -> None:
        _detached.discard(turn)
        if not turn.cancelled() and (error := turn.exception()):
            log.warning("A turn failed after its caller had gone: %s", error)

    _detached.add(turn)
    turn.add_done_callback(ended)
