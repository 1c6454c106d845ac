"""All that the viewer draws, as JSON data."""

from dataclasses import fields
from typing import Any

from langur.graph import CognitionGraph
from langur.graph.caught import summarize_errors
from langur.graph.nodes import Note, Request, Step, TaskNode
from langur.runtime.review import Review
from langur.view.arguments import ArgumentPreviews, named_texts
from langur.view.cards import face
from langur.view.diff import plan_diff
from langur.view.failures import item_name
from langur.view.geometry import OPEN_SUBTASKS, SIZES
from langur.view.items import FREE, Extra, SceneItem, is_about_the_run
from langur.view.labels import LONGEST, clip, excerpt, money, plain, share, spent
from langur.view.layers import levels
from langur.view.preview import describe_preview
from langur.view.scene import Scene

FORMAT = 1
DIFF_CONTEXT = 2  # unchanged lines beside a change
SHORTEST = 200  # characters in the preview of a result
# The lists of a review, with the gravest first.
_REVIEW_TITLES = {
    "blocked": "Is blocked",
    "deletes": "May delete",
    "runs": "May run",
    "sends": "May send",
    "asks": "May ask first",
    "subtasks": "Plans more later",
    "writes": "May write",
}


def snapshot(graph: CognitionGraph) -> dict[str, Any]:
    """Return all that the viewer draws, as JSON data.

    Args:
        graph: An agent's `graph`.
    """
    scene = Scene(graph)
    previews, limit = ArgumentPreviews(graph.run), share(len(scene.items), SHORTEST)
    layers = {item: level.layers() for item, level in levels(scene).items()}
    nodes = {item: _node(scene, item, previews, limit) for item in scene.items}
    for item in filter(None, layers):
        nodes[item]["layers"] = layers[item]
    review = Review.of(graph)
    for root in scene.roots:
        if root.task and root.task.plan is not None and root.task.draft is None:
            nodes[root]["review"] = _review(review, {task.id for task in graph.family(root.task)})
    preview, calls = describe_preview(graph, graph.run.preview) if graph.run.preview else (None, [])
    return {
        "format": FORMAT,
        "run": graph.run.id,
        "title": clip(scene.title, 300),
        "status": scene.status,
        "caught": summarize_errors(graph),
        "totals": scene.totals,
        "inputs": named_texts(previews.inputs),
        "excerpts": previews.excerpts,
        "requests": [_request(graph, request) for request in scene.requests],
        "sizes": SIZES | {"subtasks": OPEN_SUBTASKS},
        "layers": layers[None],
        "nodes": [*nodes.values(), *calls],
        "preview": preview,
    }


def _review(review: Review, tasks: set[str]) -> list[tuple[str, str, list[str]]]:
    """Return each list of a review that has steps of these tasks: its name, its title and their ids."""
    lists = []
    for name in sorted((field.name for field in fields(review)), key=list(_REVIEW_TITLES).index):
        if steps := [step.id for step in getattr(review, name) if step.task in tasks]:
            lists.append((name, _REVIEW_TITLES[name], steps))
    return lists


def _node(scene: Scene, item: SceneItem, previews: ArgumentPreviews, limit: int) -> dict[str, Any]:
    """Describe one node. What an unfolded step shares with its template is sent only with the template."""
    node, graph = item.node, scene.graph
    shown: dict[str, Any] = {"id": item.id, "owner": item.owner and item.owner.id, "state": item.state}
    if is_run := item.is_run:
        shown["run"] = True
    else:
        shown |= {"kind": item.kind, "text": excerpt(item.label, LONGEST), **face(scene, item)}
        shown["line"] = None if isinstance(node, TaskNode) else node.line
    if marks := item.mark_list:
        shown["marks"] = marks
    if item.started is not None:
        shown["started"], shown["ended"] = item.started, item.ended
    if item.usage is not FREE:
        shown |= {"spent": spent(item.usage), "cost": item.usage.cost, "price": money(item.usage.cost)}
    if item.task:
        shown |= _task(graph, item.task)
    if failure := item.failure:
        shown |= {"error": excerpt(failure.error, LONGEST), "faultLine": failure.line}
        if failure.item:
            shown["item"] = plain(item_name(failure.item)), plain(failure.item.value)
    if item.wakes:
        shown["wakes"] = item.wakes
    if isinstance(node, Step):
        shown |= _step(node, limit)
        shown["arguments"] = previews.values(node) if is_run else previews.with_sources(node, scene.plans[node.task])
        if item.id not in graph.by_id and node.state == "done":  # a former write, whose result is not kept
            shown["result"], shown["kept"] = None, item.id in scene.added.kept
    elif isinstance(node, Extra) and node.plan is not None:
        shown |= {"plan": plain(node.plan), "diff": plan_diff(node.plan, node.successor or "", context=DIFF_CONTEXT)}
    elif node.kind == "result" and (task := graph.task(node.task)).state == "done":
        shown["result"] = excerpt(graph.step(task.step).result if task.step else task.result, LONGEST)
    for source, kind in scene.sources.get(item.id, {}).items():
        shown.setdefault("sources" if kind == "data" else "after", []).append(source)
    return shown


def _request(graph: CognitionGraph, request: Request) -> dict[str, Any]:
    """Describe a request. Until a step starts, only its request knows its computed arguments."""
    message = excerpt(request.message, LONGEST)
    shown: dict[str, Any] = {"node": request.node, "kind": request.kind, "message": message, "arguments": ()}
    if request.kind == "repair":
        diff = plan_diff(graph.task(request.node).current_plan or "", request.arguments["plan"], context=DIFF_CONTEXT)
        shown |= {"message": "Run the repaired plan instead?", "diff": diff}
    elif is_about_the_run(request):
        shown["node"] = next((task.id for task in graph.roots if task.state != "done"), request.node)
        if request.kind == "approval" and graph.run.preview:  # whose calls the page lists
            shown["message"] = f"{plain(graph.run.preview.summary)} Make these writes?"
    else:
        shown["arguments"] = named_texts(request.arguments)
    return shown


def _step(step: Step, limit: int) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    if step.error:
        shown["error"] = excerpt(step.error, LONGEST)
    elif step.state == "done":
        shown["result"] = excerpt(step.result, limit)
    if step.does not in (None, step.effect):
        shown["does"] = step.does
    if step.untrusted:
        shown["untrusted"] = step.untrusted
    if step.will_ask:
        shown["asks"] = excerpt(step.will_ask, LONGEST)
    if step.blocked:
        shown["blocked"] = excerpt(step.blocked, LONGEST)
    if step.was or (step.replies and all(reply.reused for reply in step.replies)):
        shown["reused"] = True
    return shown


def _task(graph: CognitionGraph, task: TaskNode) -> dict[str, Any]:
    notes = [note for name in graph.pred[task.id] if isinstance(note := graph.by_id[name], Note)]
    shown: dict[str, Any] = {
        "task": task.id,
        "plan": task.current_plan and plain(task.current_plan),
        "draft": task.draft is not None,
        "notes": [[note.kind, excerpt(note.text, LONGEST)] for note in notes],
    }
    if task.planning:
        shown["planning"] = [list(span) for span in task.planning]
    if task.untrusted:
        shown["untrusted"] = task.untrusted
    if task.state == "done" and not task.step:
        shown["result"] = excerpt(task.result, LONGEST)
    return shown
