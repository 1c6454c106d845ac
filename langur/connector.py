"""Connectors: groups of actions with settings of their own."""

from collections.abc import Awaitable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from langur.actions import Action, Traits, action, traits_of
from langur.data.texts import snake_case
from langur.errors import LangurError, did_you_mean
from langur.system import registry
from langur.system.limiter import Limiter

__all__ = ["UNKNOWN", "Connector", "Stage", "StagedWrite", "action"]

UNKNOWN: Any = object()
"""Stands for an argument that has no value until the run."""


@dataclass(frozen=True)
class StagedWrite:
    """What one write would do.

    Attributes:
        diff: The change, for a person to read.
        resources: Names for all that it changes, such as files.
        versions: By name, a hash of the real state that the diff starts from. If one changes, the preview is outdated.
    """

    diff: str
    resources: Collection[str]
    versions: Mapping[str, str]


class Stage(Protocol):
    """Works out a connector's writes for one preview, and changes nothing real. It is called from several threads."""

    def write(self, action: str, arguments: Mapping[str, Any]) -> StagedWrite | None:
        """Return what a call would do, or None if it cannot tell. Raise `NotDone` if the call would.

        Args:
            action: The action's name, without the connector's.
            arguments: The call's arguments.
        """

    def resources_read(self, action: str, arguments: Mapping[str, Any]) -> Collection[str] | None:
        """Name all that a read looks at, or return None if it may look at anything.

        Args:
            action: The action's name, without the connector's.
            arguments: The call's arguments.
        """


