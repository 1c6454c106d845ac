"""What `OpenAPI` sends to a server that records it, and what it makes of the replies."""

import json
import random
from base64 import b64encode
from contextlib import closing
from urllib.parse import parse_qsl, unquote

import pytest
from connectors.openapi_specs import TOKEN, json_body, run, spec
from connectors.web_servers import page

from langur import Langur
from langur.connectors import OpenAPI
from langur.errors import PlanError, RunFailed

LIST, OBJECT = ["blue", "black"], {"R": 100, "G": 200}


@pytest.mark.parametrize(
    ("location", "style", "explode", "value", "sent"),
    [
        ("path", "simple", False, LIST, "/x/blue,black"),
        ("path", "simple", True, OBJECT, "/x/R=100,G=200"),
        ("path", "label", True, LIST, "/x/.blue.black"),
        ("path", "matrix", False, OBJECT, "/x/;color=R,100,G,200"),
        ("path", "matrix", True, LIST, "/x/;color=blue;color=black"),
        ("query", "form", True, LIST, "color=blue&color=black"),
        ("query", "form", False, ["a,b", True], "color=a%2Cb,true"),
        ("query", "form", True, OBJECT, "R=100&G=200"),
        ("query", "spaceDelimited", False, LIST, "color=blue%20black"),
        ("query", "pipeDelimited", False, LIST, "color=blue%7Cblack"),
        ("query", "deepObject", True, OBJECT, "color%5BR%5D=100&color%5BG%5D=200"),
        ("header", "simple", False, OBJECT, "R,100,G,200"),
        ("cookie", "form", False, "a; b=c", "color=a%3B%20b=c"),
        ("cookie", "form", True, "YQ+/%3A==", "color=YQ+/%3A=="),
    ],
)
def test_a_parameter_is_written_in_its_style(serve, location, style, explode, value, sent):
    site = serve({"*": page(1)})
    parameter = {"name": "color", "in": location, "style": style, "explode": explode}
    path = "/x/{color}" if location == "path" else "/x"

    run(f"api.call({value!r})", OpenAPI(spec(site.url, {"parameters": [parameter]}, path=path)))

    (seen,) = site.seen
    places = {"path": seen.url.path, "query": seen.url.query, "header": seen.headers["color"]}
    assert places.get(location, seen.headers["cookie"]) == sent


def test_any_text_stays_one_value_in_a_path_a_query_and_a_form(serve):
    site, pick = serve({"*": page(1)}), random.Random(1)
    texts = [
        "x" + "".join(pick.choices("a/?#&=+%{} é€\n\\", k=8)).replace("/", "/x").replace("\\", "\\x") for _ in range(40)
    ]
    operation = {"parameters": [{"name": "q", "in": "query"}], **json_body({}, "application/x-www-form-urlencoded")}
    api = OpenAPI(spec(f"{site.url}/v1/", operation, "post", "/x/{id}/y"))

    run(f"for text in {texts!r}:\n    api.call(text, {{'f': text}}, q=text)", api)

    for text, seen in zip(texts, site.seen, strict=True):
        assert [unquote(part) for part in seen.url.path.split("/")] == ["", "v1", "x", text, "y"]
        assert parse_qsl(seen.url.query) + parse_qsl(seen.raw.decode()) == [("q", text), ("f", text)]


@pytest.mark.parametrize("value", ["", "..", "a/../../admin"])
def test_a_value_cannot_lead_to_another_path(serve, value):
    site = serve({})

    with pytest.raises(RunFailed, match="another path"):
        run(f"api.call({value!r})", OpenAPI(spec(site.url, {}, "post", "/x/{id}")))
    assert site.seen == []


def test_a_slash_in_a_value_cannot_call_another_operation(serve):
    site = serve({"*": page(1)})
    document = spec(f"{site.url}/v1/", {}, "post", "/x/{id}")
    document["paths"]["/x/{id}/close"] = {"post": {"operationId": "close_it"}}

    with pytest.raises(RunFailed, match="that of close_it"):
        run("api.call('2026/7')\napi.call('7/close')", OpenAPI(document))
    assert [one.url.path for one in site.seen] == ["/v1/x/2026%2F7"]


@pytest.mark.parametrize(
    ("schema", "sent", "value"), [({}, b"1.10", "1.10"), ({}, b"[1]", [1]), ({"type": "number"}, b"1.10", 1.1)]
)
def test_plain_text_is_a_number_only_where_the_document_says_so(serve, schema, sent, value):
    site = serve({"*": page(sent, "text/plain")})
    reply = {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}

    assert run("return api.call()", OpenAPI(spec(site.url, reply))) == value


