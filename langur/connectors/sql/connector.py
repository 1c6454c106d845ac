"""The actions that a plan can take on a database."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field, PrivateAttr, field_validator

from langur.actions import Action
from langur.connector import Connector, Stage, action
from langur.connectors.sql.urls import postgres_url, sqlite_file
from langur.data.secret import Secret
from langur.system.extras import require
from langur.system.threads import in_thread

if TYPE_CHECKING:
    from langur.connectors.sql.backend import Backend
    from langur.connectors.sql.checking import CallChecker

_connecting = threading.Lock()


class SQL(Connector):
    """A database. Write each value as :name and pass it in params, as in query("SELECT id FROM t WHERE city = :city
    AND id IN :ids", {"city": city, "ids": [1, 2]}). Never build SQL from data. Filter, join and sum in SQL.
    """

    stateless = True
    model_config = ConfigDict(hide_input_in_errors=True)

    url: Path | str | Secret = Field(default_factory=lambda: Secret("DATABASE_URL"), repr=False)
    """A SQLite or PostgreSQL URL, or the path of a SQLite file. By default, the variable DATABASE_URL."""
    read_only: bool = True
    """With False, `execute` is offered too."""
    max_rows: int = Field(default=100_000, ge=1)
    """A longer result is an error."""
    timeout: float = Field(default=30, gt=0, le=86_400)
    """The seconds after which a call is stopped and rolled back."""
    untrusted: bool = False
    """Whether results count as untrusted data, as they should where the public writes the rows."""

    _backend: "Backend | None" = PrivateAttr(None)
    _checker: "CallChecker | None" = PrivateAttr(None)

    def __init__(self, /, **settings: Any) -> None:
        if isinstance(url := settings.get("url"), str):  # as a path, a SQLite file travels with a saved agent
            settings["url"] = sqlite_file(url) or postgres_url(url)
        super().__init__(**settings)

    @field_validator("url")
    @classmethod
    def _absolute(cls, url: Path | str | Secret) -> Path | str | Secret:
        return url.expanduser().resolve() if isinstance(url, Path) else url

    def actions(self) -> Iterable[Action]:
        return [replace(one, untrusted=self.untrusted or one.untrusted) for one in super().actions()]

    def offers(self, action: Action) -> bool:
        return super().offers(action) and not (self.read_only and action.effect == "write")

    async def open(self) -> None:
        await in_thread(self._connect)

    async def close(self) -> None:
        backend, self._backend, self._checker = self._backend, None, None
        if backend:
            await in_thread(backend.close)

    def overview(self) -> str:
        return self._connect().overview()

    def stage(self) -> Stage:
        from langur.connectors.sql.staging import SQLStage

        return SQLStage(self._connect())

    def check_call(self, action: str, literals: Mapping[str, Any]) -> None:
        backend = self._connect()
        from langur.connectors.sql.checking import CallChecker

        self._checker = self._checker or CallChecker(backend)
        self._checker.check(action, literals)

    @action(effect="read", tags=["read"])
    def query(self, sql: str, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """Run one SELECT. Each row is a dict by column name. Decimal columns give Decimals, and dates ISO text."""
        return self._connect().query(sql, params or {})

    @action(tags=["write"])
    def execute(
        self, sql: str, params: dict[str, Any] | list[dict[str, Any]] | None = None
    ) -> int | list[dict[str, Any]]:
        """Run statements, separated by semicolons, as one transaction; with a list of params, once for each. Returns
        the number of rows changed, or with RETURNING its rows.
        """
        return self._connect().execute(sql, params if isinstance(params, list) else [params or {}])

    def _connect(self) -> "Backend":
        if backend := self._backend:
            return backend
        backend = self._make_backend()
        backend.ping()
        with _connecting:
            self._backend = self._backend or backend
        if self._backend is not backend:
            backend.close()
        return self._backend

    def _make_backend(self) -> "Backend":
        require("sqlalchemy", "sql")
        from langur.connectors.sql.backend import DatabaseOptions

        options = DatabaseOptions(self.read_only, self.max_rows, self.timeout, self.untrusted)
        url = self.url.reveal() if isinstance(self.url, Secret) else self.url
        if file := url if isinstance(url, Path) else sqlite_file(url):
            from langur.connectors.sql.sqlite import SQLiteBackend

            return SQLiteBackend(file.expanduser().resolve(), options)
        url = postgres_url(str(url))
        require("psycopg", "postgres")
        from langur.connectors.sql.postgres import PostgresBackend

        return PostgresBackend(url, options)
