"""What every event has."""

from dataclasses import dataclass
from typing import dataclass_transform

from langur.graph.cognition import CognitionGraph

FORMAT = 2  # of the events. `langur.graph.migrations` reads the earlier ones


@dataclass_transform()
class Event:
    """A change to a graph. Each subclass is a dataclass of its fields."""

    def __init_subclass__(cls) -> None:
        dataclass(cls)

    @property
    def type(self) -> str:
        """The name of its class."""
        return type(self).__name__

    def apply(self, graph: CognitionGraph) -> None:
        raise NotImplementedError

    def needs_commit(self, graph: CognitionGraph) -> bool:
        """Whether losing this event could repeat an effect or a payment, so that it is stored before the next call."""
        return False


def close_requests(graph: CognitionGraph, node: str, *kinds: str) -> None:
    for kind in kinds:
        graph.run.requests.pop(f"{kind}:{node}", None)
