"""Compiled plans, and the actions that each task may use."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any
from weakref import ref

from langur.actions import Action
from langur.catalog.team import Team
from langur.data.results import named_types
from langur.data.texts import digest
from langur.graph import CognitionGraph
from langur.graph.nodes import TaskNode
from langur.plan.compiler.codegen import compile_plan
from langur.plan.compiler.instructions import Handler, Instruction, Invoke, Program
from langur.plan.frontend.sites import CallSite

MAX_SHARED = 64  # compiled plans that a process keeps for all its agents


class PlanCache:
    """Compiles each plan once, also if another agent with like actions ran it. `programs` outlives the run."""

    def __init__(self, graph: CognitionGraph, catalog: Team, programs: dict[Any, Program]) -> None:
        self._graph, self._catalog, self._programs = graph, catalog, programs
        self._catalogs: dict[Any, Team] = {}

    def catalog_of(self, task: TaskNode) -> Team:
        """Return the actions that a task may use: what every `using=` above it admits."""
        limits = tuple(tuple(one.using) for one in self._graph.lineage(task) if one.using is not None)
        if limits not in self._catalogs:
            catalog = self._catalog
            for labels in reversed(limits):
                catalog = catalog.only(labels)
            self._catalogs[limits] = catalog
        return self._catalogs[limits]

    def compile(self, task: TaskNode, plan: str) -> Program:
        """Compile a plan for this task. Raises PlanError."""
        catalog, is_subtask = self.catalog_of(task), task.step is not None
        inputs = tuple(task.inputs if is_subtask else self._graph.run.inputs)
        untrusted = () if is_subtask else tuple(self._graph.run.untrusted_inputs)
        *_, root = self._graph.lineage(task)
        has_secrets, returns = bool(self._graph.run.secrets), digest(root.returns) if root.returns else None
        actions = (tuple(one.actions.values()) for one in catalog.everyone())
        source = (plan, inputs, untrusted, is_subtask, has_secrets, returns)
        key = (*source, *actions)
        if key in self._programs:
            return self._programs[key]
        shared = _shared_slot(source, _interface(catalog))
        if shared.program:
            program = _bound(shared.program, catalog.actions)
        else:
            program = compile_plan(
                plan,
                catalog,
                inputs,
                untrusted=untrusted,
                has_data=is_subtask,
                has_secrets=has_secrets,
                types=named_types(root.returns),
            )
            shared.program = _bound(program, {})
        self._programs[key] = program
        return program


class _Slot:
    program: Program | None = None  # bound to no actions, so that it keeps no agent's connectors alive


@lru_cache(maxsize=MAX_SHARED)
def _shared_slot(source: tuple[Any, ...], interface: tuple[Any, ...]) -> _Slot:
    """Return the place where all agents keep this plan, as compiled against actions with this interface."""
    return _Slot()


def _interface(team: Team) -> tuple[Any, ...]:
    """Return all that the compiler can learn from a team, when it accepts a plan."""
    actions = tuple((name, ref(one.signature), one.effect) for name, one in team.actions.items())
    return actions, tuple(team.connectors), tuple((name, _interface(one)) for name, one in team.members.items())


def _bound(program: Program, actions: Mapping[str, Action]) -> Program:
    """Copy a program, so that it calls these actions. Its pure code is shared with the original."""
    sites = {site: site if site.intrinsic else replace(site, callee=actions.get(site.action)) for site in program.sites}
    return replace(program, body=_with_sites(program.body, sites), sites=list(sites.values()))


def _with_sites(part: Any, sites: Mapping[CallSite, CallSite]) -> Any:
    match part:
        case CallSite():
            return sites[part]
        case list():
            return [_with_sites(one, sites) for one in part]
        case Handler():
            return part._replace(body=_with_sites(part.body, sites))
        case Instruction() if isinstance(part, Invoke) or part.blocks:
            return replace(part, **{one.name: _with_sites(getattr(part, one.name), sites) for one in fields(part)})
    return part
