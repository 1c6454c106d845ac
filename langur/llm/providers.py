"""How the providers differ."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Provider:
    url: str | None = None  # its own endpoint, where the key from the environment belongs
    key_variables: tuple[str, ...] = ()
    prices: str | None = None  # its id in genai-prices; without one, the endpoint's URL decides
    limit: tuple[str, ...] = ("max_tokens",)  # the path to its own option that bounds a reply
    endpoint: str = "base_url"  # the option that names another endpoint
    ambient: bool = False  # its SDK finds credentials by itself, and cannot be told not to
    needs: tuple[str, ...] = ()  # options that have no default
    extra: str | None = None  # Langur's extra that brings `modules`
    modules: tuple[str, ...] = ()
    defaults: dict[str, Any] = field(default_factory=dict)


_GEMINI_LIMIT = ("generationConfig", "maxOutputTokens")
_A_DAY = {"request_timeout_ms": 86_400_000}  # local calls wait in line, perhaps for a slow machine
_OPENAI = Provider(
    url="https://api.openai.com/v1",
    key_variables=("OPENAI_API_KEY",),
    prices="openai",
    limit=("max_completion_tokens",),
)

PROVIDERS = {
    "anthropic": Provider(url="https://api.anthropic.com", key_variables=("ANTHROPIC_API_KEY",), prices="anthropic"),
    "openai": _OPENAI,
    "openai-responses": replace(_OPENAI, limit=("max_output_tokens",), defaults={"store": False}),
    "openai-generic": Provider(needs=("base_url",)),
    "ollama": Provider(url="http://localhost:11434/v1"),
    "local": Provider(
        extra="local",
        modules=("xllamacpp", "huggingface_hub"),
        defaults={"context": 32_768, "max_tokens": 4_096, "temperature": 0, "small": True, "http": _A_DAY},
    ),
    "openrouter": Provider(
        url="https://openrouter.ai/api/v1", key_variables=("OPENROUTER_API_KEY",), prices="openrouter"
    ),
    "azure-openai": replace(
        _OPENAI, url=None, key_variables=("AZURE_OPENAI_API_KEY",), prices="azure", needs=("base_url",)
    ),
    "google-ai": Provider(
        url="https://generativelanguage.googleapis.com/v1beta",
        key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        prices="google",
        limit=_GEMINI_LIMIT,
        extra="google",
        modules=("google.genai",),
    ),
    "vertex-ai": Provider(
        prices="google", limit=_GEMINI_LIMIT, ambient=True, extra="google", modules=("google.genai",)
    ),
    "aws-bedrock": Provider(
        prices="aws",
        limit=("inference_configuration", "max_tokens"),
        endpoint="endpoint_url",
        ambient=True,
        extra="bedrock",
        modules=("boto3",),
    ),
}


def is_claude_on_vertex(provider: str, model: str) -> bool:
    """Vertex serves Claude in Anthropic's format, and only the model's name says so."""
    return provider == "vertex-ai" and model.startswith("claude")


def find_provider(name: str, model: str) -> Provider:
    if is_claude_on_vertex(name, model):
        return replace(PROVIDERS[name], limit=("max_tokens",))
    return PROVIDERS[name]
