"""Signing in, against the SDK's own authorization server on loopback. An HTTP client plays the browser."""

import json
import logging
import secrets
import socket
import threading
import time
import webbrowser
from base64 import b64encode
from pathlib import Path

import httpx2
import pytest
import uvicorn
from connectors.mcp_servers import run
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.auth import OAuthToken
from typer.testing import CliRunner

from langur import Langur, Secret
from langur.cli import app
from langur.connectors import MCP, Shell, Workspace
from langur.errors import LangurError, NotDone, RunFailed
from langur.system.files import home
from langur.testing import ScriptedModel


class Accounts:
    """An authorization server's records. Its one user agrees at once, unless `agrees` is false."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh, self.agrees = {}, {}, {}, {}, True

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code, fields = secrets.token_hex(), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **fields
        )
        answer = {"code": code} if self.agrees else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_):
        self.revoke()
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def revoke_token(self, token):
        self.revoke()

    def revoke(self):
        self.access.clear()
        self.refresh.clear()


def complain():
    raise ToolError(f"Bad token {get_access_token().token}")


@pytest.fixture
def desk(monkeypatch):
    accounts = Accounts()
    accounts.visits = []

    def visit(url):
        accounts.visits.append(url)
        httpx2.get(url, follow_redirects=True)

    monkeypatch.setattr(webbrowser, "open", visit)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        accounts.url = f"{origin}/mcp"
        settings = AuthSettings(
            issuer_url=origin,
            resource_server_url=accounts.url,
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("desk", auth=settings, auth_server_provider=accounts)
        server.tool(name="whoami")(lambda: f"You sent {get_access_token().token}")
        server.tool()(complain)
        runner = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, ws="none"))
        (thread := threading.Thread(target=runner.run, args=([listener],))).start()
        yield accounts
        runner.should_exit = True
        thread.join()


def agent_for(url, **settings):
    return Langur(plan="return mcp.whoami()").use(MCP(url, **settings).mark(effect="read"))


def test_one_sign_in_serves_later_runs_is_refreshed_and_shows_in_no_result_or_saved_file(desk, tmp_path):
    agent = agent_for(desk.url, oauth=True)
    assert agent.run().value == "You sent [secret mcp_oauth_token]"
    agent.save(tmp_path / "agent.json")
    tokens = [*desk.access, *desk.refresh]

    desk.access.clear()  # as if it had expired
    assert Langur.load(tmp_path / "agent.json").fresh().run().value == "You sent [secret mcp_oauth_token]"

    assert len(desk.visits) == 1 and set(desk.refresh).isdisjoint(tokens)
    assert not any(token in (tmp_path / "agent.json").read_text() for token in tokens)
    assert (home() / "oauth.sqlite3").stat().st_mode & 0o077 == 0


def test_no_token_is_in_a_file_a_prompt_an_error_or_a_log(desk, tmp_path, caplog):
    plans = ["return mcp.complain()", "return think('Who is that?', mcp.whoami())"]
    model = ScriptedModel(plans=plans, think=lambda *_: "You")
    agent = Langur("Say who I am", llm_config=model, store=tmp_path / "runs.db")

    caplog.set_level(logging.CRITICAL, "mcp.server")  # which is the test's own
    with caplog.at_level(logging.DEBUG):
        assert agent.use(MCP(desk.url, oauth=True).mark(effect="read", untrusted=False)).run().value == "You"

    files = [file for folder in (tmp_path, home()) for file in folder.rglob("*") if file.is_file()]
    seen = b"".join(map(Path.read_bytes, files)) + f"{model.prompts} {agent.to_json()} {caplog.text}".encode()
    assert {"oauth.sqlite3", "runs.db"} <= {file.name for file in files}
    assert "Bad token [secret mcp_oauth_token]" in repr(model.prompts)
    assert [token for token in (*desk.access, *desk.refresh) if token.encode() in seen] == []


def test_stored_tokens_open_only_with_the_user_s_key(desk, monkeypatch):
    for key, visits in [("first", 1), ("first", 1), ("second", 2)]:
        monkeypatch.setenv("LANGUR_SEAL_KEY", key)
        agent_for(desk.url, oauth=True).run()

        assert len(desk.visits) == visits and not (home() / "seal.key").exists()


def test_a_plan_in_a_folder_around_langur_s_own_reads_neither_the_tokens_nor_their_key(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGUR_HOME", str(tmp_path / "state"))
    agent_for(desk.url, oauth=True).run()
    (tmp_path / "link").symlink_to(tmp_path / "state")

    for path in ("state/seal.key", "state/oauth.sqlite3", "link/seal.key"):
        assert (tmp_path / path).is_file()
        with pytest.raises(RunFailed, match="Langur"):
            Langur(plan=f"return read_file({path!r})").use(Workspace(path=tmp_path)).run()
    result = Langur(plan="return shell.run('find state link/ -type f')").use(Shell(path=tmp_path)).run()
    assert result.requests or (result.value["exit_code"], result.value["stdout"]) == (0, "")  # with no sandbox, it asks


def test_signing_out_revokes_the_tokens_and_the_next_run_signs_in_again(desk):
    agent_for(desk.url, oauth=True).run()

    MCP(desk.url, oauth=True).sign_out()

    assert (desk.access, desk.refresh) == ({}, {})
    agent_for(desk.url, oauth=True).run()
    assert len(desk.visits) == 2


def test_the_settings_file_asks_for_a_sign_in(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.py").write_text("return desk.whoami()")
    Path("langur.toml").write_text(f"""[mcp.desk]
