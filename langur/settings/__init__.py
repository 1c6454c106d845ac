"""What an operator chooses for the agents that a command or a server runs, from a TOML file and from flags."""

import os
import tomllib
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from langur.data.secret import Secret
from langur.errors import LangurError, did_you_mean
from langur.guard import Guard, Policy, PostgresGuardStore
from langur.llm import LLMConfig
from langur.runtime.budget import Budget
from langur.settings.connectors import import_components, locate, make_connector, with_secrets
from langur.system.files import home
from langur.system.postgres import is_url, shared

FILE = "langur.toml"
Table = dict[str, Any]


def _server(value: Any) -> Any:
    return value if isinstance(value, dict) else {"server": value}


def _addresses(value: Any) -> Any:
    return with_secrets(value if isinstance(value, list | tuple) else [value])


class Settings(BaseModel):
    """Making one imports, opens and starts nothing. A credential is written `{secret = "NAME"}`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    format: Literal[1] = 1
    model: str | LLMConfig | None = None
    models: dict[str, str | LLMConfig] = {}  # more of them, by name: "think" answers `think`
    system: str | None = None  # standing instructions
    batch_api: bool | None = None
    workspace: str | None = None  # a folder or a URL
    connectors: dict[str, Table] = {}  # by name: `type`, `enable`, `disable` and the connector's own settings
    mcp: dict[str, Annotated[Table, BeforeValidator(_server)]] = {}
    imports: list[str] = []
    secrets: dict[str, list[str]] = {}  # each variable, and the connectors and actions that may have its value
    budget: Budget | None = None
    policies: list[Path] = []
    guard: Path | None = None  # its directory
    repair: Literal["auto", "ask", "off"] | None = None
    store: str | None = None  # a path or a URL
    notify: Annotated[list[str | Secret], BeforeValidator(_addresses), Field(repr=False)] = []  # Apprise URLs
    trust: bool = False  # whether agents that someone else saved get what they ask for
    folder: Path | None = None  # where the relative paths in `connectors` and `mcp` start

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise LangurError(" ".join(map(_explain, error.errors()))) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, *, search: bool = True, **flags: Any) -> Self:
        """The file's settings, or with `search` those of a trusted `langur.toml` here, under the flags.

        A flag that is None is not given. Lists are added to the file's, and tables are merged with its.
        """
        chosen: Table = {}
        if path is not None or (search and os.path.lexists(FILE)):
            file = Path(path or FILE).expanduser().absolute()
            chosen, stamp = _read(file)
            if path is None and (powers := _powers(chosen, file.parent)) and not stamp.exists():
                raise LangurError(
                    f"{file} sets {', '.join(powers)}, and you have not trusted it as it is now. "
                    "Read it, then run `langur trust`."
                )
        flags["imports"] = [locate(name, Path.cwd()) for name in flags.get("imports") or ()]
        if isinstance(flags.get("workspace"), os.PathLike):
            flags["workspace"] = os.fspath(flags["workspace"])
        return cls(**_merged(chosen, flags))

    def components(self, *, classes: bool = True) -> list[Any]:
        """New connectors, with the actions and secrets, for `agent.use`. This imports the user's modules.

        Without `classes`, an imported class is not made with its defaults, so that a saved agent's own settings hold.
        """
        imported, kinds = import_components(self.imports)
        tables = self.connectors | {name: table | {"type": "MCP"} for name, table in self.mcp.items()}
        if self.workspace:
            path = self.workspace if self.folder is None else _anchored(self.workspace, Path.cwd())
            tables["workspace"] = tables.get("workspace", {}) | {"path": path}
        made = [make_connector(name, table, kinds, self.folder, self.workspace) for name, table in tables.items()]
        components = made + imported
        unmade = kinds if classes else []
        for kind in unmade:
            if not any(isinstance(part, kind) for part in components) and not set(kind.__subclasses__()) & set(kinds):
                components.append(make_connector("", {"type": kind.__name__}, kinds, self.folder, self.workspace))
        return components + [Secret(name, to=to) for name, to in self.secrets.items()]

    def options(self) -> dict[str, Any]:
        """Keyword options for `Langur` and `Langur.load`. Each call makes a new guard."""
        models = {name: _model(model) for name, model in self.models.items()}
        more = {"models": models or None, "system": self.system, "batch_api": self.batch_api}
        return {key: value for key, value in more.items() if value is not None} | {
            "llm_config": _model(self.model) if self.model else None,
            "guard": self.make_guard(),
            "budget": self.budget,
            "repair": self.repair,
            "store": self.store_location,
        }

    def make_guard(self) -> Guard:
        """With runs in PostgreSQL, the audit and limits are there too, so that they hold across machines."""
        store = shared(PostgresGuardStore, self.store_location) if is_url(self.store) else None
        return Guard(self.guard_directory, policies=[Policy.from_file(path) for path in self.policies], store=store)

    # Both defaults lie outside the working folder, which plans and cloned repositories can write to.

    @property
    def guard_directory(self) -> Path:
        return self.guard or home() / "guard"

    @property
    def store_location(self) -> str:
        return self.store or str(home() / "runs.db")


def _model(model: str | LLMConfig) -> LLMConfig:
    return LLMConfig.parse(model) if isinstance(model, str) else model


def trust_file(path: str | os.PathLike[str] = FILE) -> list[str]:
    """Let this file, with this content and in this place, be used unnamed. Gives the keys that needed that."""
    file = Path(path).expanduser().absolute()
    chosen, stamp = _read(file)
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()
    return _powers(chosen, file.parent)


def _read(file: Path) -> tuple[Table, Path]:
    """Return what a file sets, with its paths made absolute, and the stamp that exists if it is trusted."""
    folder = file.parent
    try:
        source = file.read_bytes()
        chosen = tomllib.loads(source.decode("utf-8-sig"))
        checked = Settings(**chosen)
    except (OSError, ValueError, LangurError) as error:
        raise LangurError(f"The settings in {file} cannot be used: {getattr(error, 'strerror', error)}") from None
    chosen |= {key: _anchored(chosen[key], folder) for key in ("workspace", "guard", "store") if key in chosen}
    chosen["policies"] = [_anchored(str(path), folder) for path in checked.policies]
    chosen["imports"] = [locate(name, folder) for name in checked.imports]
    chosen["folder"] = _anchored(chosen.get("folder", "."), folder)
    stamp = sha256(os.fsencode(folder.resolve() / file.name) + b"\0" + source).hexdigest()
    return chosen, home() / "trusted" / stamp


def _anchored(location: str, folder: Path) -> str:
    return location if "://" in location else str(folder / Path(location).expanduser())


def _powers(chosen: Table, folder: Path) -> list[str]:
    """List the keys that could run code, reach other files, send data elsewhere or loosen a rule."""
    workspace, root = Path(chosen.get("workspace", "")).resolve(), folder.resolve()
    below = workspace.relative_to(root).parts if workspace.is_relative_to(root) else ()
    harmless = {
        "format": True,
        "budget": True,
        "folder": chosen["folder"] == str(folder),
        "model": _is_hosted_name(chosen.get("model")),
        "models": all(map(_is_hosted_name, chosen.get("models", {}).values())),
        "repair": chosen.get("repair") != "auto",
        "workspace": below and "://" not in chosen.get("workspace", "") and all(part[0] != "." for part in below),
    }
    return [key for key, value in chosen.items() if value and not harmless.get(key)]


def _is_hosted_name(model: Any) -> bool:
    return isinstance(model, str) and model.strip().partition("/")[0] != "local"


def _merged(under: Table, over: Table) -> Table:
    merged = dict(under)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(key), dict):
            merged[key] = _merged(under[key], value)
        elif key in ("imports", "policies") and value is not None:
            merged[key] = [*under.get(key, ()), *value]
        elif value is not None:
            merged[key] = value
    return merged


def _explain(error: Any) -> str:
    place, key = ".".join(map(str, error["loc"])), str(error["loc"][-1])
    if error["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{place}: {error['msg']}."
    parts = {"budget": [one.name for one in fields(Budget)], "model": list(LLMConfig.model_fields)}
    parts["models"] = parts["model"]
    known = parts.get(error["loc"][0], list(Settings.model_fields))
    return f"{place} is not a setting.{did_you_mean(key, known) or ' There are: ' + ', '.join(known) + '.'}"
