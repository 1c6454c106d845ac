from typing import Annotated

import typer

from langur.cli import options
from langur.cli.output import next_command, report, say
from langur.errors import LangurError


@options.takes_settings()
def answer(
    settings: "options.Settings",
    named: "options.Settings",
    run: options.RunId,
    words: Annotated[
        list[str], typer.Argument(metavar="[REQUEST] VALUE", help="The request's id is needed if several wait.")
    ],
    result: Annotated[str | None, typer.Option(metavar="VALUE", help="With `done`: what the step gave.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="With `no`: why not.")] = None,
    resume: Annotated[bool, typer.Option(help="Go on with the run.")] = True,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Answer what a run waits for, and go on with it."""
    from langur.cli.asking import read_answer, read_result
    from langur.cli.load_agent import open_run
    from langur.cli.running import outcome, run_agent

    agent = open_run(run, settings, named)
    *ids, text = words
    waiting = [request.id for request in agent.requests]
    chosen = [request for request in agent.requests if ids in ([], [request.id])]
    if not waiting:
        raise LangurError(f"The run {agent.run_id} waits for no answer.")
    if len(chosen) != 1 or text in waiting:
        raise LangurError(f"Give a request's id, then one value, quoted if need be. Waiting: {', '.join(waiting)}.")
    value = read_answer(chosen[0], text)
    agent.answer(chosen[0].id, value, result=None if result is None else read_result(chosen[0], result), reason=reason)
    if resume:
        raise typer.Exit(run_agent(agent, yes=yes, notify=settings.notify))
    say(f"Answered. To go on: {next_command('resume', agent.run_id)}", "dim")
    report(outcome(agent, agent.result.status))
