"""An HTTP API's operations as actions: where they are sent, with which credentials, and what they give."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from httpx2 import URL
from pydantic import Field, PrivateAttr, field_serializer, field_validator, model_validator

from langur.actions import Action
from langur.connectors import credentials
from langur.connectors.marks import RESERVED_TAGS, Markable
from langur.connectors.openapi.arguments import OperationSignature
from langur.connectors.openapi.document import MAX_BYTES, ApiDocument, mapping
from langur.connectors.openapi.encoding import build_request
from langur.connectors.openapi.operations import PLACEHOLDER, ApiOperation, OperationReader, is_json
from langur.connectors.openapi.schemas import types_of
from langur.connectors.web import content
from langur.connectors.web.client import ErrorStatus, HttpConnector
from langur.connectors.web.limits import host_limiter
from langur.connectors.web.messages import (
    HttpRequest,
    HttpResponse,
    authority,
    bearer,
    merge_headers,
    parse,
    reveal_token,
    same_origin,
    with_query,
)
from langur.data.secret import Secret, reveal
from langur.errors import LangurError, NotDone
from langur.system.limiter import Limiter
from langur.system.step import current_step
from langur.system.threads import in_thread

MAX_PAGES = 1000
_Described = tuple[ApiDocument, list[OperationSignature]]


class OpenAPI(Markable, HttpConnector):
    """An HTTP API. Each action is one request, and gives the body of the reply. An error status raises."""

    stateless = True

    spec: Path | str | dict[Any, Any] = Field(repr=False)
    """The OpenAPI 3.0 or 3.1 document: a path, a URL or a dict."""
    base_url: str | None = None
    """Where requests go. By default, the document's first server."""
    token: str | Secret | None = Field(default=None, repr=False)
    """Sent as the document's security scheme says."""
    headers: dict[str, str | Secret] = Field(default={}, repr=False)
    """Added to each request."""

    _document: ApiDocument | None = PrivateAttr(default=None)
    _operations: list[ApiOperation] = PrivateAttr(default_factory=list)
    _servers: dict[str, URL] = PrivateAttr(default_factory=dict)  # of each operation
    _hosts: list[str] = PrivateAttr(default_factory=list)  # of the servers that the user's own document names

    def __init__(self, spec: str | Path | dict[str, Any], **settings: Any) -> None:
        super().__init__(spec=spec, **settings)
        self.name = settings.get("name") or "api"

    @field_validator("spec")
    @classmethod
    def _path_unless_url(cls, spec: Path | str | dict[Any, Any]) -> Path | str | dict[Any, Any]:
        if not isinstance(spec, str) or spec.lower().startswith(("http://", "https://")):
            return spec.expanduser().absolute() if isinstance(spec, Path) else spec
        return json.loads(spec) if spec.startswith("{") else Path(spec).expanduser().absolute()

    @field_serializer("spec", when_used="json")
    def _document_as_text(self, spec: Path | str | dict[Any, Any]) -> str:
        """Save a document as one text. As a dict, its fields named `token` would be taken for credentials."""
        return json.dumps(spec, default=str) if isinstance(spec, dict) else str(spec)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        self.configured_hosts()
        return self

    def configured_hosts(self) -> list[str]:
        urls = [url for url in (self.spec, self.base_url) if isinstance(url, str)]
        return [*(authority(parse(url)) for url in urls), *self._hosts]

    def limiter(self, action: str, arguments: Mapping[str, Any]) -> Limiter | None:
        return host_limiter(self._servers[action]) if action in self._servers else None

    async def open(self) -> None:
        if self._document is None:
            await in_thread(self._load, await self._download(self.spec) if isinstance(self.spec, str) else None)
        self.check_own_labels()

    def actions(self) -> Iterable[Action]:
        if self._document is None and not isinstance(self.spec, str):
            self._load(None)
        return super().actions()

    async def _download(self, spec: str) -> bytes:
        url, headers = parse(spec), {"accept": "application/json, application/yaml, */*;q=0.8"}
        if self.base_url and same_origin(parse(self.base_url), url):
            headers |= (bearer(self.token) if self.token else {}) | self._given_headers()
        download = partial(self.request, HttpRequest("GET", url, headers), max_bytes=MAX_BYTES)
        try:
            return (await host_limiter(url).call(download)).body
        except ErrorStatus as error:
            raise NotDone(f"The spec of {self.name} cannot be fetched: {error}") from None

    def _load(self, downloaded: bytes | None) -> None:
        source = f"The spec of {self.name}" if isinstance(self.spec, dict) else f"The spec {self._spec_name()}"
        try:
            if isinstance(self.spec, Path):
                with self.spec.open("rb") as file:
                    downloaded = file.read(MAX_BYTES + 1)
            if downloaded is None:
                document, signatures = _describe(ApiDocument(self.spec), self.name, frozenset(self.headers))
            else:
                document, signatures = _describe_bytes(downloaded, self.name, frozenset(self.headers))
        except OSError as error:
            raise LangurError(f"{source} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise LangurError(f"{source} {error}") from None
        self._operations = [one.operation for one in signatures]
        self._servers = {one.name: self._server(one) for one in self._operations}
        if not isinstance(self.spec, str):
            self._hosts = list(dict.fromkeys(map(authority, self._servers.values())))
        self.adopt(list(map(self._action, signatures)))
        self._document = document

    def _spec_name(self) -> str:
        return str(parse(self.spec).copy_with(query=None) if isinstance(self.spec, str) else self.spec)

    def _server(self, operation: ApiOperation) -> URL:
        if self.base_url:
            return parse(self.base_url)
        server = mapping(next(iter(operation.servers), None))
        variables = {name: mapping(one).get("default") for name, one in mapping(server.get("variables")).items()}
        address = PLACEHOLDER.sub(lambda found: str(variables.get(found[1], found[0])), str(server.get("url") or "/"))
        origin = parse(self.spec) if isinstance(self.spec, str) else None
        if PLACEHOLDER.search(address) or not (origin or "://" in address):
            raise LangurError(f"The spec of {self.name} does not give its server's full URL. Pass base_url=.")
        url = parse(address, origin)
        # Whoever can change a document on the web must not be able to choose who gets the credentials.
        if origin and not same_origin(origin, url) and (self.token or self.headers):
            raise LangurError(
                f"The spec of {self.name} is at {authority(origin)}, but names the server {url}. "
                f"To send your credentials there, pass base_url={str(url)!r}."
            )
        return url

    def _action(self, signature: OperationSignature) -> Action:
        operation = signature.operation
        return Action(
            operation.name,
            partial(self._call, operation),
            signature,
            operation.description,
            tags=[tag for tag in operation.tags if tag not in RESERVED_TAGS],
            effect="write" if operation.writes else "read",
            destructive=operation.method == "DELETE",
            untrusted=True,
        )

    async def _call(self, operation: ApiOperation, arguments: dict[str, Any]) -> Any:
        request = build_request(operation, self._servers[operation.name], arguments)
        self._refuse_other_operation(operation, request)
        if operation.writes and (step := current_step()):
            request = replace(request, headers=merge_headers({"idempotency-key": step.key}, request.headers))
        reply = await self.request(self._authorized(request, operation))
        if operation.links_pages and arguments.get("all_pages"):
            return await self._all_pages(request, operation, reply)
        return await in_thread(_result, operation, reply)

    def _refuse_other_operation(self, operation: ApiOperation, request: HttpRequest) -> None:
        """Many servers read %2F as a slash, so the item `a/history` would be the history of the item `a`."""
        if b"%2F" not in request.url.raw_path.partition(b"?")[0]:
            return
        path = request.url.path.removeprefix(self._servers[operation.name].path.rstrip("/"))
        for other in self._operations:
            if other.method == operation.method and other.path != operation.path and other.has_path(path):
                raise NotDone(f"A slash in a value makes the path {path!r:.200}, which is that of {other.name}.")

    async def _all_pages(self, first: HttpRequest, operation: ApiOperation, reply: HttpResponse) -> list[Any]:
        items: list[Any] = []
        seen = {first.url}
        while True:
            if not isinstance(page := await in_thread(content.data, reply), list):
                raise NotDone(f"{authority(reply.url)} answered with a page that is not a list.")
            items += page
            if not (following := content.links(reply).get("next")):
                return items
            if not same_origin(url := parse(following), first.url):
                raise NotDone(f"The next page of {authority(first.url)} is on another site, {authority(url)}.")
            if url in seen or len(seen) == MAX_PAGES:
                raise NotDone(f"The pages of {authority(url)}{url.path} repeat, or number over {MAX_PAGES:,}.")
            seen.add(url)
            # Each page waits for its own turn. Starting again after a refusal might never reach the last.
            request = self._authorized(replace(first, url=url), operation)
            reply = await host_limiter(url).call(partial(self.request, request))

    def _authorized(self, request: HttpRequest, operation: ApiOperation) -> HttpRequest:
        """Add the user's headers, and the token where the operation's security scheme wants it."""
        url, headers = request.url, merge_headers(request.headers)
        if self.token:
            token = reveal_token(self.token)
            match self._security_scheme(operation):
                case {"type": "apiKey", "in": "header", "name": str(name)}:
                    headers = merge_headers(headers, {name: token})
                case {"type": "apiKey", "in": "query", "name": str(name)}:
                    url = url if name in url.params else with_query(url, f"{quote(name)}={quote(token, safe='')}")
                case {"type": "apiKey", "in": "cookie", "name": str(name)}:
                    headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), f"{name}={token}"]))
                case {"type": "http", "scheme": str(scheme)} if scheme.lower() == "basic":
                    pair = token if ":" in token else f"{token}:"
                    headers["authorization"] = f"Basic {reveal_token(b64encode(pair.encode()).decode())}"
                case _:
                    headers |= bearer(self.token)
        return replace(request, url=url, headers=merge_headers(headers, self._given_headers()))

    def _security_scheme(self, operation: ApiOperation) -> dict[str, Any]:
        """Choose the first scheme that an operation accepts. Basic authentication comes last."""
        assert self._document
        declared = mapping(mapping(self._document.root.get("components")).get("securitySchemes"))
        names = [name for option in operation.security or () for name in mapping(option)] or list(declared)
        schemes = [self._document.resolve(declared.get(name)) for name in names]
        return min(schemes, key=lambda one: str(one.get("scheme")).lower() == "basic", default={})

    def _given_headers(self) -> dict[str, str]:
        credentials.hide("headers", self.headers)
        return {name: reveal(value) for name, value in self.headers.items()}


