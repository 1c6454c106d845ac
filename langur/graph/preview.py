"""What a plan would write, found by running all of it but its writes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from langur.data.texts import call_digest, call_text

PREVIEW_NODE = "run:preview"  # what the request to approve a preview waits on. No step has such an id


@dataclass(frozen=True, kw_only=True)
class Write:
    """A call that the run will make.

    Attributes:
        step: The id that its step will have.
        line: Its line in the plan.
        action: The action's name, as plans spell it.
        arguments: Its arguments, whole.
        diff: How a file or a table would change, where the connector can tell.
        will_ask: Why the guard wants approval for it, if it does.
        error: Why it would fail, for one of `Preview.failing`.
    """

    step: str
    line: int
    action: str
    arguments: dict[str, Any]
    diff: str | None = None
    will_ask: str | None = None
    error: str | None = None

    @property
    def fingerprint(self) -> str:
        """A hash of the action and its arguments."""
        return call_digest(self.action, self.arguments)


@dataclass(frozen=True, kw_only=True)
class UnknownWrite:
    """A write that depends on an earlier write, a wait or an answer. It may be made once, often or never.

    Attributes:
        site: The id of its place in the plan, with `[*]` for each loop.
        line: Its line in the plan.
        action: The action's name.
        text: The call, as the plan has it.
        arguments: Those of its arguments that are known already.
    """

    site: str
    line: int
    action: str
    text: str
    arguments: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Basis:
    """What a preview rests on. The run that follows writes nothing unless all of it still holds."""

    plans: str  # a hash
    time: float  # when it was made, in Unix time
    repairs: int  # that the run had had
    reads: dict[str, str] = field(default_factory=dict)  # a hash of each one's outcome, by step
    versions: dict[str, str] = field(default_factory=dict)  # of the files and rows that the diffs start from
    unanswered: dict[str, tuple[str, str]] = field(default_factory=dict)  # by step: a failed think's hash and error


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What a run would write.

    Attributes:
        writes: The calls that are known, in the plan's order.
        unknown: The writes that cannot be known yet.
        failing: The calls that would fail and change nothing, such as those that the guard blocks.
        error: Why the run would fail after `writes`, if it would.
    """

    writes: list[Write]
    unknown: list[UnknownWrite]
    failing: list[Write]
    error: str | None
    basis: Basis = field(repr=False)
    """What it read. If any of that has changed, the run raises `PreviewOutdated` and writes nothing."""

    @property
    def needs_approval(self) -> bool:
        """Whether any of its writes needs a person's approval."""
        return any(write.will_ask for write in self.writes)

    @property
    def summary(self) -> str:
        """Count the writes of each action, as in "Would make 4 writes: 3 of send, 1 of workspace.write_file"."""
        counts = ", ".join(f"{n:,} of {action}" for action, n in Counter(one.action for one in self.writes).items())
        total = "1 write" if len(self.writes) == 1 else f"{len(self.writes):,} writes"
        if not self.unknown:
            return f"Would make {total}: {counts}." if counts else "Would write nothing."
        if not counts:
            return "None of its writes can be known yet."
        return f"Would make {total}: {counts}. Others cannot be known yet."

    def as_data(self) -> dict[str, Any]:
        """Return it as dicts and lists, for programs."""
        parts = {name: [dict(vars(one)) for one in getattr(self, name)] for name in ("writes", "unknown", "failing")}
        return {"summary": self.summary, **parts, "error": self.error}

    def __str__(self) -> str:
        lines = [self.summary]
        for write in self.writes:
            lines.append(_call_line(write, write.will_ask and f"needs approval: {write.will_ask}"))
            lines += (f"    {line}" for line in (write.diff or "").splitlines())
        if self.unknown:
            lines.append("Not known until earlier steps have run:")
            lines += dict.fromkeys(f"  line {one.line}: {one.text}" for one in self.unknown)
        if self.failing:
            lines.append("Would fail, and change nothing:")
            lines += (_call_line(write, write.error) for write in self.failing)
        if self.error:
            lines.append(f"The run would then fail: {self.error}")
        return "\n".join(lines)


def _call_line(write: Write, note: str | None) -> str:
    """A diff shows a long argument better, so only then is one cut short."""
    call = call_text(write.action, write.arguments, 80 if write.diff else 10_000)
    return f"  line {write.line}: {call}  ({note})" if note else f"  line {write.line}: {call}"
