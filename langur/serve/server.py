"""`langur serve`: the application, and its life on a socket."""

import asyncio
import socket
from collections.abc import Collection, Mapping
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from langur import protocol
from langur.conversation import Conversation
from langur.errors import Conflict, LangurError, StoreError
from langur.protocol import bodies
from langur.serve.description import describe
from langur.serve.front_page import page_files, page_routes
from langur.serve.middleware import AuthMiddleware, refusal
from langur.serve.operator import shared_options
from langur.serve.routes import route, run_routes
from langur.serve.runner import Runner
from langur.serve.runs import Busy, NotFound, Runs
from langur.serve.session_routes import Sessions, session_routes
from langur.settings import Settings

_STATUSES = {NotFound: 404, Conflict: 409, Busy: 429, StoreError: 503, LangurError: 422}


class Server(uvicorn.Server):
    """The HTTP server.

    Args:
        settings: The operator's model, connectors, guard and store.
        token: What clients must send.
        hosts: Its names, beside loopback's.
        url: Where people reach its page, for the links in notifications.
        max_runs: How many runs and turns go on at once in this process.
        yolo: Approve whatever the guard would ask about.
        runner: What runs are handed to, if not this process.
        flags: The command's flags, for `/v1/schema`.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        token: str,
        hosts: Collection[str] = (),
        url: str | None = None,
        max_runs: int = 64,
        yolo: bool = False,
        runner: Runner | None = None,
        flags: Mapping[str, str] | None = None,
    ) -> None:
        options, slots = shared_options(settings, yolo=yolo), asyncio.Semaphore(max_runs)
        self._runs = Runs(settings, options, slots, runner, link=f"{url}/#run={{run}}" if url else None)
        self._sessions = Sessions(lambda id: Conversation(settings, id=id, **options), self._runs.prefix, slots)
        routers = run_routes(self._runs), session_routes(self._sessions)
        api, page = _application(describe(settings, flags or {}), *routers), page_files()
        api.include_router(page_routes(page))
        app = AuthMiddleware(api, token, hosts, public={"/healthz", "/openapi.json", *page})
        quiet: dict[str, Any] = {"access_log": False, "log_level": "warning", "server_header": False}
        # Longer than clients and proxies keep an idle connection, or a request could meet one just as it is closed.
        timeouts: dict[str, Any] = {"timeout_keep_alive": 75, "timeout_graceful_shutdown": 5}
        super().__init__(uvicorn.Config(app, lifespan="off", ws="none", **timeouts, **quiet))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._runs.take_up()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._runs.followers.closing = True  # first, since uvicorn waits for open streams
        await asyncio.gather(super().shutdown(sockets), self._sessions.close())
        await self._runs.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise LangurError(f"The server cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets that it made
    return listener


def _application(description: dict[str, Any], *routers: APIRouter) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="Langur", version=description["version"], docs_url=None, redoc_url=None)
    public, private = APIRouter(), APIRouter()

    @route(public, "GET /healthz")
    async def health() -> bodies.Ok:
        return bodies.Ok()

    @route(private, "GET /v1/schema")
    async def schema() -> dict[str, Any]:
        return description

    app.include_router(public)
    problems: dict[int | str, Any] = {code: {"model": bodies.Problem} for code in ("4XX", 503)}
    for router in (private, *routers):  # the dependency only tells OpenAPI of what the middleware checks
        app.include_router(router, dependencies=[Depends(HTTPBearer())], responses=problems)
    for kind in (LangurError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):  # which FastAPI did not try to parse
            return refusal(422, "Send the body as JSON, with `Content-Type: application/json`.")
        return refusal(422, protocol.complaint(error.errors()))
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    return refusal(next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error))
