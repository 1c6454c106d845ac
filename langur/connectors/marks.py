"""Connectors whose actions a service describes, and whose traits the user may correct."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic import Field, PrivateAttr

from langur.actions import Action, Traits, action
from langur.catalog import plan_name
from langur.connector import Connector

RESERVED_TAGS = ("all", "read", "write", "destructive")


class Markable(Connector):
    """Subclasses call `adopt` once they know their actions."""

    marks: list[tuple[list[str], dict[str, Any]]] = Field(default=[])
    """What `mark` was told, oldest first."""

    _described: list[Action] | None = PrivateAttr(default=None)
    _marked: list[Action] = PrivateAttr(default_factory=list)

    def __init__(self, /, **settings: Any) -> None:
        super().__init__(**settings)  # declared, so that type checkers let a subclass pass its own fields

    def mark(self, *labels: str, **traits: Unpack[Traits]) -> Self:
        """Say what you know of some actions. A later mark overrides an earlier one.

        Args:
            *labels: The names or tags of the actions. With none, all of them.
            **traits: The options of `@action`.
        """
        action(**traits)
        Action.from_schema(self.name, {}, dict, **traits)  # both refuse a wrong option now, not at the first run
        self.check_labels(labels)
        self.marks.append((list(labels or ["all"]), dict(traits)))
        self._marked = [self._with_marks(one) for one in self._described or ()]
        return self

    def adopt(self, described: list[Action]) -> None:
        """Offer these actions from now on, with the user's marks applied."""
        self._described, self._marked = described, [self._with_marks(one) for one in described]

    def check_own_labels(self) -> None:
        """Refuse a typo in a switch or mark that was given before the actions were known."""
        self.check_labels([*self.switches, *(label for labels, _ in self.marks for label in labels)])

    def actions(self) -> Iterable[Action]:
        return [*self._marked, *super().actions()]

    def check_labels(self, labels: Iterable[str]) -> None:
        if self._described is not None:
            super().check_labels(label for label in labels if label not in RESERVED_TAGS)

    def _with_marks(self, described: Action) -> Action:
        traits: dict[str, Any] = {}
        for labels, marked in self.marks:
            if not {described.name, *_tagged(described, traits).tags}.isdisjoint(labels):
                traits |= marked
        return _tagged(described, traits)


def _tagged(described: Action, traits: dict[str, Any]) -> Action:
    """Apply traits to an action, and add the tags that follow from them."""
    one = replace(described, **traits)
    writes = one.effect == "write"
    destructive = traits.get("destructive", writes and one.destructive)
    tags = {*one.tags, plan_name(one.name), "all", "write" if writes else "read"}
    if destructive:
        tags.add("destructive")
    return replace(one, destructive=destructive, tags=tags)
