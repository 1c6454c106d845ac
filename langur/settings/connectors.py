"""Making connectors from tables of settings, and finding those in the user's own modules."""

import sys
from collections.abc import Iterable
from importlib import import_module
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pydantic import ValidationError

from langur import connectors
from langur.actions import Action, traits_of
from langur.connector import Connector
from langur.connectors.sql import SQL
from langur.connectors.sql.urls import sqlite_file
from langur.data.secret import Secret
from langur.errors import LangurError, did_you_mean

Kinds = list[type[Connector]]


def locate(name: str, folder: Path) -> str:
    """Return a module's name, joined to the folder if that is where it lies."""
    top = folder / name.partition(".")[0]
    is_here = name.endswith(".py") or top.is_dir() or Path(f"{top}.py").is_file()
    return str(folder / Path(name).expanduser()) if is_here else name


def import_components(names: Iterable[str]) -> tuple[list[Any], Kinds]:
    """Import modules. Return their public connectors and actions, and the user's own connector classes in them."""
    components: dict[int, Any] = {}
    kinds: dict[type[Connector], None] = {}
    for module in map(_import, names):
        for name in getattr(module, "__all__", [name for name in vars(module) if not name.startswith("_")]):
            value = getattr(module, name)
            if isinstance(value, Connector | Action) or (isfunction(value) and traits_of(value) is not None):
                components[id(value)] = value
            elif isinstance(value, type) and issubclass(value, Connector) and not _is_built_in(value):
                kinds[value] = None
    return list(components.values()), list(kinds)


def _is_built_in(kind: type[Connector]) -> bool:
    return kind.__module__.partition(".")[0] == "langur"


def _import(name: str) -> ModuleType:
    path = Path(name)
    is_local = path.is_absolute() or name.endswith(".py")
    folder = path.absolute().parent
    if is_local and str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that no file there shadows a library
    try:
        module = import_module(path.name.removesuffix(".py"))
    except Exception as error:
        raise LangurError(f"{name} cannot be imported: {type(error).__name__}: {error}") from error
    if name.endswith(".py") and not _is_at(module, path):
        raise LangurError(f"{name} has the name of another module, {module.__name__}. Rename it.")
    return module


def _is_at(module: ModuleType, path: Path) -> bool:
    try:
        return path.samefile(getattr(module, "__file__", None) or "")
    except OSError:
        return False


def make_connector(
    name: str, table: dict[str, Any], own: Kinds, folder: Path | None, workspace: str | None
) -> Connector:
    """Make a connector from its table. `type` defaults to the name, and a missing `path` to the workspace's."""
    settings = {key: with_secrets(value) for key, value in table.items()}
    kind = _kind(str(settings.pop("type", name)), own)
    on, off = ([one] if isinstance(one := settings.pop(key, []), str) else one for key in ("enable", "disable"))
    what, declared = f"The connector {name or kind.__name__}", kind.model_fields
    for key, value in settings.items():
        if key not in declared:
            hint = did_you_mean(key, declared) or f" It has: {', '.join(declared)}."
            raise LangurError(f"{what} has no setting {key!r}.{hint}")
        is_path = Path in (declared[key].annotation, *get_args(declared[key].annotation)[:1])
        if folder and is_path and isinstance(value, str) and "://" not in value:
            settings[key] = folder / Path(value).expanduser()
    if folder and issubclass(kind, SQL) and isinstance(url := table.get("url"), str) and (file := sqlite_file(url)):
        settings["url"] = folder / file.expanduser()
    if workspace and "path" in declared and declared["path"].is_required():
        settings.setdefault("path", workspace)
    if folder and "cwd" in declared and issubclass(kind, connectors.MCP) and "://" not in str(settings.get("server")):
        settings.setdefault("cwd", folder)
    try:
        connector = kind(**{"name": name} | settings)
        return connector.enable(*on).disable(*off) if on or off else connector
    except (ValidationError, TypeError) as error:
        if missing := [key for key, field in declared.items() if field.is_required() and key not in settings]:
            raise LangurError(f"{what} needs the setting {missing[0]!r}. Give it in langur.toml.") from None
        if isinstance(error, TypeError):
            raise LangurError(f"{what} cannot be made: {error}") from None
        causes = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise LangurError(f"{what} cannot be made. {causes}. Give its settings in langur.toml.") from None


def _kind(title: str, own: Kinds) -> type[Connector]:
    known: dict[str, Any] = {name.lower(): name for name in connectors.__all__}
    known |= {kind.__name__.lower(): kind for kind in own}
    found = known.get(title.lower().replace("_", ""))
    if found is None:
        hint = did_you_mean(title.lower(), known) or f" There are: {', '.join(known)}. Import your own first."
        raise LangurError(f"There is no connector {title!r}.{hint}")
    kind: type[Connector] = getattr(connectors, found) if isinstance(found, str) else found
    return kind


def with_secrets(value: Any) -> Any:
    """Replace each `{secret = "NAME"}` with that Secret."""
    if isinstance(value, dict) and list(value) == ["secret"]:
        return Secret(str(value["secret"]))
    if isinstance(value, dict):
        return {key: with_secrets(one) for key, one in value.items()}
    return list(map(with_secrets, value)) if isinstance(value, list) else value
