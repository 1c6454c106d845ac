"""The actions that one plan may use, under the names that it calls them by."""

import keyword
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Self

from langur.actions import Action
from langur.catalog import search
from langur.catalog.stubs import Stub, write_stubs
from langur.connector import Connector
from langur.errors import LangurError, did_you_mean


@lru_cache(maxsize=4096)
def plan_name(name: str) -> str:
    """Return a name as a plan can spell it: `list-issues` becomes `list_issues`."""
    parts = (re.sub(r"\W|^(?=\d)|^$", "_", part) for part in name.split("."))
    return ".".join(f"{part}_" if keyword.iskeyword(part) else part for part in parts)


class Catalog:
    def __init__(
        self, actions: Mapping[str, Action], connectors: Mapping[str, Connector], asked: Iterable[str] = ()
    ) -> None:
        self.actions, self.connectors = dict(actions), dict(connectors)
        self._asked = frozenset(asked)  # shown in full, however many actions there are

    @classmethod
    def of(cls, components: Iterable[Connector | Action]) -> Self:
        actions: dict[str, Action] = {}
        connectors: dict[str, Connector] = {}
        for component in components:
            name = plan_name(component.name)
            if isinstance(component, Action):
                offered = [(name, component)]
            else:
                connectors[name] = component
                enabled = filter(component.offers, component.actions())
                offered = [(f"{name}.{plan_name(one.name)}", one) for one in enabled]
            for full, one in offered:
                if actions.setdefault(full, one) is not one:
                    raise LangurError(f"Two actions are both called {full!r}. Rename one of them.")
        return cls(actions, connectors)

    @cached_property
    def bare_names(self) -> dict[str, list[str]]:
        """Map each action's name without its connector to the full names that it could mean."""
        names: dict[str, list[str]] = {}
        for full in self.actions:
            owner, _, bare = full.partition(".")
            if owner in self.connectors:
                names.setdefault(bare, []).append(full)
        return names

    def withheld(self) -> list[str]:
        """Name the actions that the connectors have, and do not offer."""
        return [
            f"{name}.{plan_name(one.name)}"
            for name, connector in self.connectors.items()
            for one in connector.actions()
            if not connector.offers(one)
        ]

    def only(self, labels: Iterable[str]) -> "Catalog":
        """Return the part that these connector and action names select. Raise ValueError for an unknown one."""
        admitted: set[str] = set()
        asked: set[str] = set()
        for label in labels:
            found = [full for full in self.actions if full == label or full.startswith(f"{label}.")]
            found = found or self.bare_names.get(label, [])
            if not found and label not in self.connectors:
                hint = did_you_mean(label, [*self.actions, *self.connectors])
                raise ValueError(f"there is no connector or action {label!r}.{hint}")
            admitted.update(found)
            asked.update(full for full in found if not full.startswith(f"{label}."))
        owners = {full.partition(".")[0] for full in admitted}
        return Catalog(
            {full: one for full, one in self.actions.items() if full in admitted},
            {name: connector for name, connector in self.connectors.items() if name in owners},
            asked,
        )

    def stubs(self, task: str) -> str:
        """Describe the actions for the planner.

        A small catalog reads the same for every task. Of a large one, only what the task names or needs is in full.
        """
        blocks = []
        for name, connector in sorted(self.connectors.items()):
            if summary := (type(connector).__doc__ or "").strip().split("\n\n")[0]:
                blocks.append(f"# {name}: {' '.join(summary.split())}")
        if self._whole is not None:
            return "\n".join(filter(None, [*blocks, self._whole]))
        scores = self._index.scores(task)
        sizes = {name: stub.size for name, stub in self._stubs.items()}
        chosen = search.choose(scores, sizes, {*self._asked, *self._named_in(task)})
        shown = [stub for name, stub in self._stubs.items() if name in chosen]
        blocks.append(write_stubs(shown, room=search.MAX_CHARS))
        if rest := [name for name in scores if name not in chosen]:
            blocks.append(search.name_the_rest(rest))
        return "\n".join(filter(None, blocks))

    def shown_in(self, stubs: str) -> dict[str, Action]:
        """Return the actions that a text from `stubs` describes in full."""
        names = (line.partition("(")[0] for line in stubs.splitlines())  # a signature starts its line
        return {name: self.actions[name] for name in names if name in self.actions}

    def stubs_beyond(self, shown: str, plan: str) -> str:
        """Describe the actions that a rejected plan names and that its planner was not shown in full."""
        seen = self.shown_in(shown)
        unseen = [self._stubs[name] for name in self._named_in(plan) if name not in seen]
        if not unseen:
            return ""
        stubs = write_stubs(unseen, room=search.MAX_CHARS)
        return f"\nThe plan names these actions, which you had not seen in full:\n{stubs}"

    def _named_in(self, text: str) -> list[str]:
        """List the actions that a text names in full, or calls by their bare names."""
        found = [word.rstrip(".") for word in re.findall(r"[\w.]+", text)]
        found += [full for word in re.findall(r"(?<![\w.])([\w.]+)\(", text) for full in self.bare_names.get(word, ())]
        return [name for name in dict.fromkeys(found) if name in self.actions][: search.MAX_MATCHES]

    @cached_property
    def _stubs(self) -> dict[str, Stub]:
        return {name: Stub(name, one) for name, one in sorted(self.actions.items())}

    @cached_property
    def _whole(self) -> str | None:
        """The text of all the actions, if they are few and brief enough to be shown whole.

        Connectors' actions are sorted, since a server may list them in any order. The others follow as they were
        given, which keeps related ones together, and lets agents that begin with the same ones share a cached prefix.
        """
        if len(self.actions) > search.MAX_WHOLE:
            return None
        owned = [name for name in self._stubs if name.partition(".")[0] in self.connectors]
        text = write_stubs([self._stubs[name] for name in dict.fromkeys([*owned, *self.actions])])
        return text if len(text) <= search.MAX_CHARS else None

    @cached_property
    def _index(self) -> search.ActionIndex:
        return search.ActionIndex(self.actions)
