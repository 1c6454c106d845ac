"""The files in a guard's directory. grimdall's directory is one too."""

import json
import os
import re
from pathlib import Path
from typing import Any, get_args

from langur.errors import LangurError
from langur.guard.calls import Mode
from langur.guard.policy import Policy
from langur.system.files import write_atomically

STORE = "guard.db"
# Wider than what can be read, since a policy that was passed over would stop nothing.
_POLICY_FILE = re.compile(r"polic(y|ies)\.(toml|json|ya?ml)(\.txt)?", re.IGNORECASE)
_CONFIG = "config.json"


def read_policies(directory: Path) -> list[Policy]:
    try:
        names = sorted(filter(_POLICY_FILE.fullmatch, os.listdir(directory)), reverse=True)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise LangurError(f"The guard's directory {directory} cannot be read: {error.strerror}.") from None
    return [Policy.from_file(directory / name) for name in names]


def check_mode(mode: Any, source: str = "The guard's mode") -> Mode:
    if mode not in get_args(Mode):
        raise LangurError(f"{source} must be 'enforce' or 'audit', not {mode!r}.")
    return mode  # type: ignore[no-any-return]


def read_mode(directory: str | os.PathLike[str]) -> Mode:
    """Return the mode of a guard on this directory that is given none.

    Args:
        directory: The guard's directory.
    """
    path = Path(directory).expanduser() / _CONFIG
    return check_mode(_config(path).get("mode", "enforce"), f"The mode in {path}")


def save_mode(directory: str | os.PathLike[str], mode: Mode) -> None:
    """Set the mode of the guards that are made on this directory from now on. Other settings stay.

    Args:
        directory: The guard's directory.
        mode: "enforce" or "audit".
    """
    path = Path(directory).expanduser() / _CONFIG
    config = _config(path) | {"mode": check_mode(mode)}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, (json.dumps(config, indent=2) + "\n").encode())
    except OSError as error:
        raise LangurError(f"{path} cannot be written: {error.strerror}.") from None


def _config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise LangurError(f"The guard's settings in {path} cannot be read: {error}") from None
    if not isinstance(config, dict):
        raise LangurError(f"The guard's settings in {path} must be a JSON object.")
    return config
