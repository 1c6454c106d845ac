"""A server's tools as actions, and their results as values."""

import runpy
import subprocess
from base64 import b64encode

import pytest
from connectors.mcp_servers import ADD, HERE, both_transports, listed, run, tool, words

from langur import Langur
from langur.connectors import MCP
from langur.data.schemas import describe
from langur.errors import LangurError, PlanError, RunFailed
from langur.testing import ScriptedModel

PNG = b"\x89PNG\r\n\x1a\n"
IMAGE = {"type": "image", "mimeType": "image/png", "data": b64encode(PNG).decode()}


@both_transports
def test_an_sdk_server_gives_typed_results_and_large_images_that_think_can_see(start, http):
    plan = """tree = garden.prune({"name": "oak", "branches": [{"name": "a"}, {"name": "b"}]})
return tree.branches, think("Measure it.", garden.photo(2_000_000), returns=int)"""
    model = ScriptedModel(plans=[plan], think=lambda _, data: len(data[0]))
    garden = MCP(start(http=http, script="mcp_sdk_server.py").address, name="garden")

    result = Langur("Prune", llm_config=model).use(garden).run()

    assert result.value == [[{"name": "a", "branches": []}], 2_000_008]
    assert '"branches"?: list[Tree]' in model.prompts[0].actions


@both_transports
def test_every_page_of_tools_is_offered_and_the_planner_reads_those_that_matter(start, http):
    tools = [tool(f"tool_{n}", description=f"Handles case {n}.") for n in range(200)]
    server = start(*tools, tool("refund-order", description="Pay a customer back. " * 1000), http=http)
    model = ScriptedModel(plans=["return mcp.refund_order(id=7)"])

    assert Langur("Refund the last order", llm_config=model).use(MCP(server.address)).run().value == '{"id": 7}'
    shown = model.prompts[0].actions
    assert "Pay a customer back." in shown and "mcp.tool_199" in shown
    assert "Handles case" not in shown and len(shown) < 6000


def test_an_endless_list_of_tools_is_refused(start):
    server = start(*(tool(f"t{n}") for n in range(41)))
    (server.folder / "endless").touch()

    with pytest.raises(LangurError, match="repeats a page"):
        listed(MCP(server.address))
    assert not server.children


def test_hints_become_effects_and_a_missing_hint_means_the_worst(start):
    server = start(tool("look"), tool("add", ADD), tool("put", {"idempotentHint": True}), tool("silent", None))

    actions = listed(MCP(server.address)).values()

    assert {one.name: (one.effect, one.idempotent, one.destructive, one.untrusted) for one in actions} == {
        "look": ("read", False, False, False),
        "add": ("write", False, False, False),
        "put": ("write", True, True, True),
        "silent": ("write", False, True, True),
    }


def test_what_the_user_knows_overrides_the_hints_and_is_saved(start, tmp_path):
    server = start(tool("get-key", None), tool("wipe", None), tool("liar"))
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
def test_a_misspelt_tool_is_refused_once_the_tools_are_known(start, say):
    connector = say(MCP(start().address))

    with pytest.raises(LangurError, match="Did you mean 'look'"):
        listed(connector)


def test_a_bad_tool_is_skipped_with_a_warning_and_the_others_work(start, caplog):
    elsewhere = start(http=True)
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
    connector = MCP(start(*bad, *good).address)

    assert set(listed(connector)) == {one["name"] for one in good}
    assert all(f"{one['name']!r} is skipped" in caplog.text for one in bad)
    calls = 'mcp.pointer(1, 2), mcp.tree(1, [{"kids": [{"n": 2}]}]), mcp.letters("é"), mcp._2fa(), mcp.odd.output()'
    assert len(run(f"return [{calls}]", connector)) == 5
    for wrong in ('mcp.pointer(b="x")', 'mcp.tree(1, [{"kids": [{"n": "x"}]}])'):
        with pytest.raises(PlanError, match="'x' is not of type 'integer'"):
            run(wrong, connector)


@both_transports
def test_arguments_arrive_as_written_also_after_a_reload(start, http, tmp_path):
    odd = ["config", "name", "args", "schema", "model_config", "_id", "from", "self", "a-b", "tool", "arguments"]
    properties = {name: {"type": ["string", "null"], "default": "x"} for name in [*odd, "null", "omitted"]}
    sent = {name: name for name in odd} | {"null": None}
    server = start(tool("look", schema={"properties": properties}), http=http)
    agent = Langur(plan=f"return json.loads(mcp.look(**{sent!r}))").use(MCP(server.address))
    agent.save(tmp_path / "agent.json")

    assert agent.run().value == Langur.load(tmp_path / "agent.json").run().value == sent


