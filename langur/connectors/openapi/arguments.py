"""An operation's parameters as an action's signature, and a plan's values as those parameters."""

from datetime import date, time
from decimal import Decimal
from typing import Any

from langur.connectors.openapi.operations import ApiOperation
from langur.connectors.openapi.schemas import options_of, types_of
from langur.data.schemas import Schema
from langur.data.signatures import Signature
from langur.data.values import map_leaves

_ALL_PAGES = {"type": "boolean", "default": False, "description": "Follow the Link header, and join all the pages."}


class OperationSignature(Signature):
    """`None` for an optional parameter leaves it out. The request's body is the argument `body`."""

    def __init__(self, operation: ApiOperation) -> None:
        self.operation = operation
        required = {name: one.schema for name, one in operation.parameters.items() if one.required}
        optional = {name: one.schema for name, one in operation.parameters.items() if not one.required}
        if operation.body and operation.body.required:
            required["body"] = operation.body.schema
        elif operation.body:
            optional = {"body": operation.body.schema} | optional
        if operation.links_pages:
            optional["all_pages"] = _ALL_PAGES
        parameters = {"type": "object", "properties": required | optional, "required": list(required)}
        super().__init__(parameters, operation.returns)

    def check_literal(self, name: str, value: Any) -> None:
        if value is not None or name in self.required:
            super().check_literal(name, _checkable(_convert(value, [self.properties.get(name, {})])))

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None or name in self.required}
        converted: dict[str, Any] = _convert(given, [self.parameters])
        super().validate(_checkable(converted))
        return converted


def _convert(value: Any, schemas: list[Schema]) -> Any:
    """Turn dates into text, and each `Decimal` into exact text unless only a number is allowed there."""
    options = [option for schema in schemas if schema for option in options_of(schema)]
    if isinstance(value, dict):
        return {
            str(key): _convert(
                item, [one.get("properties", {}).get(key, one.get("additionalProperties")) for one in options]
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_convert(item, [one.get("items", {}) for one in options]) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        types = {kind for option in options for kind in types_of(option)}
        if "string" in types or types.isdisjoint({"number", "integer"}) or not value.is_finite():
            return format(value, "f")
        return int(value) if "number" not in types and value == value.to_integral_value() else value
    return value


def _checkable(value: Any) -> Any:
    """Replace what JSON Schema has no type for: to it, a file is a string and a `Decimal` a float."""

    def replace(leaf: Any) -> Any:
        if isinstance(leaf, bytes):
            return "file"
        return float(leaf) if isinstance(leaf, Decimal) else leaf

    return map_leaves(value, replace)
