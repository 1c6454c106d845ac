"""The calls of `agent.preview()`, for a snapshot. The graph has no nodes for them, so they are listed and not drawn."""

from typing import Any

from langur.graph import CognitionGraph
from langur.graph.preview import Preview, UnknownWrite, Write
from langur.view.arguments import named_texts
from langur.view.items import template_id
from langur.view.labels import LONGEST, excerpt, plain, share

_SHORTEST = 500  # characters of an argument or a diff, however many writes there are


def describe_preview(graph: CognitionGraph, preview: Preview) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return what is said of a whole preview, and a node for each of its calls."""
    calls: list[Write | UnknownWrite] = [*preview.writes, *preview.unknown, *preview.failing]
    limit = share(len(calls), _SHORTEST)
    nodes = [_call(graph, f"preview:{number}", call, limit) for number, call in enumerate(calls, 1)]
    error = preview.error and excerpt(preview.error, LONGEST)
    return {"summary": plain(preview.summary), "approved": graph.run.preview_approved, "error": error}, nodes


def _call(graph: CognitionGraph, name: str, call: Write | UnknownWrite, limit: int) -> dict[str, Any]:
    site = template_id(call.step) if isinstance(call, Write) else call.site
    shown: dict[str, Any] = {
        "id": name,
        "owner": graph.roots[0].id,
        "kind": "preview",
        "effect": "write",
        "site": site if site in graph else None,  # a subtask's steps are not in the graph before it runs
        "arguments": named_texts(call.arguments, limit),
    }
    if isinstance(call, UnknownWrite):
        return shown | {"state": "unknown", "text": excerpt(call.text, LONGEST)}
    shown |= {"state": "would_fail" if call.error else "previewed", "text": plain(call.action)}
    if call.diff:
        shown["changes"] = excerpt(call.diff, limit)
    if call.error:
        shown["error"] = excerpt(call.error, LONGEST)
    if call.will_ask:
        shown |= {"marks": ["will ask"], "asks": excerpt(call.will_ask, LONGEST)}
    return shown
