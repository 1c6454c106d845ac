"""The built-in connectors. Each is imported when it is first named."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langur.connectors.browser import Browser
    from langur.connectors.desktop import Desktop
    from langur.connectors.llm import LLM
    from langur.connectors.mcp import MCP
    from langur.connectors.memory import Memory
    from langur.connectors.shell import Shell
    from langur.connectors.terminal import Terminal
    from langur.connectors.web import Web
    from langur.connectors.workspace import Workspace

__all__ = [
    "LLM",
    "MCP",
    "Browser",
    "Desktop",
    "Memory",
    "Shell",
    "Terminal",
    "Web",
    "Workspace",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.lower()}"), name)
