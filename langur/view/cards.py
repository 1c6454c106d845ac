"""The face of a node: what is written on it, cut to fit."""

from collections import Counter
from textwrap import wrap
from typing import Any

from langur.graph.nodes import Step, TaskNode
from langur.view.items import SceneItem, effect_of
from langur.view.labels import clip, duration, excerpt, money
from langur.view.scene import Scene

_ICONS = {"ask": "ask", "sleep": "sleep", "think": "model", "subtask": "model"}


def face(scene: Scene, item: SceneItem) -> dict[str, Any]:
    """Return an item's icon and texts and, for a template, how many of its runs are in each state."""
    node, figures = item.node, ""
    if isinstance(node, TaskNode):
        title, detail = _two_lines(node.goal)
        icon = "task"
    elif isinstance(node, Step):
        icon = _ICONS.get(node.action, node.effect)
        name = node.action if len(node.action) <= 24 else node.action.rpartition(".")[2]
        title, detail = clip(name, 24), node.text.partition("(")[2].removesuffix(")")
    elif node.kind == "result":
        task = scene.graph.task(node.task)
        value = scene.graph.step(task.step).result if task.step else task.result
        icon, title, detail = "result", "Result", excerpt(value, 200) if task.state == "done" else "not known yet"
    elif node.kind == "code":
        icon, title, detail = "code", f"line {node.line}", node.text
    elif node.kind == "former":
        icon, title, detail = "former", node.text, item.failure.error if item.failure else "edited"
    elif node.kind == "try":
        icon, title, detail = "try", "try", ""
    else:
        icon, (title, detail) = node.kind, _heading(node.kind, node.text)
    if not isinstance(node, TaskNode):
        figures = _figures(item)
        detail = clip(detail, max(31 - len(figures) * 5 // 6, 4) if figures else 32)  # figures have a narrower font
    card: dict[str, Any] = {"icon": icon, "title": title, "detail": detail, "figures": figures}
    if isinstance(node, Step):
        card["effect"] = effect_of(node)
    if item.runs:
        card["tally"] = Counter(run.state for run in item.runs)
    return card


def _figures(item: SceneItem) -> str:
    runs = f"×{len(item.runs):,}" if item.runs else ""
    time = "" if item.seconds is None else duration(item.seconds)
    return " · ".join(filter(None, [runs, time, money(item.usage.cost or 0.0)]))


def _two_lines(text: str) -> tuple[str, str]:
    line = clip(text, 200)
    first = clip(next(iter(wrap(line, 40)), ""), 40).removesuffix("…")
    return first, clip(line[len(first) :], 42)


def _heading(kind: str, text: str) -> tuple[str, str]:
    """Split a `for` or an `if` over two lines. A line that has several is shown as it is."""
    word, _, rest = text.removesuffix(":").partition(" ")
    if word == "for" and " in " in rest:
        name, _, items = rest.partition(" in ")
        return clip(f"for each {name}", 24), f"in {items}"
    if word in ("if", "elif", "assert", "while"):
        return word, rest
    if kind == "loop" and text.count(" for ") == 1 and " in " in (clause := text.partition(" for ")[2]):
        return _heading(kind, f"for {clause.removesuffix(']') if clause.count(']') > clause.count('[') else clause}")
    return "for each" if kind == "loop" else "if", text
