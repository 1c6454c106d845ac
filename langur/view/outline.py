"""A run as an outline: rows for a program to style, and the same rows as plain text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from langur.data.texts import to_text
from langur.graph import CognitionGraph
from langur.graph.caught import summarize_errors
from langur.graph.nodes import Step, TaskNode
from langur.view.arguments import given
from langur.view.failures import item_name
from langur.view.items import SceneItem, effect_of, turns_of, urgency
from langur.view.labels import clip, count, duration, excerpt, moment, money
from langur.view.scene import Scene

WIDTH = 100
MAX_INDENT = 30
GLYPHS = {
    "done": "✓",
    "failed": "✗",
    "caught": "!",
    "in_doubt": "?",
    "waiting": "?",
    "running": "▸",
    "sleeping": "z",
    "stopped": "■",
    "replaced": "↻",
    "skipped": "-",
}
ARMS = ("else", "except")


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """One line of an outline. Its texts are single lines, free of control characters.

    Attributes:
        id: Its node's id.
        depth: How far it is indented.
        kind: A node's kind, "more" for the runs that were left out, or "text" for a line of an unchecked plan.
        label: What to show.
        state: Its node's state.
        guide: The lines that join it to its parent, as in "│  └─ ".
        effect: A step's effect.
        marks: What to point out about it.
        runs: How many steps a template unfolded into.
        started: When it started, in Unix time.
        seconds: How long it took.
        cost: US dollars, or None if a price is unknown.
        note: Its error, what it waits for, or a task's result.
    """

    id: str
    depth: int
    kind: str
    label: str
    state: str
    guide: str = ""
    effect: str | None = None
    marks: tuple[str, ...] = ()
    runs: int = 0
    started: float | None = None
    seconds: float | None = None
    cost: float | None = 0.0
    note: str = ""


def rows(graph: CognitionGraph, *, runs: int = 4) -> list[Row]:
    """List the tasks and their steps in plan order.

    Args:
        graph: An agent's `graph`.
        runs: How many runs of a step in a loop to list, failed ones first.
    """
    return _rows(Scene(graph), runs)


def tree(graph: CognitionGraph) -> str:
    """Return the outline as plain text.

    Args:
        graph: An agent's `graph`.
    """
    scene = Scene(graph)
    status = ", ".join(filter(None, [scene.status.replace("_", " "), summarize_errors(graph)]))
    footer = " · ".join([status, *scene.totals]) if scene.roots else "No task yet."
    return "\n".join([*map(_line, _rows(scene, 4)), footer])


def _rows(scene: Scene, most: int) -> list[Row]:
    found: list[Row] = []
    # A stack, since subtasks can nest deeper than Python recurses.
    stack: list[tuple[SceneItem | list[SceneItem], int, str, str]] = [
        (root, 0, "", "") for root in reversed(scene.roots)
    ]
    while stack:
        item, depth, guide, indent = stack.pop()
        if isinstance(item, list):
            found.append(_more(item, depth, guide))
            continue
        found.append(_row(item, depth, guide))
        if item.task and item.task.draft is not None:
            found += _draft(item.task, depth + 1, indent + ("│  " if item.parts else "   "))
        below = _some(item.runs, most) or [part for part in item.parts if part.kind != "result"]
        for place, one in enumerate(reversed(below)):
            deeper = indent
            if depth < MAX_INDENT:
                deeper += "│  " if place else "   "
            stack.append((one, depth + 1, indent + ("├─ " if place else "└─ "), deeper))
    return found


def _some(runs: Sequence[SceneItem], most: int) -> list[SceneItem | list[SceneItem]]:
    if len(runs) <= most + 1:
        return list(runs)
    chosen = set(sorted(runs, key=urgency)[:most])
    return [*(run for run in runs if run in chosen), [run for run in runs if run not in chosen]]


def _more(runs: list[SceneItem], depth: int, guide: str) -> Row:
    states = ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in Counter(run.state for run in runs).items())
    name, state = f"{runs[0].id}:more", min(runs, key=urgency).state
    return Row(id=name, depth=depth, guide=guide, kind="more", label=f"… {len(runs):,} more: {states}", state=state)


def _draft(task: TaskNode, depth: int, guide: str) -> list[Row]:
    lines = (task.draft or "").expandtabs(4).splitlines()
    labels = [" " * min(len(line) - len(line.lstrip()), 40) + clip(line, 2 * WIDTH) for line in lines]
    return [
        Row(id=f"{task.id}:{number}", depth=depth, guide=guide, kind="text", label=label, state="draft")
        for number, label in enumerate(labels, 1)
    ]


def _row(item: SceneItem, depth: int, guide: str) -> Row:
    node, label = item.node, item.label
    unfolded = item.is_run
    if isinstance(node, Step) and unfolded:
        arguments = (clip(to_text(value), 40) for value in given(node, {}).values())
        label = f"{turns_of(node.id)} {node.action}({', '.join(arguments)})"
    return Row(
        id=item.id,
        depth=depth,
        guide=guide,
        kind=item.kind,
        label=clip(label, WIDTH),
        state=item.state,
        effect=effect_of(node) if isinstance(node, Step) and not unfolded else None,
        marks=tuple(mark for mark in item.mark_list if not (unfolded and mark == "model")),
        runs=len(item.runs),
        started=item.started,
        seconds=item.seconds,
        cost=item.usage.cost,
        note=clip(_note(item), 2 * WIDTH),
    )


def _note(item: SceneItem) -> str:
    node = item.node
    if item.request:
        return f"waits: {item.request.message}"
    if isinstance(node, TaskNode) and node.draft is not None:
        return "this plan is checked at the next run"
    if item.failure and item.failure.item and not isinstance(node, Step):
        return f"{item_name(item.failure.item)} is {clip(item.failure.item.value, 80)}: {item.failure.error}"
    if item.wakes:
        return f"sleeps until {moment(item.wakes)}"
    if isinstance(node, Step):
        return node.error or node.blocked or ""
    if item.failure:
        return item.failure.error
    if isinstance(node, TaskNode) and node.state == "done" and node.result is not None:
        return f"result: {excerpt(node.result, 4 * WIDTH)}"
    return ""


def _line(row: Row) -> str:
    if row.kind in ("more", "text"):
        return row.guide + row.label
    tags = [mark for mark in row.marks if mark not in ARMS]
    if row.effect == "write":
        tags.insert(0, "write")
    figures = [
        f"[{', '.join(tags)}]" if tags else "",
        count(row.runs, "run") if row.runs else "",
        "" if row.seconds is None else duration(row.seconds),
        money(row.cost),
        f"({row.note})" if row.note else "",
    ]
    arm = "".join(f"{mark}: " for mark in row.marks if mark in ARMS)
    head = f"{row.guide}{GLYPHS.get(row.state, '○')} {arm}{row.label}"
    return "  ".join([head, *filter(None, figures)])
