import typer

from langur.cli import options
from langur.cli.exits import Exit
from langur.cli.screen import columns, report


def doctor(path: options.SettingsFile = None, as_json: options.Json = False) -> None:
    """Check the settings, model, store, guard and extras."""
    from langur.cli.checkup import findings

    found = list(findings(path))
    report([one._asdict() for one in found], columns([list(one) for one in found]))
    raise typer.Exit(Exit.FAILED if any(one.state == "fault" for one in found) else Exit.DONE)
