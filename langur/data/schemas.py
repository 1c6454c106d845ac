"""JSON Schemas: checking data against one, and showing one to a model as a Python type."""

import json
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

from langur.data.json_output import as_text
from langur.data.texts import preview, with_text_keys
from langur.data.values import path_text, to_data

Schema = dict[str, Any]
DECIMAL: Schema = {"type": ["number", "string"], "format": "decimal"}
DATE: Schema = {"type": "string", "format": "date"}
JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_BOUNDS = ("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxLength")


def checker(root: Schema) -> Callable[[Any, Any], None]:
    """A function that raises ValueError unless a value fits a part of `root`. No `$ref` is fetched."""
    validator = None

    def check(value: Any, part: Any) -> None:
        nonlocal validator
        from jsonschema import Draft202012Validator, exceptions, validators
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        validator = validator or validators.validator_for(root, Draft202012Validator)(root, registry=Registry())
        try:
            error = exceptions.best_match(validator.evolve(schema=part).iter_errors(value))
        except Unresolvable as missing:
            raise ValueError(f"the schema refers to {missing.ref!r}, which it does not hold") from None
        if error:
            raise ValueError(preview(error.message, 300) + path_text(error.absolute_path))

    return check


def conform(value: Any, schema: Schema) -> Any:
    """Check data against a schema, and give its numbers the types that were asked for. Raises ValueError."""
    value = _coerce(value, schema, schema, strict_json=False)
    checker(schema)(with_text_keys(value), schema)
    return value


