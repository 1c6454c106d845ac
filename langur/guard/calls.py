"""What the guard is asked, who asks, and what it answers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from langur.errors import LangurError

Verdict = Literal["allow", "ask", "block"]
Mode = Literal["enforce", "audit"]


@dataclass(frozen=True)
class Call:
    """A call that the guard is asked about.

    Attributes:
        action: The action's name.
        arguments: Its arguments, by name.
        aliases: Other names that a policy may know the action by.
        cost: What it costs, in US dollars.
        folder: Where a command would run.
        untrusted: The arguments that come from untrusted data.
        concerns: Reasons for approval that the caller found.
        unknown: In a review, the arguments and the keys inside them whose values are not known yet. "*" is any key.
    """

    action: str
    arguments: Mapping[str, Any]
    aliases: tuple[str, ...] = ()
    cost: float = 0.0
    folder: Path | None = None
    untrusted: frozenset[str] = frozenset()
    concerns: tuple[str, ...] = ()
    unknown: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        # A negative cost would refill a budget, and NaN would pass every comparison with it.
        if not 0 <= self.cost < math.inf:
            raise LangurError(f"The cost of {self.action} must be a finite number of at least 0, not {self.cost!r}.")

    def is_one_of(self, *patterns: str) -> bool:
        """Tell whether the action, or one of its aliases, has one of these names.

        Args:
            *patterns: Case-sensitive globs.
        """
        names = self.action, *self.aliases
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


@dataclass(frozen=True)
class Decision:
    """What the guard says of a call. It is true only for "allow".

    Attributes:
        verdict: One of "allow", "ask" and "block".
        reason: Why, for a person to read.
        outcome: The audit's word for it, such as "rate_limited".
        policy: The name of the policy or rule that decided.
    """

    verdict: Verdict
    reason: str = ""
    outcome: str = field(default="", compare=False)
    policy: str | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        """Only "allow" is true, so that `if guard.check(...)` cannot let a refusal through."""
        return self.verdict == "allow"


@dataclass(frozen=True)
class Identity:
    user: str | None = None
    roles: frozenset[str] = frozenset()


identity: ContextVar[Identity] = ContextVar("identity", default=Identity())  # noqa: B039 (it is frozen)


@contextmanager
def acting_as(user: str, *, roles: Iterable[str] | str = ()) -> Iterator[None]:
    """Say on whose behalf the calls inside are made. It is never read from arguments, which a model can write.

    Args:
        user: The user's name. Authenticating them is your program's job.
        roles: The user's roles.
    """
    token = identity.set(Identity(user, frozenset([roles] if isinstance(roles, str) else roles)))
    try:
        yield
    finally:
        identity.reset(token)
