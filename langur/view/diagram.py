"""Mermaid source. Ids are generated and labels are escaped, so no text of a plan can be taken for syntax."""

import re

from langur.graph import CognitionGraph
from langur.graph.nodes import Step
from langur.view.geometry import OPEN_SUBTASKS
from langur.view.items import SceneItem, effect_of
from langur.view.labels import clip
from langur.view.layers import levels
from langur.view.palette import colour
from langur.view.scene import Scene

_SHAPES = {"task": "([])", "result": "([])", "pure": "()", "read": "[//]", "write": "[[]]"}
# Mermaid also reads Markdown, and uses four odd letters to mark entities of its own.
_SYNTAX = re.compile(r"[^\w .,()=/\u00a1-\U0010ffff]|[\u00b0\u00b6\u00df\ufb02]|\b_|_\b")


def mermaid(graph: CognitionGraph) -> str:
    """Return a Mermaid flowchart. A step in a loop is one node, with the number of its runs.

    Args:
        graph: An agent's `graph`.
    """
    scene = Scene(graph)
    found, names, lines = levels(scene), dict[str, str](), ["flowchart TD"]

    def write(group: SceneItem | None, indent: str, depth: int) -> None:
        for item in found[group].members:
            name = names[item.id] = f"n{len(names)}"
            deeper = depth + 1 if item.shown.task else depth
            if item.shown in found and deeper <= OPEN_SUBTASKS:
                lines.append(f'{indent}subgraph {name}["{_label(item)}"]')
                write(item.shown, indent + "  ", deeper)
                lines.append(f"{indent}end")
            else:
                shape = _SHAPES.get(effect_of(item.node) if isinstance(item.node, Step) else item.kind, "{{}}")
                half = len(shape) // 2
                lines.append(f'{indent}{name}{shape[:half]}"{_label(item)}"{shape[half:]}')
            for source, kind in found[group].sources[item.id].items():
                edges.append(f"  {names[source]} {'-->' if kind == 'data' else '-.->'} {name}")

    edges: list[str] = []
    write(None, "  ", 0)
    lines += edges
    for state in ("done", "running", "sleeping", "waiting", "in_doubt", "failed", "caught", "skipped"):
        if members := [name for id, name in names.items() if scene.by_id[id].state == state]:
            lines.append(f"  classDef {state} stroke:{colour(state)},stroke-width:2px")
            lines.append(f"  class {','.join(members)} {state}")
    return "\n".join(lines) + "\n"


def _label(item: SceneItem) -> str:
    state = [] if item.state in ("pending", "planned", "done") else [item.state.replace("_", " ")]
    notes = [*([f"×{len(item.runs):,}"] if item.runs else []), *item.mark_list, *state]
    text = "Result" if item.kind == "result" else clip(item.label, 60)
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", " · ".join([text, *notes]))
