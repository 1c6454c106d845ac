"""What a policy can say, in Python or in a file."""

import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from langur.data.values import unique_fields
from langur.errors import LangurError, did_you_mean

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | dict | BaseModel) else value


def _by_action(value: Any) -> Any:
    return value if isinstance(value, dict) else {"*": value}


def _one_pattern(text: str) -> str:
    if not text or text != text.strip() or "," in text:
        raise ValueError(f"{text!r} would match no action. Give each name by itself, with no space around it")
    return text


Pattern = Annotated[str, AfterValidator(_one_pattern)]
Actions = Annotated[tuple[Pattern, ...], BeforeValidator(_several)]
Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
Scope = Annotated[Pattern, Field(validation_alias=AliasChoices("action", "tool"))]


class _Part(BaseModel):
    # A misspelt key that was ignored would be a rule that never fires.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Rule(_Part):
    """Fires when one value meets every condition that is given. Each item of a list is a value.

    Attributes:
        action (str): The actions that it applies to, as a glob. By default, all.
        argument: The argument's name, in any letter case and at any depth. Without it, every argument is tested.
        equals: The value is this. Numbers compare by value, so 100 also matches "100.00".
        contains: The value's text holds this.
        like (list[str]): The value matches one of these globs.
        unlike (list[str]): The value matches none of these globs.
        above: The value is more than this, or is not a number.
        below: The value is less than this, or is not a number.
        verdict: Whether to block the call, which is the default, or to ask.
        reason: What to say, in place of a description of the rule.
    """

    action: Scope = "*"
    argument: str | None = None
    equals: str | bool | int | float | None = None
    contains: str | None = None
    like: Names | None = None
    unlike: Names | None = None
    above: float | None = None
    below: float | None = None
    verdict: Literal["ask", "block"] = "block"
    reason: str | None = None

    @model_validator(mode="after")
    def _can_be_meant(self) -> Self:
        if self.argument is None and (self.unlike, self.above, self.below) != (None, None, None):
            raise ValueError("'unlike', 'above' and 'below' need an 'argument'")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("no number is both 'above' and 'below' these; write two rules")
        return self


class GrimdallRule(_Part):
    """One entry of grimdall's policies.json, where the first match decides."""

    id: str
    tool: str
    action: Literal["allow", "block", "review"]
    condition: Literal["always", "arg_equals", "arg_contains"] = "always"
    value: Any = None

    @model_validator(mode="after")
    def _has_a_value(self) -> Self:
        if self.condition == "arg_contains" and self.value is None:
            raise ValueError("'arg_contains' needs a 'value'")
        return self


class Restriction(_Part):
    """Who may call some actions. Every part that is given must hold.

    Attributes:
        action (str): The actions that it applies to, as a glob. By default, all.
        users (list[str]): The user must be one of these.
        roles (list[str]): The user must have one of these.
        credential: An environment variable that must be set.
    """

    action: Scope = "*"
    users: Names | None = None
    roles: Names | None = None
    credential: str | None = None

    @model_validator(mode="after")
    def _restricts(self) -> Self:
        if (self.users, self.roles, self.credential) == (None, None, None):
            raise ValueError("give 'users', 'roles' or 'credential'")
        return self


class Span(_Part):
    seconds: float = Field(gt=0, le=1e9)


class RateLimit(_Part):
    """A limit on the number of calls, in a sliding window.

    Attributes:
        action (str): The actions that share it, as a glob. By default, all.
        max: The most calls in the window.
        per: The window, by name or as `{"seconds": 90}`. By default a minute. A month is 30 days.
    """

    action: Scope = "*"
    max: int = Field(ge=0)
    per: Literal["second", "minute", "hour", "day", "week", "month"] | Span = "minute"

    @property
    def seconds(self) -> float:
        """The window's length."""
        return self.per.seconds if isinstance(self.per, Span) else _SECONDS[self.per]


class SpendLimit(_Part):
    """A limit on what calls cost, in a sliding window or in total.

    Attributes:
        action (str): The actions that share it, as a glob. By default, all.
        max_spend: US dollars.
        period: The window. By default there is none. A month is 30 days.
    """

    action: Scope = "*"
    max_spend: float = Field(ge=0)
    period: Literal["day", "week", "month", "total"] = "total"

    @property
    def seconds(self) -> float | None:
        """The window's length, or None for "total"."""
        return _SECONDS.get(self.period)


class Policy(_Part):
    """Restrictions on calls. Actions are named by glob. No policy can allow what another refuses.

    Wherever it takes several of something, you may also give just one.

    Attributes:
        format: The format of a policy file.
        name: What the audit trail calls it.
        deny (list[str]): The actions to block.
        require_approval (list[str]): The actions to ask about.
        rules (list[Rule]): Rules on arguments.
        restrict (list[Restriction]): Who may call what.
        rate_limit (list[RateLimit]): Limits on the number of calls.
        budget (list[SpendLimit]): Limits on what calls cost.
        programs (list[str]): The only programs that a command may start.
        trusted_arguments (list[str] | dict[str, list[str]]): Ask if these arguments come from untrusted data.
            A dict names them by action. An agent knows where data came from, and `wrap` does not.
        grimdall (list[dict]): The rules of grimdall's policies.json, where the first match decides.
    """

    format: Literal[1] = 1
    name: str | None = None
    deny: Actions = ()
    require_approval: Actions = ()
    rules: Annotated[tuple[Rule, ...], BeforeValidator(_several)] = ()
    restrict: Annotated[tuple[Restriction, ...], BeforeValidator(_several)] = ()
    rate_limit: Annotated[tuple[RateLimit, ...], BeforeValidator(_several)] = ()
    budget: Annotated[tuple[SpendLimit, ...], BeforeValidator(_several)] = ()
    programs: Names | None = None
    trusted_arguments: Annotated[dict[Pattern, Names], BeforeValidator(_by_action)] = Field(default_factory=dict)
    grimdall: tuple[GrimdallRule, ...] = ()

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise LangurError(f"This policy is not valid: {'; '.join(map(_explain, error.errors()))}") from None

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy from a file.

        Args:
            path: TOML or JSON with the constructor's keys, or grimdall's array of rules.
        """
        path = Path(path)
        try:
            if (suffix := path.suffix.lower()) not in (".toml", ".json"):
                raise ValueError("Write it as TOML or JSON, and end its name in .toml or .json.")
            source = path.read_text("utf-8-sig")
            settings = (
                tomllib.loads(source) if suffix == ".toml" else json.loads(source, object_pairs_hook=unique_fields)
            )
            if not isinstance(settings, dict):
                settings = {"grimdall": settings}
            return cls(**{"name": path.name} | settings)
        except (OSError, ValueError, LangurError) as error:
            raise LangurError(f"The policy file {path} cannot be used. {error}") from None


def _explain(error: Any) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return f"{place}: {error['msg']}"
    known = {key for part in _Part.__subclasses__() for key in part.model_fields} - {error["loc"][-1]}
    return f"{place} is not a setting.{did_you_mean(error['loc'][-1], known)}"
