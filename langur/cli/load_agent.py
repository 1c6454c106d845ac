"""From a command's arguments to an agent."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langur.agent import Langur
from langur.cli.inputs import read_inputs
from langur.cli.stored_runs import find_run
from langur.data.secret import Secret
from langur.errors import LangurError
from langur.llm import LLMConfig
from langur.runtime.guard_chain import with_saved_rules
from langur.runtime.inputs import example_inputs, require_inputs
from langur.saving import Document
from langur.saving.foreign import needs_trust
from langur.saving.plan_file import decode, is_plan_file, read_document
from langur.settings import Settings
from langur.settings.connectors import import_components
from langur.store import open_store


def open_agent(
    target: str, settings: Settings, named: Settings, pairs: list[str] | None, *, fresh: bool, **more: Any
) -> Langur:
    if not _names_a_file(target):
        return Langur(target, inputs=read_inputs(pairs, {}), **settings.options(), **more).use(settings.components())
    if _is_a_bare_plan(target):
        return open_file(target, settings, named, inputs=read_inputs(pairs, {}), **more)

    saved = open_file(target, settings, named, **more)
    run = saved.graph.run
    inputs = read_inputs(pairs, example_inputs(run) | run.inputs)
    if fresh:
        agent = saved.fresh(inputs)
    elif inputs.items() <= run.inputs.items():
        agent = saved
    elif run.now is None:
        agent = open_file(target, settings, named, inputs=inputs, **more)
    else:
        raise LangurError(f"The run in {target} began with other inputs. Add --fresh for a new run of its plan.")
    require_inputs(agent.graph.run, "--input NAME=VALUE")
    return agent


def open_file(path: str, settings: Settings, named: Settings, **more: Any) -> Langur:
    if _is_a_bare_plan(path):
        return Langur(plan=decode(read_file(path), path), **settings.options(), **more).use(settings.components())
    document, sealed = read_document(read_file(path), path)
    if document.run.from_plan_file and not sealed:  # as it will be once it is loaded
        document.resolve_paths(folder := Path(path).expanduser().resolve().parent)
        document.run.foreign = str(folder)
    options = _options(document, settings, named, own=sealed)
    return Langur.load(path, use=_components(document, settings, named, own=sealed), **options, **more)


def open_run(name: str, settings: Settings, named: Settings) -> Langur:
    store = open_store(settings.store_location)
    run = find_run(name, store)
    entries, blobs = store.read(run)
    document, _ = Document.from_json(entries[0], f"The run {run!r}", blobs)
    options: dict[str, Any] = _options(document, settings, named, own=True) | {"store": store}
    return Langur(run_id=run, **options).use(_components(document, settings, named, own=True))


def look_at(source: str, settings: Settings) -> Langur:
    """Load an agent for display, without importing or making its connectors."""
    if _is_a_file(source):
        return Langur.load(source)
    store = open_store(settings.store_location)
    return Langur(run_id=find_run(source, store), store=store)


def open_either(source: str, settings: Settings, named: Settings) -> Langur:
    return (open_file if _is_a_file(source) else open_run)(source, settings, named)


def read_file(path: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise LangurError(f"{path} cannot be read: {error.strerror}.") from None


def _is_a_bare_plan(path: str) -> bool:
    return path.lower().endswith(".py") and not is_plan_file(read_file(path))


def _names_a_file(target: str) -> bool:
    """Tell a file from a task. A mistyped `plan.json` must not go to the model, but `Summarise sales.json` must."""
    path = os.path.expanduser(target)
    like_a_path = len(target.split()) == 1 or os.path.isdir(os.path.dirname(path))
    return os.path.isfile(path) or (like_a_path and target.lower().endswith((".json", ".py")))


def _is_a_file(source: str) -> bool:
    return source != "last" and _names_a_file(source)


# What an agent was saved with gives way to the command line, but not to a langur.toml that lies where it is run.


def _components(saved: Document, settings: Settings, named: Settings, *, own: bool) -> list[Any]:
    if saved.run.from_plan_file and (saved.run.foreign is not None or not own):
        return _components_for_plan_file(saved, settings, named)
    imported, _ = import_components(settings.imports)
    # A connector whose credential was not saved cannot be made again from the file.
    withheld = {one.name for one in saved.connectors if one.withheld and saved.run.foreign is None and own}
    found = {
        "connectors": {name: table for name, table in settings.connectors.items() if name in withheld},
        "mcp": {name: table for name, table in settings.mcp.items() if name in withheld},
    }
    chosen: dict[str, Any] = {key: tables | getattr(named, key) for key, tables in found.items()}
    if any(found.values()):
        chosen["folder"] = settings.folder
    made = named.model_copy(update=chosen | {"imports": settings.imports}).components(classes=False)
    secrets = [Secret(name, to=to) for name, to in settings.secrets.items()]
    granted = {grant.name for grant in saved.run.secrets.values()}
    kept = [part for part in made if not isinstance(part, Secret) and not any(part is one for one in imported)]
    used = {one.name for one in saved.connectors} | {one.name for one in saved.actions}
    wanted = [one for one in imported if getattr(one, "name", getattr(one, "__name__", "")) in used or named.imports]
    return kept + wanted + [secret for secret in secrets if secret.name in granted]


def _components_for_plan_file(saved: Document, settings: Settings, named: Settings) -> list[Any]:
    """Take from the settings what a plan file names and needs trust for, since it cannot grant itself anything."""
    wanted = {one.name for one in saved.actions}
    for one in saved.connectors:
        if one.withheld or (not settings.trust and needs_trust(one, saved.run.foreign or "")):
            wanted.add(one.name)
    wanted |= {*named.connectors, *named.mcp, *(["workspace"] if named.workspace else [])}
    secrets = {*saved.run.input_types, *(grant.name for grant in saved.run.secrets.values())}

    def is_wanted(part: Any) -> bool:
        name = getattr(part, "name", None) or getattr(part, "__name__", "")
        return name in (secrets if isinstance(part, Secret) else wanted)

    return list(filter(is_wanted, settings.components()))


def _options(saved: Document, settings: Settings, named: Settings, *, own: bool) -> dict[str, Any]:
    options: dict[str, Any] = settings.options() | {"trust": settings.trust}
    own = settings.trust or (own and saved.run.foreign is None)
    if saved.run.from_plan_file:
        options = {key: value for key, value in options.items() if key not in _left_to_plan_file(saved, named)}
    for key, was, chosen in (
        ("llm_config", saved.model, named.model),
        ("models", saved.models, named.models),
        ("system", saved.options.system, named.system),
        ("batch_api", saved.options.batch_api is not None, named.batch_api is not None),
        ("budget", saved.options.budget, named.budget),
        ("repair", saved.options.repair, named.repair),
        ("guard", saved.options.guard, named.guard or settings.policies or saved.run.from_plan_file),
    ):
        if own and was and not chosen:
            options.pop(key, None)
    if own and "guard" in options and (rules := saved.options.guard):  # one more policy never drops the saved ones
        options["guard"] = with_saved_rules(options["guard"], rules)
    return options


def _left_to_plan_file(saved: Document, named: Settings) -> Iterator[str]:
    """Name the options that shape its prompts and need no trust, which are the file's to say."""
    if saved.options.system and not named.system:
        yield "system"
    if saved.model and not (named.model or LLMConfig(**saved.model).powers()):
        yield "llm_config"
    if saved.models and not (named.models or any(LLMConfig(**one).powers() for one in saved.models.values())):
        yield "models"
