"""Writing an operation's arguments into a request, in the styles that OpenAPI defines."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

from httpx2 import URL, Request

from langur.connectors.openapi.document import mapping
from langur.connectors.openapi.operations import (
    FORM,
    MULTIPART,
    PLACEHOLDER,
    ApiBody,
    ApiOperation,
    ApiParameter,
    is_json,
    takes_files,
)
from langur.connectors.web.messages import HttpRequest, parse, with_query
from langur.errors import NotDone

_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_IN_COOKIES = "!#$%&'()*+,/:<=>?@[]^`{|}"  # sent as they are, since many servers do not decode a cookie


def build_request(operation: ApiOperation, server: URL, arguments: dict[str, Any]) -> HttpRequest:
    given = [(one, arguments.get(name)) for name, one in operation.parameters.items()]
    in_path = {one.name: _path_text(one, value) for one, value in given if one.location == "path"}
    path = PLACEHOLDER.sub(lambda found: in_path[found[1]], operation.path)
    query, cookies, headers = [], [], {"accept": operation.reply_type or "*/*"}
    for one, value in given:
        if one.location == "query":
            query += _pairs(one.name, value, one.style, one.explode)
        elif one.location == "cookie":
            cookies += _pairs(one.name, value, one.style, one.explode)
        elif one.location == "header" and value is not None:
            headers[one.name] = json_text(value) if one.style == "json" else ",".join(_items(value, one.explode, _text))
    if cookies:
        headers["cookie"] = "; ".join(quote(unquote(pair), safe=_IN_COOKIES) for pair in cookies)
    body = None
    if operation.body and "body" in arguments:
        headers["content-type"], body = _encode_body(operation.body, arguments["body"])
    url = parse(str(server.copy_with(query=None, fragment=None)).rstrip("/") + path)
    url = with_query(url, "&".join(filter(None, [server.query.decode(), *query])))
    return HttpRequest(operation.method, url, headers, body, operation.writes)


def json_text(value: Any) -> str:
    """Encode a value as JSON, with each `Decimal` as a number that keeps all its digits."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    if isinstance(value, Decimal):
        return format(value, "f")
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise NotDone(f"An argument cannot be sent as JSON: {error}.") from None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def _escape(value: Any) -> str:
    return quote(_text(value), safe="")


def _items(value: Any, explode: bool, write: Any = _escape) -> list[str]:
    """Write the parts of a value, to be joined by a style's separator."""
    if isinstance(value, dict) and explode:
        return [f"{write(key)}={write(item)}" for key, item in value.items()]
    if isinstance(value, dict):
        return [write(part) for pair in value.items() for part in pair]
    return [write(item) for item in value] if isinstance(value, list) else [write(value)]


def _path_text(parameter: ApiParameter, value: Any) -> str:
    items = [_escape(json_text(value))] if parameter.style == "json" else _items(value, parameter.explode)
    # `/tickets/` and `/tickets/..` are other resources than a ticket, and some servers read %2F as a slash.
    if value is None or not {"", ".", ".."}.isdisjoint(re.split("%2F|%5C", ",".join(items))):
        raise NotDone(f"{parameter.name}={value!r:.100} would lead to another path than this operation's.")
    if parameter.style == "label":
        return "." + ("." if parameter.explode else ",").join(items)
    if parameter.style == "matrix":
        return ";" + ";".join(_pairs(parameter.name, value, "form", parameter.explode))
    return ",".join(items)


def _pairs(name: str, value: Any, style: str, explode: bool) -> list[str]:
    """Write a value as the `name=value` pairs of a query, a form or a cookie."""
    if value is None:
        return []
    if style == "json":
        return [f"{_escape(name)}={_escape(json_text(value))}"]
    if style == "deepObject":
        return [f"{_escape(key)}={_escape(item)}" for key, item in _bracketed(name, value)]
    if explode and isinstance(value, dict):
        return _items({key: item for key, item in value.items() if item is not None}, explode)
    if explode:
        return [f"{_escape(name)}={item}" for item in _items(value, explode)]
    return [f"{_escape(name)}={_SEPARATORS.get(style, ',').join(_items(value, explode))}"]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    elif value is not None:
        yield name, value


def _encode_body(body: ApiBody, value: Any) -> tuple[str, bytes]:
    """Return the content type and the bytes."""
    if is_json(body.media_type):
        return body.media_type, json_text(value).encode()
    if body.media_type not in (FORM, MULTIPART):
        return body.media_type, value if isinstance(value, bytes) else _text(value).encode()
    if not isinstance(value, dict):
        raise NotDone("The body of a form must be a dict of its fields.")
    if body.media_type == MULTIPART:
        request = Request("POST", "/", files=list(_parts(body, value)))
        return request.headers.get("content-type", MULTIPART), request.read()
    pairs = []
    for name, item in value.items():
        rules = mapping(body.encoding.get(name))
        style = rules.get("style", "json" if isinstance(item, dict) and "explode" not in rules else "form")
        pairs += _pairs(name, item, style, rules.get("explode", style == "form"))
    return FORM, "&".join(pairs).encode()


def _parts(body: ApiBody, fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        is_file = takes_files(body.schema.get("properties", {}).get(name, {}))
        for item in value if isinstance(value, list) else [value]:
            if is_file and isinstance(item, dict):
                yield name, (item["name"], item["content"])
            elif is_file or isinstance(item, bytes):
                yield name, (name, item)
            elif item is not None:
                yield name, (None, _text(item), "application/json" if isinstance(item, dict) else None)
