"""The shape of data: its field names and types, with none of its values."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from typing import Any

from langur.data.field_names import MAX_FIELDS, KeyEvidence
from langur.data.schemas import Schema, alternatives, describe

_MAX_DEPTH, _MAX_ITEMS, _MAX_PARTS = 8, 20, 2_000  # of one value, how much is looked at
_MAX_JSON_CHARS = 1_000_000
_MAX_RECORDS = 5  # in one place; with more, the keys depend on the data
_ERROR = re.compile(r"(?:Error|ERROR|error|Exception|Failed|FAILED)\b:?")
_EMPTY = "{}"
_OTHER_KEYS = "<other keys>"  # stands for those of a record that may be data
_SCHEMA_TYPES = {
    "str": {"string"},
    "bytes": {"string"},
    "int": {"integer", "number"},
    "float": {"number"},
    "Decimal": {"number", "string"},
    "bool": {"boolean"},
    "None": {"null"},
    _EMPTY: {"object"},
}


@dataclass(frozen=True)
class Record:
    """A dict whose keys are field names."""

    fields: dict[str, "Shape"]
    optional: frozenset[str] = frozenset()

    def __or__(self, other: "Record") -> "Record":
        names = sorted(self.fields.keys() | other.fields.keys())
        fields = {name: _inner(self.fields.get(name), other.fields.get(name)) or Shape() for name in names}
        return Record(fields, self.optional | other.optional | (self.fields.keys() ^ other.fields.keys()))

    def __str__(self) -> str:
        fields = (f'"{name}"{"?" if name in self.optional else ""}: {part}' for name, part in self.fields.items())
        return "{" + ", ".join(fields) + "}"

    def resembles(self, other: "Record") -> bool:
        return 2 * len(self.fields.keys() & other.fields.keys()) >= min(len(self.fields), len(other.fields))


@dataclass(frozen=True)
class Shape:
    """All that was found in one place of some values. `a | b` covers both, and `str(a)` reads like a type."""

    plain: frozenset[str] = frozenset()  # the names of types, and how error messages begin
    records: tuple[Record, ...] = ()
    items: "Shape | None" = None  # of a list
    keys: frozenset[str] = frozenset()  # the types of a mapping's keys
    values: "Shape | None" = None  # of a mapping
    parsed: "Shape | None" = None  # of text that is JSON
    varied: bool = False  # too many kinds of record came for their keys to be field names

    def __or__(self, other: "Shape") -> "Shape":
        records = list(self.records)
        for record in other.records:
            alike = [one for one in records if one.resembles(record)]
            records = [*(one for one in records if one not in alike), reduce(Record.__or__, alike, record)]
        merged = Shape(
            self.plain | other.plain,
            tuple(sorted(records, key=lambda one: list(one.fields))),
            _inner(self.items, other.items),
            self.keys | other.keys,
            _inner(self.values, other.values),
            self.parsed | other.parsed if self.parsed and other.parsed else self.parsed or other.parsed,
            self.varied or other.varied,
        )
        if merged.varied or len(records) > _MAX_RECORDS or any(len(one.fields) > MAX_FIELDS for one in records):
            return replace(merged._as_mapping(), varied=True)
        return merged

    def __str__(self) -> str:
        options = [str(record) for record in self.records]
        if self.values:
            options.append(f"dict[{' | '.join(sorted(self.keys))}, {self.values}]")
        if self.items:
            options.append(f"list[{self.items}]")
        if self.parsed:
            options.append(f"JSONText[{self.parsed}]")
        plain = self.plain - {_EMPTY} if self.values else self.plain
        return " | ".join([*options, *sorted(plain, key=lambda name: (not name.isalpha(), name.swapcase()))]) or "Any"

    def all_records(self) -> Iterator[Record]:
        """Give the records at every depth."""
        yield from self.records
        fields = (part for record in self.records for part in record.fields.values())
        for part in (*fields, self.items, self.values, self.parsed):
            if part:
                yield from part.all_records()

    def _as_mapping(self) -> "Shape":
        parts = (part for record in self.records for part in record.fields.values())
        return replace(self, records=(), keys=self.keys | {"str"}, values=_inner(self.values, *parts))


def _inner(*shapes: Shape | None) -> Shape | None:
    """Merge what lies in one place inside some values. Where one of them has data for keys, the others have too."""
    if not (found := [shape for shape in shapes if shape]):
        return None
    merged = reduce(Shape.__or__, found)
    return merged._as_mapping() if merged.values and merged.records else merged


@dataclass
class ShapeReader:
    """Reads the shape of one value, with a bounded effort."""

    evidence: KeyEvidence
    _parts_left: int = field(default=_MAX_PARTS, init=False)

    def read(self, value: Any, depth: int = 0, *, is_row: bool = False) -> Shape:
        self._parts_left -= 1
        if isinstance(value, str) and depth == 0:  # text further in is content, whatever it looks like
            return self._text(value)
        if not isinstance(value, list | dict):
            return Shape(frozenset(["None" if value is None else type(value).__name__]))
        if depth > _MAX_DEPTH or self._parts_left < 0:
            return Shape()
        if isinstance(value, list):
            return Shape(items=self._parts(value[:: len(value) // _MAX_ITEMS + 1], depth))
        if not value:
            return Shape(frozenset([_EMPTY]))
        if self.evidence.is_record(value, is_row=is_row):
            return Shape(records=(self._record(value, depth),))
        keys = frozenset(type(key).__name__ for key in islice(value, _MAX_ITEMS))
        return Shape(keys=keys, values=self._parts(list(islice(value.values(), _MAX_ITEMS)), depth))

    def _record(self, value: dict[str, Any], depth: int) -> Record:
        hidden = self.evidence.data_keys(value)
        fields = {name: self.read(value[name], depth + 1) for name in sorted(value) if name not in hidden}
        if hidden:
            fields[_OTHER_KEYS] = self._parts([value[name] for name in hidden], depth)
        return Record(fields)

    def _parts(self, parts: list[Any], depth: int) -> Shape:
        layouts = [frozenset(islice(part, MAX_FIELDS)) if isinstance(part, dict) else None for part in parts]
        times = Counter(layouts)
        shapes = (self.read(part, depth + 1, is_row=times[one] > 1) for part, one in zip(parts, layouts, strict=True))
        return _inner(*{str(shape): shape for shape in shapes}.values()) or Shape()

    def _text(self, text: str) -> Shape:
        if text.startswith(("{", "[")) and len(text) <= _MAX_JSON_CHARS:
            with suppress(ValueError, RecursionError):
                return Shape(parsed=self.read(json.loads(text), 1))
        error = _ERROR.match(text)
        return Shape(frozenset([f'"{error[0]}..."' if error else "str"]))


def merge(shapes: Iterable[Shape]) -> Shape:
    """Merge shapes into one that does not depend on their order."""
    return reduce(Shape.__or__, sorted(shapes, key=str), Shape())


def with_declared_mappings(shape: Shape, schema: Any, root: Schema) -> Shape:
    """Drop the keys wherever a schema says that they are a mapping's."""
    if not (options := alternatives(schema, root)):
        return shape

    def inside(part: Shape | None, declared: Iterable[Any]) -> Shape | None:
        return part and with_declared_mappings(part, {"anyOf": list(declared)}, root)

    def record(seen: Record) -> Record:
        declared = {name: [(one.get("properties") or {}).get(name) for one in options] for name in seen.fields}
        return replace(seen, fields={name: inside(part, declared[name]) or part for name, part in seen.fields.items()})

    rests = [one.get("additionalProperties") for one in options]
    is_mapping = any(_is_typed(rest, root) for rest in rests) and not any(one.get("properties") for one in options)
    if is_mapping and shape.records:
        shape = shape._as_mapping()
    return replace(
        shape,
        records=tuple(map(record, shape.records)),
        items=inside(shape.items, (one.get("items") for one in options)),
        values=inside(shape.values, rests),
    )


