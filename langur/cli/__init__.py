"""The `langur` command.

Each module in `commands` is a command, or a few that belong together. It imports the agent only when called, so
that `--help` is quick.
"""

import gc
import sys
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from langur.cli import options
from langur.cli.commands.answer import answer
from langur.cli.commands.audit import audit
from langur.cli.commands.chat import chat
from langur.cli.commands.doctor import doctor
from langur.cli.commands.evaluate import case, evaluate
from langur.cli.commands.guard import guard
from langur.cli.commands.mcp import mcp
from langur.cli.commands.plan_files import check, export
from langur.cli.commands.run import plan, resume, run
from langur.cli.commands.runs import runs
from langur.cli.commands.serve import serve, stdio, wants_stdio
from langur.cli.commands.show import show
from langur.cli.commands.trust import trust
from langur.cli.commands.undo import undo
from langur.cli.commands.worker import worker
from langur.system.advice import in_command

_COMMANDS: dict[str, options.Command] = {
    "run": run,
    "plan": plan,
    "show": show,
    "resume": resume,
    "runs": runs,
    "answer": answer,
    "undo": undo,
    "export": export,
    "check": check,
    "case": case,
    "chat": chat,
    "serve": serve,
    "mcp": mcp,
    "worker": worker,
    "doctor": doctor,
    "trust": trust,
    "eval": evaluate,
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"langur {version('langur')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version, and exit.")]


def langur(context: typer.Context, as_json: options.Json = False, version: Version = False) -> None:
    """LLM agents that plan once. With no command, --json speaks to programs: see `langur --json --help`."""
    context.call_on_close(partial(in_command.reset, in_command.set(True)))


def _application(only: str | None = None) -> typer.Typer:
    """Return the application, or as much of it as one command needs. Typer takes 2 ms to prepare each command."""
    made = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    made.callback()(langur)
    if only in _COMMANDS:
        made.command(only)(_COMMANDS[only])
        return made
    for name, command in _COMMANDS.items():
        made.command(name)(command)
    made.add_typer(audit, name="audit")
    made.add_typer(guard, name="guard")
    return made


app = _application()


def main() -> None:
    arguments = sys.argv[1:]
    command = next((word for word in arguments if word != "--json"), None)
    if arguments and not {"--help", "--version"} & set(arguments):
        # What is imported lasts, so searching it for garbage, now and at the exit, would waste a fifth of a short run.
        gc.disable()
        import_module("langur.settings" if command in ("audit", "guard", "trust") else "langur.cli.load_agent")
        gc.freeze()
        gc.set_threshold(20_000)  # a model's client is imported later, and runs under way hold many objects
        gc.enable()
    in_command.set(True)
    (stdio if wants_stdio(arguments) else _application(command))(prog_name="langur")
