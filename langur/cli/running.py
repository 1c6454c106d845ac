"""Running an agent for a command, and saying how it ended."""

from pathlib import Path

from langur.agent import Langur
from langur.cli.exits import Exit, exit_on_error
from langur.cli.progress import Progress
from langur.cli.screen import complain, deliver, say
from langur.errors import LangurError
from langur.session import Result
from langur.signals import Signal
from langur.usage import Usage


def run_agent(agent: Langur, *, plan_only: bool, save: Path | None) -> Exit:
    if not plan_only and Signal.EXECUTE_DONE(agent.graph):
        say("This run is finished, so here is its result. Add --fresh to run its plan again.", "yellow")
    try:
        with Progress(agent, show_plans=not plan_only):
            result = agent.run(until=Signal.PLAN_DONE if plan_only else None)
        return _report(agent, result, plan_only=plan_only)
    except KeyboardInterrupt:
        say("Interrupted.", "yellow")
        return Exit.INTERRUPTED
    except LangurError as error:
        complain(error)
        return Exit.FAILED
    finally:
        if save:
            with exit_on_error(Exit.FAILED):
                agent.save(save)
            say(f"Saved to {save}.", "dim")


def _report(agent: Langur, result: Result, *, plan_only: bool) -> Exit:
    if plan_only and Signal.PLAN_DONE(agent.graph):
        say(f"Planned: {_spent(result.usage)}.", "dim")
        deliver(agent.plan)
        return Exit.DONE
    if result.status == "done":
        say(f"Done: {_count(agent.graph.run.steps, 'step')}, {_spent(result.usage)}.", "dim")
        deliver(result.value)
        return Exit.DONE
    for request in result.requests:
        say(f"Waiting ({request.kind} {request.id}): {request.message}", "yellow")
    say("To answer, keep the run with --save FILE, then use `langur run FILE` at a terminal.")
    return Exit.WAITING


def _spent(usage: Usage) -> str:
    tokens = f", {_count(usage.tokens, 'token')}" if usage.tokens else ""
    return _count(usage.model_calls, "model call") + tokens + (f", ${usage.cost:.4f}" if usage.cost else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
