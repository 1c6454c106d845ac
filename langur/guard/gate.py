"""The guard itself: identity, rules, rate limits, budget, approval, and then the call."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from langur.errors import Blocked, LangurError
from langur.guard.alerts import Alert, Alerts
from langur.guard.approval import ApprovalReply, Approver, ask, read_answer
from langur.guard.audit import Audit, append
from langur.guard.calls import Call, Decision, Mode, identity
from langur.guard.directory import STORE, check_mode, read_mode, read_policies
from langur.guard.limits import Meters
from langur.guard.masking import mask, mask_text
from langur.guard.policy import Policy
from langur.guard.rules import ALLOWED, Ruling, no_rule_applies, rule_on
from langur.guard.store import GuardStore, Ledger, MemoryGuardStore
from langur.guard.webhook import Slack, Webhook
from langur.guard.wrapping import Cost, gated
from langur.system.terminal import at_terminal
from langur.system.threads import Batcher, run_sync

F = TypeVar("F", bound=Callable[..., Any])
_HOUR = 3600 * 10**9
_NOBODY = ApprovalReply(False, "There is no approver and no terminal to ask.")


class _Pending(NamedTuple):
    """A call that is to be decided, booked and audited."""

    ruling: Ruling
    fields: dict[str, Any]  # of its audit entry, masked in the caller's context
    reply: ApprovalReply | None
    unasked: ApprovalReply | None  # the reply if one turns out to be needed


class Guard:
    """Decide which calls may go ahead, and keep an audit trail of them.

    Args:
        directory: Holds the policy files, the mode and the store. With None, everything stays in memory.
        mode: "enforce", or "audit" to record what would be stopped and stop nothing. By default, the directory's.
        approver: A function or a Webhook that answers requests for approval. By default, the terminal.
        policies: Added to those in the directory.
        strict: Block what the default rules would ask about, and ask about ordinary writes.
        approval_timeout: The seconds after which an unanswered request is denied.
        alerts: Told of each call that is stopped.
        store: Keeps the audit trail and the limits. By default, SQLite in the directory.
        audit_all: With False, calls that no policy or default rule applies to are left out of the audit trail.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = ".langur",
        mode: Mode | None = None,
        approver: Approver | Webhook | None = None,
        *,
        policies: Iterable[Policy] = (),
        strict: bool = False,
        approval_timeout: float = 300,
        alerts: Webhook | Slack | Alert | None = None,
        store: GuardStore | None = None,
        audit_all: bool = True,
    ) -> None:
        if not 0 < approval_timeout < math.inf:
            raise LangurError(f"approval_timeout must be a number of seconds above 0, not {approval_timeout!r}.")
        if isinstance(approver, Webhook):
            approver = partial(approver.approve, timeout=approval_timeout)
        if approver is not None and not callable(approver):
            raise LangurError("An approver is a function or a Webhook. Slack cannot answer: pass it as alerts=.")
        self.directory = folder = None if directory is None else Path(directory).expanduser().resolve()
        self.mode = check_mode(mode) if mode is not None else read_mode(folder) if folder else "enforce"
        if mode is None and self.mode == "audit":
            logging.getLogger("langur.guard").warning("%s sets audit mode: the guard will stop nothing.", folder)
        self.approver: Approver | None = approver
        self.strict, self.approval_timeout = strict, approval_timeout
        self._policies = read_policies(folder) if folder else []
        for policy in policies:
            self.add_policy(policy)
        self.store = _default_store(folder) if store is None else store
        self.audit, self._audit_all = Audit(self.store), audit_all
        self._alerts = None if alerts is None else Alerts(alerts)

    @property
    def policies(self) -> tuple[Policy, ...]:
        """The policies in force."""
        return tuple(self._policies)

    def add_policy(self, policy: Policy) -> "Guard":
        """Add a policy to those in force, and return the guard.

        Args:
            policy: Its rules and limits.
        """
        if not isinstance(policy, Policy):
            raise LangurError("A policy is made with Policy(...) or Policy.from_file(path).")
        self._policies.append(policy)
        return self

    def is_exempt(self, call: Call) -> bool:
        """Tell, in microseconds, whether the call is allowed with nothing to judge, book or record.

        Args:
            call: The action's name and its arguments.
        """
        return not self._audit_all and not call.cost and no_rule_applies(call, self._policies)

    def judge(self, call: Call) -> Decision:
        """Apply identity and rules only, without touching the store.

        Args:
            call: The action's name and its arguments.
        """
        return ALLOWED if self.is_exempt(call) else self._in_mode(self._rule_on(call).decision)

    def check(self, name: str, arguments: Mapping[str, Any] | None = None, *, cost: float = 0.0) -> Decision:
        """Return the decision that this call would get now, limits included, without asking or booking anything.

        Args:
            name: The action's name.
            arguments: Its arguments.
            cost: What the call would cost, in US dollars.
        """
        ruling, now = self._rule_on(Call(name, arguments or {}, cost=cost)), time.time_ns()
        with self.store.transaction(write=False) as ledger:
            return self._decide(ruling, None, Meters(ledger, self.policies, ruling.call, now), ledger, now)

    async def admit(self, call: Call, *, answer: bool | None = None, interactive: bool = False) -> Decision:
        """Decide on the call, book it and audit it. With nobody to ask, the verdict stays "ask".

        Args:
            call: The action's name and its arguments.
            answer: A person's saved answer.
            interactive: Whether the terminal may be asked.
        """
        return await self._admit(call, None if answer is None else read_answer(answer), interactive, None)

    @overload
    def wrap(self, function: F, /, *, name: str | None = None, cost: Cost = 0.0) -> F: ...
    @overload
    def wrap(self, /, *, name: str | None = None, cost: Cost = 0.0) -> Callable[[F], F]: ...
    def wrap(self, function: Any = None, /, *, name: str | None = None, cost: Cost = 0.0) -> Any:
        """Guard a function, so that a refused call raises Blocked.

        Args:
            function: A sync or async function. Without it, the result is a decorator.
            name: What policies call it. By default, the function's name.
            cost: US dollars a call, or a function of the same arguments that gives them.
        """
        if function is None:
            return partial(self.wrap, name=name, cost=cost)
        return gated(function, name, cost, self.require, self.arequire)

    def require(self, call: Call) -> None:
        """Admit the call or raise Blocked, for code that cannot wait for a saved answer.

        Args:
            call: The action's name and its arguments.
        """
        if self.is_exempt(call):
            return
        ruling = self._rule_on(call)
        can_ask = self._can_ask(ruling, interactive=True)
        decision = self._settle(ruling, None, None if can_ask else _NOBODY)
        if decision.verdict == "ask":
            decision = self._settle(ruling, run_sync(partial(ask, self.approver, ruling, self.approval_timeout)))
        _raise_unless_allowed(call, decision)

    async def arequire(self, call: Call) -> None:
        """Do as `require` does, in async code.

        Args:
            call: The action's name and its arguments.
        """
        _raise_unless_allowed(call, await self._admit(call, None, True, _NOBODY))

    def spend(self, name: str, amount: float) -> None:
        """Book a cost that was known only after the call. It is never refused, but counts against later calls.

        Args:
            name: The action's name.
            amount: US dollars.
        """
        call = Call(name, {}, cost=amount)
        fields = _audit_fields(Ruling(call, {}, identity.get(), Decision("allow"))) | {"outcome": "spend"}
        with self.store.transaction(write=True) as ledger:
            now = time.time_ns()
            Meters(ledger, self.policies, call, now).charge()
            append(ledger, now, fields | {"cost": float(amount)})

    def close(self) -> None:
        """Close the guard's store."""
        self.store.close()

    def _rule_on(self, call: Call) -> Ruling:
        return rule_on(call, self.policies, strict=self.strict)

    def _can_ask(self, ruling: Ruling, interactive: bool) -> bool:
        return ruling.decision.verdict == "ask" and (self.approver is not None or (interactive and at_terminal()))

    async def _admit(
        self, call: Call, reply: ApprovalReply | None, interactive: bool, unasked: ApprovalReply | None
    ) -> Decision:
        if reply is None and self.is_exempt(call):
            return ALLOWED
        ruling = self._rule_on(call)
        can_ask = self._can_ask(ruling, interactive)
        decision = await self._asettle(ruling, reply, None if can_ask else unasked)
        if decision.verdict == "ask" and can_ask:
            decision = await self._asettle(ruling, await ask(self.approver, ruling, self.approval_timeout), None)
        return decision

    async def _asettle(self, ruling: Ruling, reply: ApprovalReply | None, unasked: ApprovalReply | None) -> Decision:
        if isinstance(self.store, MemoryGuardStore):  # the one store that never waits
            return self._settle(ruling, reply, unasked)
        return await self._batcher.call(_Pending(ruling, _audit_fields(ruling), reply, unasked))

    @cached_property
    def _batcher(self) -> Batcher[_Pending, Decision]:
        return Batcher(self._settle_all)

    def _settle(self, ruling: Ruling, reply: ApprovalReply | None, unasked: ApprovalReply | None = None) -> Decision:
        return self._settle_all([_Pending(ruling, _audit_fields(ruling), reply, unasked)])[0]

    def _settle_all(self, calls: list[_Pending]) -> list[Decision]:
        """Decide, book and audit each call in turn, all in one transaction."""
        with self.store.transaction(write=True) as ledger:
            decisions = [self._record(pending, ledger) for pending in calls]
        for pending, decision in zip(calls, decisions, strict=True):
            if self._alerts and decision.outcome not in ("allowed", "approved"):
                self._alerts.send(pending.fields)
        return decisions

    def _record(self, pending: _Pending, ledger: Ledger) -> Decision:
        ruling, fields, reply, unasked = pending
        now = time.time_ns()
        meters = Meters(ledger, self.policies, ruling.call, now)
        decision = self._decide(ruling, reply, meters, ledger, now)
        if decision.verdict == "ask" and unasked:
            decision = _replied(decision, unasked)
        if decision.verdict == "allow":
            meters.count_call()
            meters.charge()
        if decision.verdict == "allow" and reply and reply.for_an_hour:
            ledger.put(_hour_key(ruling), str(now + _HOUR))
        cost = float(ruling.call.cost) if decision.verdict == "allow" else 0
        found = {"outcome": decision.outcome, "reason": decision.reason, "policy": decision.policy, "cost": cost}
        fields |= {key: value for key, value in found.items() if value}
        append(ledger, now, fields)
        return decision

    def _decide(
        self, ruling: Ruling, reply: ApprovalReply | None, meters: Meters, ledger: Ledger, now: int
    ) -> Decision:
        decision = ruling.decision
        if reply and not reply.allowed:  # a person's no stands, in any mode and whatever the rules say by now
            return _replied(decision, reply)
        if decision.verdict != "block" and (limit := meters.objection()) is not None:
            decision = limit
        if decision.verdict == "ask":
            if reply:
                decision = _replied(decision, reply)
            elif now < int(ledger.get(_hour_key(ruling)) or 0):
                decision = _replied(decision, ApprovalReply(True, "Approved within the last hour."))
        return self._in_mode(decision)

    def _in_mode(self, decision: Decision) -> Decision:
        if self.mode != "audit" or decision.verdict == "allow":
            return decision
        reason = f"Would {decision.verdict}: {decision.reason}"
        return replace(decision, verdict="allow", reason=reason, outcome="would_block")


def _default_store(directory: Path | None) -> GuardStore:
    if directory is None:
        return MemoryGuardStore()
    from langur.guard.sqlite import SQLiteGuardStore

    return SQLiteGuardStore(directory / STORE)


def _replied(decision: Decision, reply: ApprovalReply) -> Decision:
    reason = f"{decision.reason} {reply.reason}".strip()
    return Decision("allow" if reply.allowed else "block", reason, reply.outcome, decision.policy)


def _hour_key(ruling: Ruling) -> str:
    """Name what "allow for an hour" covers: this user's calls of this action that ask for these same reasons."""
    call = ruling.call
    scope = ruling.who.user, call.action, call.folder, ruling.decision.reason, ruling.exact and ruling.arguments
    return f"grant {sha256(ascii(scope).encode()).hexdigest()}"


def _audit_fields(ruling: Ruling) -> dict[str, Any]:
    user = {"user": mask_text(str(ruling.who.user), 200)} if ruling.who.user else {}
    return {"action": mask_text(ruling.call.action, 200), "arguments": mask(ruling.arguments), **user}


def _raise_unless_allowed(call: Call, decision: Decision) -> None:
    if decision.verdict != "allow":
        raise Blocked(f"The guard refused {call.action}. {decision.reason}")
