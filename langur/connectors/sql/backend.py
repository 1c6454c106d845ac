"""Run statements in bounded transactions. Subclasses supply what each kind of database does in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, ClassVar

from sqlalchemy import Connection, CursorResult, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError, StatementError

from langur.connectors.sql import schema
from langur.connectors.sql.statements import ROW_WRITES, Statement, one_query, split
from langur.data import json_output
from langur.errors import InDoubt, NotDone

Rows = list[dict[str, Any]]
Params = Mapping[str, Any]

MAX_RESULT_BYTES = 256 * 2**20
CHECK_SECONDS = 2
_BATCH = 1000  # rows fetched or written between two looks at the limits


@dataclass(frozen=True)
class DatabaseOptions:
    read_only: bool
    max_rows: int
    timeout: float
    untrusted: bool


class Backend(ABC):
    dialect: ClassVar[str]  # as sqlglot names it
    title: str  # the kind and version, for the planner

    def __init__(self, name: str, reader: Engine, writer: Engine, options: DatabaseOptions) -> None:
        self._name, self._reader, self._writer, self._options = name, reader, writer, options

    def ping(self) -> None:
        with self._transaction(write=False) as (connection, _):
            self.title = self._title(connection)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def overview(self) -> str:
        with self._transaction(write=False) as (connection, _):
            return f"{self.title}\n{schema.overview(self._tables(connection))}"

    def query(self, sql: str, params: Params) -> Rows:
        statement = one_query(sql, self.dialect)
        values = self._values(statement, params)
        with self._transaction(write=False) as (connection, deadline):
            # Streamed, so that a result past the limits is never held whole.
            result = self._run(connection, self._prepare(connection, statement), [values], stream=True)
            return self._convert(connection, statement, self._fetch(result, deadline, self._options.max_rows))

    def execute(self, sql: str, param_sets: Sequence[Params]) -> int | Rows:
        if self._options.read_only:
            raise NotDone("This database is read-only. SQL(read_only=False) allows changes.")
        statements = split(sql, self.dialect)
        changed, returned = 0, Rows()
        with self._transaction(write=True) as (connection, deadline):
            for statement, batch in _batches(statements, param_sets):
                self._keep_to(connection, deadline)
                values = [self._values(statement, params) for params in batch]
                result = self._run(connection, self._prepare(connection, statement), values)
                if statement.returns and result.returns_rows:
                    rows = self._fetch(result, deadline, self._options.max_rows - len(returned))
                    returned += self._convert(connection, statement, rows)
                elif result.returns_rows:
                    result.close()
                else:
                    changed += self._count(result, statement)
            self._commit(connection)
        return returned if any(statement.returns for statement in statements) else changed

    def find_mistake(self, statement: Statement) -> str | None:
        """Have the database compile the statement without running it, and say what it finds wrong."""
        with suppress(NotDone), self._transaction(write=False, seconds=CHECK_SECONDS) as (connection, _):
            try:
                self._prepare(connection, statement)
                self._explain(connection, statement)
            except NotDone as error:
                return str(error)
            except DBAPIError as error:
                if self._is_mistake(error, statement):
                    connection.rollback()
                    return f"{self._message(error)}. {schema.hint(self._tables(connection), statement.words)}"
        return None  # also if the database is busy or down, which the run will report

    @contextmanager
    def _transaction(self, *, write: bool, seconds: float | None = None) -> Iterator[tuple[Connection, float]]:
        """Roll back unless the caller commits. So every error but a lost commit has changed nothing."""
        seconds = seconds or self._options.timeout
        try:
            connection = (self._writer if write else self._reader).connect()
        except SQLAlchemyError as error:
            raise NotDone(f"The database {self._name} cannot be opened: {self._message(error)}.") from None
        deadline = monotonic() + seconds
        try:
            self._begin(connection, write=write)
            self._keep_to(connection, deadline)
            yield connection, deadline
        except (SQLAlchemyError, TimeoutError, OverflowError, UnicodeError) as error:
            if monotonic() >= deadline and self._message(error) != "database is locked":
                cause = f"The SQL was stopped after {seconds:g} seconds, the limit of SQL(timeout=)"
            else:
                cause = f"The SQL failed: {self._message(error)}"
            ending = ". Nothing was changed." if write else "."
            raise NotDone(cause + ending, untrusted=self._options.untrusted) from None
        finally:
            with suppress(SQLAlchemyError):  # a lost connection has nothing left to roll back
                connection.close()

    def _commit(self, connection: Connection) -> None:
        try:
            connection.commit()
        except DBAPIError as error:
            if error.connection_invalidated or not self._is_refusal(error):
                raise InDoubt(f"The database did not confirm the commit: {self._message(error)}.") from None
            raise

    def _keep_to(self, connection: Connection, deadline: float) -> None:
        if monotonic() >= deadline:
            raise TimeoutError
        self._set_deadline(connection, deadline)

    def _fetch(self, result: CursorResult[Any], deadline: float, most: int) -> Rows:
        rows, size = Rows(), 0
        with result:
            columns = list(result.keys())
            if repeated := [name for name in columns if columns.count(name) > 1]:
                raise NotDone(f"The result has two columns named {repeated[0]!r}. Give each its own name with AS.")
            while batch := result.fetchmany(_BATCH):
                rows += [dict(zip(columns, row, strict=True)) for row in batch]
                size += sum(len(cell) for row in batch for cell in row if isinstance(cell, str | bytes))
                if len(rows) > most:
                    raise NotDone(
                        f"The result has more than {self._options.max_rows:,} rows. "
                        "Filter or sum them in SQL, or raise SQL(max_rows=)."
                    )
                if size > MAX_RESULT_BYTES:
                    raise NotDone(f"The result holds more than {MAX_RESULT_BYTES >> 20} MB. Select less.")
                if len(batch) == _BATCH:
                    self._keep_to(result.connection, deadline)
        return rows

    def _values(self, statement: Statement, params: Params) -> dict[str, Any]:
        statement.check_params(params)
        return {
            name: [self._bind(statement, name, item) for item in params[name]]
            if name in statement.lists
            else self._bind(statement, name, params[name])
            for name in statement.parameters
        }

    def _explain(self, connection: Connection, statement: Statement) -> None:
        nulls = {name: [None] if name in statement.lists else None for name in statement.parameters}
        self._run(connection, statement, [nulls], prefix="EXPLAIN ").close()

    def _message(self, error: Exception) -> str:
        """Return the driver's own message, to which SQLAlchemy would add the statement and its values."""
        cause = error.orig if isinstance(error, StatementError) else error
        return " ".join(str(cause).split()).rstrip(".?")

    def _bind(self, statement: Statement, name: str, value: Any) -> Any:
        """Return a parameter's value as the driver takes it."""
        return json_parameter(name, value) if isinstance(value, dict) else value

    def _prepare(self, connection: Connection, statement: Statement) -> Statement:
        """Do what must come before the statement, and return what to send for it."""
        return statement

    def _convert(self, connection: Connection, statement: Statement, rows: Rows) -> Rows:
        return rows

    def _count(self, result: CursorResult[Any], statement: Statement) -> int:
        return max(result.rowcount, 0)

    @abstractmethod
    def _run(
        self, connection: Connection, statement: Statement, value_sets: Rows, *, prefix: str = "", stream: bool = False
    ) -> CursorResult[Any]:
        """Send the statement, once for each set of values."""

    @abstractmethod
    def _title(self, connection: Connection) -> str: ...

    @abstractmethod
    def _tables(self, connection: Connection) -> list[schema.TableDescription]: ...

    @abstractmethod
    def _begin(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def _set_deadline(self, connection: Connection, deadline: float) -> None:
        """Have the database stop the statements that follow at this time, on the monotonic clock."""

    @abstractmethod
    def _is_mistake(self, error: DBAPIError, statement: Statement) -> bool:
        """Tell whether the statement would fail in this way whatever its parameters are."""

    @abstractmethod
    def _is_refusal(self, error: DBAPIError) -> bool:
        """Tell whether this error of a commit means that the database did not commit."""


def json_parameter(name: str, value: Any) -> str:
    """Return a value as JSON text, in which a Decimal is a number."""
    try:
        return json_output.dump(value)
    except ValueError as error:
        raise NotDone(f"The parameter :{name} cannot be sent as JSON: {error}") from None


def _batches(
    statements: Sequence[Statement], param_sets: Sequence[Params]
) -> Iterator[tuple[Statement, Sequence[Params]]]:
    """Send many rows at once where the driver can, and otherwise every statement in turn for each row."""
    first = statements[0]
    at_once = len(statements) == 1 and first.verb in ROW_WRITES and not (first.lists or first.returns)
    size = _BATCH if at_once else 1
    for start in range(0, len(param_sets), size):
        for statement in statements:
            yield statement, param_sets[start : start + size]
