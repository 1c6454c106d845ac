import pytest
from connectors.mcp_servers import listed, run

from langur import Langur, Secret
from langur.connectors import MCP
from langur.errors import LangurError, LoadError


def test_a_server_gets_only_its_own_secrets_and_a_saved_agent_only_their_names(start, monkeypatch, tmp_path):
    monkeypatch.setenv("DESK_TOKEN", "made-up-desk-value")
    monkeypatch.setenv("UNRELATED", "private")
    command = [*start().words, "--key", Secret("DESK_TOKEN")]
    connector = MCP(command, env={"TOKEN": Secret("DESK_TOKEN"), "MODE": "fast"})
    Langur(plan='return json.loads(mcp.look(do="identify"))').use(connector).save(tmp_path / "agent.json")

    agent = Langur.load(tmp_path / "agent.json")
    seen = agent.run().value

    assert seen["env"]["TOKEN"] == seen["argv"][-1] == "[secret DESK_TOKEN]"
    assert seen["env"]["MODE"] == "fast" and "UNRELATED" not in seen["env"]
    assert "made-up-desk-value" not in agent.to_json()


def test_a_token_or_a_header_opens_a_protected_server(start, monkeypatch, tmp_path):
    server = start(http=True)
    (server.folder / "token").write_text("made-up-gate-value")
    monkeypatch.setenv("GATE", "made-up-gate-value\n")  # as it is read from a file
    Langur(plan="return mcp.look()").use(MCP(server.address, token=Secret("GATE"))).save(tmp_path / "agent.json")

    assert Langur.load(tmp_path / "agent.json").run().value == "{}"
    assert listed(MCP(server.address, headers={"Authorization": "Bearer made-up-gate-value\n"}))
    with pytest.raises(LangurError, match=r"HTTP 401\. Check its token="):
        listed(MCP(server.address))


@pytest.mark.parametrize(
    "settings",
    [
        {"server": "server --api-key hunter2"},
        {"server": ["server", "--token=hunter2"]},
        {"server": "docker run -e DB_PASS=hunter2 image"},
        {"server": "server postgresql://me:hunter2@127.0.0.1/db"},
        {"server": "bridge --header 'X-Api-Key: hunter2'"},
        {"server": """server --config '{"apiKey": "hunter2"}'"""},
        {"server": "bridge http://127.0.0.1/mcp?key=hunter2"},
        {"server": "server ghp_hunter2hunter2hunter2"},
        {"server": "server", "env": {"GITHUB_PAT": "hunter2"}},
        {"server": "server", "env": {"DB": "host=a password=hunter2"}},
        {"server": "http://127.0.0.1/mcp?k=hunter2"},
        {"server": "http://127.0.0.1/s/hunter2hunter2hunter2hunter2/mcp"},
        {"server": "http://127.0.0.1/mcp", "headers": {"X-Gate": "hunter2"}},
        {"server": "http://127.0.0.1/mcp", "token": "hunter2"},
    ],
)
def test_a_literal_credential_is_never_saved(settings):
    saved = Langur(plan="return 1").use(connector := MCP(**settings)).to_json()

    assert "hunter2" not in saved + repr(connector)
    with pytest.raises(LoadError, match="was not saved"):
        Langur.from_json(saved).run()


@pytest.mark.parametrize(
    "command",
    ["npx -y @scope/server-filesystem@2026.8.31 /srv/keys", "server --key-file key.pem --author Kim", "uvx git-mcp"],
)
def test_an_ordinary_command_line_is_saved(command):
    saved = Langur(plan="return 1").use(MCP(command, env={"MEMORY_FILE_PATH": "m.json"})).to_json()

    assert command in saved and "m.json" in saved


def test_a_literal_credential_is_redacted_from_results_but_a_mere_suspect_is_not(start):
    suspects = {"PROJECT": "123e4567-e89b-12d3-a456-426614174000", "AUTH_MODE": "service_account"}
    connector = MCP(start().address, env={"API_KEY": "made-up-literal-value", **suspects})

    seen = run('return json.loads(mcp.look(do="identify")).env', connector)

    assert seen.items() >= {"API_KEY": "[secret env]", **suspects}.items()
