"""BAML's two jobs: to turn a prompt's arguments into its text, and to give actions a client registry."""

from base64 import b64decode
from functools import cache
from typing import Any

from langur.llm.config import LLMConfig
from langur.llm.options import limit_path, reply_limit
from langur.llm.prompts import BamlCall
from langur.llm.request import Block, Image

# With these, BAML uploads traces, sends requests through its vendor's proxy, or prints prompts.
_UNSET = dict.fromkeys(["BOUNDARY_API_KEY", "BOUNDARY_PROXY_URL", "BAML_LOG"])


def write_blocks(call: BamlCall) -> list[Block]:
    """Return a prompt's system message, followed by the pieces of the user's turn. Nothing is sent."""
    import baml_py

    options = {"client_registry": _writer(), "env": _UNSET}
    function = getattr(load_baml().request, call.function)
    body = function(**call.baml_arguments(baml_py.Image.from_base64), baml_options=options).body.json()
    blocks = []
    for part in [*body.get("system", []), *(part for turn in body["messages"] for part in turn["content"])]:
        source = part.get("source")
        content = Image(source["media_type"], b64decode(source["data"])) if source else part["text"]
        blocks.append(Block(content, cached="cache_control" in part))
    return blocks


def client_registry(config: LLMConfig, options: dict[str, Any]) -> Any:
    """Return a BAML registry whose one client has these resolved options."""
    *groups, name = limit_path(config)
    limit: dict[str, Any] = {name: reply_limit(config)}
    for group in groups:
        limit = {group: options.get(group, {}) | limit}
    return _registry("openai-generic" if config.provider == "local" else config.provider, options | limit)


@cache
def load_baml() -> Any:
    """Import the generated client, which would print every prompt unless told not to."""
    from baml_py.logging import set_log_level

    from langur.baml_client.sync_client import b

    set_log_level("OFF")
    return b


@cache
def _writer() -> Any:
    """Return a client that only builds requests. Anthropic's format keeps the pieces and their marks apart."""
    return _registry("anthropic", {"model": "none", "api_key": "", "allowed_role_metadata": ["cache_control"]})


def _registry(provider: str, options: dict[str, Any]) -> Any:
    load_baml()
    from baml_py import ClientRegistry

    registry = ClientRegistry()
    registry.add_llm_client("langur", provider, options)
    registry.set_primary("langur")
    return registry
