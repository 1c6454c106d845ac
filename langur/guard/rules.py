"""Identity and rules: what can be said of a call without looking at earlier ones."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase
from typing import Any

from langur.guard.arguments import Opaque, TooLarge, has_key, leaves, named, plain, text
from langur.guard.calls import Call, Decision, Identity, identity
from langur.guard.default_rules import RULES, RuleOptions
from langur.guard.masking import mask_text
from langur.guard.policy import GrimdallRule, Policy, Restriction, Rule

DEFAULT_RULES = "default rules"
ALLOWED = Decision("allow", outcome="allowed")
_MAX_REASONS = 10
_BETWEEN_ADDRESSES = re.compile(r"[\s,;<>]+")


@dataclass(frozen=True)
class Ruling:
    call: Call
    arguments: dict[str, Any]  # as plain data
    who: Identity
    decision: Decision
    exact: bool = False  # whether the reason to ask lies in these very arguments


def rule_on(call: Call, policies: Sequence[Policy], *, strict: bool) -> Ruling:
    """The first reason to block, else all the reasons to ask."""
    who = identity.get()
    try:
        arguments = plain(call.arguments)
    except TooLarge as error:
        return Ruling(call, {}, who, Decision("block", f"The arguments {error}.", "blocked"))
    asks: dict[str, Decision] = {}
    for found in _objections(call, arguments, who, policies, strict):
        if found.verdict == "block":
            return Ruling(call, arguments, who, Decision("block", mask_text(found.reason), found.outcome, found.policy))
        asks.setdefault(found.reason, found)
    if not asks:
        return Ruling(call, arguments, who, ALLOWED)
    reasons = [mask_text(reason).rstrip(".") + "." for reason in list(asks)[:_MAX_REASONS]]
    more = len(asks) - len(reasons)
    sources = [found.policy for found in asks.values()]
    if more:
        reasons.append(f"And {more:,} more.")
    decision = Decision("ask", " ".join(reasons), "pending_approval", sources[0])
    return Ruling(call, arguments, who, decision, exact=bool(call.untrusted or more) or DEFAULT_RULES in sources)


def no_rule_applies(call: Call, policies: Sequence[Policy]) -> bool:
    """Tell, without copying or parsing anything, that the sources of `_objections` are all empty for this call."""
    return not (policies or call.concerns or _unknown_to_default_rules(call) or has_key(call.arguments, RULES))


def _objections(
    call: Call, arguments: dict[str, Any], who: Identity, policies: Sequence[Policy], strict: bool
) -> Iterator[Decision]:
    for policy in policies:
        for restriction in policy.restrict:
            if call.is_one_of(restriction.action) and (lack := _lack(restriction, who)):
                yield Decision("block", f"{call.action} {lack}.", "identity_rejected", policy.name)
    for policy in policies:
        yield from _by_policy(policy, call, arguments)
    lists = [set(policy.programs) for policy in policies if policy.programs is not None]
    options = RuleOptions(call.folder, strict, set.intersection(*lists) if lists else None)
    for name, value in named(arguments, RULES, sql_params=False):
        for found in RULES[name](name, value, options):
            if found.verdict != "allow":
                yield Decision(found.verdict, found.reason, "blocked", DEFAULT_RULES)
    yield from (Decision("ask", concern) for concern in call.concerns)
    if call.unknown:
        yield from _undecided(call, policies)


def _undecided(call: Call, policies: Sequence[Policy]) -> Iterator[Decision]:
    """Ask about each rule that may yet apply, once the unknown arguments have values."""
    for name in _unknown_to_default_rules(call):
        if not (name in call.untrusted and call.concerns):  # which ask already
            yield Decision("ask", f"Its {name} is computed, so the default rules decide then.", policy=DEFAULT_RULES)
    unknown = {name.lower() for name in call.unknown}
    for policy in policies:
        for rule in policy.rules:
            may_read = rule.argument is None or not unknown.isdisjoint({rule.argument.lower(), "*"})
            if may_read and (rule.argument or _conditions(rule)) and call.is_one_of(rule.action):
                subject = f"Its {rule.argument}" if (rule.argument or "").lower() in unknown else "An argument"
                yield Decision("ask", f"{subject} is computed, so a rule may {rule.verdict} then.", policy=policy.name)
        if any(call.is_one_of(rule.tool) and rule.action != "allow" for rule in policy.grimdall):
            yield Decision("ask", "An argument is computed, so grimdall's rules decide then.", policy=policy.name)


def _unknown_to_default_rules(call: Call) -> list[str]:
    return sorted(name for name in call.unknown if name.lower() in RULES) if call.unknown else []


def _lack(restriction: Restriction, who: Identity) -> str | None:
    if restriction.users is not None and who.user not in restriction.users:
        return f"is not open to {f'the user {who.user!r}' if who.user else 'an unnamed user'}"
    if restriction.roles is not None and who.roles.isdisjoint(restriction.roles):
        return f"needs one of the roles {list(restriction.roles)}"
    if restriction.credential is not None and not os.environ.get(restriction.credential):
        return f"needs the environment variable {restriction.credential} to be set"
    return None


def _by_policy(policy: Policy, call: Call, arguments: dict[str, Any]) -> Iterator[Decision]:
    if policy.deny and call.is_one_of(*policy.deny):
        yield Decision("block", f"A policy denies {call.action}.", "denied", policy.name)
    if policy.require_approval and call.is_one_of(*policy.require_approval):
        yield Decision("ask", f"A policy requires approval for {call.action}.", policy=policy.name)
    for rule in policy.rules:
        if call.is_one_of(rule.action) and _fires(rule, arguments):
            yield Decision(rule.verdict, rule.reason or _describe(rule, call), "blocked", policy.name)
    if first := _first_match(policy.grimdall, call, arguments):
        reason = f"The rule {first.id!r} matches this call of {call.action}."
        yield Decision("block" if first.action == "block" else "ask", reason, "blocked", first.id)
    for pattern, names in policy.trusted_arguments.items():
        if call.untrusted and call.is_one_of(pattern):
            tainted = {name: arguments.get(name) for name in sorted(call.untrusted)}
            for name, _ in named(tainted, {name.lower() for name in names}):
                yield Decision("ask", f"The argument {name!r} comes from untrusted data.", policy=policy.name)


def _conditions(rule: Rule) -> dict[str, Any]:
    return rule.model_dump(mode="json", exclude_none=True, exclude={"action", "argument", "verdict", "reason"})


def _describe(rule: Rule, call: Call) -> str:
    subject = f"the argument {rule.argument!r}" if rule.argument else "the arguments"
    terms = ", ".join(f"{key} {value!r}" for key, value in _conditions(rule).items())
    return f"A rule on {subject} of {call.action} applies{f': {terms}' if terms else ''}."


def _fires(rule: Rule, arguments: dict[str, Any]) -> bool:
    if rule.argument is None:
        return not _conditions(rule) or any(_meets(rule, leaf) for leaf in _tested(rule, arguments))
    values = [value for _, value in named(arguments, {rule.argument.lower()})]
    return any(isinstance(leaf, Opaque) or _meets(rule, leaf) for leaf in _tested(rule, values))


def _tested(rule: Rule, data: Any) -> Iterator[Any]:
    """Yield each value and, for a glob of mail addresses, each address in it: one text may name several people."""
    of_addresses = any("@" in pattern for pattern in (*(rule.like or ()), *(rule.unlike or ())))
    for leaf in leaves(data):
        yield leaf
        if of_addresses and isinstance(leaf, str):
            yield from (word for word in _BETWEEN_ADDRESSES.split(leaf) if "@" in word)


def _meets(rule: Rule, leaf: Any) -> bool:
    if leaf is None:
        return False
    written = text(leaf)
    return (
        (
            rule.equals is None
            or _equals(leaf, rule.equals)
            or written == str(rule.equals)
            or _spells(written, rule.equals)
        )
        and (rule.contains is None or rule.contains in written)
        and (rule.like is None or any(fnmatchcase(written, pattern) for pattern in rule.like))
        and (rule.unlike is None or not any(fnmatchcase(written, pattern) for pattern in rule.unlike))
        and (rule.above is None or _exceeds(written, str(rule.above)))
        and (rule.below is None or _exceeds(str(rule.below), written))
    )


def _equals(leaf: Any, value: Any) -> bool:
    """Compare a Decimal with a number as that was written: Decimal("0.1") is not equal to the float 0.1."""
    return _spells(str(leaf), value) if isinstance(leaf, Decimal) else bool(leaf == value)


def _spells(written: str, number: Any) -> bool:
    """Tell whether text such as "100.00" is that number."""
    try:
        return type(number) in (int, float) and Decimal(written) == Decimal(str(number))
    except InvalidOperation:
        return False


def _exceeds(larger: str, smaller: str) -> bool:
    try:
        return Decimal(larger) > Decimal(smaller)
    except InvalidOperation:  # what is not a number cannot be shown to be within bounds
        return True


def _first_match(rules: Sequence[GrimdallRule], call: Call, arguments: dict[str, Any]) -> GrimdallRule | None:
    for rule in rules:
        if not call.is_one_of(rule.tool):
            continue
        if rule.condition == "always" or any(
            _equals(leaf, rule.value) if rule.condition == "arg_equals" else str(rule.value) in text(leaf)
            for leaf in leaves(arguments)
        ):
            return None if rule.action == "allow" else rule
        if call.unknown and rule.action != "block":  # an unknown argument may yet match this milder rule
            return None
    return None
