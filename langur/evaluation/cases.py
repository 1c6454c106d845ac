"""Cases: what a plan is given, and what is expected of it. They are written in TOML, or recorded as JSON."""

import json
import os
import tomllib
from base64 import b64decode, b64encode
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from langur.agent import Langur
from langur.data.values import path_text, to_data
from langur.errors import LangurError
from langur.graph.codec import Blobs, pack, unpack
from langur.graph.nodes import Raised, Step
from langur.system.files import write_atomically

PathLike = str | os.PathLike[str]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)  # a misspelt key would be a check that never runs


class ExpectedWrite(_Strict):
    """A write that the plan must make.

    Attributes:
        action: The action's name.
        arguments: What it must be called with. Those that are left out may have any value.
    """

    action: str
    arguments: dict[str, Any] = {}


class RecordedCall(_Strict):
    """The outcome of a call, which is then not made. It serves any call that has these arguments.

    Attributes:
        action: The action's whole name, such as "bank.rate", or "ask".
        arguments: Those that a call must have.
        result: What it returns.
        error: The message that it fails with instead.
        raises: The built-in class that a plan's `except` knows that failure by.
        untrusted: Whether the result counts as untrusted content.
    """

    action: str
    arguments: dict[str, Any] = {}
    result: Any = None
    error: str | None = None
    raises: str = "Exception"
    untrusted: bool = False

    @property
    def raised(self) -> Raised:
        return Raised(name=self.raises, builtin=self.raises, text=self.error or "")


class Case(_Strict):
    """One test of a plan. It must expect something: a value, writes, files or an error.

    Attributes:
        name: What reports call it.
        inputs: The plan's inputs.
        folder: A folder whose copy is the workspace. In a file, it is relative to that file.
        files: More files for the workspace, by path.
        calls: Outcomes for reads, for `ask`, and for the writes whose results the plan uses.
        live_reads: Whether a read that is not among `calls` is really made. Those of the workspace always are.
        value: What the plan must return.
        writes: Every write that it must make, in the plan's order.
        files_after: What these files must hold afterwards.
        error: Text that the run's error must hold. Without it, the run must be done.
        caught: How many errors `except` and `optional` must catch.
    """

    name: str
    inputs: dict[str, Any] = {}
    folder: Path | None = None
    files: dict[str, str | bytes] = {}
    calls: list[RecordedCall] = []
    live_reads: bool = True
    value: Any = None
    writes: list[ExpectedWrite] | None = None
    files_after: dict[str, str | bytes] = {}
    error: str | None = None
    caught: int = 0

    @field_validator("files", "files_after")
    @classmethod
    def _inside(cls, files: dict[str, str | bytes]) -> dict[str, str | bytes]:
        for name in files:
            if (path := PureWindowsPath(name)).anchor or ".." in path.parts or not path.parts:
                raise ValueError(f"{name!r} is not a path inside the workspace")
        return files

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not (self.expects_value or self.writes is not None or self.files_after or self.error):
            raise ValueError("it expects nothing. Give it a value, writes, files_after or an error")
        return self

    @property
    def expects_value(self) -> bool:
        return "value" in self.model_fields_set

    def __str__(self) -> str:
        return self.name

    @classmethod
    def from_run(cls, agent: Langur, name: str | None = None) -> Self:
        """Make a case that replays a finished run's reads, and expects its value and writes. Its thinks run anew.

        Args:
            agent: The run, from a store, a file or this process.
            name: The case's name. By default, the run's id.
        """
        graph, run = agent.graph, agent.graph.run
        if (result := agent.result).status != "done":
            raise LangurError(f"The run {agent.run_id} is not done, so it cannot say what is to be expected.")
        steps = sorted((step for step in graph.steps() if _was_called(step)), key=lambda step: step.position)
        values = [task.result for task in graph.roots]
        return cls(
            name=name or agent.run_id,
            inputs={key: one for key, one in run.inputs.items() if not (isinstance(one, str) and one in run.secrets)},
            calls=[_recorded(step) for step in steps],
            live_reads=False,
            value=values if len(values) > 1 else values[0],
            writes=[ExpectedWrite(action=step.action, arguments=step.arguments) for step in steps if _wrote(step)],
            caught=len(result.errors),
        )

    def save(self, path: PathLike) -> None:
        """Write it as JSON. It may hold a run's data, so only its owner can read the file.

        Args:
            path: The file, whose name ends in .json.
        """
        file = Path(path).expanduser()
        if file.suffix.lower() != ".json":
            raise LangurError(f"A case is saved as JSON, so end {path} in .json.")
        fields = self.model_dump(exclude_defaults=True) | ({"value": self.value} if self.expects_value else {})
        if self.folder:
            fields["folder"] = Path(os.path.relpath(self.folder, file.parent)).as_posix()
        blobs: Blobs = {}
        text = pack(
            {"format": 1, **to_data(fields)},
            blobs,
            lambda: {"blobs": {key: b64encode(blob).decode() for key, blob in blobs.items()}},
        )
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text.encode(), private=True)
        except OSError as error:
            raise LangurError(f"{path} cannot be written: {error.strerror}.") from None


class _CaseFile(_Strict):
    format: Literal[1] = 1
    cases: list[Case]


def load_cases(path: PathLike) -> list[Case]:
    """Read the cases of a TOML or JSON file, or of every such file directly in a folder.

    Args:
        path: A file holds one case, or a list `cases`.
    """
    place = Path(path).expanduser()
    files = [place]
    if place.is_dir():
        files = sorted(one for one in place.iterdir() if one.suffix.lower() in (".toml", ".json"))
    cases = [case for file in files for case in _read(file)]
    if not cases:
        raise LangurError(f"{path} holds no case.")
    if repeated := [name for name, count in Counter(case.name for case in cases).items() if count > 1]:
        raise LangurError(f"Two cases in {path} are called {repeated[0]!r}. Give each its own name.")
    return cases


def _read(file: Path) -> list[Case]:
    try:
        text = file.read_text("utf-8-sig")
        fields = dict(json.loads(text) if file.suffix.lower() == ".json" else tomllib.loads(text))
        fields = unpack(fields, {key: b64decode(blob) for key, blob in fields.pop("blobs", {}).items()})
        if "cases" not in fields:
            fields = {"format": fields.pop("format", 1), "cases": [{"name": file.stem} | fields]}
        cases = _CaseFile.model_validate(fields).cases
    except OSError as error:
        raise LangurError(f"{file} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise LangurError(f"The cases in {file} cannot be used: {cause}{path_text(first['loc'])}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise LangurError(f"The cases in {file} cannot be used: {error}.") from None
    return [case.model_copy(update={"folder": file.parent / case.folder}) if case.folder else case for case in cases]


def _was_called(step: Step) -> bool:
    return step.state in ("done", "failed") and step.effect != "pure" and step.action not in ("subtask", "sleep")


def _wrote(step: Step) -> bool:
    return step.effect == "write" and step.action != "ask" and step.error is None


def _recorded(step: Step) -> RecordedCall:
    return RecordedCall(
        action=step.action,
        arguments=step.arguments,
        result=step.result,
        error=step.raised.text if step.error and step.raised else step.error,
        raises=step.raised.builtin if step.error and step.raised else "Exception",
        untrusted=step.untrusted == step.id,
    )