def to_json_for(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Return arguments as JSON: a decimal is a number where the schema wants one, and otherwise exact text."""
    return dict(with_text_keys(_coerce(to_data(arguments), schema, schema, strict_json=True)))


def alternatives(schema: Any, root: Schema, depth: int = 0) -> list[Schema]:
    """The alternatives that a schema offers, each with one type at most."""
    if not isinstance(schema, dict) or depth > 10:
        return []
    if isinstance(schema.get("$ref"), str):
        return alternatives(resolve(schema["$ref"], root), root, depth + 1)
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": one} for one in schema["type"]]
    parts = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if "type" in schema or not isinstance(parts, list):
        return [schema]
    return [option for part in parts for option in alternatives(part, root, depth + 1)]


def _coerce(value: Any, schema: Any, root: Schema, *, strict_json: bool) -> Any:
    options = alternatives(schema, root)
    if not isinstance(value, list | dict):
        return _coerce_leaf(value, options, strict_json=strict_json)
    if isinstance(value, list):
        items = {"anyOf": [one.get("items", {}) for one in options if one.get("type") == "array"]}
        return [_coerce(item, items, root, strict_json=strict_json) for item in value]
    objects = [one for one in options if one.get("type", "object") == "object"]

    def part(key: Any) -> Schema:
        return {"anyOf": [(one.get("properties") or {}).get(key, one.get("additionalProperties")) for one in objects]}

    return {key: _coerce(item, part(key), root, strict_json=strict_json) for key, item in value.items()}


def _coerce_leaf(value: Any, options: list[Schema], *, strict_json: bool) -> Any:
    kinds, formats = ({one.get(key) for one in options if isinstance(one.get(key), str)} for key in ("type", "format"))
    if type(value) is Decimal and (strict_json or "decimal" not in formats):
        if kinds & {"integer", "number"} and value.is_finite():
            if value == value.to_integral_value() and ("integer" in kinds or strict_json):
                return int(value)
            if not strict_json or Decimal(repr(float(value))) == value:
                return float(value)
        return as_text(value) if strict_json or "string" in kinds else value
    if strict_json:
        return value
    if "decimal" in formats and type(value) in (int, float, str):
        try:
            return Decimal(str(value))
        except InvalidOperation:
            if all(one.get("format") == "decimal" for one in options if one.get("type") == "string"):
                raise ValueError(f"{value!r:.60} is not a decimal number") from None
    if type(value) is str and all(one.get("format") == "date" for one in options if one.get("type") == "string"):
        return _iso_date(value) if "date" in formats else value
    if type(value) is int and "number" in kinds and "integer" not in kinds:
        return float(value)
    if type(value) is float and value.is_integer() and "integer" in kinds and "number" not in kinds:
        return int(value)
    return value


def _iso_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"{text!r:.60} is not a date like 2027-01-31") from None


def field_names(schema: Any, root: Schema, depth: int = 0) -> set[str]:
    """Name the fields that a value of this schema may hold at any depth, with "*" if it may hold undeclared ones."""
    names: set[str] = set()
    for option in alternatives(schema, root) or [{}]:
        kind = option.get("type", "string" if "enum" in option else None)
        if kind is None or depth > 4 or (kind == "object" and not option.get("properties")):
            names.add("*")
        elif kind == "array":
            names |= field_names(option.get("items"), root, depth + 1)
        elif kind == "object":
            for name, part in option["properties"].items():
                names |= {name, *field_names(part, root, depth + 1)}
    return names


def resolve(reference: str, root: Schema) -> Any:
    """The part of `root` that a local `$ref` points at, or None."""
    target: Any = root if reference.startswith("#") else None
    for part in reference.split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    return target


def describe(schema: Any, root: Schema | None = None, inside: tuple[str, ...] = ()) -> str:
    """A schema as type text, such as `list[{"name": str, "age"?: int}]`."""
    if not isinstance(schema, dict):
        return "Any"
    root = root or schema
    if reference := schema.get("$ref"):
        if reference in inside or len(inside) > 5:
            return str(reference.rsplit("/", 1)[-1])
        return describe(resolve(reference, root), root, (*inside, reference))
    if schema.get("format") == "decimal":
        return "Decimal"
    if "enum" in schema or "const" in schema:
        return f"Literal[{', '.join(map(repr, schema.get('enum') or [schema.get('const')]))}]"

    def inner(part: Any) -> str:
        return describe(part, root, inside)

    kind = schema.get("type") or ("object" if "properties" in schema else None)
    if isinstance(kind, list):
        return " | ".join(inner({**schema, "type": one}) for one in kind)
    if kind is None:
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or [None]
        return (" & " if "allOf" in schema else " | ").join(dict.fromkeys(map(inner, options)))
    if kind == "array":
        if "prefixItems" in schema:
            return f"tuple[{', '.join(map(inner, schema['prefixItems']))}]"
        return f"list[{inner(schema.get('items'))}]"
    if kind == "object":
        if not schema.get("properties"):
            keys = inner(schema["x-keys"]) if "x-keys" in schema else "str"
            return f"dict[{keys}, {inner(schema.get('additionalProperties'))}]"
        required = schema.get("required", ())
        fields = (
            f"{json.dumps(name, ensure_ascii=False)}{'' if name in required else '?'}: {inner(part)}{_note(part)}"
            for name, part in schema["properties"].items()
        )
        return "{" + ", ".join(fields) + "}"
    if schema.get("format") == "binary":
        return "bytes"
    bounds = ", ".join(f"{key}={schema[key]}" for key in _BOUNDS if key in schema)
    return _NAMES.get(kind, "Any") + (f"({bounds})" if bounds else "")


def _note(schema: Any) -> str:
    text = schema.get("description") if isinstance(schema, dict) else None
    return f" ({' '.join(str(text).split())})" if text else ""


def type_text(value: Any) -> str:
    """The type of a piece of data, for a planner that must not see the data itself."""
    if isinstance(value, list):
        return f"list[{' | '.join(dict.fromkeys(map(type_text, value[:20]))) or 'Any'}]"
    if isinstance(value, dict):
        if _is_record(value):
            return "{" + ", ".join(f'"{key}": {type_text(item)}' for key, item in value.items()) + "}"
        keys = type_text(list(value)[:20])[5:-1] if value else "str"
        return f"dict[{keys}, {type_text(list(value.values())[:20])[5:-1]}]"
    return "None" if value is None else type(value).__name__


def shown_keys(value: Any) -> Iterator[str]:
    """Give the keys that `type_text` shows of this data."""
    if isinstance(value, dict) and _is_record(value):
        yield from value
        parts = list(value.values())
    else:
        parts = (
            list(value.values() if isinstance(value, dict) else value)[:20] if isinstance(value, dict | list) else []
        )
    for part in parts:
        yield from shown_keys(part)


def _is_record(value: dict[Any, Any]) -> bool:
    """Whether its keys look like a record's field names, not like data."""
    return 0 < len(value) <= 30 and all(isinstance(key, str) and key.isidentifier() and len(key) <= 40 for key in value)
