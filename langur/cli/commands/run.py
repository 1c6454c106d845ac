from typing import Annotated

import typer

from langur.cli import options


def run(
    target: options.Target,
    workspace: options.Workspace = None,
    model: options.Model = None,
    inputs: options.Inputs = None,
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Print the plan, and run none of it.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new run of a saved agent's plan.")] = False,
    save: options.Save = None,
) -> None:
    """Plan and run a task, or run a saved agent.

    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 waiting for an answer, 130 interrupted.
    """
    from langur.cli.exits import Exit, exit_on_error
    from langur.cli.opening import open_agent
    from langur.cli.running import run_agent

    with exit_on_error(Exit.USAGE):
        agent = open_agent(target, workspace=workspace, model=model, pairs=inputs or [], fresh=fresh)
        if save:
            agent.save(save)  # a path that cannot be written is best found before any work is done
    raise typer.Exit(run_agent(agent, plan_only=plan_only, save=save))
