"""What is said of a command or a statement, and how much each kind of concern weighs."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from langur.guard.calls import Decision, Verdict

Kind = Literal["forbidden", "destructive", "opaque", "unusual", "ordinary"]

# Under the default rules, and under the strict ones.
_VERDICTS: dict[Kind, tuple[Verdict, Verdict]] = {
    "forbidden": ("block", "block"),
    "destructive": ("ask", "block"),
    "opaque": ("ask", "block"),
    "unusual": ("ask", "ask"),
    "ordinary": ("allow", "ask"),
}


class Concern(NamedTuple):
    kind: Kind
    reason: str


def weigh(concerns: Iterable[Concern], *, strict: bool) -> Decision:
    """The verdict of the gravest concern."""
    kinds = list(_VERDICTS)
    ranked = sorted(concerns, key=lambda concern: kinds.index(concern.kind))
    if not ranked or (verdict := _VERDICTS[ranked[0].kind][1 if strict else 0]) == "allow":
        return Decision("allow")
    return Decision(verdict, ranked[0].reason)
