"""Build pydantic-ai's model for a provider, from options in BAML's format.

Each SDK's own retries are off, and it is given its endpoint and key, so that it takes neither from the environment.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

from packaging.version import Version
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from langur.llm.providers import PROVIDERS, is_claude_on_vertex
from langur.llm.wire.http import environment, http_client, is_loopback, timeouts

_LEAST_OPENAI = "3.70"  # as pydantic-ai requires
_NO_KEY = "none"  # the SDKs want one even for a server that takes none
# These say where and how to send, or concern BAML's own calls. Any other option goes into the request's body.
_NOT_IN_BODY = frozenset(
    {"model", "model_id", "base_url", "api_key", "headers", "query_params", "http", "api_version", "deployment_id"}
    | {"location", "project_id", "credentials", "credentials_content", "anthropic_version"}
    | {"default_role", "allowed_roles", "remap_roles", "allowed_role_metadata", "supports_streaming"}
    | {"finish_reason_allow_list", "finish_reason_deny_list", "client_response_type", "media_url_handler"}
)
_BEDROCK_OPTIONS = frozenset(
    {"endpoint_url", "region", "profile", "access_key_id", "secret_access_key", "session_token"}
    | {"inference_configuration", "additional_model_request_fields"}
)
# pydantic-ai would cut these tags out of the middle of an answer too. `reasoning.py` takes only a leading block.
_KEEP_TAGS = ModelProfile(thinking_tags=("\0<think>", "\0</think>"))


@dataclass(frozen=True)
class _Endpoint:
    provider: str
    model: str
    url: str | None
    key: str | None
    headers: dict[str, Any]
    query: dict[str, str]
    body: dict[str, Any]
    options: dict[str, Any]

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(extra_body=self.body) if self.body else ModelSettings()


def build_model(provider: str, options: dict[str, Any]) -> Model:
    """Return the model for these resolved options. It may be used on the background loop only."""
    return _build(provider, json.dumps(options), environment())


def body_of(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that go into the body of each request."""
    return {name: value for name, value in options.items() if name not in _NOT_IN_BODY}


@lru_cache(maxsize=64)
def _build(provider: str, options_json: str, _: object) -> Model:
    options = json.loads(options_json)
    url = urlsplit(options.get(PROVIDERS[provider].endpoint) or PROVIDERS[provider].url or "")
    endpoint = _Endpoint(
        provider=provider,
        model=options["model"],
        url=url._replace(query="").geturl() or None,
        key=options.get("api_key") or None,
        headers=options.get("headers", {}),
        query=dict(parse_qsl(url.query)) | options.get("query_params", {}),
        body=body_of(options),
        options=options,
    )
    for name, value in {"api_key": endpoint.key or "", **endpoint.headers}.items():
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise ValueError(f"{name} is sent as a header, so it must be ASCII text on one line")
    if is_claude_on_vertex(provider, endpoint.model):
        return _claude_on_vertex(endpoint)
    return _BUILDERS.get(provider, _openai)(endpoint)


def _ambient_headers(variable: str) -> list[str]:
    """List the headers that an SDK takes from a variable. They were set for its vendor, and may hold a key."""
    return [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines() if ":" in line]


def _anthropic(endpoint: _Endpoint) -> Model:
    from anthropic import AsyncAnthropic, omit

    unsent: dict[str, Any] = dict.fromkeys([*_ambient_headers("ANTHROPIC_CUSTOM_HEADERS"), "Authorization"], omit)
    client = AsyncAnthropic(
        base_url=endpoint.url,
        api_key=endpoint.key or _NO_KEY,
        # The key goes in the header that gateways know too, which leaves Authorization for their own.
        default_headers=unsent | {"X-Api-Key": endpoint.key or _NO_KEY} | endpoint.headers,
        default_query=endpoint.query,
        http_client=http_client(endpoint.url, endpoint.options),
        max_retries=0,
    )
    return _claude(endpoint, client)


