"""Public names that load on first use, so that a program pays only for the parts that it needs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def names_of(package: str, **modules: str) -> Callable[[str], Any]:
    """A package's `__getattr__`. Each keyword is one of its modules, with the names that come from there."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load
