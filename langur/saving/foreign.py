"""A plan is a program, so a file from elsewhere must not grant itself powers."""

from dataclasses import replace
from pathlib import Path

from langur.data.usage import Usage
from langur.saving import Document
from langur.saving.components import SavedConnector

_HARMLESS = ("Terminal", "LLM")


def strip_privileges(document: Document, folder: Path | None) -> None:
    """Mark a document as foreign, and void what only this user could have decided."""
    run = document.run
    run.foreign = str(folder or "")
    run.requests = {key: request for key, request in run.requests.items() if request.kind == "question"}
    run.budget, run.budget_given = {}, {}
    run.preview, run.preview_approved = None, False
    run.steps, run.subtasks, run.repairs = (max(0, count) for count in (run.steps, run.subtasks, run.repairs))
    run.seconds, run.usage, run.planning = max(0.0, run.seconds), _not_negative(run.usage), _not_negative(run.planning)
    document.options = replace(document.options, repair="off" if document.options.repair == "off" else None)


def _not_negative(usage: Usage) -> Usage:
    counts = (usage.model_calls, usage.input_tokens, usage.output_tokens, usage.cached_tokens)
    calls, read, written, cached = (max(0, count) for count in counts)
    return Usage(calls, read, written, cached, usage.cost and max(0.0, usage.cost))


def needs_trust(connector: SavedConnector, folder: str) -> bool:
    if connector.built_in in _HARMLESS:
        return False
    if connector.built_in != "Workspace" or not folder or "path" not in connector.paths or "path" in connector.settings:
        return True
    path = Path(connector.paths["path"]).resolve()
    below = path.relative_to(folder).parts if path.is_relative_to(folder) else ()
    may_run_code = connector.switches.get("exec") or connector.switches.get("run_python")
    return not below or may_run_code or any(part.startswith(".") for part in below) or connector.has_secrets
