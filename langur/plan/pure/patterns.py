"""`re` for plans: the same syntax, run by the `regex` package, whose matching can be cut short."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import regex

from langur.plan.pure.bounds import MAX_BYTES, LimitReached, check_size, meter, metered
from langur.plan.pure.semantics import BUILDS, PLAIN, REGROUPS, Consumes, Gives, Lazy, Semantics, declare

MAX_REPEATS = 100_000
FLAGS = ("I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL", "X", "VERBOSE", "A", "ASCII", "U", "UNICODE")
_PIECES = re.compile(r"\\N\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{(\d+)(?:,\d*)?\}|\{,\d*\}|.", re.DOTALL)
_ASCII_GROUP = re.compile(r"\(\?[imsx]*a[imsx-]*:")
# What `re` has in these classes. `regex` follows Unicode's own lists, where "²" is no word character and an accent is.
_FOR_ASCII_TEXT = {"\\s": r"\s\x1c-\x1f"}
_FOR_ANY_TEXT = _FOR_ASCII_TEXT | {"\\w": r"\p{L}\p{N}_"}


def _unrolled(pattern: str) -> int:
    """How many pieces the pattern has once `regex` has written out each `{n}`."""
    sizes, last = [0], 0
    for piece in _PIECES.finditer(pattern):
        if piece[0] == "(":
            sizes.append(0)
            continue
        if piece[1]:
            sizes[-1] -= last
            last *= max(1, int(piece[1]))
        else:
            last = sizes.pop() if piece[0] == ")" and sizes[1:] else 1
        sizes[-1] += last
    return sum(sizes)


def _translated(pattern: str, classes: dict[str, str]) -> str:
    """Rewrite a pattern so that `regex` reads it as `re` does, with these members for the classes that differ."""

    def one(piece: str) -> str:
        if piece == "{":  # which `regex` takes for fuzzy matching
            return "\\{"
        if piece[0] == "[":
            return _translated_set(piece, classes)
        if piece.lower() in classes:
            return f"[{'^' if piece.isupper() else ''}{classes[piece.lower()]}]"
        if piece.lower() == "\\b" and (word := classes.get("\\w")):
            same, other = ("!", "=") if piece == "\\b" else ("=", "!")
            return f"(?:(?<=[{word}])(?{same}[{word}])|(?<![{word}])(?{other}[{word}]))"
        return piece

    return _PIECES.sub(lambda found: one(found[0]), pattern)


def _translated_set(piece: str, classes: dict[str, str]) -> str:
    if len(piece) == 1:  # in a comment
        return piece
    is_negated = piece[1] == "^"
    members, complements = "", []
    for member in re.findall(r"\\.|.", piece[2 if is_negated else 1 : -1], re.DOTALL):
        if member.isupper() and member.lower() in classes:  # such as \W, which has no spelling inside a set
            complements.append(f"[^{classes[member.lower()]}]")
        else:  # `regex` would take [:alpha:] for a class
            members += f"\\{member}" if member in "[]^" else classes.get(member, member)
    if not complements:
        return f"[{'^' if is_negated else ''}{members}]"
    either = "|".join([f"[{members}]", *complements] if members else complements)
    return f"(?:(?!{either})(?s:.))" if is_negated else f"(?:(?={either})(?s:.))"


def _searching(name: str) -> Callable[..., Any]:
    def search(self: "Pattern", string: str, pos: int | None = None, endpos: int | None = None) -> Any:
        return self._call(name, string, string, pos, endpos)

    return search


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        if _unrolled(pattern) > MAX_REPEATS:
            raise LimitReached(f"a pattern has more than {MAX_REPEATS:,} parts")
        self._checked = re.compile(pattern, flags & ~re.DEBUG)  # refuse what `re` refuses, in its words
        self._flags, self.pattern, self.groups = flags, pattern, self._checked.groups
        self._for_ascii = self._compile(_FOR_ASCII_TEXT)

    def _compile(self, classes: dict[str, str]) -> Any:
        if self._checked.flags & re.ASCII or _ASCII_GROUP.search(self.pattern):
            classes = {}
        chosen = {getattr(regex, name) for name in FLAGS if self._flags & getattr(re, name)}
        return regex.compile(_translated(self.pattern, classes), sum(chosen) | regex.VERSION0)

    @cached_property
    def _for_any(self) -> Any:
        return self._compile(_FOR_ANY_TEXT)

    def _call(self, name: str, string: Any, *arguments: Any) -> Any:
        """Call a method of `regex`'s pattern, for as long as a search of this text may take."""
        if not isinstance(string, str):
            raise TypeError(f"a pattern can only search text, not {type(string).__name__}")
        meter.get().tick()
        compiled = self._for_ascii if string.isascii() else self._for_any
        try:
            found = getattr(compiled, name)(*arguments, timeout=1 + len(string) / 1e7)
            return list(metered(found)) if name == "finditer" else found
        except TimeoutError:
            raise LimitReached("a regular expression backtracks without end; make it more specific") from None

    def __repr__(self) -> str:
        return repr(self._checked)

    search, match, fullmatch, findall = map(_searching, ("search", "match", "fullmatch", "findall"))

    def finditer(self, string: str, *span: int) -> Iterator[Any]:
        return metered(self._call("finditer", string, string, *span))

    def split(self, string: str, maxsplit: int = 0) -> Any:
        return self._call("split", string, string, maxsplit)

    def subn(self, repl: Any, string: str, count: int = 0) -> Any:
        if isinstance(repl, str) and "\\" in repl:
            self._checked.sub(repl, "")  # which refuses escapes that `regex` would take, as in "C:\\x64"
        if callable(repl) or (isinstance(string, str) and len(repl) * len(string) > MAX_BYTES):
            repl = _measuring(repl)
        return self._call("subn", string, repl, string, count)

    def sub(self, repl: Any, string: str, count: int = 0) -> Any:
        return self.subn(repl, string, count)[0]


