"""The words that a program would be given, as far as they can be known without running anything.

A word is a string in which two characters that no real argument holds mark what only a run would tell.
"""

import os
import re
from collections.abc import Iterable, Mapping

import bracex
from tree_sitter import Node

from langur.guard.commands.syntax import text

UNKNOWN = "\0"
# Comes before the likely value of a variable: enough to refuse a command, never enough to trust a path or a program.
LIKELY = "\1"
MAX_WORDS = 1000

# Outside quotes, an expansion may become several words.
_SEVERAL = f"{UNKNOWN} {UNKNOWN}"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def certain(word: str) -> bool:
    return UNKNOWN not in word and LIKELY not in word


def likely(word: str) -> str:
    return word.replace(LIKELY, "")


def show(word: str) -> str:
    """A word as it is quoted in a reason."""
    shown = likely(word).replace(UNKNOWN, "$...")
    return repr(shown if len(shown) <= 80 else shown[:77] + "...")


def expand(nodes: Iterable[Node], variables: Mapping[str, str]) -> list[str]:
    """Remove quotes, and expand braces, `~` and variables."""
    patterns: list[str] = []
    end = -1
    for node in nodes:
        piece = _pattern(node, variables)
        patterns.append(patterns.pop() + piece if node.start_byte == end else piece)
        end = node.end_byte
    words: list[str] = []
    for pattern in patterns:
        for spelling in _braces(pattern):
            words += map(_unescape, re.findall(r"(?:[^\s\\]|\\.?)++", spelling, re.S | re.A) or [""])
        if len(words) > 20 * MAX_WORDS:
            raise OverflowError
    return words


def _braces(pattern: str) -> list[str]:
    braces = re.sub(r"\\.", "", pattern).count("{")
    if not braces:
        return [pattern]
    if braces > 8 or len(pattern) > 1000:
        return [UNKNOWN, UNKNOWN]
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_WORDS)
    except bracex.ExpansionLimitException:
        return [UNKNOWN, UNKNOWN]


def _unescape(word: str) -> str:
    if home := re.match(r"~[\w+-]*(?=/|$)", word):
        folder = os.path.expanduser(home[0])
        word = (UNKNOWN if folder == home[0] else _quote(folder)) + word[home.end() :]
    return re.sub(r"\\(.)", r"\1", word, flags=re.S)


def _quote(literal: str) -> str:
    return re.sub(r"[\s\\{},~]", r"\\\g<0>", literal)


def _pattern(node: Node, variables: Mapping[str, str]) -> str:
    """A node's value, with a backslash before each character that quoting has made plain."""
    source = text(node)
    match node.type:
        case "raw_string":
            return _quote(source[1:-1])
        case "ansi_c_string":
            return _quote(re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _character, source[2:-1], flags=re.S))
        case "string":
            return _quote(_interpolate(node, variables))
        case "simple_expansion" | "expansion":
            value = variables.get(source.strip().strip("${}"))
            return _SEVERAL if value is None else LIKELY + value.replace("\\", "\\\\")
        case "``":
            return ""
        case "process_substitution":
            return "/dev/fd/63"
        case "$" if node.next_sibling and node.next_sibling.start_byte == node.end_byte:
            return "" if text(node.next_sibling).startswith('"') else UNKNOWN
        case "translated_string":
            return _pattern(node.children[-1], variables)
        case "command_substitution":
            return _SEVERAL
        case "arithmetic_expansion":
            return UNKNOWN
    if node.children:
        return "".join(_pattern(child, variables) for child in node.children)
    return source


def _interpolate(string: Node, variables: Mapping[str, str]) -> str:
    source, position, value = string.text or b"", 1, ""
    for child in string.named_children:
        if child.type != "string_content":
            start = child.end_byte - len((child.text or b"").lstrip()) - string.start_byte
            value += unquote(source[position:start].decode()) + _pattern(child, variables).replace(_SEVERAL, UNKNOWN)
            position = child.end_byte - string.start_byte
    return value + unquote(source[position:-1].decode(errors="replace"))


def unquote(literal: str) -> str:
    """Remove the backslashes that double quotes remove."""
    return re.sub(r'\\([$`"\\])', r"\1", literal)


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8) % 256)
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, UNKNOWN)
