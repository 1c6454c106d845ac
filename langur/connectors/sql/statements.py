"""Split SQL into statements, and find their parameters, by its tokens."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from langur.errors import NotDone, did_you_mean

MAX_CHARACTERS = 200_000
QUERIES = frozenset({"SELECT", "WITH", "VALUES", "TABLE", "("})
ROW_WRITES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"})
_TRANSACTION_CONTROL = frozenset({"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "PREPARE"})
_VERBS = [TokenType[verb] for verb in ("SELECT", "CREATE", *ROW_WRITES)]
_ON = frozenset({"on", "1", "true", "yes"})
TRAILING_IN = re.compile(r"(\bNOT\s+)?IN\s*$", re.IGNORECASE)  # ends the piece before a list parameter
_PARAMETER = re.compile(r"(?<![:\w]):([^\W\d]\w*)")

Tokens = list[Token]


@dataclass(frozen=True, eq=False)
class Statement:
    source: str  # all the statements of the call, which the tokens' positions refer to
    tokens: tuple[Token, ...]

    @staticmethod
    def of_sqlite(sql: str) -> "Statement":
        return split(sql, "sqlite")[0]

    @property
    def sql(self) -> str:
        return self.text_of(self.tokens)

    def text_of(self, tokens: Sequence[Token]) -> str:
        return self.source[tokens[0].start : tokens[-1].end + 1] if tokens else ""

    @property
    def verb(self) -> str:
        return self.tokens[0].text.upper().partition(" ")[0]

    @property
    def is_of_rows(self) -> bool:
        """Whether it reads or writes rows, and leaves the schema alone."""
        return self.verb in QUERIES or self.verb in ROW_WRITES

    @property
    def is_select(self) -> bool:
        """Look past a WITH clause, which may also begin a write."""
        return [token.token_type for token in cut(list(self.tokens), *_VERBS)[1][:1]] == [TokenType.SELECT]

    @cached_property
    def returns(self) -> bool:
        """Whether the rows of a RETURNING clause come out. In a WITH clause, it may only feed another write."""
        return self.has(TokenType.RETURNING) and (self.is_select or any(cut(list(self.tokens), TokenType.RETURNING)[1]))

    @cached_property
    def words(self) -> frozenset[str]:
        """Every name and keyword, in lower case."""
        return frozenset(token.text.lower() for token in self.tokens if token.token_type != TokenType.STRING)

    def has(self, kind: TokenType) -> bool:
        return kind in self._kinds

    @cached_property
    def _kinds(self) -> frozenset[TokenType]:
        return frozenset(token.token_type for token in self.tokens)

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(found[1] for _, found in self._placeholders)

    @cached_property
    def lists(self) -> frozenset[str]:
        """The parameters that follow IN, and take a list."""
        return frozenset(found[1] for before, found in self._placeholders if before.token_type == TokenType.IN)

    @cached_property
    def pieces(self) -> list[tuple[str, str | None]]:
        """The SQL cut at its parameters: each stretch of text, with the name of the parameter that follows it."""
        pieces: list[tuple[str, str | None]] = []
        position = self.tokens[0].start
        for _, found in self._placeholders:
            pieces.append((self.source[position : found.start()], found[1]))
            position = found.end()
        return [*pieces, (self.source[position : self.tokens[-1].end + 1], None)]

    def check_params(self, params: Mapping[str, Any]) -> None:
        if missing := self.parameters - params.keys():
            name = min(missing)
            raise NotDone(f"The SQL has the parameter :{name}, which params lacks.{did_you_mean(name, params)}")
        for name in self.lists:
            if not isinstance(params[name], list | tuple):
                raise NotDone(f"The parameter :{name} follows IN, so it must be a list.")
        for name in self._alone_in_brackets:
            if isinstance(params[name], list | tuple):
                raise NotDone(f"The parameter :{name} is a list. Write IN :{name}, with no brackets.")

    @cached_property
    def _alone_in_brackets(self) -> frozenset[str]:
        """The parameters that are written as in `IN (:ids)`."""
        kinds = [token.token_type for token in self.tokens]
        form = [TokenType.IN, TokenType.L_PAREN, TokenType.COLON]
        return self.parameters & {
            token.text
            for place, token in enumerate(self.tokens)
            if kinds[max(place - 3, 0) : place] == form and kinds[place + 1 : place + 2] == [TokenType.R_PAREN]
        }

    @cached_property
    def _placeholders(self) -> list[tuple[Token, re.Match[str]]]:
        return [
            (before, found)
            for before, token in zip(self.tokens, self.tokens[1:], strict=False)
            if token.token_type == TokenType.COLON and (found := _PARAMETER.match(self.source, token.start))
        ]


@lru_cache(maxsize=128)
def split(sql: str, dialect: str) -> tuple[Statement, ...]:
    """Return the statements, or raise NotDone if there is none or one does not fit in a call's transaction."""
    sql = sql.removeprefix("\ufeff")  # SQLite would pass over it, and run a statement whose verb was not recognized
    if len(sql) > MAX_CHARACTERS:
        raise NotDone(f"The SQL has more than {MAX_CHARACTERS:,} characters. Pass its values in params.")
    if "\0" in sql:
        raise NotDone("The SQL holds a NUL character.")
    try:
        tokens = _tokenizer(dialect)(dialect).tokenize(sql)
    except TokenError:
        raise NotDone("The SQL has a quote or a comment that is not closed.") from None
    statements = tuple(Statement(sql, tuple(group)) for group in _groups(tokens, sql, dialect) if group)
    if not statements:
        raise NotDone("The SQL is empty.")
    for statement in statements:
        if statement.verb in _TRANSACTION_CONTROL:
            raise NotDone(f"Leave out {statement.verb}: each call is one transaction already.")
        if statement.verb == "PRAGMA" and "foreign_keys" in statement.words and not statement.words & _ON:
            raise NotDone("Foreign keys cannot be switched off: SQLite ignores that PRAGMA in a transaction.")
    if statements[-1].verb == "SET":
        raise NotDone("SET lasts for one call only. Put it before the statements that need it, in the same call.")
    return statements


