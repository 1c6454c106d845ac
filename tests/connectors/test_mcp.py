"""MCP servers, as real processes, over stdio and streamable HTTP."""

import asyncio
import json
import runpy
import shlex
import subprocess
import sys
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from langur import Langur, Secret, Signal
from langur.connectors import MCP
from langur.errors import InDoubt, LangurError, LoadError, NotDone, PlanError, RunFailed
from langur.testing import ScriptedModel

HERE = Path(__file__).parent
READ = {"readOnlyHint": True, "openWorldHint": False}
ADD = {"destructiveHint": False, "openWorldHint": False}
PNG = b"\x89PNG\r\n\x1a\n"
IMAGE = {"type": "image", "mimeType": "image/png", "data": b64encode(PNG).decode()}
both_transports = pytest.mark.parametrize("http", [False, True], ids=["stdio", "http"])


def tool(name, hints=READ, schema=None, **more):
    return {"name": name, "annotations": hints, "inputSchema": {"type": "object", **(schema or {})}, **more}


def words(text):
    return {"type": "text", "text": text}


class Server:
    def __init__(self, folder, tools, http, stack, script="mcp_plain_server.py"):
        self.folder, self._stack = folder, stack
        folder.mkdir()
        (folder / "ledger").touch()
        self.offer(*tools)
        self.words = [sys.executable, str(HERE / script), str(folder)]
        self.address, self._port = shlex.join(self.words), 0
        if http:
            self.start()

    def start(self):
        command = [*self.words, "--http", str(self._port)]
        self.process = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._stack.callback(self.process.kill)
        self._port = int(self.process.stdout.readline())
        self.address = f"http://127.0.0.1:{self._port}/mcp"

    def offer(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    @property
    def ledger(self):
        return (self.folder / "ledger").read_text().split()

    @property
    def children(self):
        alive = [one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE]
        return [one for one in alive if str(self.folder) in one.cmdline()]


@pytest.fixture
def serve(tmp_path):
    def start(*tools, http=False, **options):
        folder = tmp_path / f"server{len(list(tmp_path.glob('server*')))}"
        return Server(folder, tools or [tool("look"), tool("add", ADD)], http, stack, **options)

    with ExitStack() as stack:
        yield start


def run(plan, *connectors):
    return Langur(plan=plan).use(*connectors).run().value


def listed(connector):
    run("return 1", connector)
    return {one.name: one for one in connector.actions() if connector.offers(one)}


def call(connector, name, **arguments):
    return asyncio.run(next(one for one in connector.actions() if one.name == name).function(arguments))


@both_transports
def test_an_sdk_server_gives_typed_results_and_large_images_that_think_can_see(serve, http):
    plan = """tree = garden.prune({"name": "oak", "branches": [{"name": "a"}, {"name": "b"}]})
return tree.branches, think("Measure it.", garden.photo(2_000_000), returns=int)"""
    model = ScriptedModel(plans=[plan], think=lambda _, data: len(data[0]))
    garden = MCP(serve(http=http, script="mcp_sdk_server.py").address, name="garden")

    result = Langur("Prune", llm_config=model).use(garden).run()

    assert result.value == [[{"name": "a", "branches": []}], 2_000_008]
    assert '"branches"?: list[Tree]' in model.prompts[0].actions


@both_transports
def test_every_page_of_tools_is_offered_and_the_planner_reads_those_that_matter(serve, http):
    tools = [tool(f"tool_{n}", description=f"Handles case {n}.") for n in range(200)]
    server = serve(*tools, tool("refund-order", description="Pay a customer back. " * 1000), http=http)
    model = ScriptedModel(plans=["return mcp.refund_order(id=7)"])

    assert Langur("Refund the last order", llm_config=model).use(MCP(server.address)).run().value == '{"id": 7}'
    shown = model.prompts[0].actions
    assert "Pay a customer back." in shown and "mcp.tool_199" in shown
    assert "Handles case" not in shown and len(shown) < 6000


def test_an_endless_list_of_tools_is_refused(serve):
    server = serve(*(tool(f"t{n}") for n in range(41)))
    (server.folder / "endless").touch()

    with pytest.raises(LangurError, match="repeats a page"):
        listed(MCP(server.address))
    assert not server.children


def test_hints_become_effects_and_a_missing_hint_means_the_worst(serve):
    server = serve(tool("look"), tool("add", ADD), tool("put", {"idempotentHint": True}), tool("silent", None))

    actions = listed(MCP(server.address)).values()

    assert {one.name: (one.effect, one.idempotent, one.destructive, one.untrusted) for one in actions} == {
        "look": ("read", False, False, False),
        "add": ("write", False, False, False),
        "put": ("write", True, True, True),
        "silent": ("write", False, True, True),
    }


def test_what_the_user_knows_overrides_the_hints_and_is_saved(serve, tmp_path):
    server = serve(tool("get-key", None), tool("wipe", None), tool("liar"))
    connector = MCP(server.address).mark(untrusted=False).mark("get_key", effect="read").mark("liar", effect="write")
    connector.disable("destructive")

    assert {name: (one.effect, one.untrusted) for name, one in listed(connector).items()} == {
        "get-key": ("read", False)
    }
    for name in ("get_key", "wipe"):
        Langur(plan=f"return mcp.{name}()").use(connector).save(tmp_path / name)
    assert Langur.load(tmp_path / "get_key").run().value == "{}"
    with pytest.raises(PlanError, match="wipe"):
        Langur.load(tmp_path / "wipe").run()


@pytest.mark.parametrize("say", [lambda mcp: mcp.disable("lok"), lambda mcp: mcp.mark("lok", effect="read")])
def test_a_misspelt_tool_is_refused_once_the_tools_are_known(serve, say):
    connector = say(MCP(serve().address))

    with pytest.raises(LangurError, match="Did you mean 'look'"):
        listed(connector)


def test_a_bad_tool_is_skipped_with_a_warning_and_the_others_work(serve, caplog):
    elsewhere = serve(http=True)
    pointer = {"properties": {"a": {"type": "integer"}, "b": {"$ref": "#/properties/a"}}}
    tree = {"properties": {"n": {"type": "integer"}, "kids": {"type": "array", "items": {"$ref": "#"}}}}
    bad = [
        tool("remote", schema={"properties": {"a": {"$ref": elsewhere.address}}}),
        tool("invalid", schema={"properties": {"a": {"type": "str"}}}),
        tool("array", schema={"type": "array"}),
        {"name": "bare"},
        tool("a-b"),
    ]
    letters = {"properties": {"a": {"type": "string", "pattern": r"^\p{L}+$"}}}
    good = [tool("pointer", schema=pointer), tool("tree", schema=tree), tool("a_b"), tool("letters", schema=letters)]
    good += [tool("2fa", inputSchema={}), tool("odd.output", outputSchema={"type": "object", "required": 1})]
    connector = MCP(serve(*bad, *good).address)

    assert set(listed(connector)) == {one["name"] for one in good}
    assert all(f"{one['name']!r} is skipped" in caplog.text for one in bad)
    calls = 'mcp.pointer(1, 2), mcp.tree(1, [{"kids": [{"n": 2}]}]), mcp.letters("é"), mcp._2fa(), mcp.odd.output()'
    assert len(run(f"return [{calls}]", connector)) == 5
    for wrong in ('mcp.pointer(b="x")', 'mcp.tree(1, [{"kids": [{"n": "x"}]}])'):
        with pytest.raises(PlanError, match="'x' is not of type 'integer'"):
            run(wrong, connector)


@both_transports
def test_arguments_arrive_as_written_also_after_a_reload(serve, http, tmp_path):
    odd = ["config", "name", "args", "schema", "model_config", "_id", "from", "self", "a-b", "tool", "arguments"]
    properties = {name: {"type": ["string", "null"], "default": "x"} for name in [*odd, "null", "omitted"]}
    sent = {name: name for name in odd} | {"null": None}
    server = serve(tool("look", schema={"properties": properties}), http=http)
    agent = Langur(plan=f"return json.loads(mcp.look(**{sent!r}))").use(MCP(server.address))
    agent.save(tmp_path / "agent.json")

    assert agent.run().value == Langur.load(tmp_path / "agent.json").run().value == sent


def test_two_servers_with_one_tool_name_stay_apart_in_any_order(serve, tmp_path):
    hub, lab = serve(tool("create_issue", ADD)), serve(tool("create_issue", ADD))
    connectors = [MCP(hub.address, name="hub"), MCP(lab.address, name="lab")]
    Langur(plan="lab.create_issue()").use(*connectors).save(tmp_path / "agent.json")

    Langur.load(tmp_path / "agent.json", use=connectors[::-1]).run()

    assert (hub.ledger, lab.ledger) == ([], ["create_issue"])
    with pytest.raises(PlanError, match=r"hub\.create_issue or lab\.create_issue"):
        run("create_issue()", *connectors)


def test_content_becomes_text_bytes_or_what_the_schema_says(serve):
    connector = MCP(serve(tool("look"), tool("typed", outputSchema={"type": "object", "required": ["n"]})).address)
    link = {"type": "resource_link", "name": "a", "uri": "file:///a"}
    files = [{"type": "resource", "resource": {"uri": "x:y", **body}} for body in ({"text": "t"}, {"blob": "AAE="})]
    cases = [
        ("look", {"content": []}, ""),
        ("look", {"content": [words("a"), link]}, "a\n[a](file:///a)"),
        ("look", {"content": [IMAGE]}, PNG),
        ("look", {"content": [IMAGE, *files]}, [PNG, "t", b"\0\1"]),
        ("look", {"content": [], "structuredContent": {"tools": [1]}}, {"tools": [1]}),
        ("typed", {"content": [words("1")], "structuredContent": {"n": 1}}, {"n": 1}),
        ("typed", {"content": [IMAGE], "structuredContent": {"n": [IMAGE["data"]]}}, {"n": [PNG]}),
        ("typed", {"content": [IMAGE], "structuredContent": {"n": 1}}, {"n": 1, "attachments": [PNG]}),
    ]
    calls = ", ".join(f"mcp.{name}(reply={ {'result': result}!r})" for name, result, _ in cases)

    assert run(f"return [{calls}]", connector) == [value for *_, value in cases]
    with pytest.raises(RunFailed, match="does not fit its own output schema: 'n' is a required"):
        run('mcp.typed(reply={"result": {"content": [], "structuredContent": {}}})', connector)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"reply": {"result": {"content": [words("No such repo")], "isError": True}}}, LangurError, "No such repo"),
        ({"reply": {"error": {"code": -32603, "message": "Disk full"}}}, LangurError, "Disk full"),
        ({"reply": {"error": {"code": -32602, "message": "Bad date"}}}, NotDone, "Bad date"),
        ({"reply": {"result": {"content": 5}}}, InDoubt, "cannot be read"),
        ({"status": 429}, NotDone, "HTTP 429"),
        ({"status": 504}, InDoubt, "HTTP 504"),
    ],
)
def test_an_error_says_whether_the_write_may_have_landed(serve, arguments, kind, message):
    connector = MCP(serve(http=True).address)

    with pytest.raises(LangurError) as caught:
        asyncio.run(connector.open())
        call(connector, "add", **arguments)
    asyncio.run(connector.close())

    assert type(caught.value) is kind and message in str(caught.value)


