"""`langur export` and `langur check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from langur.cli import options
from langur.cli.exits import Exit
from langur.cli.output import report, say
from langur.errors import LangurError, PlanError


@options.takes_settings("store")
def export(
    settings: "options.Settings",
    source: options.Source,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The plan file, such as close.py.")],
    diff: Annotated[bool, typer.Option("--diff", help="Print how the file would change, and write nothing.")] = False,
    keep_header: Annotated[bool, typer.Option("--keep-header", help="Replace only the file's plan.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write a run's plan as a file for version control, with no data. Over an older file, print the diff."""
    from langur.cli.load_agent import look_at, read_file
    from langur.data.diffs import unified_diff
    from langur.saving.plan_file import decode, with_header_of
    from langur.system.files import write_atomically

    if file.suffix.lower() != ".py":
        raise LangurError(f"The name of a plan file ends in .py, and {file} does not.")
    new = look_at(source, settings).to_plan_file(file.parent)
    old = decode(read_file(str(file)), str(file)) if file.exists() or keep_header else None
    if keep_header and old is not None:
        new = with_header_of(old, new, str(file))
    changes = unified_diff(old or "", new, f"a/{file.as_posix()}", f"b/{file.as_posix()}")
    if changes and not diff:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, new.encode())
        except OSError as error:
            raise LangurError(f"{file} cannot be written: {error.strerror}.") from None
    if not changes or not diff:
        say(f"Wrote {file}." if changes else f"{file} is up to date.", "dim")
    report({"file": str(file), "diff": changes}, changes if changes and (diff or old is not None) else None)


@options.takes_settings()
def check(
    settings: "options.Settings",
    named: "options.Settings",
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Plan files, or saved agents.")],
    as_json: options.Json = False,
) -> None:
    """Check plans against today's actions and guard. No model is asked, and no step runs.

    Exit codes: 0 all can run, 1 one cannot.
    """
    found = [_check(str(file), settings, named) for file in files]
    lines = [f"{one['file']}{f':{line}' if (line := one['line']) else ''}: {one['error'] or 'ok'}" for one in found]
    report(found, "\n".join(lines))
    raise typer.Exit(Exit.FAILED if any(one["error"] for one in found) else Exit.DONE)


def _check(file: str, settings: "options.Settings", named: "options.Settings") -> dict[str, Any]:
    from langur.cli.load_agent import open_file, read_file
    from langur.saving.plan_file import decode, split_header

    line, cause = None, None
    try:
        agent = open_file(file, settings, named)
        agent.check()
    except PlanError as error:
        cause = str(error)
        if error.line and file.lower().endswith(".py") and len(agent.graph.roots) == 1:
            line = error.line + split_header(decode(read_file(file), file), file)[0].count("\n")
            cause = cause.removeprefix(f"line {error.line}: ")
    except LangurError as error:
        cause = str(error)
    return {"file": file, "line": line, "error": cause}