def _describe(document: ApiDocument, name: str, headers: frozenset[str]) -> _Described:
    if not (operations := OperationReader(document, name, headers).operations()):
        raise ValueError("describes no operation that can be used.")
    return document, list(map(OperationSignature, operations))


@lru_cache(maxsize=4)  # A server makes its connectors anew for each run, and a large document takes a second.
def _describe_bytes(data: bytes, name: str, headers: frozenset[str]) -> _Described:
    return _describe(ApiDocument.parse(data), name, headers)


def _result(operation: ApiOperation, reply: HttpResponse) -> Any:
    """Return a reply's body as JSON, text or bytes. A write is done whatever its reply looks like."""
    media_type = reply.headers.get("content-type", "").lower()
    if not reply.body:
        return None
    if is_json(media_type) or is_json(operation.reply_type or ""):
        try:
            value = content.data(reply)
            # FastAPI declares JSON for every reply that it knows nothing of, also for the text `1.10`.
            is_declared = types_of(operation.returns or {}) - {"string", "null"}
            if is_declared or isinstance(value, dict | list | str) or not media_type.startswith("text/plain"):
                return value
        except NotDone:
            if not operation.writes and (is_json(media_type) or media_type.startswith("text/html")):
                raise  # such as a sign-in page
    if media_type.startswith("text/") or is_json(media_type):
        try:
            return content.text(reply)
        except ValueError:
            return reply.body
    return reply.body
