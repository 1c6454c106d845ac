"""Check a plan's literal SQL against the schema before anything runs."""

from collections.abc import Mapping
from typing import Any

from sqlglot.tokenizer_core import TokenType

from langur.connectors.sql.backend import Backend
from langur.connectors.sql.statements import QUERIES, Statement, one_query, split
from langur.errors import NotDone

_OBJECTS = (TokenType.TABLE, TokenType.VIEW, TokenType.INDEX)
_START_OF_BODY = (TokenType.L_PAREN, TokenType.ALIAS, TokenType.ON)


class CallChecker:
    """Sees a plan's calls in order. SQL that may depend on an earlier change of the schema is left to the run."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._changed: set[str] = set()  # the tables and views that earlier statements create, alter or drop
        self._anything_changed = False

    def check(self, action: str, literals: Mapping[str, Any]) -> None:
        """Raise ValueError if the call is sure to fail."""
        if action not in ("query", "execute"):  # of a subclass
            return
        if not isinstance(sql := literals.get("sql"), str):
            self._anything_changed |= action == "execute"
            return
        try:
            dialect = self._backend.dialect
            for statement in [one_query(sql, dialect)] if action == "query" else split(sql, dialect):
                if isinstance(params := literals.get("params"), dict):
                    statement.check_params(params)
                self._check(statement)
        except NotDone as error:
            raise ValueError(str(error)) from None

    def _check(self, statement: Statement) -> None:
        if statement.verb in QUERIES and statement.has(TokenType.INTO) and not statement.has(TokenType.INSERT):
            self._anything_changed = True  # SELECT INTO makes a table
        elif not statement.is_of_rows:
            names = _names_defined(statement)
            self._changed |= names
            self._anything_changed |= not names
        elif self._is_unaffected(statement) and (mistake := self._backend.find_mistake(statement)):
            raise ValueError(mistake)

    def _is_unaffected(self, statement: Statement) -> bool:
        return not self._anything_changed and self._changed.isdisjoint(statement.words)


def _names_defined(statement: Statement) -> set[str]:
    """Return the names before the body of a CREATE, ALTER or DROP of a table, view or index, or none for all else."""
    if statement.verb not in ("CREATE", "ALTER", "DROP"):
        return set()
    names, is_object = set(), False
    for token in statement.tokens:
        if token.token_type in _START_OF_BODY:
            break
        if is_object and token.token_type != TokenType.DOT and token.text.upper() not in ("IF", "NOT", "EXISTS"):
            names.add(token.text.lower())
        is_object |= token.token_type in _OBJECTS
    return names
