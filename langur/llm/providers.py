"""How BAML's providers differ."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from langur.llm import responses


@dataclass(frozen=True)
class Provider:
    read: Callable[[responses.Body], responses.Completion]
    key_variable: str | None = None
    host: str | None = None  # where the key in that variable belongs
    prices: str | None = None  # its id in genai-prices; without one, the endpoint's URL decides
    limit: tuple[str, ...] = ("max_tokens",)  # the path to the option that bounds a reply
    endpoint: str = "base_url"
    ambient: bool = False  # its SDK finds credentials by itself, and cannot be told not to
    retried: bool = True  # not where Langur's tries would multiply its SDK's, or no failure passes
    protocol: str | None = None  # BAML's provider, where that has another name
    serves_claude: bool = False  # and passes on the marks without which Claude caches nothing
    defaults: dict[str, Any] = field(default_factory=dict)


_COMPLETION_LIMIT = ("max_completion_tokens",)
_GEMINI_LIMIT = ("generationConfig", "maxOutputTokens")
_A_DAY = {"request_timeout_ms": 86_400_000}  # local calls wait in line, perhaps for a slow machine
_OPENAI = Provider(responses.openai_chat, "OPENAI_API_KEY", "api.openai.com", "openai", _COMPLETION_LIMIT)

PROVIDERS = {
    "anthropic": Provider(
        responses.anthropic, "ANTHROPIC_API_KEY", "api.anthropic.com", "anthropic", serves_claude=True
    ),
    "openai": _OPENAI,
    "openai-responses": replace(
        _OPENAI, read=responses.openai_responses, limit=("max_output_tokens",), defaults={"store": False}
    ),
    "openai-generic": Provider(responses.openai_chat),
    "ollama": Provider(responses.openai_chat),
    "local": Provider(
        responses.openai_chat,
        retried=False,
        protocol="openai-generic",
        defaults={"context": 32_768, "max_tokens": 4_096, "temperature": 0, "http": _A_DAY},
    ),
    "openrouter": Provider(
        responses.openai_chat, "OPENROUTER_API_KEY", "openrouter.ai", "openrouter", serves_claude=True
    ),
    "azure-openai": Provider(responses.openai_chat, "AZURE_OPENAI_API_KEY", prices="azure", limit=_COMPLETION_LIMIT),
    "google-ai": Provider(
        responses.gemini, "GOOGLE_API_KEY", "generativelanguage.googleapis.com", "google", _GEMINI_LIMIT
    ),
    "vertex-ai": Provider(responses.gemini, prices="google", limit=_GEMINI_LIMIT, ambient=True),
    "aws-bedrock": Provider(
        responses.bedrock,
        prices="aws",
        limit=("inference_configuration", "max_tokens"),
        endpoint="endpoint_url",
        ambient=True,
        retried=False,
        serves_claude=True,
    ),
}

_CLAUDE_ON_VERTEX = Provider(responses.anthropic, prices="google", ambient=True, serves_claude=True)


def find_provider(name: str, model: str) -> Provider:
    return _CLAUDE_ON_VERTEX if name == "vertex-ai" and model.startswith("claude") else PROVIDERS[name]
