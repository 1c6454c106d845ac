"""What a run's earlier steps left for a connector, which may since have been closed or moved to another process."""

from langur.graph import CognitionGraph
from langur.graph.nodes import Step
from langur.system.step import current_step


def every_step(graph: CognitionGraph) -> list[Step]:
    """Return the steps of the run's plans, and of those that repairs have replaced."""
    return [*graph.steps(), *graph.earlier_steps()]


def record(name: str, text: str) -> None:
    """Store a text with the running step, whether that ends well or not."""
    if step := current_step():
        step.saw(name, text)


def recorded(graph: CognitionGraph, name: str) -> list[str]:
    return [step.seen[name] for step in every_step(graph) if step.seen and name in step.seen]
