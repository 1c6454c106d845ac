"""What came of some cases, and how that differs from what came of them under another plan."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from langur.data.texts import call_text, digest, preview, to_text
from langur.data.usage import Usage
from langur.graph.preview import Write
from langur.view.labels import count, money


@dataclass(frozen=True)
class CaseResult:
    """What came of one case.

    Attributes:
        name: The case's name.
        problems: Each way in which it fell short.
        value: What the plan returned, as plain data.
        writes: What it would have written, in the plan's order.
        error: Why the run failed, if it did.
        usage: Its model calls and their cost.
        seconds: How long it took.
    """

    name: str
    problems: list[str]
    value: Any
    writes: list[Write]
    error: str | None
    usage: Usage
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether it has no problems."""
        return not self.problems


@dataclass(frozen=True)
class CaseChange:
    """A case whose verdict, value or writes are not what they were.

    Attributes:
        old: What came of it with the old plan.
        new: What came of it with the new one.
        differences: What changed, for a person to read.
    """

    old: CaseResult
    new: CaseResult
    differences: list[str]

    def __str__(self) -> str:
        verdicts = {(False, True): "fixed", (True, False): "broken"}
        verdict = verdicts.get((self.old.passed, self.new.passed), "changed")
        return "\n".join([f"{verdict}  {self.new.name}", *(f"      {line}" for line in self.differences)])


@dataclass(frozen=True)
class Evaluation:
    """What came of the cases.

    Attributes:
        results: One for each case, in their order.
    """

    results: list[CaseResult]

    @property
    def passed(self) -> bool:
        """Whether every case passed."""
        return all(result.passed for result in self.results)

    @property
    def usage(self) -> Usage:
        """The model calls of all the cases, and their cost."""
        return sum((result.usage for result in self.results), Usage())

    @property
    def seconds(self) -> float:
        """The sum of the cases' times."""
        return sum(result.seconds for result in self.results)

    @property
    def summary(self) -> str:
        """How many passed, and what that took, in one line."""
        passes = sum(result.passed for result in self.results)
        return f"{passes} of {len(self.results)} passed ({_spent(self.usage, self.seconds)})."

    def changes(self, old: "Evaluation") -> list[CaseChange]:
        """List the cases that came out otherwise than before.

        Args:
            old: The same cases, under another plan or model.
        """
        before = {result.name: result for result in old.results}
        pairs = [(before[new.name], new) for new in self.results if new.name in before]
        changes = (CaseChange(was, new, list(_differences(was, new))) for was, new in pairs)
        return [change for change in changes if change.differences or change.old.passed != change.new.passed]

    def __str__(self) -> str:
        lines = []
        for result in self.results:
            lines.append(
                f"{'pass' if result.passed else 'FAIL'}  {result.name} ({_spent(result.usage, result.seconds)})"
            )
            lines += (f"      {problem}" for problem in result.problems)
        return "\n".join([*lines, self.summary])


def _spent(usage: Usage, seconds: float) -> str:
    cost = "cost unknown" if usage.cost is None else money(usage.cost) if usage.cost else "$0"
    return f"{count(usage.model_calls, 'model call')}, {cost}, {seconds:.2f} s"


def _differences(old: CaseResult, new: CaseResult) -> Iterator[str]:
    if (old.error is None) != (new.error is None):
        yield f"error: {old.error or 'none'} -> {new.error or 'none'}"
    elif digest(old.value) != digest(new.value):
        yield f"value: {preview(to_text(old.value), 300)} -> {preview(to_text(new.value), 300)}"
    for number, pair in enumerate(zip_longest(old.writes, new.writes), 1):
        if None in pair or pair[0].fingerprint != pair[1].fingerprint:
            was, now = (call_text(one.action, one.arguments, 300) if one else "nothing" for one in pair)
            yield f"write {number}: {was} -> {now}"
            return
