"""How `OpenAPI` reads, trusts and saves its document."""

import json
from pathlib import Path

import pytest
from connectors.openapi_specs import TOKEN, json_body, run, spec
from connectors.web_servers import page
from typer.testing import CliRunner

from langur import Langur, Secret
from langur.catalog import Catalog
from langur.cli import app as command_line
from langur.connectors import OpenAPI
from langur.errors import LangurError, PlanError, RunFailed


def test_a_spec_on_the_web_chooses_neither_who_gets_the_token_nor_a_private_address(serve):
    api = serve({"*": page(1, "application/json")})
    site = serve({"/": page(spec(api.url, {}))})

    with pytest.raises(LangurError, match=f"pass base_url='{api.url}'"):
        run("api.call()", OpenAPI(site.url, token=TOKEN))
    with pytest.raises(RunFailed, match="private address"):
        run("api.call()", OpenAPI(site.url))
    assert run("return api.call()", OpenAPI(site.url, base_url=api.url, token=TOKEN)) == 1
    assert [one.headers["authorization"] for one in site.seen + api.seen] == [None] * 3 + [f"Bearer {TOKEN}"]


def test_no_reference_is_fetched_and_only_the_operation_that_needs_one_is_skipped(serve, caplog):
    site = serve({"*": page(1)})
    document = spec(site.url, json_body({"$ref": f"{site.url}/schema.json"}), "post")
    document["paths"]["/y"] = {"get": {"parameters": [{"$ref": f"{site.url}/parameter.json"}]}, "put": {}}

    run("api.call([1])\napi.put_y()", OpenAPI(document))

    assert [(one.method, one.url.path) for one in site.seen] == [("POST", "/x"), ("PUT", "/y")]
    assert "GET /y is skipped: it refers to" in caplog.text


def test_schemas_that_all_refer_to_each_other_give_a_stub_of_bounded_size():
    fields = {f"field{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(30)}
    schemas = {f"S{n}": {"properties": dict(fields), "allOf": [fields[f"field{n}"]]} for n in range(30)}
    reply = {"responses": {200: {"content": {"application/json": {"schema": fields["field0"]}}}}}
    document = spec("http://127.0.0.1:9", json_body(fields["field1"]) | reply, "post", components={"schemas": schemas})

    assert 500 < len(Catalog.of([OpenAPI(document)]).stubs("")) < 5000


YAML = """
openapi: 3.1.0
servers: [{url: "http://{host}/v1", variables: {host: {default: "%s"}}}]
paths:
  /x:
    get:
      operationId: call
      parameters:
        - {name: on, in: query, schema: {type: string, enum: [no, 2026-01-31, 010]}}
"""


def test_a_yaml_file_keeps_its_words_and_travels_with_a_saved_agent(serve, tmp_path, monkeypatch):
    site = serve({"/v1/x": page(1, "application/json")})
    (tmp_path / "old").mkdir()
    (tmp_path / "old/api.yaml").write_text(YAML % site.host)
    monkeypatch.chdir(tmp_path / "old")
    plan = "return [api.call(on='no'), api.call(on='2026-01-31'), api.call(on='010')]"
    Langur(plan=plan).use(OpenAPI("api.yaml")).save("agent.json")
    (tmp_path / "old").rename(tmp_path / "new")

    assert Langur.load(tmp_path / "new/agent.json").run().value == [1, 1, 1]
    with pytest.raises(PlanError, match="not one of"):
        run("api.call(on='yes')", OpenAPI(tmp_path / "new/api.yaml"))


def test_connectors_share_the_work_on_a_file_until_it_changes(tmp_path):
    def first_action(text):
        (tmp_path / "api.yaml").write_text(text)
        return next(iter(OpenAPI(tmp_path / "api.yaml").actions()))

    text = YAML % "127.0.0.1:9"

    assert first_action(text).signature is first_action(text).signature
    assert first_action(text.replace("call", "look")).name == "look"


def test_a_spec_given_as_a_dict_is_saved_with_the_name_of_its_token(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    site = serve({"/x": page(1, "application/json")})
    document = spec(site.url, json_body({"properties": {"password": {"type": "string"}}}), "post")
    Langur(plan="return api.call({})").use(OpenAPI(document, token=Secret("SHOP_TOKEN"))).save(tmp_path / "agent.json")

    assert Langur.load(tmp_path / "agent.json").run().value == 1
    assert TOKEN not in (tmp_path / "agent.json").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read: No such file"),
        ('{"openapi": "3.1.0", ', "cannot be read as JSON or YAML"),
        ("a: [", "cannot be read as JSON or YAML"),
        ("[" * 500, "nested too deeply"),
        ("<html>Docs: here</html>", "is a web page"),
        ("Docs", "not an OpenAPI document"),
        ("swagger: '2.0'", "Swagger 2.0"),
        ("openapi: 4.0.0", "Versions 3.0 and 3.1"),
        ("openapi: 3.1.0", "no operation"),
        (json.dumps(spec("/v1", {})), "Pass base_url="),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_spec_that_cannot_be_used_says_why(tmp_path, text, cause):
    if text:
        (tmp_path / "spec").write_text(text)

    with pytest.raises(LangurError, match=cause):
        run("return 1", OpenAPI(tmp_path / "spec"))


def test_the_command_line_takes_a_spec_from_a_flag_or_its_settings(serve, tmp_path, monkeypatch):
    site = serve({"/v1/x": page("fig", "application/json")})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    Path("api.yaml").write_text(YAML % site.host)
    Path("plan.py").write_text("return call()")

    flagged = CliRunner().invoke(command_line, ["run", "plan.py", "--use", "openapi=api.yaml"])
    Path("langur.toml").write_text('[connectors.shop]\ntype="openapi"\nspec="api.yaml"\ntoken={secret="SHOP_TOKEN"}')
    CliRunner().invoke(command_line, ["trust"], input="y\n")
    configured = CliRunner().invoke(command_line, ["run", "plan.py"])

    assert "fig" in flagged.stdout and "fig" in configured.stdout, configured.output
    assert [one.headers["authorization"] for one in site.seen] == [None, f"Bearer {TOKEN}"]