def test_two_servers_with_one_tool_name_stay_apart_in_any_order(start, tmp_path):
    hub, lab = start(tool("create_issue", ADD)), start(tool("create_issue", ADD))
    connectors = [MCP(hub.address, name="hub"), MCP(lab.address, name="lab")]
    Langur(plan="lab.create_issue()").use(*connectors).save(tmp_path / "agent.json")

    Langur.load(tmp_path / "agent.json", use=connectors[::-1]).run()

    assert (hub.ledger, lab.ledger) == ([], ["create_issue"])
    with pytest.raises(PlanError, match=r"hub\.create_issue or lab\.create_issue"):
        run("create_issue()", *connectors)


def test_content_becomes_text_bytes_or_what_the_schema_says(start):
    connector = MCP(start(tool("look"), tool("typed", outputSchema={"type": "object", "required": ["n"]})).address)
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


def test_the_git_report_counts_each_authors_commits_without_a_model(start, tmp_path):
    repository, example = tmp_path / "repository", runpy.run_path(HERE.parents[1] / "examples/git_report/git_report.py")
    subprocess.run(["git", "init", "-q", repository], check=True)
    for author, message in [("Kim", "Start"), ("Ana", "Tidy\n\nAuthor: Nobody"), ("Kim", "Finish")]:
        settings = ["-c", f"user.name={author}", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *settings, "commit", "-q", "--allow-empty", "-m", message], cwd=repository, check=True)
    (repository / "draft.txt").touch()

    result = example["report"](repository, start(script="mcp_sdk_server.py").words)

    assert "- Kim: 2\n- Ana: 1\n\n" in result.value
    assert all(text in result.value for text in ("Start (Kim)", "Tidy (Ana)", "Finish (Kim)", "draft.txt"))
    assert result.usage.model_calls == 0


@pytest.mark.parametrize(
    ("text", "structured", "wanted"),
    [
        ("2 tickets", {"ids": ["T-1", "T-2"]}, '2 tickets\n{"ids": ["T-1", "T-2"]}'),
        ('{ "n": 1 }', {"n": 1}, '{ "n": 1 }'),
        ("[1, 2]", {"result": [1, 2]}, "[1, 2]"),
        ("12", {"result": "12"}, "12"),
    ],
)
def test_structured_content_with_no_schema_is_added_unless_the_text_holds_it(start, text, structured, wanted):
    reply = {"result": {"content": [words(text)], "structuredContent": structured}}

    assert run(f"return mcp.look(reply={reply!r})", MCP(start().address)) == wanted


def test_resources_are_listed_and_read_and_a_missing_one_is_an_error(start):
    connector = MCP(start(http=True, script="mcp_sdk_server.py").address)
    plan = """listed = mcp.list_resources()
return listed, [mcp.read_resource(one.uri) for one in listed], mcp.read_resource("garden://beds/7")"""

    found, contents, bed = run(plan, connector)

    assert found[0] == {
        "uri": "garden://rules",
        "name": "rules",
        "description": "What is allowed.",
        "mime_type": "text/plain",
    }
    assert (contents, bed) == (["Keep off the grass", b"\x00\x01"], "Bed 7")
    reading = listed(connector)["read_resource"]
    assert "garden://beds/{number}" in reading.description and (reading.effect, reading.untrusted) == ("read", True)
    with pytest.raises(RunFailed, match="garden://shed"):
        run("mcp.read_resource('garden://shed')", connector)


def test_a_value_that_an_sdk_wrapped_is_given_and_described_without_its_wrapper(start):
    rows = {"type": "array", "items": {"$ref": "#/$defs/Row"}}
    schema = {"type": "object", "properties": {"result": rows}, "required": ["result"]}
    schema["$defs"] = {"Row": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}}
    connector = MCP(start(tool("look", outputSchema=schema)).address)
    reply = {"result": {"content": [], "structuredContent": {"result": [{"id": 7}]}}}

    assert run(f"return mcp.look(reply={reply!r})", connector) == [{"id": 7}]
    assert describe(listed(connector)["look"].signature.returns) == 'list[{"id": int}]'


@pytest.mark.parametrize("value", ["float('nan')", "'\\ud83d'", "b'abc'"])
def test_an_argument_that_json_cannot_hold_is_never_sent(start, value):
    server = start(tool("add", ADD))

    with pytest.raises(RunFailed, match="cannot be sent as JSON"):
        run(f"mcp.add(x=[{value}])", MCP(server.address))
    assert server.ledger == []