def one_query(sql: str, dialect: str) -> Statement:
    first, *rest = split(sql, dialect)
    if rest or first.verb not in QUERIES:
        raise NotDone("query takes one SELECT. A change needs execute, which SQL(read_only=False) offers.")
    return first


def quoted(name: str) -> str:
    """Quote a name for SQLite, which takes a misspelt name in double quotes for a string, but not one in backticks."""
    return "`" + name.replace("`", "``") + "`"


def cut(tokens: Tokens, *kinds: TokenType) -> tuple[Tokens, Tokens]:
    """Split before the first token of these kinds that is outside all brackets."""
    depth = 0
    for place, token in enumerate(tokens):
        if depth == 0 and token.token_type in kinds:
            return tokens[:place], tokens[place:]
        depth += token.token_type in (TokenType.L_PAREN, TokenType.L_BRACKET)
        depth -= token.token_type in (TokenType.R_PAREN, TokenType.R_BRACKET)
    return tokens, []


def items(tokens: Tokens, separator: TokenType = TokenType.COMMA) -> Iterator[Tokens]:
    while tokens:
        item, rest = cut(tokens, separator)
        yield item
        tokens = rest[1:]


def _groups(tokens: list[Token], sql: str, dialect: str) -> Iterator[list[Token]]:
    group: list[Token] = []
    for token in tokens:
        if token.token_type != TokenType.SEMICOLON:
            group.append(token)
        elif dialect == "sqlite" and group and not sqlite3.complete_statement(sql[group[0].start : token.end + 1]):
            group.append(token)  # it ends a statement in the body of a trigger
        else:
            yield group
            group = []
    yield group


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    """Return a tokenizer that also looks inside statements such as CALL, which sqlglot's own keeps as one string."""
    return type("AllTokens", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})