class Connector(BaseModel):
    """Subclass it, declare settings as fields, and mark methods with `@action`."""

    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    off_by_default: ClassVar[tuple[str, ...]] = ()
    """The tags and action names that are offered only after `enable`."""

    stateless: ClassVar[bool] = False
    """Whether a new instance can always take over in mid-run. If so, a run that sleeps lets go of this one."""

    name: str = ""
    """What plans call it. By default, the class's name in snake case."""
    _switches: dict[str, bool] = PrivateAttr(default_factory=dict)
    _travelling: set[str] = PrivateAttr(default_factory=set)  # paths that are saved relative to the file

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        registry.remember(cls)

    def __init__(self, /, **settings: Any) -> None:
        """Make the connector.

        Args:
            **settings: A value for each of its fields.
        """
        super().__init__(**settings)
        self.name = self.name or snake_case(type(self).__name__).strip("_")
        for key, given in settings.items():
            if isinstance(getattr(self, key, None), Path) and not Path(given).expanduser().is_absolute():
                self._travelling.add(key)

    def overview(self) -> str | Awaitable[str] | None:
        """What the planner should know about the things that are there now. May be async."""
        return None

    async def briefing(self, task: str) -> str | None:
        """What the planner should know for this task in particular. Like the overview, never untrusted text.

        Args:
            task: The task's text.
        """
        return None

    async def debrief(self, task: str, plan: str, result: Any, *, untrusted: bool, untrusted_plan: bool) -> None:
        """Take note that one of the user's tasks is done.

        Args:
            task: The task's text.
            plan: The plan that did it.
            result: What the plan returned.
            untrusted: Whether the result depends on untrusted data.
            untrusted_plan: Whether the planner had seen untrusted data.
        """

    def allows_host(self, host: str) -> bool:
        """Whether the user listed this host, so that a URL on it may be built from untrusted data.

        Args:
            host: The URL's host and port, as `host:port`.
        """
        return False

    def concerns(self, action: str, arguments: Mapping[str, Any], untrusted: Collection[str]) -> Iterable[str]:
        """Give reasons why a call that involves untrusted data needs approval.

        Args:
            action: The action's name, without the connector's.
            arguments: Its arguments. In a review, one that is not known yet is `UNKNOWN`: assume the worst of it.
            untrusted: The arguments whose values are computed from untrusted data.
        """
        return ()

    def may_be_untrusted(self, action: str, arguments: Mapping[str, Any]) -> bool:
        """Tell a review whether this call may return `Untrusted(value)`.

        By default, an action may do so if its return type says so.

        Args:
            action: The action's name, without the connector's.
            arguments: Its arguments. One that is not known yet is `UNKNOWN`.
        """
        return next((one.signature.may_mark_untrusted for one in self.actions() if one.name == action), False)

    def check_call(self, action: str, literals: Mapping[str, Any]) -> None:
        """Raise ValueError to refuse a new plan that has this call. Called for each call, in the plan's order.

        Args:
            action: The action's name, without the connector's.
            literals: Those of its arguments that the plan gives as literals.
        """

    def limiter(self, action: str, arguments: Mapping[str, Any]) -> Limiter | None:
        """Return a limiter that this call shares with others, such as its host's. It waits out `RetryAfter`.

        Args:
            action: The action's name, without the connector's.
            arguments: The call's arguments.
        """
        return None

    def stage(self) -> Stage | None:
        """Return what gives a new preview the diffs of this connector's writes."""
        return None

    def working_folder(self) -> Path | None:
        """Where its commands run, for the guard to tell what reaches outside."""
        return None

    async def open(self) -> None:
        """Called before each run first needs the actions. Connect here, if listing them needs it."""

    async def close(self) -> None:
        """Release whatever is held. The connector may be opened again later."""

    def undo(self, run_id: str) -> list[str]:
        """Take back what that run changed, as far as this connector can, and name what was restored.

        The run then counts the calls of its actions that are tagged `undoable` as not made.

        Args:
            run_id: The run whose changes to take back.
        """
        return []

    def actions(self) -> Iterable[Action]:
        """Every action, offered or not. An override of an action is an action, with the same traits."""
        for name, traits in _marked_methods(type(self)).items():
            if callable(method := getattr(self, name)):
                made = Action.from_function(method, name)
                yield made if traits_of(method) is traits else replace(made, **traits)

    def offers(self, action: Action) -> bool:
        """Whether plans may use this action. The last switch that names it, or a tag of it, decides.

        Args:
            action: One of this connector's actions.
        """
        labels = {action.name, *action.tags}
        switched = [on for label, on in self._switches.items() if label in labels]
        return switched[-1] if switched else labels.isdisjoint(self.off_by_default)

    def enable(self, *labels: str) -> Self:
        """Offer the actions with these tags or names.

        Args:
            *labels: Tags or action names. One that the connector lacks is an error.
        """
        return self._switch(labels, True)

    def disable(self, *labels: str) -> Self:
        """Withhold the actions with these tags or names.

        Args:
            *labels: Tags or action names. One that the connector lacks is an error.
        """
        return self._switch(labels, False)

    @property
    def switches(self) -> dict[str, bool]:
        """What was enabled and disabled, oldest first."""
        return dict(self._switches)

    def check_labels(self, labels: Iterable[str]) -> None:
        """Refuse a typo. A connector that learns its actions in `open` overrides this to wait till then.

        Args:
            labels: Tags or action names.
        """
        known = {label for one in self.actions() for label in (one.name, *one.tags)}
        for label in labels:
            if label not in known:
                hint = did_you_mean(label, known) or f" It has: {', '.join(sorted(known))}."
                raise LangurError(f"{self.name} has no tag or action {label!r}.{hint}")

    def _switch(self, labels: tuple[str, ...], on: bool) -> Self:
        self.check_labels(labels)
        for label in labels:
            self._switches.pop(label, None)
            self._switches[label] = on
        return self


@lru_cache(maxsize=256)
def _marked_methods(kind: type) -> dict[str, Traits]:
    return {
        name: traits
        for owner in reversed(kind.__mro__)
        for name, member in vars(owner).items()
        if not name.startswith("__") and (traits := traits_of(getattr(member, "__func__", member))) is not None
    }