def _measuring(repl: Any) -> Callable[[Any], Any]:
    size = 0

    def replacement(match: Any) -> Any:
        nonlocal size
        new = repl(match) if callable(repl) else match.expand(repl)
        size += len(new or "")
        check_size(size)
        return new

    return replacement


@lru_cache(maxsize=256)
def _pattern(pattern: str | Pattern, flags: int = 0) -> Pattern:
    return pattern if isinstance(pattern, Pattern) else Pattern(pattern, flags)


def _finding(find: Callable[..., Any]) -> Callable[..., Any]:
    return lambda pattern, string, flags=0: find(_pattern(pattern, flags), string)


def _replacing(replace: Callable[..., Any]) -> Callable[..., Any]:
    return lambda pattern, repl, string, count=0, flags=0: replace(_pattern(pattern, flags), repl, string, count)


FINDS_ALL = Semantics(Gives.FRESH, lazy=Lazy.ITERATOR)
REPLACES = Semantics(Gives.NOTHING, consumes=Consumes.AT_ONCE)
DECLARED = (
    declare(
        PLAIN,
        compile=_pattern,
        escape=re.escape,
        search=_finding(Pattern.search),
        match=_finding(Pattern.match),
        fullmatch=_finding(Pattern.fullmatch),
        **{name: int(getattr(re, name)) for name in FLAGS},
    )
    | declare(
        BUILDS,
        findall=_finding(Pattern.findall),
        split=lambda pattern, string, maxsplit=0, flags=0: _pattern(pattern, flags).split(string, maxsplit),
    )
    | declare(FINDS_ALL, finditer=_finding(Pattern.finditer))
    | declare(REPLACES, sub=_replacing(Pattern.sub), subn=_replacing(Pattern.subn))
    | declare(REGROUPS, error=re.error)
)
