"""PostgreSQL, through psycopg."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import pairwise
from math import ceil
from time import monotonic
from typing import Any, cast

import psycopg
from psycopg import errors
from psycopg.sql import Literal
from psycopg.types import TypeInfo
from psycopg.types.array import register_array
from psycopg.types.string import TextLoader
from sqlalchemy import Connection, CursorResult, bindparam, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from langur.connectors.sql.backend import Backend, DatabaseOptions, Params, Rows, json_parameter
from langur.connectors.sql.schema import TableDescription
from langur.connectors.sql.statements import TRAILING_IN, Statement
from langur.errors import NotDone

_CLIENT = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000", "application_name": "langur"}
# What SQLAlchemy's text() would take for a parameter, or for an escaped colon, even in a string or a comment.
_COLON = re.compile(r"(?<![:\w\\]):(?=\w+(?![:\w]))|(?<=\\):(?=\w*(?![:\w]))")
_STARTS_CONDITION = re.compile(r"(\(|\b(WHERE|HAVING|WHEN|ON|AND|OR|NOT))\s*$", re.IGNORECASE)
_IS_NULL = re.compile(r"\s+IS\s+(NOT\s+)?NULL\b", re.IGNORECASE)
_MISTAKES = (errors.SyntaxError, errors.UndefinedTable, errors.UndefinedColumn, errors.AmbiguousColumn)
_MISTAKES_OF_TYPE = (errors.UndefinedFunction, errors.GroupingError)  # which a parameter's type may still put right
# A timedelta would turn a month into 30 days, and a range is not data.
_AS_TEXT = [
    "interval",
    *(f"{of}{kind}" for of in ("int4", "int8", "num", "date", "ts", "tstz") for kind in ("range", "multirange")),
]
# psycopg gives an array of the database's own types, such as an enum, as one text.
_OWN_TYPES = """
SELECT typname, oid, typarray, typdelim FROM pg_type WHERE oid >= 16384 AND typtype IN ('b', 'd', 'e') AND typarray > 0
"""
_JSON = [psycopg.postgres.types[name].oid for name in ("json", "jsonb")]
# SQLAlchemy's inspector takes three queries a table, lists what the role cannot read, and drops an extension's types.
_TABLES = """
SELECT c.oid::regclass::text, c.relname, c.oid::regclass::text || '(' || concat_ws(', ', (
    SELECT string_agg(concat_ws(' ',
        quote_ident(attname),
        coalesce(
            (SELECT 'ENUM(' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ')'
             FROM pg_enum WHERE enumtypid = atttypid),
            format_type(atttypid, atttypmod)),
        CASE WHEN attnotnull THEN 'NOT NULL' END,
        CASE WHEN atthasdef OR attidentity <> '' THEN 'DEFAULT' END,
        '/* ' || left(col_description(c.oid, attnum), 200) || ' */'), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
), (
    SELECT string_agg(pg_get_constraintdef(oid, true), ', ' ORDER BY contype DESC, conname)
    FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c')
)) || ')'
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
ORDER BY NOT pg_table_is_visible(c.oid), 1
"""


class PostgresBackend(Backend):
    dialect = "postgres"

    def __init__(self, url: str, options: DatabaseOptions) -> None:
        try:
            given = make_url(url)
        except (ArgumentError, ValueError):
            raise NotDone(
                "The database's URL cannot be read. Write postgresql://user:password@host:5432/name."
            ) from None
        engine = create_engine(
            given.set(drivername="postgresql+psycopg", query={**_CLIENT, **given.query}),
            # A prepared statement outlives a change of its table, and does not pass a pooler such as PgBouncer.
            connect_args={"prepare_threshold": None},
            client_encoding="utf8",
            json_deserializer=partial(json.loads, parse_float=Decimal),
            pool_size=8,
            max_overflow=0,
            pool_timeout=None,  # each holder of a connection is bound by the timeout
            pool_pre_ping=True,
        )
        event.listen(engine, "connect", _add_loaders)
        reader = engine.execution_options(postgresql_readonly=True)
        super().__init__(f"{given.database or ''} at {given.host or 'localhost'}", reader, engine, options)

    def _run(
        self, connection: Connection, statement: Statement, value_sets: Rows, *, prefix: str = "", stream: bool = False
    ) -> CursorResult[Any]:
        sql, value_sets = prefix, _with_json_lists(connection, statement, value_sets)
        empty = {name for name in statement.lists if not value_sets[0][name]}  # with a list, there is only one set
        for (piece, name), (following, _) in pairwise([*statement.pieces, ("", None)]):
            sql += _COLON.sub(r"\\:", piece)
            if name in empty and (found := TRAILING_IN.search(sql)):  # SQLAlchemy's empty set is one of integers
                sql = sql[: found.start()] + (" <> ALL('{}') " if found[1] else " = ANY('{}') ")
            elif name and _IS_NULL.match(following) and _STARTS_CONDITION.search(piece):
                # PostgreSQL can find no type for it there, as in the optional filter `:city IS NULL OR city = :city`.
                flag = f"{name}__is_given"
                value_sets = [values | {flag: None if values[name] is None else True} for values in value_sets]
                sql += f"CAST(:{flag} AS boolean)"
            elif name:
                sql += f":{name} "  # The space lets text() see the parameter in :id::int.
        clause = text(sql).bindparams(*(bindparam(name, expanding=True) for name in sorted(statement.lists - empty)))
        return connection.execute(clause, value_sets, execution_options={"stream_results": stream})

    def _title(self, connection: Connection) -> str:
        return f"PostgreSQL {(connection.dialect.server_version_info or ('',))[0]}"

    def _tables(self, connection: Connection) -> list[TableDescription]:
        return [TableDescription(*row) for row in connection.exec_driver_sql(_TABLES)]

    def _begin(self, connection: Connection, *, write: bool) -> None:
        connection.begin()

    def _set_deadline(self, connection: Connection, deadline: float) -> None:
        milliseconds = max(ceil((deadline - monotonic()) * 1000), 1)
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {milliseconds}")

    def _bind(self, statement: Statement, name: str, value: Any) -> Any:
        has_dicts = isinstance(value, list) and any(isinstance(one, dict) for one in value)
        return json_parameter(name, value) if has_dicts else super()._bind(statement, name, value)

    def _prepare(self, connection: Connection, statement: Statement) -> Statement:
        may_last = not statement.is_of_rows or statement.words & {"set_config", "temp", "temporary"}
        if may_last and connection.engine is self._writer and not connection.connection.is_detached:
            connection.detach()  # or a setting or temporary table would reach whichever call got this connection next
        return statement

    def _commit(self, connection: Connection) -> None:
        super()._commit(connection)
        if connection.connection.is_detached:
            self._writer.dispose()  # the other connections would not know a new type

    def _is_mistake(self, error: DBAPIError, statement: Statement) -> bool:
        return isinstance(error.orig, _MISTAKES if statement.parameters else _MISTAKES + _MISTAKES_OF_TYPE)

    def _is_refusal(self, error: DBAPIError) -> bool:
        return isinstance(error.orig, psycopg.Error) and error.orig.diag.severity_nonlocalized == "ERROR"

    def _message(self, error: Exception) -> str:
        if isinstance(error, DBAPIError) and isinstance(error.orig, psycopg.Error) and error.orig.diag.message_primary:
            parts = error.orig.diag.message_primary, error.orig.diag.message_detail, error.orig.diag.message_hint
            return ". ".join(part.rstrip(".") for part in parts if part)
        return super()._message(error)


def _add_loaders(connection: psycopg.Connection[Any], _: object) -> None:
    for name in _AS_TEXT:
        connection.adapters.register_loader(name, TextLoader)
    with connection.transaction(force_rollback=True):
        for name, oid, array_oid, delimiter in connection.execute(_OWN_TYPES):
            register_array(TypeInfo(name, oid, array_oid, delimiter=delimiter), connection)


def _with_json_lists(connection: Connection, statement: Statement, value_sets: Rows) -> Rows:
    """Write a list as JSON where its place takes JSON. As an array, an empty one is `{}`, which JSON accepts too."""
    lists = {name for values in value_sets for name, value in values.items() if isinstance(value, list)}
    if not (lists := lists - statement.lists):
        return value_sets
    names = _taking_json(connection, statement, value_sets[0], lists)
    return [
        values | {name: json_parameter(name, values[name]) for name in names if isinstance(values[name], list)}
        for values in value_sets
    ]


def _taking_json(connection: Connection, statement: Statement, values: Params, asked: set[str]) -> set[str]:
    """Have PostgreSQL parse the statement, and say which of the parameters that are asked about it takes for JSON."""
    driver = cast(psycopg.Connection[Any], connection.connection.dbapi_connection)
    sql, names = "", []
    with suppress(psycopg.Error), driver.transaction(force_rollback=True):  # running it reports any error
        for (piece, name), (following, _) in pairwise([*statement.pieces, ("", None)]):
            if name is None:
                sql += piece
            elif name in statement.lists or _IS_NULL.match(following):
                sql += f"{piece}(NULL)"
            elif name in asked:
                names.append(name)
                sql += f"{piece} ${len(names)} "
            else:
                sql += f"{piece}({Literal(values[name]).as_string(driver)})"
        driver.pgconn.prepare(b"", sql.encode())
        described = driver.pgconn.describe_prepared(b"")
        return {name for place, name in enumerate(names[: described.nparams]) if described.param_type(place) in _JSON}
    return set()
