"""Which layer each node is in, and in what order. Folding changes none of this, so the page need not redo it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from langur.view.scene import Item, Scene

MAX_SPAN = 24  # an edge over more layers is not drawn: lanes for all would grow with the square of the plan


class Slot(NamedTuple):
    """A place in a layer: a node, or a lane that carries one node's edges past the layer."""

    node: str | None
    above: list[tuple[int, str]]  # the slots of the layer before that lead here, each with "data" or "order"


@dataclass
class Level:
    """What lies side by side in one group. An edge to something deeper ends at the group that holds it."""

    members: list[Item]
    sources: dict[Item, dict[Item, str]] = field(default_factory=dict)

    def layers(self) -> list[list[Slot]]:
        depth: dict[Item, int] = {}
        for item in self.members:
            depth[item] = max((depth[source] + 1 for source in self.sources[item]), default=0)
        # For each layer, what is in it, and what leads there. A lane goes by its source and its kind.
        layers: list[dict[_Key, list[tuple[_Key, str]]]] = [{} for _ in range(max(depth.values(), default=-1) + 1)]
        for item in self.members:
            leading = layers[depth[item]][item, ""] = []
            for source, kind in self.sources[item].items():
                if depth[item] - depth[source] <= MAX_SPAN:
                    last = (source, "")
                    for between in range(depth[source] + 1, depth[item]):
                        layers[between].setdefault((source, kind), [(last, kind)])
                        last = (source, kind)
                    leading.append((last, kind))
        ordered: list[list[Slot]] = []
        places: dict[_Key, int] = {}
        for layer in layers:
            slots = {
                key: Slot(None if key[1] else key[0].id, [(places[source], kind) for source, kind in leading])
                for key, leading in layer.items()
            }
            keys = sorted(slots, key=lambda key: _middle(slots[key])) if len(slots) > 1 else list(slots)
            places = {key: place for place, key in enumerate(keys)}
            ordered.append([slots[key] for key in keys])
        return ordered


_Key = tuple[Item, str]


def _middle(slot: Slot) -> float:
    return sum(place for place, _ in slot.above) / len(slot.above) if slot.above else 0.0


def levels(scene: Scene) -> dict[Item | None, Level]:
    """Each group's level. The top one, under None, has each of the user's tasks followed by its plan."""
    top = Level([item for root in scene.roots for item in (root, *root.parts)])
    found: dict[Item | None, Level] = {None: top}
    found |= {item: Level(item.parts) for item in scene.items if item.parts and item.owner}
    paths: dict[str, tuple[Item, ...]] = {}  # from a plan's top level down to each node
    for item in scene.items:
        if item.owner and not item.owner.runs:
            paths[item.id] = (item,) if item.owner.task else (*paths[item.owner.id], item)
    edges: dict[Item, dict[Item, str]] = {}
    for name, path in paths.items():
        for source, edge in sorted(scene.graph.pred[name].items()):  # a loaded graph has them in another order
            if edge["kind"] in ("data", "order") and source in paths:
                start, end = next(
                    ((a, b) for a, b in zip(paths[source], path, strict=False) if a is not b), (None, None)
                )
                if start and end and edges.setdefault(end, {}).get(start) != "data":
                    edges[end][start] = edge["kind"]
    for level in found.values():
        _connect(level, edges)
    return found


def _connect(level: Level, edges: dict[Item, dict[Item, str]]) -> None:
    """Keep the edges that point forward, except those of order which others imply."""
    place: dict[Item, int] = {}
    before: dict[Item, int] = {}  # a bit for each node that leads to it
    for item in level.members:
        sources = {source: kind for source, kind in edges.get(item, {}).items() if source in place}
        if not sources and item.owner in place and item.owner:
            sources = {item.owner: "order"}
        implied = 0
        for source in sources:
            implied |= before[source]
        level.sources[item] = {
            source: kind for source, kind in sources.items() if kind == "data" or not implied >> place[source] & 1
        }
        for source in sources:
            implied |= 1 << place[source]
        place[item], before[item] = len(place), implied
