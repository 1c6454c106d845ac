"""Judging a whole plan before any of it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial, reduce
from operator import or_
from typing import Any

from langur.actions import Action
from langur.catalog.team import Team
from langur.connector import UNKNOWN
from langur.data.texts import brief, excerpts_of
from langur.errors import PlanError
from langur.graph import CognitionGraph
from langur.graph.events import REVIEW, Planned, Reviewed
from langur.graph.nodes import Step, TaskNode
from langur.guard import Call, Decision
from langur.plan.compiler.instructions import Program
from langur.plan.compiler.outline import Outline
from langur.plan.compiler.taint import SELECTED, UNTRUSTED, CallTaint, TaintAnalysis, result_taint
from langur.plan.frontend.sites import CallSite
from langur.runtime.context import Run
from langur.runtime.provenance import CODE, Provenance, is_url
from langur.runtime.untrusted import UntrustedIndex


@dataclass(frozen=True)
class Review:
    """The steps of a plan that a person should know about. A step in a loop is listed once."""

    writes: list[Step]
    """The steps that change something."""
    deletes: list[Step]
    """The steps that delete something."""
    runs: list[Step]
    """The steps that run code or commands."""
    sends: list[Step]
    """The steps that make a request to a URL."""
    subtasks: list[Step]
    """The steps that are planned later, so that what they do is not listed yet."""
    asks: list[Step]
    """The steps that may need approval. The `will_ask` of each says why."""
    blocked: list[Step]
    """The steps that the guard refuses. The `blocked` of each says why."""

    @classmethod
    def of(cls, graph: CognitionGraph) -> "Review":
        steps = [step for step in graph.steps() if not isinstance(graph.by_id[step.parent], Step)]
        doing = {
            f"{kind}s": [step for step in steps if step.does == kind] for kind in ("write", "delete", "run", "send")
        }
        return cls(
            **doing,
            subtasks=[step for step in steps if step.action == "subtask" and not graph.subtask(step.id)],
            asks=[step for step in steps if step.will_ask],
            blocked=[step for step in steps if step.blocked],
        )

    def __str__(self) -> str:
        titles = "May write", "May delete", "May run", "May send", "Plans more later", "May ask first", "Is blocked"
        lines = []
        for title, part in zip(titles, fields(self), strict=True):
            if steps := getattr(self, part.name):
                lines.append(f"{title}:")
            for step in steps:
                reason = {"asks": step.will_ask, "blocked": step.blocked}.get(part.name)
                because = f" ({reason})" if reason else ""
                lines.append(f"  line {step.line}: {step.text}{because}")
        return "\n".join(lines) or "It changes nothing."


def accept(run: Run, task: TaskNode, plan: str, untrusted: str | None = None) -> None:
    """Make this the task's plan. Raises PlanError."""
    outline = Outline(program := run.plans.compile(task, plan), task.id, task.prefix)
    excerpts: dict[str, str] = {}
    for site in program.sites:
        excerpts |= excerpts_of(
            site.literals, {name: brief(one) for name, one in site.literals.items()}, run.graph.run.excerpts
        )
    run.cache.reviewed.pop(task.id, None)
    run.journal.emit(Planned(task.id, plan, program.shape, outline.nodes, outline.edges, untrusted, excerpts or None))
    mark(run, task)


def check_calls(run: Run, task: TaskNode, plan: str) -> None:
    """Let each connector refuse the calls that a new plan makes of it. Raises PlanError."""
    connectors = run.plans.catalog_of(task).connectors
    for site in run.plans.compile(task, plan).sites:
        if not site.intrinsic and (connector := connectors.get(site.action.partition(".")[0])):
            try:
                connector.check_call(site.callee.name, site.literals)
            except ValueError as error:
                raise PlanError(f"{site.action} cannot be called so: {error}", site.line) from None


