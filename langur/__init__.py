"""Langur: LLM agents that plan once, and are consistent, observable and portable."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langur.actions import Action, ActionContext, Untrusted, action
    from langur.agent import Langur
    from langur.budget import Budget
    from langur.connector import Connector
    from langur.secret import Secret
    from langur.session import Result
    from langur.signals import Signal

__all__ = [
    "Action",
    "ActionContext",
    "Budget",
    "Connector",
    "Langur",
    "Result",
    "Secret",
    "Signal",
    "Untrusted",
    "action",
]

# Names load on first use, so that the command line and `langur.guard` start without the planner.
_MODULES = {
    "Langur": "agent",
    "Budget": "budget",
    "Connector": "connector",
    "Result": "session",
    "Secret": "secret",
    "Signal": "signals",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'actions')}"), name)