def _claude_on_vertex(endpoint: _Endpoint) -> Model:
    from anthropic import AsyncAnthropicVertex, not_given

    key, options = endpoint.query.get("key"), endpoint.options
    credentials, project = _google_account(options, key)
    client = AsyncAnthropicVertex(
        region=options.get("location", "global"),
        project_id=project or not_given,
        credentials=credentials,
        access_token=key,
        base_url=endpoint.url and endpoint.url.partition("/projects/")[0],
        default_headers=endpoint.headers,
        default_query=endpoint.query,
        http_client=http_client(endpoint.url, options),
        max_retries=0,
    )
    return _claude(endpoint, client)


def _claude(endpoint: _Endpoint, client: Any) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(
        endpoint.model, provider=AnthropicProvider(anthropic_client=client), settings=endpoint.settings
    )


def _check_openai_version() -> None:
    """An older one may be installed, for a framework that uses only Langur's guard."""
    if Version(installed := version("openai")) < Version(_LEAST_OPENAI):
        raise ValueError(f"it needs openai {_LEAST_OPENAI} or later, not {installed}. Run: pip install -U openai")


def _openai(endpoint: _Endpoint) -> Model:
    _check_openai_version()
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client, name = _openai_client(endpoint), endpoint.model
    common: dict[str, Any] = {"settings": _openai_settings(endpoint), "profile": _KEEP_TAGS}
    match endpoint.provider:
        case "openai":
            return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), **common)
        case "openai-responses":
            return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client), **common)
        case "azure-openai":
            return OpenAIChatModel(name, provider=AzureProvider(openai_client=client), **common)
        case "ollama":
            return OllamaModel(name, provider=OllamaProvider(openai_client=client), **common)
    # Of an unknown server, assume only what every server of this protocol does.
    plain = OpenAIModelProfile(
        supports_json_schema_output=False,
        openai_chat_supports_max_completion_tokens=False,
        # These two change nothing for a server that counts tokens as OpenAI does.
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_completion_tokens_omit_reasoning=True,
    )
    provider = OpenAICompatibleProvider(endpoint.provider, openai_client=client)
    common["profile"] = {**plain, **_KEEP_TAGS}
    return OpenAIChatModel(name, provider=provider, **common)


def _openrouter(endpoint: _Endpoint) -> Model:
    _check_openai_version()
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    class LenientOpenRouterModel(OpenRouterModel):
        def validate_completion(self, response: Any) -> Any:
            """Do without the name of the upstream provider, which a proxy may drop and Langur does not use."""
            response.provider = getattr(response, "provider", None) or "unknown"
            return super().validate_completion(response)

    provider = OpenRouterProvider(openai_client=_openai_client(endpoint))
    return LenientOpenRouterModel(
        endpoint.model, provider=provider, settings=_openai_settings(endpoint), profile=_KEEP_TAGS
    )


def _openai_settings(endpoint: _Endpoint) -> ModelSettings:
    """Send no bearer token where there is none to send. The SDK allows that only request by request."""
    from openai import omit

    settings = endpoint.settings
    own_header = any(name.lower() == "authorization" for name in endpoint.headers)
    if not own_header and (endpoint.provider == "azure-openai" or not endpoint.key):
        settings["extra_headers"] = {"Authorization": cast(str, omit)}
    return settings


def _openai_client(endpoint: _Endpoint) -> Any:
    from openai import AsyncOpenAI, omit

    unsent, headers, query = _ambient_headers("OPENAI_CUSTOM_HEADERS"), dict(endpoint.headers), dict(endpoint.query)
    if endpoint.url != PROVIDERS["openai"].url:
        unsent += ["OpenAI-Organization", "OpenAI-Project"]
    if endpoint.provider == "azure-openai" and endpoint.key:
        headers.setdefault("api-key", endpoint.key)
    if "api_version" in endpoint.options:
        query["api-version"] = endpoint.options["api_version"]
    if endpoint.provider == "azure-openai" and "/deployments/" in str(endpoint.url) and "api-version" not in query:
        raise ValueError('a deployment needs the option "api_version"')
    return AsyncOpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key or _NO_KEY,
        default_headers=dict.fromkeys(unsent, cast(str, omit)) | headers,
        default_query=query,
        http_client=http_client(endpoint.url, endpoint.options),
        max_retries=0,
    )


