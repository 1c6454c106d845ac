import pytest
from model_server import KEY, ModelServer, Response
from pydantic import ValidationError

from langur.errors import ModelError
from langur.llm import LLMConfig, choose_model
from langur.llm.model import PlanPrompt
from langur.testing import ScriptedModel


def reloaded(config):
    return LLMConfig.model_validate_json(config.without_secrets().model_dump_json())


def test_a_model_is_used_as_it_is():
    model = ScriptedModel()
    assert choose_model(model) is model


def test_the_default_is_anthropic_and_needs_its_key(monkeypatch, call):
    model = choose_model(None)
    assert (model.name, model.configured) == ("anthropic/claude-sonnet-5-6", False)
    with pytest.raises(ModelError, match=r"(?s)ANTHROPIC_API_KEY.*LANGUR_MODEL.*LLMConfig.*ScriptedModel"):
        call(None)

    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert model.configured


def test_the_environment_chooses_the_model_the_endpoint_and_the_key(monkeypatch, call):
    with ModelServer("hi") as server:
        monkeypatch.setenv("LANGUR_MODEL", "openai/team/small")
        monkeypatch.setenv("LANGUR_BASE_URL", f"{server.url}/v1/")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert call(None).text == "hi"
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "team/small")
    assert request.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("text", "configured"),
    [("ollama/qwen", True), ("aws-bedrock/nova", True), ("openai/gpt", False), ("openai-generic/x", False)],
)
def test_a_model_is_configured_if_it_needs_nothing_more(text, configured):
    assert choose_model(LLMConfig.parse(text)).configured is configured


@pytest.mark.parametrize(
    ("text", "hint"), [("gpt-6.2-sol", "provider/model"), ("antropic/claude", "Did you mean 'anthropic'")]
)
def test_a_misnamed_model_gets_a_hint(text, hint):
    with pytest.raises(ModelError, match=hint):
        LLMConfig.parse(text)


@pytest.mark.parametrize(
    "options", [{}, {"model": "m", "base_url": "localhost:80"}, {"model": "m", "resource_name": "a.test/#"}]
)
def test_bad_options_are_refused_without_showing_the_key(options):
    with pytest.raises(ValidationError) as caught:
        LLMConfig(provider="azure-openai", options={**options, "api_key": "hush"})
    assert "hush" not in str(caught.value)


def test_no_secret_is_saved_or_shown():
    harmless = {"model": "m", "max_tokens": 9, "thinking": {"budget_tokens": 5}, "prompt_cache_key": "a"}
    config = LLMConfig(
        options=harmless
        | {
            "api_key": "hush1",
            "secret_access_key": "hush2",
            "session_token": "hush3",
            "credentials": {"private_key": "hush4"},
            "base_url": "https://me:hush5@gateway.test/v1?code=hush6&api-version=2",
            "headers": {"Authorization": "Bearer hush7", "X-Gate": "hush8", "anthropic-beta": "b"},
            "query_params": {"key": "hush9"},
        }
    )
    assert reloaded(config).options == harmless | {
        "base_url": "https://gateway.test/v1?api-version=2",
        "headers": {"anthropic-beta": "b"},
        "query_params": {},
    }
    assert "hush" not in f"{config} {config!r} {config.without_secrets().model_dump()} {config.powers()}"
    assert config.options["api_key"] == "hush1"


def test_the_environments_key_never_replaces_a_withheld_one_at_a_custom_endpoint(monkeypatch, call):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    with ModelServer(Response.error(401)) as server, pytest.raises(ModelError, match="were not saved"):
        call(reloaded(reloaded(server.config("openai"))))
    assert "for-openai-only" not in str(server.requests)


def test_ambient_credentials_never_replace_withheld_ones_at_a_custom_endpoint():
    options = {"model": "m", "endpoint_url": "http://127.0.0.1:1", "secret_access_key": "hush"}
    config = LLMConfig(provider="aws-bedrock", options=options)
    assert choose_model(config).configured
    assert not choose_model(reloaded(config)).configured


def test_a_loaded_config_uses_the_environments_key_at_the_providers_own_endpoint(monkeypatch):
    model = choose_model(reloaded(LLMConfig(options={"api_key": KEY})))
    assert not model.configured
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert model.configured


def test_a_key_given_by_the_name_of_its_variable_survives_saving(monkeypatch, call):
    with ModelServer("hi") as server:
        config = reloaded(server.config(api_key="env.GATEWAY_KEY"))
        with pytest.raises(ModelError, match="GATEWAY_KEY, which is not set"):
            call(config)
        monkeypatch.setenv("GATEWAY_KEY", KEY)
        call(config)
    assert server.requests[0].headers["x-api-key"] == KEY
    assert config.powers() == [f"the model endpoint {server.url}", "the environment variable GATEWAY_KEY"]
    assert LLMConfig().powers() == []


def test_an_error_hides_the_key_that_a_server_quotes(call):
    with ModelServer(Response.error(401, message=f"Wrong key {KEY}")) as server:
        config = server.config(base_url=server.url.replace("//", "//me:hush@"))
        with pytest.raises(ModelError, match=r"HTTP 401.*Wrong key \*\*\*") as caught:
            call(config)
    assert "hush" not in str(caught.value)
    assert caught.value.__context__ is None


def test_an_error_hides_the_path_of_a_url_that_is_given_as_a_variable(monkeypatch, call):
    with ModelServer(lambda request: Response(f"Cannot POST {request.path}", 404)) as server:
        monkeypatch.setenv("GATEWAY", f"{server.url}/hush-0123/v1")
        with pytest.raises(ModelError, match=r"at env\.GATEWAY failed: HTTP 404: Cannot POST /\*\*\*/v1") as caught:
            call(server.config("openai-generic", base_url="env.GATEWAY"))
    assert "hush" not in str(caught.value)


def test_a_model_that_is_given_as_a_variable_has_its_own_price_and_answers(monkeypatch):
    config, prompt, fingerprints = (
        LLMConfig(options={"model": "env.MODEL"}),
        PlanPrompt(task="Count", actions=""),
        set(),
    )
    for name in ("claude-sonnet-5-6", "claude-haiku-5-5"):
        monkeypatch.setenv("MODEL", name)
        fingerprints.add(choose_model(config).fingerprint(prompt))
        assert choose_model(config).ceiling(prompt).cost > 0
    assert len(fingerprints) == 2
