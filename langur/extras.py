"""Libraries that only some features need, loaded on first use."""

from importlib import import_module
from types import ModuleType

from langur.errors import NotDone


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of Langur's extras, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise NotDone(
            f"This needs {module}, which comes with Langur's {extra!r} extra. "
            f'In a checkout of Langur, run: pip install ".[{extra}]"'
        ) from error
