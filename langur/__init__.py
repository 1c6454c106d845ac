"""Langur: LLM agents that plan once, and are consistent, observable and portable."""

from typing import TYPE_CHECKING

from langur.lazy import names_of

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

if TYPE_CHECKING:
    from langur.actions import Action, ActionContext, Untrusted, action
    from langur.agent import Langur
    from langur.budget import Budget
    from langur.connector import Connector
    from langur.secret import Secret
    from langur.session import Result
    from langur.signals import Signal
else:
    __getattr__ = names_of(
        __name__,
        actions="Action ActionContext Untrusted action",
        agent="Langur",
        budget="Budget",
        connector="Connector",
        secret="Secret",
        session="Result",
        signals="Signal",
    )
