"""Reading an OpenAPI document, and following the references inside it."""

import json
import re
from typing import Any
from urllib.parse import unquote

from langur.system.extras import require

MAX_BYTES = 50_000_000
MAX_DEPTH = 200
# OpenAPI asks for YAML 1.2. By PyYAML's own rules, `no` would be False, `2026-01-31` a date and `010` eight.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class ExternalReference(ValueError):
    """A `$ref` that leads out of the document, or nowhere."""


class ApiDocument:
    """A parsed document. Its errors are `ValueError`s that finish a sentence about it."""

    def __init__(self, root: Any) -> None:
        if isinstance(root, dict) and "swagger" in root:
            raise ValueError("is in Swagger 2.0. Convert it to OpenAPI 3.0 or 3.1.")
        if not isinstance(root, dict) or "openapi" not in root:
            raise ValueError("is not an OpenAPI document: it has no 'openapi' field.")
        if not re.fullmatch(r"3\.[01](\..*)?", str(root["openapi"])):
            raise ValueError(f"is in OpenAPI {root['openapi']!s:.20}. Versions 3.0 and 3.1 can be read.")
        self.root: dict[str, Any] = root

    @classmethod
    def parse(cls, data: bytes) -> "ApiDocument":
        """Read JSON or YAML."""
        if len(data) > MAX_BYTES:
            raise ValueError(f"is larger than {MAX_BYTES:,} bytes.")
        if data.lstrip().startswith(b"<"):
            raise ValueError("is a web page. Give the JSON or YAML document that it shows, such as /openapi.json.")
        try:
            text = data.decode(json.detect_encoding(data))
            root = json.loads(text) if text.lstrip().startswith("{") else _load_yaml(text)
        except RecursionError:
            raise ValueError("is nested too deeply.") from None
        except ValueError as error:
            raise ValueError(f"cannot be read as JSON or YAML: {error}") from None
        return cls(root)

    def resolve(self, part: Any) -> dict[str, Any]:
        """Return an object of the document, or the object that its `$ref` leads to. Nothing is ever fetched."""
        seen: set[str] = set()
        while isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
            if reference in seen:
                raise ExternalReference(f"its $ref {reference!r:.200} leads to itself")
            seen.add(reference)
            part = self.target(reference)
        return mapping(part)

    def target(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise ExternalReference(f"it refers to {reference!r:.200}, which is outside the document")
        found: Any = self.root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(found, dict) and key in found:
                found = found[key]
            elif key.isdecimal() and int(key) in (range(len(found)) if isinstance(found, list) else mapping(found)):
                found = found[int(key)]
            else:
                raise ExternalReference(f"it refers to {reference!r:.200}, which the document does not hold")
        return found


def mapping(value: Any) -> dict[Any, Any]:
    """Return the value if it is an object, else an empty one. Published documents often break their own format."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """Return the value if it is an array, else an empty one."""
    return value if isinstance(value, list) else []


def _load_yaml(text: str) -> Any:
    yaml = require("yaml", "web")
    loader: Any = type("Loader", (yaml.CSafeLoader,), {"yaml_implicit_resolvers": {}})
    for tag, pattern in _SCALARS.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"), None)
    try:
        depth = 0
        for event in yaml.parse(text, loader):  # libyaml's composer recurses in C, with no limit of its own
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.CollectionStartEvent) and (depth := depth + 1) > MAX_DEPTH:
                raise RecursionError
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
