"""Running cases, and judging what came of each."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from langur.agent import Langur
from langur.agent.result import Result
from langur.agent.trials import move_workspaces, trial
from langur.data.texts import call_text, preview, to_text
from langur.data.values import to_data
from langur.errors import LangurError, ModelUnavailable, RunFailed
from langur.evaluation.cases import Case
from langur.evaluation.executor import ExecuteCase
from langur.evaluation.matching import has_arguments, matches
from langur.evaluation.report import CaseResult, Evaluation
from langur.graph.preview import Write
from langur.system.threads import run_sync

_SHOWN = 300  # characters of a value


def evaluate(agent: Langur, cases: Iterable[Case]) -> Evaluation:
    """Run an agent's plan on each case in turn, with no real write. Its model answers every `think` anew.

    Args:
        agent: It must have a plan. It stays as it is.
        cases: As from `load_cases`.
    """
    return run_sync(lambda: aevaluate(agent, cases))


async def aevaluate(agent: Langur, cases: Iterable[Case]) -> Evaluation:
    """Do as `evaluate` does, on the caller's event loop.

    Args:
        agent: It must have a plan. It stays as it is.
        cases: As from `load_cases`.
    """
    return Evaluation([await _run_case(agent, case) for case in cases])


def check_case(agent: Langur, case: Case) -> CaseResult:
    """Run one case, and raise AssertionError if it fails. This is for pytest.

    Args:
        agent: It must have a plan.
        case: What to give it, and what to expect.
    """
    __tracebackhide__ = True
    (result,) = evaluate(agent, [case]).results
    if not result.passed:
        raise AssertionError(f"The case {case.name!r} failed:\n" + "\n".join(result.problems))
    return result


async def _run_case(agent: Langur, case: Case) -> CaseResult:
    worker, error, began = ExecuteCase(case), None, perf_counter()
    with TemporaryDirectory(prefix="langur-case-") as name:
        _fill(folder := Path(name).resolve(), case)
        try:
            run = trial(agent, case.inputs, worker)
        except LangurError as refused:
            raise LangurError(f"The case {case.name!r} cannot be run: {refused}") from None
        move_workspaces(run, folder)
        try:
            if (await run.arun()).status != "done":
                error = " ".join(request.message for request in run.requests)
        except RunFailed as failed:
            if any(task.fault and task.fault.severity == "outage" for task in run.graph.roots):
                raise ModelUnavailable(f"The case {case.name!r} could not be judged: {failed}") from None
            error = str(failed)
        finally:
            await run.aclose()
        result, writes = Result.of(run.graph), [write for _, write in sorted(worker.writes, key=lambda one: one[0])]
        problems = [*_check_outcome(case, result, error), *_check_writes(case, writes), *_check_files(case, folder)]
    return CaseResult(case.name, problems, result.value, writes, error, result.usage, perf_counter() - began)


def _fill(folder: Path, case: Case) -> None:
    try:
        if case.folder:
            shutil.copytree(case.folder, folder, dirs_exist_ok=True)
        for name, content in case.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise LangurError(f"The files of the case {case.name!r} cannot be made: {error}.") from None


def _check_outcome(case: Case, result: Result, error: str | None) -> Iterator[str]:
    if error is not None:
        if not (case.error and case.error in error):
            yield f"it failed: {error}"
        return
    if case.error:
        yield f"it was done, where the error {case.error!r} is expected"
    if case.expects_value and not matches(to_data(case.value), result.value):
        yield f"it returned {_shown(result.value)}, not {_shown(to_data(case.value))}"
    if len(result.errors) != case.caught:
        first = f" The first: {result.errors[0].message}" if result.errors else ""
        yield f"it caught {len(result.errors)} errors, not {case.caught}.{first}"


def _check_writes(case: Case, writes: list[Write]) -> Iterator[str]:
    """Name the first difference alone, since one write too many shifts all the others."""
    if case.writes is None:
        return
    for number, (wanted, made) in enumerate(zip_longest(case.writes, writes), 1):
        if not (wanted and made and wanted.action == made.action and has_arguments(wanted.arguments, made.arguments)):
            got, expected = (
                call_text(one.action, to_data(one.arguments), _SHOWN) if one else "nothing" for one in (made, wanted)
            )
            yield f"write {number} is {got}, where {expected} is expected"
            return


def _check_files(case: Case, folder: Path) -> Iterator[str]:
    for name, wanted in case.files_after.items():
        if not (folder / name).is_file():
            yield f"there is no file {name}"
            continue
        found: str | bytes = (folder / name).read_bytes()
        if isinstance(wanted, str) and isinstance(found, bytes):
            found, wanted = (text.replace("\r\n", "\n") for text in (found.decode("utf-8-sig", "replace"), wanted))
        if found != wanted:
            yield f"{name} holds {_shown(found)}, not {_shown(wanted)}"


def _shown(value: Any) -> str:
    return preview(to_text(value), _SHOWN)
