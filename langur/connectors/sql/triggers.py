"""Edit the statements in a SQLite trigger, and make triggers anew."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection
from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql.statements import Statement, cut, items, quoted


class Trigger(NamedTuple):
    name: str
    table: str
    sql: str


def edited(definition: Statement, edit: Callable[[Statement], Statement]) -> str:
    """Return a trigger's definition with its WHEN condition and each statement of its body passed through `edit`."""
    tokens = list(definition.tokens)
    # A column may be named begin, but only the body's BEGIN is followed by a statement.
    begin = next(
        place
        for place, token in enumerate(tokens)
        if token.token_type == TokenType.BEGIN and Statement(definition.source, tuple(tokens[place + 1 :])).is_of_rows
    )
    parts = [(part, "") for part in items(tokens[begin + 1 : -1], TokenType.SEMICOLON)]
    if condition := cut(tokens[:begin], TokenType.WHEN)[1][1:]:
        parts.insert(0, (condition, "SELECT "))
    sql = definition.source
    for part, prefix in reversed(parts):
        exact = edit(Statement.of_sqlite(prefix + definition.text_of(part))).source.removeprefix(prefix)
        sql = sql[: part[0].start] + exact + sql[part[-1].end + 1 :]
    return sql


def recreate(connection: Connection, triggers: Sequence[Trigger], edits: Mapping[str, str]) -> None:
    """Give all the triggers of a table, in the order of their making, which decides the order in which they fire."""
    for trigger in triggers:
        connection.exec_driver_sql(f"DROP TRIGGER main.{quoted(trigger.name)}")
        connection.exec_driver_sql(edits.get(trigger.name, trigger.sql))
