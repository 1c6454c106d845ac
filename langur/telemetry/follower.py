"""The base class of the telemetry listeners."""

import builtins
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from langur.agent import Langur
from langur.data.secret import redact
from langur.data.texts import preview
from langur.graph.nodes import Step

MAX_VALUE = 16_000  # characters
Agent = TypeVar("Agent", bound=Langur)


@dataclass(eq=False)
class Follower:
    agent: Langur
    values: bool = False
    wants_prompts: bool = False

    def follow(self, agent: Langur) -> Self:
        """Return a listener like this one, for the agent that `fresh()` made."""
        return replace(self, agent=agent)

    def step(self, name: str) -> Step | None:
        """Find a step. With a store, an event is heard a moment late, and a repair may have taken its step away."""
        step = self.agent.graph.by_id.get(name)
        return step if isinstance(step, Step) else None

    def error_type(self, error: str, step: str | None) -> str:
        """Name the class of the exception behind an error, whose message may quote the user's data."""
        if step:
            failed = self.step(step)
            return failed.raised.name if failed and failed.raised else "_OTHER"
        name = error.partition(":")[0]  # of the plan's own code, which raises only built-in classes
        kind = getattr(builtins, name, None)
        return name if isinstance(kind, type) and issubclass(kind, BaseException) else "_OTHER"


def shown(value: Any) -> str:
    return preview(redact(value), MAX_VALUE).encode(errors="backslashreplace").decode()
