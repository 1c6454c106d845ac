"""The actions that a plan can take on the web."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from httpx2 import URL, InvalidURL, QueryParams
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from langur.actions import Action, ActionContext
from langur.connector import action
from langur.connectors import credentials
from langur.connectors.hosts import HostRules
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
    same_origin,
    with_query,
)
from langur.data import json_output
from langur.data.secret import Secret, reveal
from langur.data.texts import preview
from langur.data.values import map_leaves
from langur.errors import LangurError, NotDone
from langur.system.limiter import Limiter
from langur.system.threads import in_thread

_PAGES = "text/markdown, text/html;q=0.9, */*;q=0.8"

Parameter = str | int | float | bool | Decimal


class Api(BaseModel):
    """Headers for the requests to this URL and the paths below it: same scheme, host and port."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: str
    """The API's address."""
    token: str | Secret | None = Field(default=None, repr=False)
    """Is sent as `Authorization: Bearer`."""
    headers: dict[str, str | Secret] = Field(default={}, repr=False)
    """Any other headers."""


class ApiResponse(TypedDict):
    status: int
    body: Any
    location: str | None


class ApiPage(TypedDict):
    body: Any
    next: str | None
    links: dict[str, str]


class Found(TypedDict):
    title: str
    url: str
    snippet: str


