"""Secrets: known to plans, models and files by name, and to the actions that they are granted to by value."""

import os
import re
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from langur.data.redaction import MIN_LENGTH, Redactor
from langur.errors import LangurError, NotDone

T = TypeVar("T")


class SecretScope(Redactor):
    """One agent's secrets: those that it was given by name, and every value that must be kept out of its data."""

    def __init__(self, given: Mapping[str, "Secret"]) -> None:
        super().__init__()
        self.given = given

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the scope of the code inside, and of the tasks and threads that it starts."""
        for name, value in _process_credentials.items():
            self.add(name, value)
        token = _scope.set(self)
        try:
            yield
        finally:
            _scope.reset(token)


_scope: ContextVar[SecretScope | None] = ContextVar("secret scope", default=None)
_process_credentials: dict[str, str] = {}
_alive: weakref.WeakSet["Secret"] = weakref.WeakSet()  # for code that belongs to no agent, such as a guard on its own
_alive_lock = threading.Lock()


class Secret:
    """A value that plans, models and saved files know only by name."""

    def __init__(self, name: str, value: str | None = None, *, to: Iterable[str] | str = ()) -> None:
        """Name a secret. As a connector's setting, it is that connector's own.

        Args:
            name: What it is called, and the environment variable that holds it if no value is given.
            value: The value. A saved run then needs it again, and never takes one from the environment.
            to: For an input, the connectors and actions that may have the value.
        """
        if not re.fullmatch(r"[\w.-]{1,100}", name):
            raise LangurError("A secret's first argument is its name, such as 'BANK_PASSWORD'. The value comes second.")
        self.name, self.to = name, (to,) if isinstance(to, str) else tuple(to)
        self.by_value = value is not None
        self._value = self._handled = value
        if value is not None:
            self._note(value)

    @classmethod
    def saved(cls, name: str, *, by_value: bool) -> "Secret":
        """Return the secret that a file names. If it was given by value, it must be given to the agent again.

        Args:
            name: The secret's name.
            by_value: Whether it was first given by value.
        """
        secret = cls(name)
        secret.by_value = by_value
        return secret

    def __repr__(self) -> str:
        return f"Secret({self.name!r})"

    @property
    def available(self) -> bool:
        """Whether its value can be found."""
        return self._find() is not None

    def reveal(self) -> str:
        """Return the value, and have it redacted from the data of the agent that is running."""
        if (value := self._find()) is None:
            if self.by_value:
                raise NotDone(
                    f"The secret {self.name} was given by value, so it is not read from the environment. "
                    f"Pass it again: use=[Secret({self.name!r}, value)]."
                )
            raise NotDone(f"The secret {self.name} has no value. Set that environment variable, or pass the Secret.")
        self._note(value)
        hide(self.name, value)
        return value

    def _find(self) -> str | None:
        if self._value is not None:
            return self._value
        scope = _scope.get()
        if scope and (given := scope.given.get(self.name)) and given._value is not None:
            return given._value
        return None if self.by_value else os.environ.get(self.name) or None

    def _note(self, value: str) -> None:
        if len(value.strip()) < MIN_LENGTH:
            raise LangurError(
                f"The secret {self.name} is shorter than {MIN_LENGTH} characters, so it cannot be kept hidden."
            )
        self._handled = value
        with _alive_lock:
            _alive.add(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        from pydantic_core import core_schema as schema

        def load(fields: dict[str, Any]) -> Secret:
            return cls.saved(fields["$name"], by_value=fields.get("$by_value", False))

        name = schema.typed_dict_field(schema.str_schema())
        by_value = schema.typed_dict_field(schema.bool_schema(), required=False)
        saved = schema.no_info_after_validator_function(
            load, schema.typed_dict_schema({"$name": name, "$by_value": by_value})
        )
        written = schema.plain_serializer_function_ser_schema(_name_only, when_used="json")
        either = schema.union_schema([schema.is_instance_schema(cls), saved])
        return schema.json_or_python_schema(saved, either, serialization=written)


def _name_only(value: Any) -> Any:
    if not isinstance(value, Secret):
        return value
    return {"$name": value.name, "$by_value": True} if value.by_value else {"$name": value.name}


def is_saved_secret(value: Any) -> bool:
    """Whether this is what a `Secret` in a connector's settings is saved as."""
    return isinstance(value, dict) and "$name" in value and value.keys() <= {"$name", "$by_value"}


def reveal(value: "str | Secret") -> str:
    return value.reveal() if isinstance(value, Secret) else value


def hide(name: str, value: str) -> None:
    """Have a value redacted from the data of the agent that is running. A connector calls it in `open`, or later."""
    if scope := _scope.get():
        scope.add(name, value)


def hide_from_all_agents(name: str, value: str) -> None:
    """Have a credential of the process itself, such as a server's token, redacted for every agent."""
    _process_credentials[name] = value


def current_redactor() -> Redactor:
    """Return the running agent's redactor. Outside any agent, return one for all the secrets that exist now."""
    if scope := _scope.get():
        return scope
    with _alive_lock:
        values = [(secret.name, secret._handled or "") for secret in _alive]
    return Redactor([*values, *_process_credentials.items()])


def redact(data: T) -> T:
    """Return data with each secret replaced by its name, also where it is URL-, JSON- or Base64-encoded."""
    return current_redactor().redact(data)


def known_values() -> list[str]:
    """For a connector that must hide secrets where `redact` cannot, such as in a screenshot."""
    return current_redactor().spellings
