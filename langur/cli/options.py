"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from langur.cli.exits import Exit, exit_on_error
from langur.cli.output import for_programs, repeated_flags
from langur.errors import LangurError

if TYPE_CHECKING:
    from langur.settings import Settings as Settings  # for commands to name, without loading it

Command = Callable[..., None]


def _note_json(context: Context, value: bool) -> bool:
    """`--json` counts before the command's name and after it."""
    for_programs.set(value or (context.parent is not None and for_programs.get()))
    return for_programs.get()


def _one(kind: Any, metavar: str, help: str, *names: str) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=help)]


Target = Annotated[str, Argument(metavar="TASK-OR-FILE", help="A task in words, a saved agent, or a plan's .py file.")]
Source = Annotated[str, Argument(metavar="RUN-OR-FILE", help="A run's id, `last`, or a saved agent's file.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, the start of it, or `last`.")]
Inputs = Annotated[
    list[str] | None, Option("--input", "-i", metavar="NAME=VALUE", help="A value for inputs.NAME. May be repeated.")
]
Save = Annotated[Path | None, Option("--save", metavar="FILE", help="Save the agent here, however the run ends.")]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE", help="A TOML file of settings, in place of langur.toml.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask before the first write. The guard still asks.")]
Json = Annotated[bool, Option("--json", callback=_note_json, help="Print JSON, for programs.")]

_FLAGS = {
    "workspace": _one(str, "FOLDER", "The folder that the plan may read and write.", "--workspace", "-w"),
    "model": _one(
        str,
        "PROVIDER/MODEL",
        "The model, in place of LANGUR_MODEL. `local` runs a small one; one such got 3 of 5 tiny jobs right.",
        "--model",
        "-m",
    ),
    "models": _one(str, "PROVIDER/MODEL", "The model for think steps, if not the one that plans.", "--think-model"),
    "batch_api": _one(bool, "", "Send think steps to the provider's half-price batch service.", "--batch-api"),
    "connectors": _one(list[str], "CONNECTOR", "Such as web, sql=URL or openapi=SPEC. May be repeated.", "--use", "-u"),
    "mcp": _one(list[str], "NAME=SERVER", "An MCP server's command line or URL. May be repeated.", "--mcp"),
    "imports": _one(list[str], "MODULE", "A module with your own connectors and actions.", "--import"),
    "budget": _one(list[str], "NAME=LIMIT", "A limit, such as cost=0.50 or steps=200. May be repeated.", "--budget"),
    "policies": _one(list[Path], "FILE", "A policy for the guard. May be repeated.", "--policy"),
    "guard": _one(Path, "FOLDER", "The guard's policy, mode and audit.", "--guard"),
    "repair": _one(str, "auto|ask|off", "Whether a plan that fails is repaired.", "--repair"),
    "store": _one(str, "PATH-OR-URL", "Where runs are kept.", "--store"),
    "trust": Annotated[bool, Option("--trust", help="Give someone else's saved agent all that it asks for.")],
    "path": SettingsFile,
}


def takes_settings(*names: str) -> Callable[[Command], Command]:
    """Turn a command's `settings` parameter into `--settings` and the flags for these settings, or for all.

    A parameter `named` gets only what the command line names, without a `langur.toml` that was merely found.
    An error that the command leaves uncaught counts as wrong usage.
    """
    flags = {name: kind for name, kind in _FLAGS.items() if not names or name in (*names, "path")}

    def decorate(command: Command) -> Command:
        parameters = inspect.signature(command).parameters
        wanted = [name for name in ("settings", "named") if name in parameters]

        @wraps(command)
        def with_flags(**given: Any) -> None:
            chosen = {name: given.pop(name) for name in flags}
            repeated_flags.set(_to_repeat(chosen))
            with exit_on_error(Exit.USAGE):
                command(**given, **{name: _settings(search=name == "settings", **chosen) for name in wanted})

        own = [one for one in parameters.values() if one.name not in wanted]
        keyword = inspect.Parameter.KEYWORD_ONLY
        more = [
            inspect.Parameter(name, keyword, default=False if name == "trust" else None, annotation=kind)
            for name, kind in flags.items()
        ]
        with_flags.__signature__ = inspect.Signature([*own, *more])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {one.name: one.annotation for one in (*own, *more)}
        return with_flags

    return decorate


def _to_repeat(flags: dict[str, Any]) -> tuple[str, ...]:
    """Return the flags without which a later command finds neither the run nor the user's own code."""
    words = ["--settings", str(flags["path"])] if flags["path"] else []
    if store := flags.get("store"):
        words += ["--store", "URL" if "://" in store else store]  # a URL may hold a password
    for module in flags.get("imports") or ():
        words += ["--import", module]
    return tuple(words)


def _settings(path: Path | None, *, search: bool, **flags: Any) -> "Settings":
    from langur.settings import Settings

    read: dict[str, Any] = {
        "models": {"think": flags["models"]} if flags.get("models") else None,
        "connectors": dict(map(_connector, flags.get("connectors") or ())),
        "mcp": {
            name: {"server": text} | ({} if "://" in text.partition(" ")[0] else {"cwd": str(Path.cwd())})
            for name, text in pairs("--mcp", "git='python server.py'", flags.get("mcp"))
        },
        "budget": dict(pairs("--budget", "cost=0.50", flags.get("budget"))),
    }
    return Settings.load(path, search=search, **{name: value or None for name, value in (flags | read).items()})


def _connector(text: str) -> tuple[str, dict[str, Any]]:
    """Read `--use NAME` or `--use NAME=LOCATION`. A path starts at the working folder, wherever the settings are."""
    from langur.connectors.sql.urls import sqlite_file

    name, has_location, location = text.partition("=")
    if not has_location:
        return name, {}
    if name.lower() == "sql":
        file = sqlite_file(location)
        return name, {"url": file.expanduser().absolute() if file else location}
    if name.lower() == "openapi":
        return name, {"spec": location if "://" in location else Path(location).expanduser().absolute()}
    if name.lower() == "mcp":
        raise LangurError("Give an MCP server with --mcp NAME=SERVER, such as --mcp git='python server.py'.")
    raise LangurError(f"Only sql and openapi take a value in --use. Give the settings of {name} in langur.toml.")


def pairs(flag: str, example: str, texts: list[str] | None) -> list[tuple[str, str]]:
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals or not name.isidentifier():
            raise LangurError(f"{flag} takes NAME=VALUE, such as {example}, not {text!r}.")
        if name in found:
            raise LangurError(f"{flag} {name} is given twice.")
        found[name] = value
    return list(found.items())
