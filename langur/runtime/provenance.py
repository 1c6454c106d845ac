"""The default rules of an agent: which calls need approval because of what they do, or where they came from.

A review and a run ask the same rules. The review gives them the most taint that a call can have, and `UNKNOWN` for each
argument that has no value yet, so that whatever asks in the run was in the review.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from langur.actions import Action
from langur.connector import UNKNOWN, Connector
from langur.data.schemas import Schema, field_names
from langur.data.signatures import Signature
from langur.data.texts import brief, call_digest, words_in
from langur.graph.nodes import TaskNode
from langur.guard import Call
from langur.plan.compiler.taint import SELECTED, SUPPLIED, UNTRUSTED
from langur.plan.frontend.sites import CallSite
from langur.runtime.context import Run
from langur.runtime.untrusted import URL_NAME, UntrustedIndex, host_of, texts_in

CODE = frozenset({"command", "commands", "cmd", "code", "script", "sql"})
_RECIPIENT_WORDS = frozenset(
    {
        *("to", "cc", "bcc", "recipient", "recipients", "receiver", "who", "user", "username", "target", "destination"),
        *("email", "emails", "address", "addresses", "phone", "number", "channel", "chat", "room", "webhook"),
    }
)
_CONTENT_WORDS = frozenset({"subject", "title", "body", "text", "content", "message", "note", "comment", "summary"})
_MAILBOX_OR_PHONE = re.compile(r"(.*<)?[^\s@<>]+@[^\s@<>]+\.\w+>?|\+[\d ()-]{7,20}")


def is_url(action: Action, name: str) -> bool:
    schema = action.signature.properties.get(name)
    return bool(URL_NAME.fullmatch(name)) or (isinstance(schema, dict) and schema.get("format") == "uri")


class Provenance:
    """Describes calls to the guard."""

    def __init__(self, run: Run, index: UntrustedIndex) -> None:
        self._run, self._graph, self._index = run, run.graph, index
        self._owners: dict[tuple[str, str], tuple[Connector | None, list[str]]] = {}  # by task and action

    def connector(self, task: TaskNode, site: CallSite) -> Connector | None:
        return (self._owners.get((task.id, site.action)) or self._find_owner(task, site))[0]

    def names(self, task: TaskNode, site: CallSite) -> list[str]:
        """Return all that a policy or a grant may call this action, its connector last."""
        connector, names = self._owners.get((task.id, site.action)) or self._find_owner(task, site)
        return [*names, connector.name] if connector else names

    def _find_owner(self, task: TaskNode, site: CallSite) -> tuple[Connector | None, list[str]]:
        connector = self._run.plans.catalog_of(task).connectors.get(site.action.partition(".")[0])
        names = list(dict.fromkeys([site.action, site.callee.name, site.action.rpartition(".")[2]]))
        return self._owners.setdefault((task.id, site.action), (connector, names))

    def describe(
        self,
        task: TaskNode,
        site: CallSite,
        arguments: dict[str, Any],
        taints: Mapping[str, int],
        *,
        unknown: Collection[str] = (),
        step: str | None = None,
    ) -> Call:
        """Describe a call, with the defaults of the arguments that it leaves out.

        Args:
            task: The task whose plan makes the call.
            site: Its place in that plan.
            arguments: The arguments that have values.
            taints: The taint of each argument that has any.
            unknown: The arguments that have no value until the run.
            step: The step, unless this is for a review.
        """
        action: Action = site.callee
        connector, names = self._owners.get((task.id, site.action)) or self._find_owner(task, site)
        steered = frozenset([*arguments, *unknown] if task.untrusted else taints)
        concerns = self._own_concerns(site)
        if steered or task.untrusted:
            given = arguments | dict.fromkeys(unknown, UNKNOWN)
            concerns += self._taint_concerns(task, site, given, taints, step)
        if defaults := site.signature.defaults:
            arguments = arguments | {
                name: one for name, one in defaults.items() if name not in arguments and name not in unknown
            }
        inside = [
            name
            for key in unknown
            for name in field_names(site.signature.properties.get(key), site.signature.parameters)
        ]
        return Call(
            action=site.action,
            arguments=arguments,
            aliases=tuple(names[1:]),
            cost=action.cost,
            folder=connector.working_folder() if connector else None,
            untrusted=steered,
            concerns=tuple(dict.fromkeys(concerns)) if concerns else (),
            unknown=frozenset([*unknown, *inside]),
        )

    def _own_concerns(self, site: CallSite) -> list[str]:
        concerns, run = [], self._graph.run
        if site.callee.destructive:
            concerns.append("It cannot be taken back")
        if site.callee.needs_approval:
            concerns.append("Each call of it needs approval")
        if run.repairs and site.action in run.denied.values():
            concerns.append("A person refused a call of it before the plan was repaired")
        return concerns

    def _taint_concerns(
        self, task: TaskNode, site: CallSite, given: dict[str, Any], taints: Mapping[str, int], step: str | None
    ) -> Iterator[str]:
        action: Action = site.callee
        connector, index = self.connector(task, site), self._index
        index.update()
        urls = {
            name: [""] if value is UNKNOWN else list(texts_in(value))
            for name, value in given.items()
            if is_url(action, name)
        }

        def allowed(url: str) -> bool:
            return bool(connector and (host := host_of(url)) and connector.allows_host(host))

        # A copied address is harmless only if no other computed value goes along to it.
        alone = all(name in urls or name in site.literals for name in given)
        for name in given:
            is_fixed_query = name.lower() == "sql" and name in site.literals  # its values go as parameters
            if name.lower() in CODE and (task.untrusted or (name in taints and not is_fixed_query)):
                yield f"Its {name} comes from untrusted data"
            doubtful = urls.get(name, ()) if name in taints or "params" in taints else ()
            if not all(allowed(url) or (alone and url and url in index.copyable) for url in doubtful):
                yield f"Its {name} depends on untrusted data"
        if task.untrusted:
            if self._repeats_trusted_call(site, given, step):
                return
            taints = {name: taints.get(name, 0) | UNTRUSTED for name in given}
        if connector:
            yield from connector.concerns(
                action.name, given, {name for name, taint in taints.items() if taint & SUPPLIED}
            )
        if action.effect == "write" and _chooses_what_and_who(site.signature, given, taints):
            yield "Untrusted data chose both what was read and who gets it"
        if not task.untrusted or any(one.granted for one in self._graph.lineage(task)):
            return
        if action.effect == "write":
            yield "It is a write in a plan whose planner saw untrusted data"
        elif not all(allowed(url) or host_of(url) in index.hosts - {None} for found in urls.values() for url in found):
            yield "It reaches a new host from a plan whose planner saw untrusted data"

    def _repeats_trusted_call(self, site: CallSite, given: dict[str, Any], step: str | None) -> bool:
        """Whether the plan made this very call while it was trusted, and as often."""
        if any(value is UNKNOWN for value in given.values()):
            return False
        same = call_digest(site.action, {name: brief(value) for name, value in given.items()})
        if same not in self._index.trusted:
            return False
        repeats = self._index.repeats[same]
        if not (site.callee.repeatable or step in repeats or len(repeats) < self._index.trusted[same]):
            return False
        if step:
            repeats.add(step)
        return True


def _chooses_what_and_who(signature: Signature, given: Mapping[str, Any], taints: Mapping[str, int]) -> bool:
    selected = {name for name, taint in taints.items() if taint & SELECTED}
    for name, taint in taints.items():
        if not taint & SUPPLIED:
            continue
        value = given[name]
        if selected - {name} and _is_recipient(name, value):
            return True
        if name in selected and _is_whole_message(value, signature.properties.get(name), signature.parameters):
            return True
    return False


def _is_whole_message(value: Any, schema: Any, root: Schema) -> bool:
    """Whether one argument holds a recipient among its fields."""
    if value is UNKNOWN:
        return bool(field_names(schema, root))
    return isinstance(value, dict) and any(_names_recipient(str(key)) for key in value)


def _names_recipient(name: str) -> bool:
    return name.lower() in ("to", "cc", "bcc", "recipient", "recipients")


def _is_recipient(name: str, value: Any) -> bool:
    words = set(words_in(name))
    if words & _CONTENT_WORDS:
        return False
    if words & _RECIPIENT_WORDS or value is UNKNOWN:
        return True
    values = value if isinstance(value, list) else [value]
    return any(isinstance(one, str) and len(one) < 400 and _MAILBOX_OR_PHONE.fullmatch(one.strip()) for one in values)
