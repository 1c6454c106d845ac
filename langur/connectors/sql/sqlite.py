"""SQLite, through the standard library's driver."""

import re
import sqlite3
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any, cast

from sqlalchemy import Connection, CursorResult, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError
from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql import arithmetic, decimals, times
from langur.connectors.sql.backend import MAX_RESULT_BYTES, Backend, DatabaseOptions, Rows
from langur.connectors.sql.exactness import ExactDecimals, driver_of, uses_rows
from langur.connectors.sql.schema import TableDescription
from langur.connectors.sql.statements import Statement, quoted
from langur.errors import NotDone

_STEPS_BETWEEN_CHECKS = 10_000
_TABLES = """
SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name
"""
_DEPENDENTS = """
SELECT t.name FROM sqlite_master t, pragma_foreign_key_list(t.name) k
WHERE t.type = 'table' AND lower(k."table") = lower(?1) AND lower(t.name) != lower(?1)
    AND k.on_delete NOT IN ('NO ACTION', 'RESTRICT')
"""


class SQLiteBackend(Backend):
    dialect = "sqlite"

    def __init__(self, file: Path, options: DatabaseOptions) -> None:
        if options.read_only and not file.is_file():
            raise NotDone(f"There is no database file {file}.")
        self._file = file
        super().__init__(
            str(file), _engine(file, "ro", options.timeout), _engine(file, "rwc", options.timeout), options
        )

    def ping(self) -> None:
        if not self._options.read_only and not self._file.exists():
            with self._transaction(write=True):  # which makes the file
                pass
        super().ping()

    def _run(
        self, connection: Connection, statement: Statement, value_sets: Rows, *, prefix: str = "", stream: bool = False
    ) -> CursorResult[Any]:
        # By position, since SQLite takes quadratic time to bind a long list by name.
        sql, rows = prefix, [list[Any]() for _ in value_sets]
        for piece, name in statement.pieces:
            if name is None:
                sql += piece
                continue
            is_list = name in statement.lists  # then there is only one set of values
            given = [values[name] if is_list else [values[name]] for values in value_sets]
            placeholder = f"({', '.join('?' * len(given[0]))})" if is_list else "?"
            has_times = any(map(times.is_time, chain.from_iterable(given)))
            sql += times.collating(piece, placeholder, is_list=is_list) if has_times else piece + placeholder
            for row, items in zip(rows, given, strict=True):
                row += items
        return connection.exec_driver_sql(sql, [tuple(row) for row in rows])

    def _title(self, connection: Connection) -> str:
        connection.exec_driver_sql("PRAGMA schema_version").close()  # fails unless the file is a database
        return f"SQLite {sqlite3.sqlite_version}"

    def _tables(self, connection: Connection) -> list[TableDescription]:
        quote, tables = connection.dialect.identifier_preparer.quote, []
        for name, kind, source in connection.exec_driver_sql(_TABLES).all():
            definition = "\n".join(line.strip() for line in source.removeprefix("CREATE TABLE ").splitlines())
            if kind == "view":
                try:
                    columns = connection.exec_driver_sql("SELECT name, type FROM pragma_table_info(?)", (name,)).all()
                except DBAPIError:  # a table of the view is gone
                    continue
                listed = ", ".join(f"{quote(column)} {declared}".strip() for column, declared in columns)
                definition = f"{quote(name)}({listed})"
            tables.append(TableDescription(quote(name), name, definition))
        return tables

    def _begin(self, connection: Connection, *, write: bool) -> None:
        # The driver would begin no transaction before CREATE or DROP.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _set_deadline(self, connection: Connection, deadline: float) -> None:
        driver_of(connection).set_progress_handler(lambda: monotonic() >= deadline, _STEPS_BETWEEN_CHECKS)

    def _prepare(self, connection: Connection, statement: Statement) -> Statement:
        if statement.is_of_rows and statement.has(TokenType.IDENTIFIER):
            self._explain(connection, _with_backticks(statement))
        if statement.verb == "DROP" and statement.has(TokenType.TABLE):
            _refuse_cascade(connection, statement.tokens[-1].text)
        exact = self._decimals(connection).use_of(statement).exact if uses_rows(statement) else statement
        if not statement.is_of_rows:
            self._forget_schema(connection)
        elif connection.engine is self._writer:
            self._decimals(connection).install_triggers()
        return exact

    def _commit(self, connection: Connection) -> None:
        self._forget_schema(connection)
        super()._commit(connection)

    def _decimals(self, connection: Connection) -> ExactDecimals:
        if "decimals" not in connection.info:
            connection.info["decimals"] = ExactDecimals(connection, partial(self._explain, connection))
        return cast(ExactDecimals, connection.info["decimals"])

    def _forget_schema(self, connection: Connection) -> None:
        if known := connection.info.pop("decimals", None):
            known.restore_triggers()

    def _convert(self, connection: Connection, statement: Statement, rows: Rows) -> Rows:
        scales = self._decimals(connection).use_of(statement).scales if statement.is_of_rows else ()
        for name, scale in zip(rows[0] if rows else (), scales, strict=False):
            if scale is not None:
                for row in rows:
                    row[name] = decimals.from_sqlite(row[name], scale)
        if rows and (names := list(map(arithmetic.original_name, rows[0]))) != list(rows[0]):
            return [dict(zip(names, row.values(), strict=True)) for row in rows]
        return rows

    def _count(self, result: CursorResult[Any], statement: Statement) -> int:
        if statement.verb == "WITH":  # for which the driver counts nothing
            return int(result.connection.exec_driver_sql("SELECT changes()").scalar_one())
        return super()._count(result, statement)

    def _bind(self, statement: Statement, name: str, value: Any) -> Any:
        match value:
            case Decimal():
                return decimals.to_sqlite(name, value, may_divide=statement.has(TokenType.SLASH))
            case datetime():
                return value.isoformat(" ")  # as SQLite's own functions write it
            case date() | time():
                return value.isoformat()
            case list() | tuple():
                raise NotDone(
                    f"The parameter :{name} is a list. Write IN :{name}, with no brackets, or pass JSON text."
                )
        return super()._bind(statement, name, value)

    def _message(self, error: Exception) -> str:
        message = super()._message(error)
        if re.match(r"CHECK constraint failed: .*[-+*/]", message):
            return f"{message}. SQLite computes a CHECK in floats, so one that adds or multiplies decimals must round"
        if message.startswith("user-defined"):  # all that the driver says of an error in the functions of `decimals`
            return "a value that it sums or rounds is not a number, as '' and '1,50' are not. typeof() finds such rows"
        return message

    def _is_mistake(self, error: DBAPIError, statement: Statement) -> bool:
        return isinstance(error.orig, sqlite3.ProgrammingError) or _code(error) == sqlite3.SQLITE_ERROR

    def _is_refusal(self, error: DBAPIError) -> bool:
        return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CONSTRAINT)


