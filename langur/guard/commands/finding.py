"""What a judge says of a command or a statement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["allow", "ask", "block"]
_ORDER = ("allow", "ask", "block")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str = ""


ALLOWED = Finding("allow")


def worst(findings: Iterable[Finding]) -> Finding:
    """The first of the gravest findings."""
    return max(findings, key=lambda finding: _ORDER.index(finding.verdict), default=ALLOWED)
