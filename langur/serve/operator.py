"""What the operator of a long-lived process decides, once, for every run in it."""

import logging
import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from langur.agent import Langur
from langur.data.secret import Secret
from langur.llm import LLMConfig
from langur.llm.config import DEFAULT_MODEL
from langur.settings import Settings
from langur.store import open_store
from langur.system.threads import in_thread
from langur.telemetry.notifications import Notifier, load_services

DEFAULT_MODELS = {"anthropic": DEFAULT_MODEL, "openai": "gpt-6.2-sol", "openai-responses": "gpt-6.2-sol"}


def completed(settings: Settings) -> Settings:
    """Fill in the current folder if no workspace is named, and a model if only a provider is."""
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
    """Return options with one guard and one store for all agents. `yolo` approves what the guard would ask about."""
    options = settings.options()
    if yolo:
        options["guard"].approver = lambda call, reason: True
    return options | {"store": open_store(options["store"]), "interactive": False}


def open_run(settings: Settings, run_id: str, options: dict[str, Any]) -> Langur:
    """Open a stored run, with the operator's connectors and `shared_options`."""
    return equip(Langur(run_id=run_id, **options), settings, is_new=False)


def equip(agent: Langur, settings: Settings, *, is_new: bool) -> Langur:
    """Add the operator's components. Of the secrets, a run gets those that it has or, if it is new, could use."""
    run, plan = agent.graph.run, agent.plan

    def fits(secret: Secret) -> bool:
        could_use = is_new and run.now is None and (plan is None or secret.name in plan)
        return could_use or any(grant.name == secret.name for grant in run.secrets.values())

    return agent.use([one for one in settings.components() if not isinstance(one, Secret) or fits(one)])


def notifiers(settings: Settings, link: str | None = None) -> Callable[[Langur], Notifier]:
    """Return what makes each run's notifier. A faulty URL is refused now, and not when a run needs it."""
    return partial(Notifier, services=load_services(settings.notify), link=link)


async def warm_up() -> None:
    """Import what the first plan would, which can take seconds and would make the first run that wakes late."""
    await in_thread(import_module, "jsonschema")


def keep_requests_out_of_the_log() -> None:
    """Drop the warning for each request, since clients hear of requests as events."""
    logging.getLogger("langur.requests").setLevel(logging.ERROR)
