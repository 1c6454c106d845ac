"""Signing in to an MCP server with OAuth. The SDK runs the flows, and refreshes the tokens."""

import hmac
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from langur.data.secret import Secret, reveal
from langur.errors import LangurError
from langur.system.files import home
from langur.system.keys import user_key

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge, UserAuth

SIGN_IN_SECONDS = 300


class OAuthSettings(BaseModel):
    """How to sign in. With no `client_id`, Langur registers itself with the authorization server."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    grant: Literal["browser", "client_credentials"] = "browser"
    scopes: list[str] | None = None  # None: those that the server asks for
    issuer: str | None = None  # the authorization server
    client_id: str | None = None
    client_secret: str | Secret | None = Field(default=None, repr=False)
    redirect_uri: str | None = None  # on loopback, as it was registered

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.client_id or self.client_secret) and not (self.client_id and self.issuer):
            raise LangurError("oauth needs the client_id, and the issuer that the client is registered with.")
        if self.grant == "client_credentials" and not self.client_secret:
            raise LangurError("The grant 'client_credentials' needs oauth's issuer, client_id and client_secret.")
        return self

    def auth(self, url: str, while_signing_in: Callable[[], AbstractContextManager[Any]] = nullcontext) -> "UserAuth":
        """Make the `httpx2.Auth` for a server. A person's tokens are kept in Langur's folder, a program's in memory."""
        from mcp.client import oauth

        async def sign_in(auth: "UserAuth", challenge: "Challenge | None") -> None:
            with while_signing_in():
                await oauth.authorize_in_browser(auth, challenge, timeout=SIGN_IN_SECONDS)

        client, is_program = None, self.grant == "client_credentials"
        try:
            if self.client_id and self.issuer:
                secret = reveal(self.client_secret) if self.client_secret else None
                client = oauth.RegisteredClient(issuer=self.issuer, client_id=self.client_id, client_secret=secret)
            settings = oauth.ServerSettings(
                client=client,
                issuer=self.issuer,
                grant=oauth.client_credentials if is_program else None,
                scopes=(self.scopes or []) if is_program else self.scopes,
                redirect_uri=self.redirect_uri,
                allow_fixed_redirect_uri=bool(self.issuer),  # with one known issuer, no other can be mistaken for it
            )
        except ValueError as error:
            raise LangurError(f"The oauth settings cannot be used: {error}") from None
        store = oauth.InMemoryOAuthStore() if is_program else oauth.FileOAuthStore(home(), encryption_key=_key())
        app = oauth.OAuthApp("Langur", store=store, authorization_handler=sign_in, server_settings={url: settings})
        return app.auth(url, user_id="local")


def _key() -> bytes:
    """Derive the tokens' key. A system keyring could not hold it: it is locked or absent where runs are unattended."""
    return hmac.digest(user_key(), b"mcp oauth", "sha256")