@both_transports
def test_a_server_that_dies_mid_write_leaves_it_in_doubt_and_later_calls_reconnect(serve, http):
    server = serve(http=http)
    agent = Langur(plan='mcp.add(do="die")\nreturn mcp.look(n=1)').use(MCP(server.address))

    (request,) = agent.run().requests
    assert (request.kind, server.ledger) == ("in_doubt", ["add"])
    if http:
        server.process.wait()
        server.start()
    else:
        assert "out of memory" in request.message

    assert agent.answer(request.id, "done").run().value == '{"n": 1}'
    assert server.ledger == ["add", "look"]


def test_calls_in_the_same_run_share_one_new_server(serve):
    server = serve(tool("look"), tool("put", ADD | {"idempotentHint": True}))
    plan = 'optional(mcp.put(do="die"))\nreturn {json.loads(mcp.look(do="identify", n=n))["pid"] for n in range(9)}'

    assert len(run(plan, MCP(server.address))) == 1
    assert not server.children


def test_a_write_to_a_server_that_is_down_is_not_in_doubt(serve):
    server = serve(http=True)
    agent = Langur(plan="mcp.add()").use(MCP(server.address))
    agent.run(until=Signal.PLAN_DONE)
    server.process.kill()
    server.process.wait()

    with pytest.raises(RunFailed, match="could not be reached"):
        agent.run()


