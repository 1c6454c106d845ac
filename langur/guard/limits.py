"""Rate limits and budgets. A meter keeps running totals, so any window costs two look-ups however much it holds."""

from collections.abc import Sequence
from decimal import Decimal

from langur.guard.calls import Call, Decision
from langur.guard.policy import Policy
from langur.guard.store import Ledger

_BILLION = 10**9
_LATEST = 2**63 - 1


def _units(amount: float) -> int:
    """Money in whole billionths, so that three calls at 0.1 fit a budget of 0.3."""
    return round(Decimal(str(amount)) * _BILLION)


class Meters:
    """The limits that bear on one call, within one transaction."""

    def __init__(self, ledger: Ledger, policies: Sequence[Policy], call: Call, now: int) -> None:
        self._ledger, self._now, self._cost = ledger, now, _units(call.cost) if call.cost else 0
        self._rates = [(one, p.name) for p in policies for one in p.rate_limit if call.is_one_of(one.action)]
        self._budgets = [(one, p.name) for p in policies for one in p.budget if call.is_one_of(one.action)]
        self._last: dict[str, tuple[int, int]] = {}

    def objection(self) -> Decision | None:
        for rate, policy in self._rates:
            if self._used(f"calls {rate.action}", rate.seconds) >= rate.max:
                span = rate.per if isinstance(rate.per, str) else f"{rate.seconds:g} seconds"
                reason = f"The rate limit{_on(rate.action)} of {rate.max:,} per {span} is reached."
                return Decision("block", reason, "rate_limited", policy)
        for budget, policy in self._budgets:
            spent = self._used(f"spend {budget.action}", budget.seconds)
            if spent + self._cost > _units(budget.max_spend):
                span = f"per {budget.period}" if budget.seconds else "in total"
                reason = (
                    f"The budget{_on(budget.action)} of {budget.max_spend:.12g} {span} would be exceeded: "
                    f"{spent / _BILLION:.12g} is spent, and this call costs {self._cost / _BILLION:.12g}."
                )
                return Decision("block", reason, "budget_exceeded", policy)
        return None

    def count_call(self) -> None:
        for meter in {f"calls {rate.action}" for rate, _ in self._rates}:
            self._add(meter, 1)

    def charge(self) -> None:
        if self._cost:  # the overall meter always runs, so that a budget added later knows what was spent
            for meter in {"spend *", *(f"spend {budget.action}" for budget, _ in self._budgets)}:
                self._add(meter, self._cost)

    def _latest(self, meter: str) -> tuple[int, int]:
        if meter not in self._last:
            self._last[meter] = self._ledger.reading(meter, _LATEST) or (0, 0)
        return self._last[meter]

    def _used(self, meter: str, seconds: float | None) -> int:
        before = self._ledger.reading(meter, self._now - int(seconds * _BILLION)) if seconds else None
        return self._latest(meter)[1] - (before[1] if before else 0)

    def _add(self, meter: str, amount: int) -> None:
        time, total = self._latest(meter)
        self._ledger.mark(meter, (max(self._now, time + 1), total + amount))  # a clock may step back


def _on(action: str) -> str:
    return "" if action == "*" else f" on {action}"
