"""Libraries that only some features need, loaded on first use."""

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from langur.errors import NotDone


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of Langur's extras, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise NotDone(
            f"This needs {module}, which comes with Langur's {extra!r} extra. Run: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """It names the extra's own packages: a user may have no checkout, and `langur` on PyPI is another project."""
    from importlib.metadata import requires

    lines = (line.replace('"', "'").partition(";") for line in requires("langur") or ())
    packages = [package for package, _, marker in lines if f"extra == '{extra}'" in marker]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
