"""The operations that a document describes: their names, parameters, bodies and results."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from langur.catalog import plan_name
from langur.connectors.openapi.document import ApiDocument, mapping, sequence
from langur.connectors.openapi.schemas import BYTES, SchemaReader, closed, options_of, shortened
from langur.data.schemas import Schema
from langur.data.texts import preview

log = logging.getLogger("langur")
MAX_OPERATIONS = 10_000
MAX_DESCRIPTION = 600
MAX_NOTE = 250  # characters in the description of a parameter
REQUEST_BUDGET, REPLY_BUDGET = 200, 120  # fields in one schema
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_METHODS = ("get", "head", "options", "post", "put", "patch", "delete")
_LOCATIONS = ("path", "query", "header", "cookie")
_OWN_HEADERS = ("accept", "content-type", "authorization", "content-length", "host")
_NAMED_FILE = {"type": "object", "properties": {"name": {"type": "string"}, "content": BYTES}}
_FILE: list[Schema] = [BYTES, _NAMED_FILE | {"required": ["name", "content"]}]


@dataclass(frozen=True)
class ApiParameter:
    name: str  # as it is sent
    location: str
    schema: Schema
    required: bool
    style: str  # "json" for one that is described by `content`
    explode: bool


@dataclass(frozen=True)
class ApiBody:
    media_type: str
    schema: Schema
    required: bool
    encoding: dict[str, Any]  # how each field of a form is written


@dataclass(frozen=True)
class ApiOperation:
    name: str
    method: str
    path: str
    description: str
    tags: list[str]
    parameters: dict[str, ApiParameter]  # by the names that plans use
    body: ApiBody | None
    returns: Schema | None
    reply_type: str | None  # the media type to ask for
    links_pages: bool  # whether it answers with a list, and a `Link` header for the rest
    servers: list[Any]
    security: list[Any] | None  # None: the document does not say

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS")

    def has_path(self, path: str) -> bool:
        """Whether some values for its placeholders give this path."""
        return re.fullmatch("[^/]+".join(map(re.escape, PLACEHOLDER.split(self.path)[::2])), path) is not None


def is_json(media_type: str) -> bool:
    plain = media_type.partition(";")[0].strip().lower()
    return plain in ("application/json", "text/json") or plain.endswith("+json")


class OperationReader:
    def __init__(self, document: ApiDocument, owner: str, given_headers: Collection[str]) -> None:
        """`given_headers` are those that the user set, which plans need not pass."""
        self._document, self._owner = document, owner
        self._supplied = {("header", name.lower()) for name in (*given_headers, *_OWN_HEADERS)}
        self._requests = SchemaReader(document, for_requests=True, budget=REQUEST_BUDGET)
        self._replies = SchemaReader(document, for_requests=False, budget=REPLY_BUDGET)

    def operations(self) -> list[ApiOperation]:
        """Read every operation. One that cannot be read is skipped with a warning."""
        found: dict[str, ApiOperation] = {}
        for path, item, method in self._entries():
            name = str(mapping(item[method]).get("operationId") or "").strip()[:128].replace(".", "_")
            if not name or plan_name(name) in found:
                name = "_".join(re.findall(r"[^\W_]+", f"{name} {method} {path}"))
            try:
                if plan_name(name) in found:
                    raise ValueError(f"another operation is called {name!r} too")
                found[plan_name(name)] = self._operation(name, path, item, method)
            except ValueError as error:
                log.warning("%s: %s %.200s is skipped: %s.", self._owner, method.upper(), path, error)
            if len(found) > MAX_OPERATIONS:
                raise ValueError(f"has more than {MAX_OPERATIONS:,} operations.")
        return list(found.values())

    def _entries(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        for path, listed in mapping(self._document.root.get("paths")).items():
            try:
                item = self._document.resolve(listed) if str(path).startswith("/") else {}
            except ValueError as error:
                log.warning("%s: %.200s is skipped: %s.", self._owner, path, error)
                continue
            yield from ((path, item, method) for method in _METHODS if method in item)

    def _operation(self, name: str, path: str, item: dict[str, Any], method: str) -> ApiOperation:
        root, operation = self._document.root, mapping(item[method])
        path = path.partition("#")[0]  # documents add a fragment to give one path two operations
        returns, reply_type, has_link = self._reply(operation)
        texts = (str(operation.get(key) or "").strip() for key in ("summary", "description"))
        heading = f"{method.upper()} {path}{' (deprecated)' if operation.get('deprecated') else ''}"
        security = operation.get("security", root.get("security"))
        return ApiOperation(
            name=name,
            method=method.upper(),
            path=path,
            description=preview("\n".join([heading, *dict.fromkeys(filter(None, texts))]), MAX_DESCRIPTION),
            tags=[tag for tag in sequence(operation.get("tags")) if isinstance(tag, str)],
            parameters=self._parameters(
                path, [*sequence(item.get("parameters")), *sequence(operation.get("parameters"))]
            ),
            body=self._body(self._document.resolve(operation.get("requestBody"))),
            returns=returns,
            reply_type=reply_type,
            links_pages=method == "get" and has_link and (returns or {}).get("type") == "array",
            servers=sequence(operation.get("servers") or item.get("servers") or root.get("servers")),
            security=None if security is None else sequence(security),
        )

    def _parameters(self, path: str, listed: list[Any]) -> dict[str, ApiParameter]:
        """Order them as a call would: the path's, the other required ones, then the rest."""
        in_path = PLACEHOLDER.findall(path)
        declared = {("path", name): {"in": "path", "name": name} for name in in_path}
        for one in map(self._document.resolve, listed):  # an operation's own replace those of its path
            location, name = one.get("in"), str(one.get("name", ""))
            is_usable = name in in_path if location == "path" else name and location in _LOCATIONS
            if is_usable and (location, name.lower()) not in self._supplied:
                declared[str(location), name] = one
        named: dict[str, ApiParameter] = {}
        for parameter in sorted(map(self._parameter, declared.values()), key=lambda one: not one.required):
            name = plan_name(re.sub(r"\W+", "_", parameter.name).strip("_"))
            while name in (*named, "body", "all_pages"):
                name = f"{name}_{parameter.location}"
            named[name] = parameter
        return named

    def _parameter(self, declared: dict[str, Any]) -> ApiParameter:
        location = declared["in"]
        style = str(declared.get("style") or ("form" if location in ("query", "cookie") else "simple"))
        described = declared
        for media_type, content in mapping(declared.get("content")).items():
            described, style = mapping(content), "json" if is_json(str(media_type)) else style
        schema = self._requests.read(described.get("schema"))
        if note := declared.get("description"):
            schema = schema | {"description": shortened(str(note), MAX_NOTE)}
        required = location == "path" or declared.get("required") is True
        explode = declared.get("explode", style == "form") is True
        return ApiParameter(str(declared["name"]), location, schema, required, style, explode)

    def _body(self, declared: dict[str, Any]) -> ApiBody | None:
        if not (offered := {str(kind): mapping(one) for kind, one in mapping(declared.get("content")).items()}):
            return None
        media_type = min(offered, key=lambda kind: (not is_json(kind), kind != FORM, kind != MULTIPART))
        if MULTIPART in offered and _holds_files(self._requests.read(offered[MULTIPART].get("schema"))):
            media_type = MULTIPART
        content = offered[media_type]
        schema = self._requests.read(content.get("schema"))
        if "*" in media_type:
            media_type = "application/octet-stream" if schema.get("format") == "binary" else "application/json"
        if media_type == MULTIPART and "properties" in schema:
            schema = schema | {"properties": {name: _with_files(one) for name, one in schema["properties"].items()}}
        elif not is_json(media_type) and media_type not in (FORM, MULTIPART):
            schema = {"type": "string"} if media_type.startswith("text/") else BYTES
        return ApiBody(media_type, closed(schema), declared.get("required") is True, mapping(content.get("encoding")))

    def _reply(self, operation: dict[str, Any]) -> tuple[Schema | None, str | None, bool]:
        """Return the schema and media type of a success, and whether it has a `Link` header."""
        replies = {str(status).upper(): one for status, one in mapping(operation.get("responses")).items()}
        try:
            successes = [self._document.resolve(replies[status]) for status in sorted(replies) if status[:1] == "2"]
        except ValueError:
            return None, None, False
        for reply in successes:
            if offered := {str(kind): mapping(one) for kind, one in mapping(reply.get("content")).items()}:
                media_type = min(offered, key=lambda kind: not is_json(kind))
                has_link = "link" in (str(name).lower() for name in mapping(reply.get("headers")))
                schema = self._replies.read(offered[media_type].get("schema"))
                if not is_json(media_type) and "*/*" not in media_type:
                    schema = {"type": "string"} if media_type.startswith("text/") else BYTES
                return schema or None, media_type, has_link
        return ({"type": "null"} if "204" in replies else None), None, False


def takes_files(field: Schema) -> bool:
    """Whether a field of a form is a file, or a list of files."""
    return any(
        one.get("format") == "binary" or ("items" in one and takes_files(one["items"])) for one in options_of(field)
    )


def _holds_files(form: Schema) -> bool:
    return any(map(takes_files, form.get("properties", {}).values()))


def _with_files(field: Schema) -> Schema:
    """Let each file of a multipart form be given with a name."""
    if not takes_files(field):
        return field
    options = []
    for option in options_of(field):
        if "items" in option:
            options.append(option | {"items": _with_files(option["items"])})
        else:
            options += _FILE if option.get("format") == "binary" else [option]
    return {"anyOf": options}