def mark(run: Run, task: TaskNode) -> None:
    """Note on each step what it does, and what this run's guard will make of it."""
    catalog, marks, program = run.plans.catalog_of(task), {}, run.plans.compile(task, task.plan or "")
    may_differ = not run.guards.is_default or (catalog.connectors and run.graph.run.now is None)
    if run.cache.reviewed.get(task.id) is program and not may_differ:
        return
    run.cache.reviewed[task.id] = program
    for site, tainted, _, decision in _foresee(run, task, program):
        will_ask = decision.reason if decision is not None and decision.verdict == "ask" else None
        blocked = decision.reason if decision is not None and decision.verdict == "block" else None
        values: list[Any] = [_does(site), tainted, will_ask, blocked, catalog.member and catalog.member.name]
        step = run.graph.step(task.prefix + site.id)
        if values != [getattr(step, name) for name in REVIEW]:
            marks[step.id] = values
    if marks:
        run.journal.emit(Reviewed(marks))


def first_blocked(run: Run, task: TaskNode, plan: str) -> tuple[PlanError, Call] | None:
    """The first step that the guard is sure to refuse."""
    for site, _, call, decision in _foresee(run, task, run.plans.compile(task, plan)):
        if call and decision is not None and decision.verdict == "block":
            return PlanError(f"the guard does not allow {site.text}: {decision.reason}", site.line), call
    return None


def _does(site: CallSite) -> str | None:
    action, names = site.callee, _names(site)
    if not isinstance(action, Action) or site.effect == "pure":
        return None
    code = CODE.intersection(map(str.lower, names))
    if code and not (code == {"sql"} and site.effect == "read"):
        return "run"
    if action.destructive:
        return "delete"
    return "send" if any(is_url(action, name) for name in names) else "write" if site.effect == "write" else None


def _names(site: CallSite) -> list[str]:
    return list(site.signature.properties if "**" in site.layout else site.layout)


def _foresee(
    run: Run, task: TaskNode, program: Program
) -> Iterator[tuple[CallSite, bool, Call | None, Decision | None]]:
    """Give each call, whether untrusted data may reach it, and what the guard says of it."""
    provenance = Provenance(run, UntrustedIndex(run.graph))
    given = _given_taints(run, task)
    analysis = TaintAnalysis(program, given, partial(_source_taint, run, task, provenance, any(given.values())))
    for site in program.sites:
        steered, by_key = analysis.calls.get(site, CallTaint(0, {}))
        call = None
        if not site.intrinsic:
            literals, unknown = _arguments(site)
            if "**" in site.layout:
                by_key = dict.fromkeys(unknown, reduce(or_, by_key.values(), 0))
            taints = {name: taint for name, taint in by_key.items() if taint}
            call = provenance.describe(task, site, literals, taints, unknown=unknown)
        tainted = bool(steered or any(by_key.values()) or task.untrusted)
        yield site, tainted, call, run.guards.judge(call) if call else None


def _arguments(site: CallSite) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments that are known before the run, and the names of the others."""
    literals = {} if "**" in site.layout else site.literals
    return literals, [key for key in _names(site) if key not in literals]


def _given_taints(run: Run, task: TaskNode) -> dict[str, int]:
    if task.step is None:
        return {"inputs": UNTRUSTED if run.graph.run.untrusted_inputs else 0}
    caller = run.graph.step(task.step)
    return dict.fromkeys(("inputs", "data"), UNTRUSTED | SELECTED if caller.tainted or task.untrusted else 0)


def _source_taint(run: Run, task: TaskNode, provenance: Provenance, has_untrusted_inputs: bool, site: CallSite) -> int:
    """Return the taint that a call's result may have, whatever its arguments are."""
    if task.untrusted:
        return result_taint(site, UNTRUSTED, is_source=False)
    if site.takes_sources:
        is_open = has_untrusted_inputs or _has_sources(run.plans.catalog_of(task))
        return UNTRUSTED | SELECTED if is_open else 0
    if site.intrinsic:
        return 0
    action: Action = site.callee
    if connector := provenance.connector(task, site):
        literals, unknown = _arguments(site)
        may_be_marked = connector.may_be_untrusted(action.name, literals | dict.fromkeys(unknown, UNKNOWN))
    else:
        may_be_marked = action.signature.may_mark_untrusted
    return UNTRUSTED if action.untrusted or may_be_marked else 0


def _has_sources(team: Team) -> bool:
    actions = (one for catalog in team.everyone() for one in catalog.actions.values())
    return any(one.untrusted or one.signature.may_mark_untrusted for one in actions)
