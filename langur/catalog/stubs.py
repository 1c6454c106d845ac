"""Actions as the text that a planner reads: a signature each, with each repeated type spelt out once."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from textwrap import indent
from typing import Any

from langur.actions import Action
from langur.data.schemas import Schema, describe, resolve
from langur.data.texts import preview

MAX_STUB = 12_000  # characters
_MAX_EXAMPLE = 2_000
_SHORTEST_NAMED = 50  # characters; a shorter type is easier to read in place
_TAKEN = frozenset({"Any", "Literal", "None", "True", "False", "Decimal", "Counter"})


@dataclass
class Stub:
    name: str
    action: Action

    @cached_property
    def head(self) -> str:
        signature = self.action.signature
        parameters = []
        for key, schema in signature.properties.items():
            text = f"{key}: {describe(schema, signature.parameters)}"
            if key not in signature.positional and key != signature.rest and "*" not in parameters:
                parameters.append("*")
            default = repr(schema["default"]) if isinstance(schema, dict) and "default" in schema else "..."
            parameters.append(text if key in signature.required else f"{text} = {default}")
        if signature.open:
            parameters.append("**more")
        return f"{self.name}({', '.join(parameters)}) -> {describe(signature.returns)}  # {self.action.effect}"

    @cached_property
    def notes(self) -> str:
        notes = [self.action.description]
        for key, schema in self.action.signature.properties.items():
            if isinstance(schema, dict) and schema.get("description"):
                notes.append(f"{key}: {schema['description']}")
        if self.action.example is not None:
            notes.append(f"Example result: {preview(repr(self.action.example), _MAX_EXAMPLE)}")
        return "".join(f"\n{indent(note.strip(), '    ')}" for note in notes if note)

    @cached_property
    def records(self) -> dict[str, str]:
        """Map the text of each record type in the signature to its title, which may be empty."""
        signature = self.action.signature
        roots = [(schema, signature.parameters) for schema in signature.properties.values()]
        roots.append((signature.returns, signature.returns or {}))
        return {text: title for schema, root in roots for text, title in _records(schema, root, set())}

    @property
    def size(self) -> int:
        return min(len(self.head) + len(self.notes), MAX_STUB)


def write_stubs(stubs: list[Stub], *, room: int | None = None) -> str:
    """Describe these actions. If that takes more than `room` characters, shorten the longest descriptions."""
    records = {text: title for stub in stubs for text, title in stub.records.items()}
    heads = name_repeated_types([stub.head for stub in stubs], records)
    notes = [stub.notes for stub in stubs]
    if room is not None:
        share = _equal_share([len(note) for note in notes], room - sum(map(len, heads)))
        notes = [note if len(note) <= share else f"{note[:share]} [cut]" for note in notes]
    lines: list[str] = []
    for head, note in zip(heads, notes, strict=True):
        *types, signature = head.split("\n")
        lines += (preview(line, MAX_STUB) for line in [*types, signature + note])
    if any(stub.action.signature.returns is None and not stub.action.is_built_in for stub in stubs):
        lines.append("# A result of type Any may be JSON text, or an error message.")
    return "\n".join(lines)


def _equal_share(sizes: list[int], room: int) -> int:
    """Return the largest cap on each size with which they all fit."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def name_repeated_types(heads: list[str], records: Mapping[str, str]) -> list[str]:
    """Name each type that comes more than once, on a line above the first signature that has it.

    So the text of some actions does not change when others follow, and a provider's cache can hold it.
    """
    types: dict[str, str] = {}  # each type's definition, by the mark that stands for it
    titles: dict[str, str] = {}
    for text in sorted(records, key=len, reverse=True):  # a type before those inside it
        if len(text) >= _SHORTEST_NAMED and sum(one.count(text) for one in (*heads, *types.values())) > 1:
            mark = f"\0{len(types)}\0"
            heads = [head.replace(text, mark) for head in heads]
            types = {other: definition.replace(text, mark) for other, definition in types.items()} | {mark: text}
            titles[mark] = records[text]
    names: dict[str, str] = {}

    def spell(text: str, definitions: list[str]) -> str:
        for mark in re.findall(r"\0\d+\0", text):
            if mark in types and mark not in names:
                definition = spell(types[mark], definitions)
                names[mark] = _free_name(titles[mark], names.values())
                definitions.append(f"# type {names[mark]} = {definition}")
            text = text.replace(mark, names.get(mark, ""))
        return text

    spelt = []
    for head in heads:
        definitions: list[str] = []
        signature = spell(head, definitions)
        spelt.append("\n".join([*definitions, signature]))
    return spelt


def _free_name(title: str, taken: Collection[str]) -> str:
    title = re.sub(r"\W|^\d+", "", title)[:40] or "Record"
    names = (f"{title[0].upper()}{title[1:]}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in taken and name not in _TAKEN)


def _records(schema: Any, root: Schema, seen: set[str], title: str = "") -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict):
        return
    if isinstance(reference := schema.get("$ref"), str):
        if reference not in seen:
            seen.add(reference)
            yield from _records(resolve(reference, root), root, seen, reference.rpartition("/")[2])
        return
    fields = schema.get("properties") or {}
    if fields:
        yield describe(schema, root), str(title or schema.get("title", ""))
    parts = [*fields.values(), schema.get("items"), schema.get("additionalProperties")]
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        parts += schema.get(keyword) or ()
    for part in parts:
        yield from _records(part, root, seen)
