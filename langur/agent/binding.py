"""Describing an agent's components for a file, and finding them again from that description."""

from collections.abc import Iterator, Mapping
from typing import Any

from langur.agent.components import Components
from langur.behavior import Assume, Execute, Plan
from langur.connector import Connector
from langur.errors import LangurError, LoadError
from langur.graph.nodes import Grant
from langur.llm import LLMConfig
from langur.saving.components import SavedAction, SavedComponents, SavedConnector
from langur.saving.foreign import needs_trust
from langur.system import registry
from langur.system.advice import advice

# Saved agents hold these addresses, so the three classes cannot move.
_BUILT_IN_WORKERS = {registry.address(kind): kind for kind in (Assume, Plan, Execute)}


def describe_components(components: Components) -> SavedComponents:
    saved, tools = components.saved, components.tools
    workers = [*saved.workers, *(registry.address(type(worker)) for worker in components.workers)]
    connectors = {one.name: one for one in saved.connectors if one.name not in tools}
    actions = {one.name: one for one in saved.actions if one.name not in tools}
    for name, item in tools.items():
        if isinstance(item, Connector):
            connectors[name] = SavedConnector.of(item)
        else:
            actions[name] = SavedAction.of(item)
    models = {name: _model_settings(one) for name, one in components.models.items() if isinstance(one, LLMConfig)}
    return SavedComponents(
        role=components.role,
        model=_model_settings(components.model) if isinstance(components.model, LLMConfig) else saved.model,
        models=saved.models | models,
        workers=list(dict.fromkeys(workers)),
        connectors=list(connectors.values()),
        actions=list(actions.values()),
        members=saved.members | {name: describe_components(one) for name, one in components.members.items()},
    )


def required_permissions(components: Components, folder: str, grants: Mapping[str, Grant]) -> list[str]:
    """List what the saved description asks for that a foreign file cannot just have."""
    saved, given = components.saved, components.tools.keys() - components.bound
    asked = [one.summary() for one in saved.connectors if one.name not in given and needs_trust(one, folder)]
    asked += [f"the action {one.name!r}" for one in saved.actions if one.name not in given]
    asked += [f"the secret {grant.name}" for grant in grants.values() if grant.name not in components.secrets]
    if saved.model and components.model is None:
        asked += LLMConfig(**saved.model).powers()
    for name, settings in saved.models.items():
        if name not in components.models:
            asked += LLMConfig(**settings).powers()
    for member in add_saved_members(components):
        asked += required_permissions(member, folder, {})
    return asked


def bind_components(components: Components) -> None:
    """Find all that the saved agent used, or say at once what is missing."""
    if missing := list(_bind(components)):
        raise LoadError(
            f"{components.source} needs:\n"
            + "".join(f"- {line}\n" for line in missing)
            + advice(
                python="Import the module that defines each, or pass them in: Langur.load(path, use=[...]).",
                command="Name the module that defines each with --import, or give a built-in connector with --use.",
            )
        )


def _bind(components: Components) -> Iterator[str]:
    """Bind what can be found, and name the rest."""
    saved = components.saved
    wanted: list[SavedConnector | SavedAction] = [*saved.connectors, *saved.actions]
    for one in wanted:
        try:
            if one.name not in components.tools:
                components.tools[one.name] = one.bind()
                components.bound.add(one.name)
        except LangurError as error:
            yield str(error)
    present = {kind.__qualname__ for worker in components.workers for kind in type(worker).__mro__}
    for address in saved.workers:
        if (title := address.partition(":")[2]) in present:
            continue
        if address in _BUILT_IN_WORKERS:
            components.workers.append(_BUILT_IN_WORKERS[address]())
        else:
            yield f"the worker {title!r}"
    add_saved_members(components)
    for member in components.members.values():
        yield from _bind(member)


def add_saved_members(components: Components) -> list[Components]:
    """Add the saved members that were not given again, and return those."""
    for name, saved in components.saved.members.items():
        if name not in components.members:
            components.members[name] = Components()
            components.members[name].set_saved(saved, components.source)
            components.bound.add(name)
    return [components.members[name] for name in components.saved.members if name in components.bound]


def _model_settings(config: LLMConfig) -> dict[str, Any]:
    return config.without_secrets().model_dump(mode="json")
