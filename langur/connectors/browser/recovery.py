"""Where a run's browser was, read from the results of its steps, for when that browser is gone."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import TypedDict

from langur.connectors.history import every_step
from langur.graph import CognitionGraph
from langur.graph.nodes import Step

# What it takes to come back to the page as a step left it: its URL alone, entering the same again, or more than that.
Recover = Literal["open", "repeat", "no"]


class ActionOutcome(TypedDict):
    url: str
    title: str
    alerts: list[str]
    recover: Recover


@dataclass(frozen=True)
class PageHistory:
    url: str
    title: str
    since: list[Step]  # the writes after the page was loaded

    @property
    def recoverable(self) -> bool:
        return bool(self.url) and all(_outcome(step).get("recover") == "repeat" for step in self.since)


def page_history(graph: CognitionGraph, actions: Collection[str]) -> PageHistory | None:
    """None if the run has done nothing in this browser."""
    done = [step for step in every_step(graph) if step.action in actions and step.state == "done"]
    steps = sorted((step for step in done if not step.error or step.landed != "no"), key=lambda step: step.ended or 0)
    if not steps:
        return None
    load = max((index for index, step in enumerate(steps) if _outcome(step).get("recover") == "open"), default=-1)
    page = _outcome(steps[load]) if load >= 0 else {}
    return PageHistory(page.get("url", ""), page.get("title", ""), steps[load + 1 :])


def _outcome(step: Step) -> dict[str, Any]:
    """A script's result is the page's to choose, and a step that a person called done may have none."""
    return step.result if isinstance(step.result, dict) and step.action.rpartition(".")[2] != "evaluate" else {}
