"""What the operator of a long-lived process decides, once, for every run in it."""

import logging
import os
from pathlib import Path
from typing import Any

from langur.llm import LLMConfig
from langur.llm.config import DEFAULT_MODEL
from langur.settings import Settings
from langur.store import open_store

DEFAULT_MODELS = {"anthropic": DEFAULT_MODEL, "openai": "gpt-6.2-sol", "openai-responses": "gpt-6.2-sol"}


def completed(settings: Settings) -> Settings:
    """With the current folder if no workspace is named, and a model if only a provider is."""
    changes: dict[str, Any] = {}
    if not settings.workspace and "path" not in settings.connectors.get("workspace", {}):
        changes["workspace"] = str(Path.cwd())
    if isinstance(provider := settings.model, str) and "/" not in provider:
        if (usual := os.environ.get("LANGUR_MODEL", "")).startswith(f"{provider}/"):
            changes["model"] = usual
        elif provider in DEFAULT_MODELS:
            changes["model"] = f"{provider}/{DEFAULT_MODELS[provider]}"
        else:
            LLMConfig.parse(provider)  # says how to name one
    return settings.model_copy(update=changes)


def shared_options(settings: Settings, *, yolo: bool = False) -> dict[str, Any]:
    """An agent's options, with one guard and one store for all. `yolo` approves what the guard would ask about."""
    options = settings.options()
    if yolo:
        options["guard"].approver = lambda call, reason: True
    return options | {"store": open_store(options["store"]), "interactive": False}


def keep_requests_out_of_the_log() -> None:
    """Clients hear of requests as events. A warning for each would fill the log."""
    logging.getLogger("langur.requests").setLevel(logging.ERROR)
