"""A server's resources, as two actions."""

from functools import partial
from typing import TYPE_CHECKING, Any

from langur.actions import Action
from langur.connectors.mcp.results import UNSTRUCTURED, read_contents
from langur.data.texts import preview

if TYPE_CHECKING:
    from mcp.types import ResourceTemplate

    from langur.connectors.mcp.connection import ServerConnection

MAX_TEMPLATES = 30  # that the planner is told of
_TEXT, _TEXT_OR_NONE = {"type": "string"}, {"type": ["string", "null"]}
_FIELDS = {"uri": _TEXT, "name": _TEXT, "description": _TEXT_OR_NONE, "mime_type": _TEXT_OR_NONE}


def resource_actions(
    connection: "ServerConnection", templates: "list[ResourceTemplate]", timeout: float
) -> list[Action]:
    forms = [
        preview(" ".join(f"{one.uri_template}: {one.description or one.name}".split()), 300)
        for one in templates[:MAX_TEMPLATES]
    ]
    reading = "The text or bytes of a resource."
    if forms:
        reading = "\n".join([f"{reading} Beside those that are listed, there are URIs of these forms:", *forms])
    make = partial(Action.from_schema, effect="read", untrusted=True, timeout=timeout)
    return [
        make(
            "list_resources",
            {"type": "object", "properties": {}},
            partial(_list, connection),
            description="The documents and data that the server offers.",
            returns={"type": "array", "items": {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)}},
        ),
        make(
            "read_resource",
            {"type": "object", "properties": {"uri": _TEXT}, "required": ["uri"]},
            partial(_read, connection),
            description=reading,
            returns=UNSTRUCTURED,
        ),
    ]


async def _list(connection: "ServerConnection", _: dict[str, Any]) -> list[dict[str, Any]]:
    from langur.connectors.mcp.listing import every_page

    async def page(cursor: str | None) -> Any:
        return await connection.request(lambda client: client.list_resources(cursor=cursor))

    return [one.model_dump(include=set(_FIELDS)) for one in await every_page(page, "resources")]


async def _read(connection: "ServerConnection", arguments: dict[str, Any]) -> Any:
    return read_contents(await connection.request(lambda client: client.read_resource(arguments["uri"])))
