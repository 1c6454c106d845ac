"""From a document's schemas to small, self-contained JSON Schemas.

Published schemas refer to each other in cycles, and can unfold to millions of fields. Each is unfolded only as deep as
fits a budget. What is left out becomes `Any`, so the result never refuses a value that the original allows.
"""

from contextlib import suppress
from textwrap import shorten
from typing import Any

from langur.connectors.openapi.document import ApiDocument, ExternalReference, mapping, sequence
from langur.data.schemas import Schema

MAX_DEPTH = 6  # of nested objects and arrays
MAX_COMPOSITION = 10  # of references and combinations that lead to each other with no object between
MAX_ENUM = 100
MAX_NOTE = 100  # characters in the description of a field
BYTES: Schema = {"type": "string", "format": "binary"}
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")


class SchemaReader:
    """Reads the schemas of requests, or those of replies, which keep only their shape."""

    def __init__(self, document: ApiDocument, *, for_requests: bool, budget: int) -> None:
        self._document, self._for_requests, self._budget = document, for_requests, budget
        self._read: dict[tuple[int, int, int], Schema] = {}
        self._sizes: dict[int, tuple[Schema, int]] = {}  # each schema is held, so that its id is not used again

    def read(self, schema: Any) -> Schema:
        """Unfold a schema to the greatest depth that fits the budget, and at least to its own fields."""
        best = self._unfold(schema, 1, 0)
        for depth in range(2, MAX_DEPTH + 1):
            if self._size(deeper := self._unfold(schema, depth, 0)) > self._budget:
                break
            best = deeper
        return best if self._size(best) <= 10 * self._budget else {}

    def _unfold(self, schema: Any, depth: int, composed: int) -> Schema:
        if not isinstance(schema, dict) or composed > MAX_COMPOSITION:
            return {}
        if (key := (id(schema), depth, composed)) not in self._read:
            self._read[key] = self._combine(schema, depth, composed + 1)
        return self._read[key]

    def _combine(self, schema: Schema, depth: int, composed: int) -> Schema:
        parts = list(sequence(schema.get("allOf")))
        if isinstance(schema.get("$ref"), str):
            try:
                parts.insert(0, self._document.target(schema["$ref"]))
            except ExternalReference:
                return {}
        result: Schema = {}
        for part in parts:
            result = _merge(result, self._unfold(part, depth, composed))
        result = _merge(result, self._own(schema, depth))
        # `oneOf` is read as `anyOf`: its options may overlap once they are cut short.
        if options := sequence(schema.get("oneOf")) or sequence(schema.get("anyOf")):
            result = _either([_merge(result, self._unfold(option, depth, composed)) for option in options])
        if schema.get("nullable") is True:  # OpenAPI 3.0
            result = _either([result, {"type": "null"}])
        return result

    def _own(self, schema: Schema, depth: int) -> Schema:
        """Keep the keywords that are understood and well formed."""
        own: Schema = {}
        if kinds := [kind for kind in _TYPES if kind in (sequence(schema.get("type")) or [schema.get("type")])]:
            own["type"] = kinds[0] if len(kinds) == 1 else kinds
        choices = [schema["const"]] if "const" in schema else sequence(schema.get("enum"))
        if 0 < len(choices) <= MAX_ENUM and all(isinstance(one, str | int | float | None) for one in choices):
            # Unquoted YAML turns the choices of a string into numbers and booleans.
            is_sound = kinds != ["string"] or all(isinstance(one, str | None) for one in choices)
            own |= {"enum": choices} if is_sound else {}
        if isinstance(schema.get("format"), str) and {"integer", "number"}.isdisjoint(kinds):
            own["format"] = schema["format"]
        if schema.get("contentMediaType") == "application/octet-stream" and "contentEncoding" not in schema:
            own |= BYTES
        if self._for_requests:
            own |= _constraints(schema)
        return own | (self._members(schema, depth - 1) if depth else {})

    def _members(self, schema: Schema, depth: int) -> Schema:
        members: Schema = {}
        if isinstance(schema.get("items"), dict) and "prefixItems" not in schema:
            members["items"] = self._unfold(schema["items"], depth, 0)
        has_subtypes = "discriminator" in schema and schema.keys().isdisjoint({"oneOf", "anyOf"})
        if has_subtypes or "patternProperties" in schema or schema.get("additionalProperties") is True:
            members["additionalProperties"] = {}
        elif isinstance(schema.get("additionalProperties"), dict):
            members["additionalProperties"] = self._unfold(schema["additionalProperties"], depth, 0)
        if fields := mapping(schema.get("properties")):
            members["properties"] = {str(name): self._unfold(part, depth, 0) for name, part in fields.items()}
        required = [name for name in sequence(schema.get("required")) if isinstance(name, str)]
        if required := [name for name in required if not self._is_one_way(fields.get(name))]:
            members["required"] = required
        return members

    def _is_one_way(self, field: Any) -> bool:
        """Whether a field appears only in the other direction, so that it is not required in this one."""
        keyword = "readOnly" if self._for_requests else "writeOnly"
        with suppress(ExternalReference):
            return True in (mapping(field).get(keyword), self._document.resolve(field).get(keyword))
        return False

    def _size(self, schema: Schema) -> int:
        """Estimate how much the planner would be shown, in fields."""
        if id(schema) not in self._sizes:
            inner = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
            inner += [schema[key] for key in ("items", "additionalProperties") if key in schema]
            own = 1 + len(schema.get("enum", ())) // 2 + len(schema.get("description", "")) // 30
            self._sizes[id(schema)] = schema, own + sum(map(self._size, inner))
        return self._sizes[id(schema)][1]


