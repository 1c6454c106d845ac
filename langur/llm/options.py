"""Resolve a config's options: add the defaults, read the environment, and refuse what cannot work."""

import os
import re
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from langur.errors import ModelError
from langur.llm.config import LLMConfig
from langur.llm.credentials import replace_variables, split_secrets
from langur.llm.providers import Provider, find_provider
from langur.system.advice import advice
from langur.system.extras import install_command

MAX_TOKENS = 16_000  # thinking counts toward it
TIMEOUTS = {"connect_timeout_ms": 10_000, "request_timeout_ms": 600_000}
_STREAM_TIMEOUTS = ("time_to_first_token_timeout_ms", "idle_timeout_ms")  # BAML's, for its own calls
_GROUPS = ("http", "headers", "query_params", "generationConfig", "inference_configuration")


def client_options(config: LLMConfig) -> dict[str, Any]:
    """Return the options of a call, without the limit on its reply. Raise `ModelError` if none could be made."""
    provider = find_provider(config.provider, config.model)
    options: dict[str, Any] = replace_variables({**provider.defaults, **config.options, "model": config.model})
    for name in _GROUPS:
        if not isinstance(options.get(name, {}), dict):
            raise ModelError(f'The option "{name}" must be a dict.')
    chosen_limit(config)  # which refuses a bad one
    options["http"] = TIMEOUTS | options.get("http", {})
    for name, value in options["http"].items():
        if name not in (*TIMEOUTS, *_STREAM_TIMEOUTS) or type(value) is not int or value < 0:
            raise ModelError(f'The option "http" takes {" and ".join(TIMEOUTS)}, as whole numbers: got {name!r}.')
    if config.provider == "azure-openai" and options.keys() >= {"resource_name", "deployment_id"}:
        resource, deployment = options.pop("resource_name"), options.pop("deployment_id")
        options.setdefault("base_url", f"https://{resource}.openai.azure.com/openai/deployments/{deployment}")
    if provider.endpoint in options:
        options[provider.endpoint] = options[provider.endpoint].rstrip("/")
    elif provider.endpoint in provider.needs:
        raise ModelError(f'{config.provider} needs an endpoint: set LANGUR_BASE_URL, or the option "base_url".')
    _require_extra(config, provider)
    _add_key(options, config, provider)

    *groups, name = limit_path(config)
    options.pop("max_tokens", None)
    (options.get(groups[0], {}) if groups else options).pop(name, None)
    return options


def limit_path(config: LLMConfig) -> tuple[str, ...]:
    """Return the keys that lead to the provider's own option for the length of a reply."""
    if "max_completion_tokens" in config.options:
        return ("max_completion_tokens",)
    return find_provider(config.provider, config.model).limit


def chosen_limit(config: LLMConfig) -> int | None:
    """Return the limit on a reply that the user gave, as `max_tokens` or under the provider's own name."""
    *groups, name = limit_path(config)
    group = config.options.get(groups[0]) if groups else config.options
    own = group.get(name) if isinstance(group, dict) else None
    if not (limit := replace_variables(own or config.options.get("max_tokens"))):
        return None
    if not re.fullmatch(r"[1-9][0-9]*(\.0)?", str(limit).strip()):
        raise ModelError(f'The option "{name if own else "max_tokens"}" must be a whole number above 0: got {limit!r}.')
    return int(float(limit))


def reply_limit(config: LLMConfig, max_tokens: int | None = None) -> int:
    """Return the most tokens in a reply. `max_tokens` can only lower it."""
    default = find_provider(config.provider, config.model).defaults.get("max_tokens", MAX_TOKENS)
    limit: int = chosen_limit(config) or default
    return limit if max_tokens is None else min(limit, max_tokens)


def withheld_advice(config: LLMConfig) -> str:
    return (
        f"The model's credentials ({', '.join(config.withheld)}) were not saved, and the environment's "
        "are not sent to a custom endpoint in their place. "
        + advice(python="Pass llm_config= when loading", command="Pass --model")
        + ', or give the key as "env.NAME" before saving.'
    )


def _require_extra(config: LLMConfig, provider: Provider) -> None:
    """Look for the modules without importing them: that is slow, and some read their settings at import."""
    for module in provider.modules:
        if provider.extra and not (find_spec(module.partition(".")[0]) and find_spec(module)):
            raise ModelError(
                f"{config.provider} needs {module}, which comes with Langur's {provider.extra!r} extra. "
                f"Run: {install_command(provider.extra)}"
            )


def _add_key(options: dict[str, Any], config: LLMConfig, provider: Provider) -> None:
    endpoint = options.get(provider.endpoint)
    custom = endpoint is not None and urlsplit(endpoint).hostname != urlsplit(provider.url or "").hostname
    if config.provider == "azure-openai" and "base_url" not in config.options:
        custom = False  # a resource of Azure's own
    lost_its_own = custom and bool(config.withheld)
    if lost_its_own and provider.ambient:
        raise ModelError(withheld_advice(config))
    if not provider.key_variables or options.get("api_key") is not None:
        return
    keys = (os.environ.get(name, "").strip() for name in provider.key_variables)
    # An empty key, unlike a missing one, keeps a client from reading the variable itself.
    options["api_key"] = "" if lost_its_own else next(filter(None, keys), "")
    if not custom and not split_secrets(options)[1]:
        raise ModelError(
            f"No model is configured: {config.provider}/{config.model} has no key. Do one of these:\n"
            f"  - set {provider.key_variables[0]}\n"
            "  - set LANGUR_MODEL=provider/model with that provider's key, or with LANGUR_BASE_URL\n"
            "  - with no account, set LANGUR_MODEL=local or pass --model local: it downloads an open model (2.7 GB)\n"
            "    (its planning is unmeasured; a smaller model got 3 of 5 tiny jobs right, and answered 1 wrongly)\n"
            + advice(
                python='  - pass llm_config=LLMConfig(provider="openai", options={"model": ..., "api_key": ...})\n'
                "  - in a test, pass llm_config=ScriptedModel(...), from langur.testing",
                command="  - pass --model provider/model, or set model in langur.toml",
            )
        )
