"""Shell commands, confined to one folder."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from langur.actions import Action
from langur.connector import Connector, action
from langur.connectors import untrusted_files
from langur.connectors.sandbox import MAX_OUTPUT, TIMEOUT, ProcessOutcome, Sandbox, existing_folder
from langur.data.secret import Secret
from langur.errors import NotDone


class Shell(Connector):
    """A shell in one folder."""

    stateless = True

    path: Path
    """The folder, which must exist."""
    programs: list[str] | None = None
    """The only programs that may be started. By default, any."""
    env: dict[str, str | Secret] = Field(default_factory=dict)
    """Environment variables to add."""
    max_output: int = Field(default=MAX_OUTPUT, ge=100)
    """Bytes of each stream. Of more, the start and the end are kept."""
    sandbox: bool = True
    """With False, commands run with all your rights, each after approval."""

    _existing = field_validator("path")(existing_folder)

    def overview(self) -> str | None:
        notes = [
            "No network, and no files outside the folder. .git is read-only." if self._sandbox().program else "",
            "" if self.programs is None else f"Only these programs: {', '.join(self.programs)}.",
            f"Variables: {', '.join(sorted(self.env))}." if self.env else "",
        ]
        return " ".join(filter(None, notes)) or None

    def actions(self) -> Iterable[Action]:
        return map(self._sandbox().require_approval_if_unconfined, super().actions())

    def working_folder(self) -> Path:
        return self.path

    def may_be_untrusted(self, action: str, arguments: Mapping[str, Any]) -> bool:
        return untrusted_files.any_marked(self.path)

    @action(effect="write", tags=["exec"])
    async def run(self, command: str, timeout: float = TIMEOUT) -> ProcessOutcome:
        """Run a bash command, afresh in the folder. If you keep the result, check exit_code; else a failure raises."""
        if self.programs is not None:
            self._check_programs(command, self.programs)
        bash = shutil.which("bash", path="/usr/bin:/bin:/usr/local/bin") or "/bin/sh"
        return await self._sandbox().run([bash, "-c", "--", command], timeout)

    def _check_programs(self, command: str, programs: list[str]) -> None:
        from langur.guard.commands import judge_command

        finding = judge_command(command, folder=self.path, programs=programs)
        if finding.verdict == "block":
            raise NotDone(f"The command was not run: {finding.reason}. The allowed programs: {', '.join(programs)}.")

    def _sandbox(self) -> Sandbox:
        return Sandbox(self.path, self.env, self.max_output, self.sandbox)
