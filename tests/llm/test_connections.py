"""Where a call goes, whom it trusts, and what it takes along."""

import asyncio
import os
import ssl
import threading

import pytest
import trustme
from model_server import KEY, ModelServer, Response
from wire_samples import BEDROCK, CLAUDE, bedrock

from langur.errors import ModelError
from langur.llm import LLMConfig, choose_model
from langur.llm.model import PlanPrompt

PROMPT = PlanPrompt(task="Count", actions="")


def test_a_private_authority_is_trusted_once_it_is_named(call, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = ModelServer("hi")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with server:
        config = server.config(base_url=server.url.replace("http", "https"))
        with pytest.raises(ModelError, match="name its file in SSL_CERT_FILE"):
            call(config)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "typo.pem"))
        with pytest.raises(ModelError, match=r"SSL_CERT_FILE names .*typo\.pem"):
            call(config)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert call(config).text == "hi"


def test_loopback_goes_through_no_proxy_and_the_environment_is_left_alone(call, monkeypatch):
    with ModelServer() as proxy, ModelServer("hi") as server:
        for name, value in {"HTTP_PROXY": proxy.url, "http_proxy": proxy.url, "NO_PROXY": "", "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        before = dict(os.environ)
        assert call(server.config()).text == "hi"
        assert (proxy.requests, dict(os.environ)) == ([], before)


@pytest.mark.parametrize("provider", ["anthropic", "openai-generic"])
def test_what_the_environment_holds_for_a_vendor_is_not_sent_elsewhere(call, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "hush")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gate: hush")
    with ModelServer("hi") as server:
        call(server.config(provider, api_key=None))
    assert "hush" not in str(server.requests) and "authorization" not in server.requests[0].headers


def test_options_reach_the_request_as_they_were_given(call):
    options = {"headers": {"X-Team": "a"}, "query_params": {"b": "c"}, "api_version": "1", "user": "d"}
    with ModelServer("hi") as server:
        call(server.config("azure-openai", default_role="user", **options))
    (request,) = server.requests
    assert request.path == "/chat/completions?b=c&api-version=1"
    assert (request.headers["x-team"], request.headers["api-key"], request.body["user"]) == ("a", KEY, "d")
    assert "default_role" not in request.body


def test_options_reach_bedrock_where_it_takes_them(call):
    with ModelServer(Response(BEDROCK)) as server:
        call(bedrock(server, temperature=0.2, top_k=5, headers={"X-Team": "a"}))
    (request,) = server.requests
    assert (request.body["inferenceConfig"]["temperature"], request.headers["x-team"]) == (0.2, "a")
    assert request.body["additionalModelRequestFields"] == {"top_k": 5}


def test_vertex_signs_in_with_a_service_account(call, tmp_path):
    key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
    with ModelServer(Response({"access_token": "granted", "expires_in": 3600}), Response(CLAUDE)) as server:
        account = {"client_email": "a@b.test", "private_key": key, "project_id": "p", "token_uri": server.url}
        options = {"model": "claude-sonnet-5-6", "base_url": server.url, "location": "global", "credentials": account}
        assert call(LLMConfig(provider="vertex-ai", options=options), PROMPT).text == "hi"
    request = server.requests[-1]
    assert request.route.startswith("/projects/p/locations/global/publishers/anthropic/models/")
    assert request.headers["authorization"] == "Bearer granted"
    assert "anthropic_version" in request.body and "cache_control" in request.parts[0]


def test_calls_overlap():
    together = threading.Barrier(20, timeout=30)

    async def many(model):
        return await asyncio.gather(*(model.reply(PROMPT) for _ in range(20)))

    with ModelServer(lambda _: str(together.wait())) as server:
        replies = asyncio.run(many(choose_model(server.config())))
    assert {reply.text for reply in replies} == set(map(str, range(20)))
