"""Giving an agent its tasks, inputs and plans, or checking that the run which it continues has the same ones."""

from collections.abc import Mapping
from typing import Any

from langur.agent.state import AgentState
from langur.data.results import ResultType
from langur.data.texts import digest
from langur.errors import LangurError
from langur.graph import CognitionGraph, nodes
from langur.graph.events import Drafted, TaskAdded
from langur.graph.plan_text import join_plans, split_plans
from langur.runtime.inputs import inputs_event, require_inputs
from langur.saving.plan_file import is_plan_file


class Work:
    def __init__(self, state: AgentState, returns: ResultType | None) -> None:
        self._state, self._returns = state, returns
        self.count_tasks()

    def count_tasks(self) -> None:
        """Take the graph's tasks as declared, so that the next one comes after them. A store may hold later ones."""
        self._declared = len(self._graph.roots)

    @property
    def _graph(self) -> CognitionGraph:
        return self._state.graph

    def require_task(self) -> None:
        if not self._graph.roots:
            store, run_id = self._state.store, self._state.run_id
            absent = f", and its store has no run {run_id!r} to continue" if store else ""
            raise LangurError(f'This agent has no task{absent}. Give it one: Langur("Grade quizzes").')
        require_inputs(self._graph.run)

    def give_inputs(self, inputs: Mapping[str, Any], *, settled: bool = False) -> None:
        settled = settled or self._graph.run.now is not None
        if event := inputs_event(self._graph, inputs, self._state.components.secrets, settled=settled):
            with self._state.owning(if_stored=True):
                self._state.journal.emit(event)

    def give_plan(self, plan: str, *, continued: bool) -> None:
        if is_plan_file(plan):
            raise LangurError("This plan has a plan file's header, which plan= would ignore. Use Langur.load(path).")
        if not self._graph.roots:
            self.add_task(nodes.GIVEN_PLAN_GOAL)
        if not continued:
            self.draft(plan, given=digest(plan))
        elif digest(plan) != self._graph.run.given and plan != join_plans(self._graph.roots):
            raise LangurError(
                f"The run {self._state.run_id!r} began with another plan. Assign agent.plan, or use a new id."
            )

    def add_task(self, goal: str, context: tuple[str, ...] = ()) -> None:
        if not goal.strip():
            raise LangurError("A task cannot be empty.")
        self._declared = number = self._declared + 1
        if number > len(self._graph.roots):
            with self._state.owning(if_stored=True):
                schema = self._returns.schema if self._returns else None
                self._state.journal.emit(TaskAdded(nodes.root_task(number, goal, context=context, returns=schema)))
        elif goal != (known := self._graph.roots[number - 1].goal):
            raise LangurError(f"The run {self._state.run_id!r} has another task ({known!r:.80}). Use a new run_id.")

    def draft(self, text: str, given: str | None = None) -> None:
        if not text.strip():
            raise LangurError("The plan is empty. Leave it out to have the model plan the task.")
        with self._state.owning(if_stored=True):
            if doubt := next((request for request in self._graph.requests() if request.kind == "in_doubt"), None):
                raise LangurError(f"Answer the request {doubt.id} before changing the plan: {doubt.message}")
            tasks = self._graph.roots
            for task, part in zip(tasks, split_plans(text, len(tasks)), strict=True):
                if part != task.plan or task.draft is not None:
                    self._state.journal.emit(Drafted(task.id, part, given))
