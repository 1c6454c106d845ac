"""What every HTTP request must pass before it is read: Host, Origin, the token and a limit on size."""

import secrets
from collections.abc import Collection
from hmac import compare_digest
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from langur import protocol
from langur.protocol import bodies
from langur.system.files import home

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TOO_LARGE = f"A request may have up to {protocol.MAX_MESSAGE:,} bytes."


def own_token() -> tuple[str, Path]:
    """Return this user's token and its file. It is made on first use and kept, so that it outlives a restart."""
    path = home() / "server-token"
    path.touch(mode=0o600)
    if not (token := path.read_text().strip()):
        path.write_text(token := secrets.token_urlsafe(32))
    return token, path


def refusal(status: int, error: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
    return JSONResponse(bodies.Problem(error=error).model_dump(), status, headers)


class AuthMiddleware:
    """Refuse a request that fails a check. The paths in `public` need no token."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str], *, public: Collection[str]) -> None:
        self._app, self._token, self._public = app, token.encode(), public
        self._hosts = {f"[{host}]" if ":" in host else host.lower() for host in (*LOOPBACK, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            size += len((message := await receive()).get("body", b""))
            if size > protocol.MAX_MESSAGE:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            await send(message)

        app = self._refuse(scope["path"], Headers(scope=scope)) or self._app
        await app(scope, receive_within_limit, send_privately)

    def _refuse(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in self._hosts:
            return refusal(403, "This server does not answer to that name. Its operator can add --allow-host.")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Pages of other origins may not call this server.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and compare_digest(token.encode(), self._token)
        if not has_token and path not in self._public:
            return refusal(401, "Send the server's token, as `Authorization: Bearer TOKEN`.")
        if int(headers.get("content-length", 0)) > protocol.MAX_MESSAGE:
            return refusal(413, _TOO_LARGE)
        return None