def _engine(file: Path, mode: str, timeout: float) -> Engine:
    return create_engine("sqlite://", creator=partial(_connect, file, mode, timeout), poolclass=NullPool)


def _connect(file: Path, mode: str, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.as_uri()}?mode={mode}", timeout, uri=True, isolation_level=None)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH would reach other files
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES)
    connection.create_collation(times.COLLATION, times.compare)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _code(error: DBAPIError) -> int:
    """Return SQLite's primary result code, or 0 for an error of the driver's own."""
    return int(getattr(error.orig, "sqlite_errorcode", 0)) & 0xFF


def _refuse_cascade(connection: Connection, table: str) -> None:
    """SQLite deletes a table's rows before it drops it, so making a table anew would empty those that refer to it."""
    for name in connection.exec_driver_sql(_DEPENDENTS, (table,)).scalars().all():
        if connection.exec_driver_sql(f"SELECT 1 FROM {quoted(name)}").first():
            raise NotDone(
                f"Dropping {table} would delete or change the rows of {name} that refer to it. "
                f"Use ALTER TABLE, or drop {name} first if it is to go too. Nothing was changed."
            )


def _with_backticks(statement: Statement) -> Statement:
    """Quote the names so that a misspelt one is an error."""
    pieces, position = [], statement.tokens[0].start
    for token in statement.tokens:
        if token.token_type == TokenType.IDENTIFIER:
            pieces += [statement.source[position : token.start], quoted(token.text)]
            position = token.end + 1
    pieces.append(statement.source[position : statement.tokens[-1].end + 1])
    return Statement.of_sqlite("".join(pieces))