def _is_typed(values: Any, root: Schema) -> bool:
    """`dict[str, Any]` and `dict[str, str]` are the usual ways to leave a record untyped, and so say nothing."""
    return describe(values, root) not in ("Any", "str")


def adds_to(shape: Shape, schema: Any, root: Schema) -> bool:
    """Return whether a shape tells something that a schema leaves out, or has wrong."""
    options = alternatives(schema, root)
    if any("enum" in one or "const" in one for one in options):
        return False
    types = {one.get("type", "object" if "properties" in one else None) for one in options}
    if shape.parsed or any(types.isdisjoint(_SCHEMA_TYPES.get(name, ())) for name in shape.plain):
        return True
    objects = [one for one in options if one.get("type") == "object" or "properties" in one]
    if not all(any(_declares(one, record, root) for one in objects) for record in shape.records):
        return True
    if shape.values and not any(one.get("properties") for one in objects):
        declared = [one.get("additionalProperties") for one in objects]
        if not objects or adds_to(shape.values, {"anyOf": declared}, root):
            return True
    if shape.items:
        arrays = [one for one in options if one.get("type") == "array"]
        declared = [part for one in arrays for part in (one.get("items"), *one.get("prefixItems", ()))]
        return not arrays or adds_to(shape.items, {"anyOf": declared}, root)
    return False


def _declares(schema: Schema, record: Record, root: Schema) -> bool:
    declared, rest = schema.get("properties") or {}, schema.get("additionalProperties")
    if not record.fields.keys() - record.optional >= set(schema.get("required", ())):
        return False
    if not record.fields.keys() <= declared.keys() and not _is_typed(rest, root):
        return False
    return not any(adds_to(part, declared.get(name, rest), root) for name, part in record.fields.items())
