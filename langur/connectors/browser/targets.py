"""Which element a plan means. Targets are spelt as the tree shows them, so they outlive ids and layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from langur.connectors.browser.tree import CONTROLS, FIELDS, Node, lasting, tidy
from langur.data.secret import redact
from langur.errors import NotDone

MAX_LISTED = 10
_TARGET = re.compile(r'(?P<role>[a-z]+)(?: "(?P<name>.*?)")?(?: #(?P<number>[1-9]\d{0,5}))?(?: after ".*")?')
_NUMBERED_TEXT = re.compile(r'"(?P<name>.*)"(?: #(?P<number>[1-9]\d{0,5}))?')
_CONTAINERS = {"row", "listitem", "article", "group", "region", "form", "dialog", "alertdialog", "table", "grid"}


class TargetMissing(NotDone):
    """Nothing fits the target, though something may yet appear."""


@dataclass(frozen=True)
class Target:
    """`button "Save"`, `textbox #2`, `table`, or just a label or a text."""

    text: str
    role: str | None
    name: str | None
    number: int | None

    @classmethod
    def parse(cls, text: str) -> "Target":
        if not (text := tidy(text)):
            raise NotDone("The target is empty.")
        parts = found.groupdict() if (found := _TARGET.fullmatch(text) or _NUMBERED_TEXT.fullmatch(text)) else {}
        name = parts.get("name") if parts else text
        return cls(text, parts.get("role"), name and tidy(name), int(parts.get("number") or 0) or None)

    @property
    def words(self) -> str | None:
        """The text to look for, if it may be just that. A lone word may be a role or a text."""
        if self.role is None:
            return self.name
        return self.text if self.role == self.text else None

    def candidates(self, scope: Node, *, fields: bool = False) -> list[Node]:
        """The nodes that fit best. A name must match whole: `Delete` is not `Delete all`."""
        nodes = [node for node in scope.walk() if node.ref]
        return next(filter(None, self._tiers(nodes, fields)), [])

    def pick(self, count: int, shown: list[str]) -> int:
        """The index of the one that is meant."""
        if count < (self.number or 1):
            raise TargetMissing(f"The page has no {self.text}.")
        if count > 1 and not self.number:
            spelt = f'"{self.words}"' if self.words and not self.role else self.text
            listed = "".join(f"\n- {spelt} #{number}: {redact(line)[:160]}" for number, line in enumerate(shown, 1))
            raise NotDone(f"{self.text} is ambiguous: {count} fit. Give its role, within= or its number.{listed}")
        return (self.number or 1) - 1

    def _tiers(self, nodes: list[Node], fields: bool) -> Iterator[list[Node]]:
        if self.words:
            controls = [node for node in nodes if node.role in (FIELDS if fields else CONTROLS)]
            yield [node for node in controls if _called(node, self.words)]
        if self.role:
            kin = [node for node in nodes if node.role == self.role]
            yield [node for node in kin if self.name is None or _called(node, self.name)]
            if self.name and self.role not in CONTROLS:  # a row or a dialog goes by any one text in it
                yield _innermost([node for node in kin if _holds(node, self.name)])


def describe(nodes: list[Node], root: Node) -> list[str]:
    """Each node with the words around it, to tell them apart."""
    around = {inner: outer for outer in root.walk() if outer.role in _CONTAINERS for inner in outer.walk()}
    shown = nodes[:MAX_LISTED]
    return [node.label + (f" in {outer.role}: {outer.words}" if (outer := around.get(node)) else "") for node in shown]


def _called(node: Node, name: str) -> bool:
    spellings = node.name, lasting(node.name), node.beside, node.facts.get("placeholder", "")
    return any(name in (spelling, spelling.rstrip(":* ")) for spelling in spellings)


def _holds(node: Node, words: str) -> bool:
    return any(words in (one.name, one.value) for one in node.walk())


def _innermost(nodes: list[Node]) -> list[Node]:
    every = set(nodes)
    return [node for node in nodes if not any(one in every for child in node.children for one in child.walk())]
