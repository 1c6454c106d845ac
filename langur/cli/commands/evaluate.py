"""`langur eval` and `langur case`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langur.cli import options
from langur.cli.exits import Exit
from langur.cli.output import report, say

if TYPE_CHECKING:
    from langur.evaluation import Evaluation


@options.takes_settings()
def evaluate(
    settings: "options.Settings",
    named: "options.Settings",
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="A plan file, or a saved agent.")],
    cases: Annotated[Path, typer.Argument(metavar="CASES", help="A TOML or JSON file of cases, or a folder of them.")],
    against: Annotated[Path | None, typer.Option(metavar="OLD", help="Also run this plan, and compare.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run a plan on test cases, with no real write.

    Exit codes: 0 every case passed, 1 one failed, 2 wrong usage.
    """
    from langur import evaluation
    from langur.cli.load_agent import open_file

    chosen = evaluation.load_cases(cases)
    agent, old_agent = open_file(str(plan), settings, named), against and open_file(str(against), settings, named)
    new = evaluation.evaluate(agent, chosen)
    data, lines = _describe(new), [str(new)]
    if old_agent:
        changes = new.changes(old := evaluation.evaluate(old_agent, chosen))
        data["against"] = _describe(old)
        data["changes"] = [{"name": one.new.name, "differences": one.differences} for one in changes]
        lines += ["", f"Against {against}: {old.summary}", *(map(str, changes) if changes else ["No case changed."])]
    report(data, "\n".join(lines))
    raise typer.Exit(Exit.DONE if new.passed else Exit.FAILED)


@options.takes_settings("store")
def case(
    settings: "options.Settings",
    source: options.Source,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to save it, such as cases/march.json.")],
    as_json: options.Json = False,
) -> None:
    """Turn a finished run and its reads into a case for `langur eval`."""
    from langur.cli.load_agent import look_at
    from langur.evaluation import Case

    Case.from_run(look_at(source, settings), file.stem).save(file)
    say(f"Wrote {file}. It holds all that the run read, so look at it before you commit it.", "dim")
    report({"file": str(file)})


def _describe(evaluation: "Evaluation") -> dict[str, Any]:
    cases = [asdict(result) | {"passed": result.passed} for result in evaluation.results]
    return {
        "passed": evaluation.passed,
        "usage": asdict(evaluation.usage),
        "seconds": evaluation.seconds,
        "cases": cases,
    }
