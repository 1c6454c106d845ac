"""The cognition graph, its nodes and the events that change it. No I/O, clock or asyncio."""

from langur.graph.cognition import CognitionGraph

__all__ = ["CognitionGraph"]
