"""The HTTP clients that model calls share, so that connections outlive a run."""

import asyncio
import atexit
import os
import re
from concurrent.futures import wait
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpx2

from langur.system.threads import background_loop

_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")

_STATUSES = {"overloaded_error": 529, "rate_limit_error": 429, "rate_limit_exceeded": 429}
_STATUSES |= dict.fromkeys(["api_error", "server_error", "timeout_error"], 500)


def is_loopback(url: str | None) -> bool:
    host = urlsplit(url or "").hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def timeouts(options: dict[str, Any]) -> tuple[float | None, float | None]:
    """Return the seconds allowed for connecting, and for a whole request. In the options, 0 means no limit."""
    http = options["http"]
    return http["connect_timeout_ms"] / 1000 or None, http["request_timeout_ms"] / 1000 or None


def environment() -> tuple[object, ...]:
    """Return what a client depends on besides its options. A forked process has another loop."""
    return background_loop(), *(os.environ.get(name) for one in _VARIABLES for name in (one, one.lower()))


def http_client(url: str | None, options: dict[str, Any], query: dict[str, str] | None = None) -> httpx2.AsyncClient:
    """Return a client for the background loop. It trusts the system's authorities, or those of `SSL_CERT_FILE`."""
    return _client(is_loopback(url), timeouts(options), tuple((query or {}).items()), environment())


@cache
def _client(
    loopback: bool, seconds: tuple[float | None, float | None], query: tuple[tuple[str, str], ...], _: object
) -> httpx2.AsyncClient:
    async def add_query(request: httpx2.Request) -> None:
        """The client's own `params` would replace the query that a URL already has."""
        if query:
            request.url = request.url.copy_merge_params(dict(query))

    if (authorities := os.environ.get("SSL_CERT_FILE")) and not os.path.isfile(authorities):
        raise ValueError(f"SSL_CERT_FILE names {authorities}, and there is no such file")
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    client = httpx2.AsyncClient(
        timeout=httpx2.Timeout(seconds[1], connect=seconds[0]),
        limits=limits,
        follow_redirects=True,
        event_hooks={"request": [add_query], "response": [_restore_error_status, _limit_redirect]},
        # A client that is given a transport ignores the environment's proxies.
        transport=httpx2.AsyncHTTPTransport(limits=limits) if loopback else None,
    )
    atexit.register(_close, client, os.getpid())
    return client


def _close(client: httpx2.AsyncClient, owner: int) -> None:
    if os.getpid() == owner:  # a fork shares its parent's sockets, and lacks its loop
        wait([asyncio.run_coroutine_threadsafe(client.aclose(), background_loop())], timeout=1)


async def _limit_redirect(response: httpx2.Response) -> None:
    """Follow only a download's redirect, on the same server: another would be sent the key."""
    if response.has_redirect_location:
        here, there = response.url, response.url.join(response.headers["location"])
        if response.request.method != "GET" or (here.scheme, here.netloc) != (there.scheme, there.netloc):
            del response.headers["location"]


async def _restore_error_status(response: httpx2.Response) -> None:
    """Give an error that a gateway sent under status 200 a status of its own, so that the SDK takes it for one."""
    if response.status_code != 200 or response.request.method != "POST":
        return
    if not response.headers.get("content-type", "").startswith("application/json"):
        return
    await response.aread()
    with suppress(ValueError):
        match response.json():
            case {"error": {"code": status}} if re.fullmatch(r"[45]\d\d", str(status)):
                response.status_code = int(status)
            case {"error": dict(error)} if error:
                response.status_code = _STATUSES.get(str(error.get("code") or error.get("type")), 400)
