from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langur.cli import options
from langur.cli.exits import Exit, exit_on_error
from langur.cli.output import columns, report
from langur.errors import LangurError

if TYPE_CHECKING:
    from langur.guard import Audit


audit = typer.Typer(no_args_is_help=True, help="Verify, show or export the guard's audit trail.")


@audit.command()
@options.takes_settings("guard", "store")
def verify(
    settings: "options.Settings",
    anchor: Annotated[str | None, typer.Option(metavar="TEXT", help="What an earlier verify printed.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check that no entry was changed or removed."""
    trail = _open(settings)
    with exit_on_error(Exit.FAILED):
        now = trail.anchor()
        trail.verify(anchor)
        report({"entries": len(trail), "anchor": now}, f"The audit is intact. Entries: {len(trail):,}. Anchor: {now}")


@audit.command()
@options.takes_settings("guard", "store")
def show(
    settings: "options.Settings",
    last: Annotated[int, typer.Option("--last", "-n", min=1, metavar="N", help="How many entries.")] = 20,
    as_json: options.Json = False,
) -> None:
    """List the latest entries, oldest first."""
    from dataclasses import asdict

    from langur.data.texts import to_text
    from langur.view.labels import clip

    trail = _open(settings)
    with exit_on_error(Exit.FAILED):
        entries = list(trail.entries(last=last))
    table = [
        [str(one.number), one.time, one.outcome, one.action, clip(to_text(one.arguments), 60), one.reason or ""]
        for one in entries
    ]
    report(list(map(asdict, entries)), columns(table))


@audit.command()
@options.takes_settings("guard", "store")
def export(
    settings: "options.Settings", file: Annotated[Path, typer.Argument(metavar="FILE")], as_json: options.Json = False
) -> None:
    """Write the trail as JSON, if it verifies."""
    trail = _open(settings)
    with exit_on_error(Exit.FAILED):
        written = trail.export(file)
    report({"entries": written, "file": str(file)}, f"Wrote {file}. Entries: {written:,}.")


def _open(settings: "options.Settings") -> "Audit":
    """Open the audit trail. A mistyped folder, or a deleted trail, must not pass for an empty one."""
    from langur.guard import Audit, SQLiteGuardStore
    from langur.guard.directory import STORE
    from langur.system.postgres import is_url

    if is_url(settings.store):
        return settings.make_guard().audit
    if not (path := settings.guard_directory.expanduser() / STORE).is_file():
        raise LangurError(f"There is no audit in {path.parent}. --guard names another folder.")
    return Audit(SQLiteGuardStore(path))
