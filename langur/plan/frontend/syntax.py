"""Parsing a plan, and refusing the parts of Python that plans do not have."""

import ast
import io
import tokenize
import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from langur.errors import PlanError
from langur.plan.ast_tools import call, children, dotted, refuse, store, stored_names, walk
from langur.plan.frontend.control_flow import ControlFlow
from langur.plan.pure.library import MODULES, PROVIDED

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 200
_CLOCK = frozenset({"now", "today", "utcnow"})
_SLEEP_IMPORTS = {("time", "time", None), ("sleep", "time", "sleep")}  # `sleep` and `time.sleep` need none

_ALLOWED = (
    *(ast.Module, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.If, ast.For, ast.Break, ast.Continue),
    *(ast.Assert, ast.Return, ast.Pass, ast.Delete, ast.Import, ast.ImportFrom, ast.alias),
    *(ast.While, ast.Try, ast.ExceptHandler, ast.Raise),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.NamedExpr, ast.Lambda, ast.Call),
    *(ast.Dict, ast.Set, ast.List, ast.Tuple, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.JoinedStr, ast.FormattedValue, ast.Constant, ast.Attribute, ast.Subscript, ast.Starred, ast.Name),
    *(ast.Slice, ast.comprehension, ast.keyword, ast.arguments, ast.arg),
)
_INSTEAD: dict[type, str] = {
    ast.FunctionDef: "plans have no `def`. Write the code in place, or use a lambda for pure code.",
    ast.ClassDef: "plans have no `class`. Use a dict.",
    ast.TryStar: "plans have no `except*`. Use `except`.",
    ast.With: "plans have no `with`. Call an action.",
    ast.Await: "plans have no `await`. Just call the action; independent calls overlap by themselves.",
}


class OtherImport(NamedTuple):
    """An import of something that is no module of the library. The checker allows it for a connector."""

    node: ast.AST
    name: str
    module: str
    member: str | None


class PlanSource:
    """A plan's text, and its tree."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise PlanError(f"the plan has more than {MAX_CHARACTERS:,} characters. Use loops, and inputs for data.")
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        try:
            self._lines = self.text.encode().split(b"\n")
            with warnings.catch_warnings(action="ignore"):  # "\d" in a pattern is common and harmless
                tree = ast.parse(self.text)
                _check(tree)
                _check_as_function(tree)
        except SyntaxError as error:
            raise PlanError(f"{error.msg}.", error.lineno) from None
        except ValueError as error:
            raise PlanError(f"the plan is not valid text: {error}.") from None
        self.texts = frozenset(_spelled_texts(tree))
        self.clock_lines = _clock_lines(tree)
        tree = ControlFlow().visit(tree)
        simplify = _Simplify(set(stored_names(tree)))
        self.tree: ast.Module = simplify.generic_visit(tree)  # type: ignore[assignment]
        self.other_imports = simplify.other_imports

    def excerpt(self, node: Any) -> str:
        """A node's text, on one line and cut short."""
        lines = self._lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        text = " ".join(line[:2000].decode(errors="ignore").strip() for line in lines[:50])
        return text if len(text) <= 500 else text[:500] + "…"

    def comment(self, node: Any) -> str | None:
        return self._comments.get(node.lineno) or self._comments.get(node.end_lineno)

    @cached_property
    def _comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        return {token.start[0]: token.string.lstrip("# ").strip() for token in tokens if token.type == tokenize.COMMENT}


def _check(tree: ast.Module) -> None:
    stack: list[tuple[ast.AST, int]] = [(tree, 0)]
    while stack:
        node, depth = stack.pop()
        if not isinstance(node, _ALLOWED):
            refuse(node, _INSTEAD.get(type(node), f"plans have no `{type(node).__name__.lower()}`."))
        if depth > MAX_NESTING:
            refuse(node, f"this is nested more than {MAX_NESTING} deep. Split it into several statements.")
        if isinstance(node, ast.Delete) and not all(isinstance(one, ast.Subscript) for one in node.targets):
            refuse(node, "only an item can be deleted, as in `del row[key]`.")
        if isinstance(node, ast.Try) and node.finalbody:
            refuse(
                node.finalbody[0],
                "plans have no `finally`. Put that code after the `try`, and in a handler that raises.",
            )
        stack += [(child, depth + 1) for child in reversed(children(node))]