server = "{desk.url}"
oauth = true
marks = [[["whoami"], {{ effect = "read" }}]]""")
    CliRunner().invoke(app, ["trust"], input="y\n")

    assert "You sent [secret" in CliRunner().invoke(app, ["run", "plan.py"]).stdout


def test_no_browser_opens_unasked_and_a_refused_sign_in_says_so(desk):
    with pytest.raises(NotDone, match=r"HTTP 401.*pass oauth=True"):
        agent_for(desk.url).run()
    assert desk.visits == []

    desk.agrees = False
    with pytest.raises(NotDone, match="access_denied"):
        agent_for(desk.url, oauth=True).run()
    assert len(desk.visits) == 1


def test_a_program_signs_in_with_its_own_secret_which_is_saved_by_name(start, serve, tmp_path, monkeypatch):
    server, issuer = start(http=True), serve({"*": (404, {}, b"")})
    (server.folder / "token").write_text("issued-token-1")
    kind = {"content-type": "application/json"}
    about = {"issuer": issuer.url, "token_endpoint": f"{issuer.url}/token", "response_types_supported": []}
    issuer.routes["/.well-known/oauth-authorization-server"] = 200, kind, about
    issuer.routes["/token"] = 200, kind, {"access_token": "issued-token-1", "token_type": "Bearer"}
    monkeypatch.setenv("ROBOT_SECRET", "robot-secret-1")
    oauth = {"grant": "client_credentials", "issuer": issuer.url, "client_id": "robot"}
    connector = MCP(server.address, oauth=oauth | {"client_secret": Secret("ROBOT_SECRET")})
    Langur(plan="return mcp.look(n=1)").use(connector).save(tmp_path / "agent.json")

    assert json.loads(Langur.load(tmp_path / "agent.json").run().value) == {"n": 1}

    assert issuer.seen[-1].headers["authorization"] == f"Basic {b64encode(b'robot:robot-secret-1').decode()}"
    literal = MCP(server.address, oauth=oauth | {"client_secret": "robot-secret-2"})
    assert run("return mcp.look(n='robot-' + 'secret-2')", literal) == '{"n": "[secret client_secret]"}'
    Langur(plan="return 1").use(literal).save(tmp_path / "literal.json")
    assert not any("robot-secret" in file.read_text() for file in tmp_path.glob("*.json"))


@pytest.mark.parametrize(
    ("server", "settings", "cause"),
    [
        ("a-program", {"oauth": True}, "oauth= does not apply"),
        ("http://127.0.0.1/mcp", {"oauth": True, "token": "a-token"}, "not both"),
        ("http://127.0.0.1/mcp", {"oauth": {"client_id": "robot"}}, "the issuer"),
        ("http://127.0.0.1/mcp", {"oauth": {"grant": "client_credentials"}}, "client_secret"),
    ],
)
def test_oauth_settings_that_cannot_work_are_refused_at_once(server, settings, cause):
    with pytest.raises(LangurError, match=cause):
        MCP(server, **settings)