def _gemini(endpoint: _Endpoint) -> Model:
    from google.genai import Client, types
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    query, options = dict(endpoint.query), endpoint.options
    key = query.pop("key", endpoint.key)
    http = types.HttpOptions(
        headers=endpoint.headers,
        extra_body=endpoint.body,
        httpx_async_client=cast(Any, http_client(endpoint.url, options, query)),
        retry_options=types.HttpRetryOptions(attempts=1),
    )
    if endpoint.provider == "google-ai":
        # The version is given apart, since the path of an upload has a part before it.
        versioned = re.fullmatch(r"(.+://.+)/(v\d\w*)", endpoint.url or "")
        http.base_url, http.api_version = versioned.groups() if versioned else (endpoint.url, "")
        client = Client(vertexai=False, api_key=key or _NO_KEY, http_options=http)
        return GoogleModel(endpoint.model, provider=GoogleProvider(client=client))
    if endpoint.url:
        http.base_url = endpoint.url.removesuffix("/publishers/google/models")
        http.base_url_resource_scope = types.ResourceScope.COLLECTION
    credentials, project = _google_account(options, key)
    client = Client(
        vertexai=True,
        api_key=key,
        credentials=credentials,
        project=project,
        location=options.get("location"),
        http_options=http,
    )
    return GoogleModel(endpoint.model, provider=GoogleCloudProvider(client=client))


def _google_account(options: dict[str, Any], key: str | None) -> tuple[Any, str | None]:
    """Return the credentials and the project: of a service account (a path, JSON text or a dict), or the default."""
    import google.auth
    from google.oauth2.service_account import Credentials

    if key:
        return None, options.get("project_id")
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    if not (account := options.get("credentials") or options.get("credentials_content")):
        credentials, project = google.auth.default(scopes)
        return credentials, options.get("project_id", project)
    if isinstance(account, str):
        account = json.loads(account if account.lstrip().startswith("{") else Path(account).read_bytes())
    credentials = Credentials.from_service_account_info(account, scopes=scopes)  # type: ignore[no-untyped-call]
    return credentials, options.get("project_id", credentials.project_id)


def _bedrock(endpoint: _Endpoint) -> Model:
    import boto3  # type: ignore[import-untyped]
    from botocore.config import Config  # type: ignore[import-untyped]
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    options = endpoint.options
    session = boto3.Session(
        aws_access_key_id=options.get("access_key_id"),
        aws_secret_access_key=options.get("secret_access_key"),
        aws_session_token=options.get("session_token"),
        region_name=options.get("region") or os.environ.get("AWS_REGION"),
        profile_name=options.get("profile"),
    )
    if not (os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or session.get_credentials()):
        raise ValueError("AWS's default credentials were not found, and the options give none")
    connect, read = timeouts(options)
    config = Config(
        connect_timeout=connect,
        read_timeout=read,
        retries={"total_max_attempts": 1},
        max_pool_connections=100,
        proxies={} if is_loopback(endpoint.url) else None,
    )
    client = session.client(
        "bedrock-runtime", endpoint_url=endpoint.url, config=config, verify=os.environ.get("SSL_CERT_FILE")
    )
    # Any other option goes where Converse takes it: a common one beside the limit, and the rest to the model.
    fields = {name: value for name, value in endpoint.body.items() if name not in _BEDROCK_OPTIONS}
    common = fields.keys() & {"temperature", "top_p", "stop_sequences"}
    settings = {name: fields.pop(name) for name in common}
    settings |= options.get("inference_configuration", {}) | {"extra_headers": endpoint.headers}
    if fields := fields | options.get("additional_model_request_fields", {}):
        settings["bedrock_additional_model_requests_fields"] = fields
    provider = BedrockProvider(bedrock_client=client)
    return BedrockConverseModel(endpoint.model, provider=provider, settings=cast(ModelSettings, settings))


_BUILDERS: dict[str, Callable[[_Endpoint], Model]] = {
    "anthropic": _anthropic,
    "openrouter": _openrouter,
    "google-ai": _gemini,
    "vertex-ai": _gemini,
    "aws-bedrock": _bedrock,
}
