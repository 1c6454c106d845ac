"""Connectors and actions as a file names them, and finding them again in this process."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from langur import connectors
from langur.actions import Action, traits_of
from langur.connector import Connector
from langur.data.secret import is_saved_secret
from langur.data.texts import preview
from langur.data.values import HIDDEN_TYPES, path_text
from langur.errors import LangurError
from langur.llm.credentials import split_secrets
from langur.system import registry

_HARMLESS_KEY = re.compile(r"(sort|primary|foreign|answer|partition|group|index|public)_key")


@dataclass(frozen=True, kw_only=True)
class SavedAction:
    name: str
    address: str | None = None  # `module:name` of an `@action` function; any other must be passed in

    @classmethod
    def of(cls, action: Action) -> "SavedAction":
        address = registry.address(action.function)
        return cls(name=action.name, address=address if registry.find(address) is action.function else None)

    def bind(self) -> Action:
        function = registry.find(self.address) if self.address else None
        if traits_of(function) is None:
            raise LangurError(f"the action {self.name!r}{_whereabouts(self.address)}")
        return Action.from_function(function, self.name)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class SavedConnector:
    name: str
    address: str  # `module:name` of its class
    settings: dict[str, Any] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)  # the settings that are paths; relative to the file
    travelling: tuple[str, ...] = ()  # the paths that were given as relative ones
    withheld: tuple[str, ...] = ()  # the settings that are secret, or are not data
    switches: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, connector: Connector) -> "SavedConnector":
        settings: dict[str, Any] = {}
        paths, withheld = {}, []
        for key, declared in type(connector).model_fields.items():
            value = getattr(connector, key)
            if isinstance(value, Path):
                paths[key] = os.path.abspath(value)
            elif key != "name" and (dumped := _dump(connector, key)):
                settings |= dumped
            elif key != "name" and value != declared.get_default(
                call_default_factory=True, validated_data=vars(connector)
            ):
                withheld.append(key)
        return cls(
            name=connector.name,
            address=registry.address(type(connector)),
            settings=settings,
            paths=paths,
            travelling=tuple(sorted(connector._travelling)),
            withheld=tuple(withheld),
            switches=connector.switches,
        )

    def relativized(self, folder: Path | None) -> "SavedConnector":
        """As it is written to a file in `folder`: what lies below it, or was given as relative, travels with it."""
        paths = {
            key: Path(os.path.relpath(path, folder)).as_posix()
            for key, path in self.paths.items()
            if folder
            and folder.anchor == Path(path).anchor
            and (key in self.travelling or Path(path).is_relative_to(folder))
        }
        return replace(self, paths=self.paths | paths)

    def resolved(self, folder: Path) -> "SavedConnector":
        return replace(self, paths={key: os.path.normpath(folder / path) for key, path in self.paths.items()})

    @property
    def built_in(self) -> str | None:
        """The name of its class, if that is one of Langur's own."""
        module, _, title = self.address.partition(":")
        return title if module.startswith(f"{connectors.__name__}.") and title in connectors.__all__ else None

    @property
    def has_secrets(self) -> bool:
        return _holds(self.settings, is_saved_secret)

    def summary(self) -> str:
        details = self.settings | self.paths | {label: "enabled" for label, on in self.switches.items() if on}
        return f"the connector {self.address.rpartition(':')[2].rpartition('.')[2]!r} with {preview(details, 1000)}"

    def bind(self) -> Connector:
        title = self.address.partition(":")[2]
        kind = getattr(connectors, title) if self.built_in else registry.find(self.address)
        what = f"the connector {title.rpartition('.')[2]!r} (as {self.name})"
        if not (isinstance(kind, type) and issubclass(kind, Connector)):
            raise LangurError(f"{what}{_whereabouts(self.address)}")
        if self.withheld:
            raise LangurError(f"{what}, whose {', '.join(self.withheld)} is secret or not data, and was not saved")
        aliases = {key: declared.alias for key, declared in kind.model_fields.items() if declared.alias}
        try:
            connector = kind(**{aliases.get(key, key): value for key, value in (self.settings | self.paths).items()})
            connector.name = self.name
            connector._travelling.update(self.travelling)
            for label, on in self.switches.items():
                switch = connector.enable if on else connector.disable
                switch(label)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{first['msg']}{path_text(first['loc'])}"
        except (LangurError, TypeError) as error:
            cause = str(error)
        else:
            return connector
        raise LangurError(f"{what}, which cannot be made from its saved settings: {cause}")


@dataclass(kw_only=True)
class SavedComponents:
    role: str = ""  # of a member of a team
    model: dict[str, Any] | None = None  # an LLMConfig without its secrets
    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # more of them, by name
    workers: list[str] = field(default_factory=list)
    connectors: list[SavedConnector] = field(default_factory=list)
    actions: list[SavedAction] = field(default_factory=list)
    members: dict[str, "SavedComponents"] = field(default_factory=dict)

    def relativize_paths(self, folder: Path | None) -> None:
        self._rebase(lambda connector: connector.relativized(folder))

    def resolve_paths(self, folder: Path) -> None:
        self._rebase(lambda connector: connector.resolved(folder))

    def _rebase(self, change: Callable[[SavedConnector], SavedConnector]) -> None:
        self.connectors = list(map(change, self.connectors))
        self.members = {name: replace(member) for name, member in self.members.items()}
        for member in self.members.values():
            member._rebase(change)


def _dump(connector: Connector, key: str) -> dict[str, Any] | None:
    """One setting as JSON, unless it is not data or looks like a credential."""
    try:
        dumped = connector.model_dump(mode="json", include={key}, warnings=False)
        if _holds(connector.model_dump(include={key}, warnings=False), lambda part: isinstance(part, HIDDEN_TYPES)):
            return None
    except (ValueError, TypeError):
        return None
    credentials = split_secrets(_possible_credentials(dumped))[1]
    return dumped if all(map(_HARMLESS_KEY.match, credentials)) else None


def _possible_credentials(value: Any) -> Any:
    """Leave out what is no credential, whatever it is called: a flag, or a `Secret` that is saved by name."""

    def may_be_one(item: Any) -> bool:
        return not (isinstance(item, bool) or is_saved_secret(item))

    if isinstance(value, dict):
        return {key: _possible_credentials(item) for key, item in value.items() if may_be_one(item)}
    if isinstance(value, list):
        return [_possible_credentials(item) for item in value if may_be_one(item)]
    return value


def _holds(value: Any, test: Callable[[Any], bool]) -> bool:
    if test(value):
        return True
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple | set) else ()
    return any(_holds(part, test) for part in parts)


def _whereabouts(address: str | None) -> str:
    return f", which this program has not defined (it was in {address.partition(':')[0]})" if address else ""