def test_the_schemas_of_version_3_0_keep_their_meaning(serve):
    site = serve({"*": page(1)})
    amount = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
    base = {"required": ["id", "amount"], "properties": {"id": {"type": "integer", "readOnly": True}, "amount": amount}}
    note = {"properties": {"note": {"type": "string", "enum": ["a"], "nullable": True}}}
    body = json_body({"allOf": [{"$ref": "#/components/schemas/Base"}, note]})
    api = OpenAPI(spec(site.url, body, "put", components={"schemas": {"Base": base}}))

    run("api.call({'amount': Decimal('0.10000000000000000001'), 'note': None})", api)

    assert site.seen[0].raw == b'{"amount":0.10000000000000000001,"note":null}'
    for body, cause in {"{'amount': 0}": "minimum of 0", "{'note': 'a'}": "'amount' is a required"}.items():
        with pytest.raises(PlanError, match=cause):
            run(f"api.call({body})", api)


def test_the_fields_of_a_subtype_pass_where_its_base_is_named(serve):
    site = serve({"*": page(1)})
    pet = {"properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind"}}

    run("api.call([{'kind': 'cat', 'lives': 9}])", OpenAPI(spec(site.url, json_body({"items": pet}), "post")))

    assert json.loads(site.seen[0].raw) == [{"kind": "cat", "lives": 9}]


@pytest.mark.parametrize(
    ("scheme", "place", "sent"),
    [
        ({"type": "oauth2"}, "authorization", f"Bearer {TOKEN}"),
        ({"type": "http", "scheme": "basic"}, "authorization", f"Basic {b64encode(f'{TOKEN}:'.encode()).decode()}"),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, "x-key", TOKEN),
        ({"type": "apiKey", "in": "cookie", "name": "key"}, "cookie", f"key={TOKEN}"),
        ({"type": "apiKey", "in": "query", "name": "key"}, None, f"key={TOKEN}"),
    ],
)
def test_the_token_goes_where_the_security_scheme_says(serve, scheme, place, sent):
    site = serve({"*": lambda request: page(f"{request.headers} {request.url}")})
    document = spec(site.url, {"security": [{"main": []}]}, components={"securitySchemes": {"main": scheme}})

    echo = run("return api.call()", OpenAPI(document, token=TOKEN))

    assert (site.seen[0].headers[place] if place else site.seen[0].url.query) == sent
    assert "[secret" in echo and sent not in echo


def test_all_pages_follows_the_link_header(serve):
    site = serve({"/x": (200, {"link": "</y>; rel=next"}, [1]), "/y": page([2], "application/json")})
    reply = {"headers": {"Link": {}}, "content": {"application/json": {"schema": {"type": "array"}}}}
    api = OpenAPI(spec(site.url, {"responses": {"200": reply}}), token=TOKEN)

    assert run("return api.call(), api.call(all_pages=True)", api) == [[1], [1, 2]]
    assert {one.headers["authorization"] for one in site.seen} == {f"Bearer {TOKEN}"}
    for link, cause in {"/x": "repeat", serve({}).url: "another site"}.items():
        site.routes["/y"] = 200, {"link": f"<{link}>; rel=next"}, [2]
        with pytest.raises(RunFailed, match=cause):
            run("api.call(all_pages=True)", api)


def test_a_sign_in_page_is_no_result_and_a_server_error_leaves_a_write_in_doubt(serve):
    site = serve({"/x": [page(b"<h1>Sign in</h1>"), (500, {}, b"")]})
    reply = {"responses": {"200": {"content": {"application/json": {}}}}}

    with pytest.raises(RunFailed, match="did not answer with JSON"):
        run("api.call()", OpenAPI(spec(site.url, reply)))
    with closing(Langur(plan="api.call()").use(OpenAPI(spec(site.url, reply, "put")))) as agent:
        assert [request.kind for request in agent.run().requests] == ["in_doubt"]


def test_a_write_is_sent_again_after_a_rate_limit_under_the_same_key(serve):
    site = serve({"/x": [(429, {"retry-after": "0"}, b""), page(1, "application/json")]})

    assert run("return api.call(), api.call()", OpenAPI(spec(site.url, {}, "post"))) == [1, 1]

    refused, again, other = (one.headers["idempotency-key"] for one in site.seen)
    assert refused == again != other