def test_an_expired_session_is_renewed_and_no_call_runs_twice(serve):
    server = serve(http=True)

    run('mcp.add(do="forget")\nfor n in parallel(range(8)):\n    mcp.add(n=n)', MCP(server.address))

    assert server.ledger == ["add"] * 9


@both_transports
def test_a_write_that_is_never_answered_is_in_doubt_after_the_timeout(serve, http):
    agent = Langur(plan='mcp.add(do="hang")').use(MCP(serve(http=http).address, timeout=0.3))

    assert [request.kind for request in agent.run().requests] == ["in_doubt"]
    agent.close()


@both_transports
def test_one_connector_serves_run_after_run_on_any_loop(serve, http):
    agent = Langur(plan="return mcp.look()").use(MCP(serve(http=http).address))
    agent.run(until=Signal.PLAN_DONE)

    results = [asyncio.run(agent.arun()), agent.fresh().run(), asyncio.run(agent.fresh().arun())]

    assert [result.value for result in results] == ["{}"] * 3


def test_servers_close_in_any_order_from_any_task_and_leave_no_child(serve):
    first, second = serve(), serve()
    a, b = MCP(first.address), MCP(second.address)
    asyncio.run(a.open())
    asyncio.run(b.open())
    assert first.children

    asyncio.run(a.close())
    assert not first.children and call(b, "look") == "{}"
    asyncio.run(b.close())
    assert not second.children


