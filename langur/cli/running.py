"""Running an agent for a command, and saying how it ended."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langur.agent import Langur
from langur.cli.asking import choose, first_write_is_ahead, hint, say_request, settle_requests
from langur.cli.exits import Exit, exit_on_error
from langur.cli.output import complain, for_programs, next_command, report, say, say_plan, say_preview
from langur.cli.progress import ProgressDisplay
from langur.errors import Conflict, LangurError, LoadError, PlanError, PreviewOutdated
from langur.graph.caught import CaughtError
from langur.graph.preview import Preview
from langur.runtime.review import Review
from langur.runtime.signals import Signal
from langur.system.terminal import at_terminal
from langur.telemetry.notifications import Address, Notifier, load_services
from langur.view.labels import clip, count, moment, money
from langur.workers.preview.dry_run import current_preview

MAX_ERRORS_SHOWN = 10


def run_agent(
    agent: Langur,
    *,
    plan_only: bool = False,
    dry_run: bool = False,
    yes: bool = False,
    save: Path | None = None,
    notify: Iterable[Address] = (),
) -> Exit:
    agent.on(notifier := Notifier(agent, services=load_services(notify)))
    if save:
        agent.save(save)  # a path that cannot be written is best found before any work is done
    progress, error = ProgressDisplay(agent), None
    try:
        if plan_only:
            status = _plan(agent, progress)
        elif dry_run:
            _preview(agent, progress)
            status = "previewed"
        else:
            status = _run(agent, progress, yes=yes)
    except KeyboardInterrupt:
        status = "interrupted"
        say("")  # after the terminal's own ^C
    except Conflict:  # the run is someone else's for now, and has not failed
        raise
    except LangurError as raised:
        status, error = "error" if isinstance(raised, LoadError) else "failed", raised
        notifier.failed()
    finally:
        progress.finish()
        agent.close()
        if save:
            with exit_on_error(Exit.FAILED):
                agent.save(save)
    return _report(agent, status, error, save)


def outcome(agent: Langur, status: str) -> dict[str, Any]:
    """Describe where a run stands, for programs."""
    result, fields = agent.result, ("id", "kind", "message", "action", "arguments", "schema")
    review = vars(Review.of(agent.graph))
    return {
        "run": agent.run_id,
        "status": status,
        "value": result.value,
        "requests": [{name: getattr(request, name) for name in fields} for request in result.requests],
        "errors": [asdict(error) for error in result.errors],
        "wake_at": result.wake_at and result.wake_at.isoformat(),
        "usage": asdict(result.usage),
        "plan": agent.plan,
        "preview": preview.as_data() if (preview := agent.graph.run.preview) else None,
        "review": {part: [{"line": one.line, "text": one.text} for one in steps] for part, steps in review.items()},
    }


def _plan(agent: Langur, progress: ProgressDisplay) -> str:
    if not Signal.EXECUTE_DONE(agent.graph):
        with progress.watching(show_plans=False):
            agent.run(until=Signal.PLAN_DONE)
    return "planned" if Signal.PLAN_DONE(agent.graph) else "waiting"


def _preview(agent: Langur, progress: ProgressDisplay) -> Preview:
    with progress.watching(show_plans=False):
        return agent.preview()


def _agrees(agent: Langur, progress: ProgressDisplay) -> bool:
    """Ask whether to run the plan. A yes that follows a preview approves the calls that it shows."""
    preview = current_preview(agent.graph)
    while True:
        if preview:
            say_preview(preview)
        choice = choose("Make these writes?" if preview else "Run this plan?", again=preview is not None)
        if choice != "preview":
            break
        preview = _preview(agent, progress)
    if preview and choice == "yes":
        agent.approve(preview)
    return choice == "yes"


def _run(agent: Langur, progress: ProgressDisplay, *, yes: bool) -> str:
    if Signal.EXECUTE_DONE(agent.graph):
        say("This run is finished, so here is its result. Add --fresh to run its plan again.", "yellow")
        return "done"
    if at_terminal() and not yes and (agent.graph.run.now is None or first_write_is_ahead(agent.graph)):
        while _plan(agent, progress) == "waiting":
            if not settle_requests(agent):
                return "waiting"
        say_plan(agent.plan or "")
        say(f"{Review.of(agent.graph)}\n")
        if first_write_is_ahead(agent.graph) and not agent.confirms and not _agrees(agent, progress):
            return "declined"
    while True:
        with progress.watching(show_plans=True):
            status = agent.run().status
            if status == "waiting" and not agent.requests and (connectors := agent.stateful_connectors):
                names = ", ".join(one.name for one in connectors)
                say(
                    f"{_sleeping(agent)} This command waits, since ending it would lose the state of {names}.", "yellow"
                )
                status = agent.run(max_sleep=math.inf).status
        if status != "waiting" or not agent.requests or not at_terminal() or not settle_requests(agent):
            return status


def _report(agent: Langur, status: str, error: LangurError | None, saved: Path | None) -> Exit:
    result, run, text = agent.result, agent.run_id, None
    usage = result.usage
    preview, resume = agent.graph.run.preview, next_command("resume", run)
    figures = count(usage.model_calls, "model call"), count(usage.tokens, "token") if usage.tokens else ""
    spent = ", ".join(filter(None, (*figures, money(usage.cost) if usage.cost else "")))
    if status == "done":
        _say_errors(result.errors)
        steps = count(agent.graph.run.steps, "step")
        say(f"{result.summary.capitalize()}: {steps}, {spent}. Run {run}.", "yellow" if result.errors else "dim")
        text = result.value
    elif status == "previewed" and preview:
        say(f"Previewed: {spent}. Nothing was written. To make these writes: {resume}", "dim")
        text = str(preview)
    elif status == "planned":
        say(str(Review.of(agent.graph)))
        command = next_command("run", str(saved)) if saved else resume
        say(f"Planned: {spent}. To run it: {command}", "dim")
        text = agent.plan
    elif status == "waiting":
        for request in agent.requests:
            say_request(agent, request, f"Waiting ({request.kind} {request.id}): ")
            say(f"To answer with {hint(request)}: {next_command('answer', run, request.id, 'VALUE')}")
        if result.wake_at:
            say(_sleeping(agent), "yellow")
            say(f"To go on then: {resume}, or for every such run: {next_command('resume', '--due')}")
    elif error:
        complain(error)
    else:
        say("Interrupted." if status == "interrupted" else "Nothing was changed.", "yellow")
    if saved and status != "planned":
        say(f"Saved to {saved}.", "dim")
    if status in ("failed", "interrupted", "declined") and agent.plan and not isinstance(error, PlanError):
        say(f"To go on: {resume}{' --dry-run' if isinstance(error, PreviewOutdated) else ''}", "dim")
    report(outcome(agent, status) | {"error": error and str(error)} if for_programs.get() else None, text)
    if status == "previewed":
        return Exit.FAILED if preview and preview.error else Exit.DONE
    codes = {"done": Exit.DONE, "planned": Exit.DONE, "failed": Exit.FAILED, "error": Exit.USAGE}
    return Exit.INTERRUPTED if status == "interrupted" else codes.get(status, Exit.WAITING)


def _sleeping(agent: Langur) -> str:
    return f"Sleeping until {moment(min(agent.graph.run.timers.values()))}."


def _say_errors(errors: list[CaughtError]) -> None:
    """List the caught errors, first those of writes that may have landed."""
    for error in sorted(errors, key=lambda error: not error.may_have_landed)[:MAX_ERRORS_SHOWN]:
        place = [f"line {error.line}" if error.line else "", error.item.turn if error.item else "", error.action]
        landed = " It may have had its effect." if error.may_have_landed else ""
        say(f"Caught ({', '.join(filter(None, place))}): {clip(error.message, 200)}{landed}", "yellow")
    if len(errors) > MAX_ERRORS_SHOWN:
        say(f"And {len(errors) - MAX_ERRORS_SHOWN:,} more, which --json lists.", "yellow")
