"""One call of `run`: check the plans, drive the workers, and say how it ended."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from math import inf
from traceback import format_exception
from typing import Any

from pydantic import BaseModel

from langur.agent.result import Result
from langur.data.secret import Secret, redact
from langur.errors import RunFailed
from langur.graph.events import Retried, RunStarted, RunStopped, is_retry
from langur.graph.nodes import Fault
from langur.graph.transitions import RunStatus
from langur.runtime.budget import Budget
from langur.runtime.context import Run
from langur.runtime.inputs import secret_of
from langur.runtime.review import accept, check_calls, mark
from langur.runtime.scheduler import Scheduler
from langur.system.threads import in_thread

log = logging.getLogger("langur.errors")
waits = logging.getLogger("langur.requests")


MAX_SLEEP = 60.0  # seconds that a stored run sleeps inside `run()`


def check_plans(run: Run) -> None:
    """Accept what was given or edited, and make sure that every other plan still fits the actions."""
    for task in run.graph.tasks():
        plan = task.current_plan
        if plan is None or task.id not in run.graph or (task.state == "done" and task.draft is None):
            continue
        if run.plans.compile(task, plan).shape != task.shape or task.draft is not None:
            if task.shape is None:  # a run that has begun may have changed what the calls would be checked against
                check_calls(run, task, plan)
            accept(run, task, plan)
        else:
            mark(run, task)


def _innermost(run: Run, fault: Fault) -> Fault:
    while fault.step and (task := run.graph.subtask(fault.step)) and task.fault:
        fault = task.fault
    return fault


def _cause(run: Run, fault: Fault) -> BaseException | None:
    """Return the exception behind a failure, unless its traceback would show a secret."""
    fault = _innermost(run, fault)
    cause = run.causes.get(fault.step or fault.error)
    trace = "".join(format_exception(cause)) if cause else ""
    return cause if redact(trace) == trace else None


def _landing_note(run: Run, fault: Fault) -> str:
    step = _innermost(run, fault).step
    if step is None or run.graph.step(step).landed == "no":
        return ""
    return "\nIt may have had its effect all the same."


def _hide_secrets(run: Run) -> None:
    """Have each of the agent's secrets redacted even before its first use."""
    granted = [secret_of(grant, run.secrets) for grant in run.graph.run.secrets.values()]
    settings = [dict(one) for catalog in run.catalog.everyone() for one in catalog.connectors.values()]
    for secret in (*granted, *run.secrets.values(), *_secrets_in(settings)):
        if secret.available:
            secret.reveal()


def _secrets_in(value: Any) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, dict | BaseModel):
        for part in dict(value).values():
            yield from _secrets_in(part)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _secrets_in(part)


async def run_once(
    run: Run, scheduler: Scheduler, budget: Budget, *, reviewed: bool, max_sleep: float | None
) -> Result:
    def longest_sleep() -> float:
        if max_sleep is not None:
            return max_sleep
        return MAX_SLEEP if run.journal.store or graph.requests() else inf

    graph = run.graph
    status: RunStatus = "interrupted"
    _hide_secrets(run)
    check_plans(run)
    retries = is_retry(graph)
    run.journal.emit(RunStarted(asdict(budget), reviewed))
    if retries:
        run.journal.emit(Retried())
    run.journal.flush_soon()
    try:
        await scheduler.run_until_idle(longest_sleep)
        if run.shapes.has_samples:
            await in_thread(run.shapes.save)
        result = Result.of(graph, run.result_type, signalled=scheduler.signalled)
        faults = [task.fault for task in graph.roots if task.fault and task.id not in scheduler.waiting]
        if faults and not scheduler.signalled and not scheduler.interrupted:
            error = RunFailed(
                graph.explain(faults[0]) + _landing_note(run, faults[0]), line=faults[0].line, step=faults[0].step
            )
            raise error from _cause(run, faults[0])
        status = "interrupted" if scheduler.interrupted and result.status != "done" else result.status
    except Exception:
        status = "failed"
        raise
    finally:
        run.journal.emit(RunStopped(status, run.budget.elapsed))
        await run.journal.commit()
    if status == "done" and result.errors:
        log.warning("The run is %s. See Result.errors.", result.summary)
    if status == "waiting" and result.requests:
        kinds = ", ".join(sorted({request.kind for request in result.requests}))  # no arguments: logs travel far
        waits.warning("The run waits for %d answer(s) (%s). See agent.requests.", len(result.requests), kinds)
    return result