def _check_as_function(tree: ast.Module) -> None:
    """Let Python find a stray `break`, a repeated keyword and the like. The result is never run."""
    wrapper: Any = ast.parse("def plan(): pass")
    wrapper.body[0].body += tree.body
    compile(wrapper, "<plan>", "exec", dont_inherit=True)


def _spelled_texts(tree: ast.Module) -> Iterator[str]:
    for node in walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.arg


def _clock_lines(tree: ast.Module) -> Collection[int]:
    """Find the statements that may read the clock. If a function that does so is passed around, any may."""
    lines: set[int] = set()
    for statement in walk(tree):
        if not isinstance(statement, ast.stmt):
            continue
        own = [part for child in children(statement) if isinstance(child, ast.expr) for part in walk(child)]
        readers = [part for part in own if isinstance(part, ast.Attribute) and part.attr in _CLOCK]
        if readers:
            called = {part.func for part in own if isinstance(part, ast.Call)}
            passed = [one for one in readers if one not in called and dotted(one.value) != "inputs"]
            if passed or any(isinstance(part, ast.Lambda | ast.GeneratorExp) for part in own):
                return range(MAX_CHARACTERS)
            lines.add(statement.lineno)
    return lines


def input_names(text: str) -> set[str]:
    """Return the inputs that a plan reads by name."""
    try:
        nodes = walk(PlanSource(text).tree)
    except (PlanError, RecursionError):
        return set()
    names = []
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name("inputs"), "get"), [ast.Constant(name), *_]):
                names.append(name)
            case ast.Subscript(ast.Name("inputs"), ast.Constant(name)):
                names.append(name)
            case ast.Attribute(ast.Name("inputs"), name) if not hasattr(dict, name):
                names.append(name)
    return set(map(str, names))


class _Simplify(ast.NodeTransformer):
    """Leave only plain assignments where there were imports and annotations."""

    def __init__(self, variables: set[str]) -> None:
        self._variables = variables
        self.other_imports: list[OtherImport] = []

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.AnnAssign(target, _, value):
                return ast.copy_location(ast.Assign([target], value) if value else ast.Pass(), node)
            case ast.Import(names):
                made = [self._import(node, one) for one in names]
            case ast.ImportFrom(module, names):
                made = [self._bind(node, one.asname or one.name, module or ".", one.name) for one in names]
            case _:
                return node if isinstance(node, ast.expr) else self.generic_visit(node)
        return [ast.fix_missing_locations(ast.copy_location(one, node)) for one in made]

    def _import(self, node: ast.AST, alias: ast.alias) -> ast.stmt:
        if alias.asname or alias.name not in MODULES:
            return self._bind(node, alias.asname or alias.name, alias.name)
        package = alias.name.partition(".")[0]  # `import a.b` binds `a`
        return self._bind(node, package, package)

    def _bind(self, node: ast.AST, name: str, module: str, member: str | None = None) -> ast.stmt:
        if module == "typing" or (name, module, member) in _SLEEP_IMPORTS:
            return ast.Pass()
        if module not in MODULES:
            self.other_imports.append(OtherImport(node, name, module, member))
            return ast.Pass()
        members = MODULES[module].members
        if member and member not in members:
            refuse(node, f"plans cannot use {module}.{member}.{MODULES[module].hint(member)}")
        if PROVIDED.get(name) is (members[member] if member else MODULES[module]) and name not in self._variables:
            return ast.Pass()
        self._variables.add(name)
        value = call("%module", ast.Constant(module))
        return ast.Assign([store(name)], ast.Attribute(value, member, ast.Load()) if member else value)
