"""Which layer each node is in, and in what order. Folding changes none of this, so the page need not redo it.

Nodes go by their ids, in tuples: the garbage collector passes over those, and would take a third of the time.
"""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from langur.view.items import SceneItem
from langur.view.scene import Scene

MAX_SPAN = 24  # an edge over more layers is not drawn: lanes for all would grow with the square of the plan

Sources = dict[str, dict[str, str]]  # for each node, those that lead to it, each with "data" or "order"
# A place in a layer. It holds a node or, for None, a lane that carries one node's edges past the layer. With it come
# the places in the layer before that lead here, each with its kind of edge.
Slot = tuple[str | None, tuple[tuple[int, str], ...]]


@dataclass
class Level:
    """What lies side by side in one group. An edge to something deeper ends at the group that holds it."""

    members: list[SceneItem]
    sources: Sources

    def layers(self) -> list[tuple[Slot, ...]]:
        depth: dict[str, int] = {}
        cells: dict[tuple[int, str, str], None] = {}  # a layer with a node, or with the source and kind of a lane
        for name, sources in self.sources.items():
            depth[name] = at = max(map(depth.__getitem__, sources), default=-1) + 1
            cells[at, name, ""] = None
            for source, kind in sources.items():
                if at - depth[source] <= MAX_SPAN:
                    for between in range(depth[source] + 1, at):
                        cells[between, source, kind] = None
        ordered: list[tuple[Slot, ...]] = []
        places: dict[tuple[str, str], int] = {}
        for at, layer in groupby(sorted(cells, key=itemgetter(0)), itemgetter(0)):
            slots: dict[tuple[str, str], Slot] = {}
            for _, name, lane in layer:
                above = [
                    (places[source, kind if depth[source] < at - 1 else ""], kind)
                    for source, kind in ([(name, lane)] if lane else self.sources[name].items())
                    if at - depth[source] <= MAX_SPAN
                ]
                slots[name, lane] = None if lane else name, tuple(above)
            keys = sorted(slots, key=lambda key: _middle(slots[key])) if len(slots) > 1 else slots
            places = {key: place for place, key in enumerate(keys)}
            ordered.append(tuple(map(slots.__getitem__, keys)))
        return ordered


def _middle(slot: Slot) -> float:
    return sum(map(itemgetter(0), above)) / len(above) if (above := slot[1]) else 0.0


def levels(scene: Scene) -> dict[SceneItem | None, Level]:
    """Return each group's level. The top one, under None, has each of the user's tasks followed by its plan."""
    paths: dict[str, tuple[str, ...]] = {}  # from a plan's top level down to each node
    for item in scene.items:
        if item.owner and not item.owner.runs:
            paths[item.id] = (item.id,) if item.owner.task else (*paths[item.owner.id], item.id)
    edges: Sources = {}
    for name, path in paths.items():
        for source, kind in scene.sources.get(name, {}).items():
            for start, end in zip(paths.get(source, ()), path, strict=False):
                if start != end:
                    if edges.setdefault(end, {}).get(start) != "data":
                        edges[end][start] = kind
                    break
    groups: dict[SceneItem | None, list[SceneItem]] = {
        None: [item for root in scene.roots for item in (root, *root.parts)]
    }
    groups |= {item: list(item.parts) for item in scene.items if item.parts and item.owner}
    return {group: Level(members, _forward(members, edges)) for group, members in groups.items()}


def _forward(members: list[SceneItem], edges: Sources) -> Sources:
    """Keep the edges that point forward, except those of order which others imply."""
    kept: Sources = {}
    place: dict[str, int] = {}
    before: dict[str, int] = {}  # a bit for each node that leads to it
    for item in members:
        sources = {source: kind for source, kind in edges.get(item.id, {}).items() if source in place}
        if not sources and item.owner and item.owner.id in place:
            sources = {item.owner.id: "order"}
        implied = 0
        for source in sources:
            implied |= before[source]
        kept[item.id] = {
            source: kind for source, kind in sources.items() if kind == "data" or not implied >> place[source] & 1
        }
        for source in sources:
            implied |= 1 << place[source]
        place[item.id], before[item.id] = len(place), implied
    return kept