class Web(HttpConnector):
    """Web pages and JSON APIs."""

    stateless = True

    apis: list[Api] = Field(default_factory=list)
    """The APIs that get credentials. Each has a `url`, and a bearer `token` or `headers`."""
    tavily_key: str | Secret | None = Field(default=None, repr=False)
    """The key for searching with Tavily."""
    tavily_url: str = "https://api.tavily.com"
    """Where Tavily is."""
    searxng_url: str | None = None
    """The address of a SearXNG server to search with."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        for url in filter(None, [self.tavily_url, self.searxng_url, *(api.url for api in self.apis)]):
            parse(url)
        if self.tavily_key and self.searxng_url:
            raise LangurError("Web searches with one service. Give tavily_key or searxng_url, not both.")
        return self

    def configured_hosts(self) -> list[str]:
        return list(dict.fromkeys(authority(parse(api.url)) for api in self.apis))

    def limiter(self, action: str, arguments: Mapping[str, Any]) -> Limiter | None:
        url = (self.searxng_url or self.tavily_url) if action == "search" else arguments.get("url")
        with suppress(NotDone):  # the action itself reports a bad URL
            return host_limiter(parse(str(url)))
        return None

    def overview(self) -> str:
        lines = [f"Credentials are added for you at {parse(api.url).copy_with(query=None)}" for api in self.apis]
        if (allowed := self.host_rules().allowed) is not None:
            lines.append(f"Only these hosts can be reached: {', '.join(dict.fromkeys(allowed)) or 'none'}")
        return "\n".join(lines)

    def offers(self, action: Action) -> bool:
        return super().offers(action) and (action.name != "search" or bool(self.tavily_key or self.searxng_url))

    @action(effect="read", tags=["read"], untrusted=True)
    async def fetch(self, url: str) -> str:
        """A page as Markdown with absolute links, or the text of a PDF or text file."""
        return await in_thread(content.markdown, await self._get(url, None, {"accept": _PAGES}))

    @action(effect="read", tags=["read"], untrusted=True)
    async def get_json(
        self,
        url: str,
        params: dict[str, Parameter | list[Parameter]] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Any:
        """The JSON that a GET returns. Put query values in `params`, which encodes them."""
        return await in_thread(content.data, await self._get(url, params, headers))

    @action(effect="read", tags=["read"], untrusted=True)
    async def get_page(
        self,
        url: str,
        params: dict[str, Parameter | list[Parameter]] | None = None,
        headers: dict[str, str] | None = None,
    ) -> ApiPage:
        """Like get_json, with the Link header. Use it for lists: `next` is the whole URL of the next page, or None."""
        reply = await self._get(url, params, headers)
        links = content.links(reply)
        return ApiPage(body=await in_thread(content.data, reply), next=links.get("next"), links=links)

    @action(tags=["write"], untrusted=True)
    async def send_json(
        self,
        ctx: ActionContext,
        url: str,
        body: Any = None,
        method: Literal["POST", "PUT", "PATCH"] = "POST",
        headers: dict[str, str] | None = None,
    ) -> ApiResponse:
        """Send `body` as JSON. Fails on an error status."""
        return await self._write(method, url, ctx.key, headers, body)

    @action(tags=["write"], untrusted=True, destructive=True)
    async def delete(self, ctx: ActionContext, url: str, headers: dict[str, str] | None = None) -> ApiResponse:
        """Send a DELETE. Fails on an error status."""
        return await self._write("DELETE", url, ctx.key, headers, None)

    @action(effect="read", tags=["read"], untrusted=True)
    async def search(self, query: str, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> list[Found]:
        """Search the web. The best results come first."""
        url = parse(self.searxng_url or self.tavily_url)
        url = url.copy_with(path=f"{url.path.rstrip('/').removesuffix('/search')}/search")
        if self.searxng_url:
            asked = HttpRequest("GET", _with_params(url, {"q": query, "format": "json"}), self._credentials(url))
        elif self.tavily_key:
            asked = _with_json("POST", url, bearer(self.tavily_key), {"query": query, "max_results": limit})
        else:
            raise NotDone("Search needs Web(tavily_key=...) or Web(searxng_url=...).")
        try:
            reply = await self.request(asked, rules=HostRules(private=[authority(url)]))  # the user chose this URL
        except ErrorStatus as error:
            if self.searxng_url and error.status == 403:
                raise NotDone(f"{error} Is json among search.formats in its settings.yml?") from None
            raise
        return _results(content.data(reply))[:limit]

    async def _get(self, url: str, params: dict[str, Any] | None, headers: dict[str, str] | None) -> HttpResponse:
        target = _with_params(parse(url), params)
        return await self.request(HttpRequest("GET", target, merge_headers(headers or {}, self._credentials(target))))

    async def _write(self, method: str, url: str, key: str, headers: dict[str, str] | None, body: Any) -> ApiResponse:
        target = parse(url)
        headers = merge_headers({"idempotency-key": key}, headers or {}, self._credentials(target))
        reply = await self.request(replace(_with_json(method, target, headers, body), writes=True))
        try:
            answer = content.data(reply)
        except NotDone:  # the write is done, whatever the reply looks like
            answer = reply.body.decode(errors="replace")
        location = reply.headers.get("location")
        with suppress(InvalidURL, ValueError):
            location = location and str(reply.url.join(location))
        return ApiResponse(status=reply.status, body=answer, location=location)

    def _credentials(self, url: URL) -> dict[str, str]:
        """Return the headers of the API that the URL belongs to. Of several, the longest matching path wins."""
        apis = [(parse(api.url), api) for api in self.apis]
        here = {f"{root.path.rstrip('/')}/": api for root, api in apis if same_origin(root, url)}
        roots = [root for root in here if f"{url.path}/".startswith(root)]
        if not roots:
            return {}
        api = here[max(roots, key=len)]
        credentials.hide("headers", api.headers)
        return (bearer(api.token) if api.token else {}) | {name: reveal(value) for name, value in api.headers.items()}


def _with_params(url: URL, params: dict[str, Any] | None) -> URL:
    exact = map_leaves(params or {}, lambda leaf: _as_text(leaf) if isinstance(leaf, Decimal) else leaf)
    return with_query(url, str(QueryParams(exact)))


def _with_json(method: str, url: URL, headers: dict[str, str], body: Any) -> HttpRequest:
    if body is None:
        return HttpRequest(method, url, headers)
    try:
        encoded = json.dumps(body, allow_nan=False, default=_as_text).encode()
    except (TypeError, ValueError) as error:
        raise NotDone(f"The body cannot be sent as JSON: {error}.") from None
    return HttpRequest(method, url, {"content-type": "application/json"} | headers, encoded)


def _as_text(value: Any) -> Any:
    """Write a `Decimal` as exact text, and a date as ISO text."""
    if isinstance(value, bytes):
        raise TypeError("it holds bytes")
    return json_output.as_text(value) if isinstance(value, Decimal) else to_jsonable_python(value)


def _results(data: Any) -> list[Found]:
    """Read the results of a search. Tavily and SearXNG answer in the same shape."""
    match data:
        case {"results": [], "unresponsive_engines": [_, *_] as engines}:
            raise NotDone(f"The search found nothing, and these engines failed: {preview(engines, 500)}")
        case {"results": list(results)}:
            return [
                Found(title=str(one.get("title") or ""), url=str(one["url"]), snippet=str(one.get("content") or ""))
                for one in results
                if isinstance(one, dict) and one.get("url")
            ]
    raise NotDone(f"The search service's reply holds no results: {preview(data, 500)}")
