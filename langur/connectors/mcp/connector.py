"""The `MCP` connector: its settings, and how a server's tools become actions."""

import json
import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from httpx2 import URL, InvalidURL
from pydantic import ConfigDict, Field, PositiveFloat, PrivateAttr, SerializerFunctionWrapHandler, field_serializer

from langur.actions import Action
from langur.catalog import plan_name
from langur.connectors import credentials
from langur.connectors.marks import Markable
from langur.connectors.mcp.oauth import OAuthSettings
from langur.connectors.mcp.resources import resource_actions
from langur.connectors.mcp.results import read_result, result_schema
from langur.connectors.web.limits import host_limiter
from langur.connectors.web.messages import reveal_token
from langur.data.secret import Secret, reveal
from langur.data.texts import preview
from langur.errors import LangurError, NotDone
from langur.system.extras import require
from langur.system.limiter import Limiter
from langur.system.threads import on_background_loop, run_sync

if TYPE_CHECKING:
    from mcp.types import Tool

    from langur.connectors.mcp.connection import ServerConnection, ServerOffer
    from langur.connectors.mcp.transports import ServerEndpoint, ServerProgram

log = logging.getLogger("langur")
MAX_DESCRIPTION = 2000


class MCP(Markable):
    """An MCP server. A tool whose result has no fields gives text, unless it makes images or files (bytes)."""

    model_config = ConfigDict(hide_input_in_errors=True)

    server: str | Secret | list[str | Secret] = Field(repr=False)
    """A URL, a command line, or the command's words."""
    env: dict[str, str | Secret] = Field(default={}, repr=False)
    """The server's environment variables. Of yours it inherits only the basics, such as `PATH`."""
    cwd: Path | None = None
    """Where the command runs."""
    headers: dict[str, str | Secret] = Field(default={}, repr=False)
    """For a URL: headers for each request."""
    token: str | Secret | None = Field(default=None, repr=False)
    """For a URL: a bearer token."""
    oauth: bool | OAuthSettings = False
    """For a URL: sign in, in place of a token."""
    timeout: PositiveFloat = 300
    """Seconds for a call."""
    start_timeout: PositiveFloat = 60
    """Seconds to connect and list the tools."""

    _connection: "ServerConnection | None" = PrivateAttr(default=None)
    _offer: "ServerOffer | None" = PrivateAttr(default=None)

    def __init__(self, server: str | Secret | Sequence[str | Secret], **settings: Any) -> None:
        super().__init__(server=server, **settings)
        self.cwd = self.cwd and self.cwd.expanduser().absolute()
        if self.oauth and self.token:
            raise LangurError(f"{self.name} takes token= or oauth=, not both.")
        if not isinstance(self.server, Secret):
            self._words(self.server)

    @field_serializer("server", "env", mode="wrap", when_used="json")
    def _without_credentials(self, value: Any, dump: SerializerFunctionWrapHandler) -> Any:
        """Refuse to write a setting that holds a credential, so that a saved agent leaves it out."""
        if credentials.literals(value):
            raise ValueError("this setting holds a credential")
        return dump(value)

    async def open(self) -> None:
        require("mcp", "mcp")
        from langur.connectors.mcp.connection import ServerConnection

        self._hide_credentials()
        self._connection = self._connection or ServerConnection(self.name, self._target, self.start_timeout)
        limiter = self._host_limiter() or Limiter()
        if (offer := await limiter.call(self._connection.offer)) != self._offer:
            self._offer = offer
            self.adopt(self._adapt(self._connection, offer))
        self.check_own_labels()

    def limiter(self, action: str, arguments: Mapping[str, Any]) -> Limiter | None:
        return self._host_limiter()

    async def close(self) -> None:
        if self._connection:
            await on_background_loop(self._connection.close())

    def sign_out(self) -> None:
        """Forget the tokens of an OAuth sign-in, and ask the authorization server to revoke them."""
        if not (oauth := self._oauth()):
            raise LangurError(f"{self.name} has no oauth= setting, so nobody is signed in.")
        require("mcp", "mcp")
        run_sync(oauth.auth(self._url()).delete_tokens)

    def _hide_credentials(self) -> None:
        """Have them redacted for the agent that is running, which may share a connection that another one made."""
        for key in ("server", "env", "headers", "token"):
            credentials.hide(key, getattr(self, key))
        if (oauth := self._oauth()) and oauth.client_secret:
            reveal_token(oauth.client_secret, "client_secret")

    def _host_limiter(self) -> Limiter | None:
        with suppress(InvalidURL):  # connecting reports a bad URL
            if _is_url(url := self._url()):
                return host_limiter(URL(url))
        return None

    def _oauth(self) -> OAuthSettings | None:
        return OAuthSettings() if self.oauth is True else self.oauth or None

    def _url(self) -> str:
        return "" if isinstance(self.server, list) else reveal(self.server)

    def _target(self) -> "ServerEndpoint | ServerProgram":
        from langur.connectors.mcp.transports import ServerEndpoint, ServerProgram

        server = [*map(reveal, self.server)] if isinstance(self.server, list) else reveal(self.server)
        if words := self._words(server):
            return ServerProgram(words, {key: reveal(value) for key, value in self.env.items()}, self.cwd)
        bearer = {"Authorization": f"Bearer {reveal_token(self.token)}"} if self.token else {}
        headers = {key: reveal(value).strip() for key, value in self.headers.items()} | bearer
        return ServerEndpoint(self._url(), headers, self._oauth())

    def _words(self, server: str | list[Any]) -> list[Any] | None:
        """Split a command into words, or return None for a URL. Refuse settings that apply only to the other kind."""
        remote = _is_url(server)
        for key in ("env", "cwd") if remote else ("headers", "token", "oauth"):
            if getattr(self, key):
                raise LangurError(f"{key}= does not apply to {self.name}, which is a {'URL' if remote else 'command'}.")
        if remote:
            return None
        try:
            words = shlex.split(server) if isinstance(server, str) else server
        except ValueError as error:
            raise LangurError(f"The command line of {self.name} cannot be read: {error}.") from None
        if not words or re.match(r"\w+://", str(words[0])):
            raise LangurError(f"{self.name} needs a command line, or a URL that starts with http:// or https://.")
        return words

    def _adapt(self, connection: "ServerConnection", offer: "ServerOffer") -> list[Action]:
        actions: dict[str, Action] = {}
        # Where two names are spelt alike in a plan, the winner must not depend on the server's order.
        for tool in sorted(offer.tools, key=lambda tool: (tool.name != plan_name(tool.name), tool.name)):
            if twin := actions.get(plan_name(tool.name)):
                log.warning("%s: the tool %r is skipped: a plan spells it like %r.", self.name, tool.name, twin.name)
            else:
                actions[plan_name(tool.name)] = self._action(connection, tool)
        if offer.has_resources:
            for one in resource_actions(connection, offer.templates, self.timeout):
                actions.setdefault(one.name, one)
        return list(actions.values())

    def _action(self, connection: "ServerConnection", tool: "Tool") -> Action:
        # The defaults are the specification's: a tool that says nothing may do anything.
        hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
        if hints.get("read_only_hint"):  # these two say nothing of such a tool, should it be marked as a write
            hints |= {"destructive_hint": True, "idempotent_hint": False}
        return Action.from_schema(
            tool.name,
            tool.input_schema,
            partial(_call, connection, tool),
            description=preview(tool.description or tool.title or "", MAX_DESCRIPTION),
            returns=result_schema(tool.output_schema),
            effect="read" if hints.get("read_only_hint") else "write",
            destructive=hints.get("destructive_hint", True),
            idempotent=hints.get("idempotent_hint", False),
            untrusted=hints.get("open_world_hint", True),
            timeout=self.timeout,
        )


def _is_url(server: str | list[Any]) -> bool:
    return isinstance(server, str) and server.lower().startswith(("http://", "https://"))


async def _call(connection: "ServerConnection", tool: "Tool", arguments: dict[str, Any]) -> Any:
    try:  # the SDK would send NaN as null, and end the session over text that is not Unicode
        json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise NotDone(f"An argument cannot be sent as JSON: {error}.") from None
    result = await connection.request(lambda client: client.call_tool(tool.name, arguments))
    return read_result(result, tool.output_schema)