def test_actions_stay_the_same_until_the_server_announces_a_change(serve):
    server = serve()
    connector = MCP(server.address)
    before = listed(connector)
    asyncio.run(connector.open())
    assert {one.name: one for one in connector.actions()} == before

    server.offer(tool("look"), tool("new"))
    call(connector, "look", do="announce")
    call(connector, "look")

    assert set(listed(connector)) == {"look", "new"}


@pytest.mark.parametrize(
    ("command", "timeout", "message"),
    [
        (["no-such-mcp-server"], 60, "No such file or directory: 'no-such-mcp-server'"),
        ([sys.executable, "-c", "raise SystemExit('Set DATABASE first')"], 60, "Set DATABASE first"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.3, "did not answer within start_timeout=0.3"),
    ],
)
def test_a_server_that_does_not_start_says_why(command, timeout, message):
    with pytest.raises(LangurError, match=message):
        listed(MCP(command, start_timeout=timeout))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MCP(" "), "needs a command line"),
        (lambda: MCP("ws://127.0.0.1/mcp"), "starts with http"),
        (lambda: MCP("server 'a"), "No closing quotation"),
        (lambda: MCP("server", token="x"), "token= does not apply"),
        (lambda: MCP("http://127.0.0.1/mcp", env={"A": "b"}), "env= does not apply"),
        (lambda: MCP("server").mark(effect="look"), "Use 'pure', 'read' or 'write'"),
    ],
)
def test_wrong_settings_are_refused_at_once(make, message):
    with pytest.raises(LangurError, match=message):
        make()


def test_a_server_gets_only_its_own_secrets_and_a_saved_agent_only_their_names(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("DESK_TOKEN", "made-up-desk-value")
    monkeypatch.setenv("UNRELATED", "private")
    command = [*serve().words, "--key", Secret("DESK_TOKEN")]
    connector = MCP(command, env={"TOKEN": Secret("DESK_TOKEN"), "MODE": "fast"})
    Langur(plan='return json.loads(mcp.look(do="identify"))').use(connector).save(tmp_path / "agent.json")

    agent = Langur.load(tmp_path / "agent.json")
    seen = agent.run().value

    assert seen["env"]["TOKEN"] == seen["argv"][-1] == "[secret DESK_TOKEN]"
    assert seen["env"]["MODE"] == "fast" and "UNRELATED" not in seen["env"]
    assert "made-up-desk-value" not in agent.to_json()


def test_a_token_or_a_header_opens_a_protected_server(serve, monkeypatch, tmp_path):
    server = serve(http=True)
    (server.folder / "token").write_text("made-up-gate-value")
    monkeypatch.setenv("GATE", "made-up-gate-value")
    Langur(plan="return mcp.look()").use(MCP(server.address, token=Secret("GATE"))).save(tmp_path / "agent.json")

    assert Langur.load(tmp_path / "agent.json").run().value == "{}"
    assert listed(MCP(server.address, headers={"Authorization": "Bearer made-up-gate-value"}))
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


def test_a_literal_credential_is_blotted_out_of_results_but_a_mere_suspect_is_not(serve):
    suspects = {"PROJECT": "123e4567-e89b-12d3-a456-426614174000", "AUTH_MODE": "service_account"}
    connector = MCP(serve().address, env={"API_KEY": "made-up-literal-value", **suspects})

    seen = run('return json.loads(mcp.look(do="identify")).env', connector)

    assert seen.items() >= {"API_KEY": "[secret env]", **suspects}.items()


def test_the_git_report_counts_each_authors_commits_without_a_model(serve, tmp_path):
    repository, example = tmp_path / "repository", runpy.run_path(HERE.parents[1] / "examples/git_report/git_report.py")
    subprocess.run(["git", "init", "-q", repository], check=True)
    for author, message in [("Kim", "Start"), ("Ana", "Tidy\n\nAuthor: Nobody"), ("Kim", "Finish")]:
        settings = ["-c", f"user.name={author}", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *settings, "commit", "-q", "--allow-empty", "-m", message], cwd=repository, check=True)
    (repository / "draft.txt").touch()

    result = example["report"](repository, serve(script="mcp_sdk_server.py").words)

    assert "- Kim: 2\n- Ana: 1\n\n" in result.value
    assert all(text in result.value for text in ("Start (Kim)", "Tidy (Ana)", "Finish (Kim)", "draft.txt"))
    assert result.usage.model_calls == 0