def options_of(schema: Schema) -> list[Schema]:
    options: list[Schema] = schema.get("anyOf", [schema])
    return options


def types_of(schema: Schema) -> set[str]:
    """Return the JSON types that a schema names, in any of its options."""
    named = [option["type"] for option in options_of(schema) if "type" in option]
    return {kind for one in named for kind in sequence(one) or [one]}


def closed(schema: Schema) -> Schema:
    """Refuse unlisted fields, at any depth. Many servers ignore them, so a misspelt one would pass for a success."""
    made = dict(schema)
    if "anyOf" in schema:
        made["anyOf"] = list(map(closed, schema["anyOf"]))
    for key in schema.keys() & {"items", "additionalProperties"}:
        made[key] = closed(schema[key])
    if "properties" in schema:
        made["properties"] = {name: closed(field) for name, field in schema["properties"].items()}
        made.setdefault("additionalProperties", False)
    return made


def shortened(text: str, width: int) -> str:
    """Put a description on one line, cut at a word."""
    return shorten(text[: 4 * width], width, placeholder="…")


def _constraints(schema: Schema) -> Schema:
    """Keep the limits and notes. A `pattern` is left to the server, since Python reads some of them differently."""
    kept = {key: schema[key] for key in _LIMITS if type(schema.get(key)) in (int, float)}
    kept |= {key: schema[key] for key in _COUNTS if type(schema.get(key)) is int}
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if schema.get(flag) is True and limit in kept:  # OpenAPI 3.0
            kept[flag] = kept.pop(limit)
    if isinstance(schema.get("default"), str | int | float):
        kept["default"] = schema["default"]
    if isinstance(schema.get("description"), str):
        kept["description"] = shortened(schema["description"], MAX_NOTE)
    return kept


def _merge(first: Schema, second: Schema) -> Schema:
    """Combine two schemas that both apply. Where they differ, the second wins."""
    if not first or not second:
        return first or second
    if "anyOf" in first or "anyOf" in second:
        if len(options_of(first)) * len(options_of(second)) > MAX_ENUM:
            return {}
        return _either([_merge(one, other) for one in options_of(first) for other in options_of(second)])
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | {
            name: _merge(first["properties"].get(name, {}), part) for name, part in second["properties"].items()
        }
    if "required" in merged:
        merged["required"] = list(dict.fromkeys([*first.get("required", ()), *second.get("required", ())]))
    if second.get("type") == "null":  # none of the first's choices or fields apply to it
        return {"type": "null"}
    return merged


def _either(options: list[Schema]) -> Schema:
    """Return a flat `anyOf`, with a description that all options share written once."""
    flat = [option for one in options for option in options_of(one)]
    notes = [one["description"] for one in options if "description" in one]
    plain = [{key: value for key, value in option.items() if key != "description"} for option in flat]
    if len(plain) > MAX_ENUM or not all(plain):
        return {"description": notes[0]} if notes else {}
    distinct = [option for index, option in enumerate(plain) if "properties" in option or option not in plain[:index]]
    combined = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
    return combined | {"description": notes[0]} if notes else combined
