"""Giving every variable a name of its own, and refusing closures whose meaning depends on when they run."""

import ast
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any

from langur.plan.ast_tools import Comprehension, children, refuse, spelled, stored_names, walk
from langur.plan.pure.hidden_names import DECLARED_HELPERS
from langur.plan.pure.library import LIBRARY
from langur.plan.pure.members import semantics_by_name
from langur.plan.pure.methods import MUTATORS
from langur.plan.pure.semantics import UNDECLARED, UNKNOWN_FUNCTION, Consumes, Semantics


def callee(node: ast.AST) -> str | None:
    """The last part of the name that a call calls."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name
    return None


def semantics_of(node: ast.AST, variables: Collection[str]) -> Semantics:
    """Look up what a linked call does. Assume the worst of anything that is not declared."""
    match node:
        case ast.Call(ast.Attribute(_, name)):
            return semantics_by_name(name)
        case ast.Call(ast.Name(name)) if name in DECLARED_HELPERS:
            return DECLARED_HELPERS[name].semantics
        case ast.Call(ast.Name(name)) if name not in variables and name.find("%") <= 0:
            return LIBRARY[name].semantics if name in LIBRARY else UNDECLARED
    return UNKNOWN_FUNCTION


def _evaluated_outside(node: ast.AST) -> list[ast.expr]:
    """The parts of a comprehension or a lambda that are evaluated at once, in the scope around it."""
    if isinstance(node, ast.Lambda):
        return [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    return [node.generators[0].iter] if isinstance(node, Comprehension) else []


def separate_scopes(tree: ast.Module) -> None:
    """Rename the variables of comprehensions and lambdas, so that nothing later needs to know of scopes."""
    numbers = count(1)

    def visit(node: ast.AST, names: dict[str, str]) -> None:
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
            return
        own: list[str] = []
        if isinstance(node, Comprehension):
            own = [name for generator in node.generators for name in stored_names(generator.target)]
        elif isinstance(node, ast.Lambda):
            own = [part.arg for part in children(node.args) if isinstance(part, ast.arg)]
        elif isinstance(node, ast.arg):
            node.arg = names[node.arg]
        for part in _evaluated_outside(node):
            visit(part, names)
            settled.add(part)
        inner = names | {name: f"{name}%{next(numbers)}" for name in own} if own else names
        for child in children(node):
            if child not in settled:
                visit(child, inner)

    settled: set[ast.AST] = set()
    visit(tree, {})


def check_closures(tree: ast.Module, variables: Collection[str]) -> None:
    """A closure gets the values that its variables have when it is made. Python would look them up later."""
    closures = [node for node in walk(tree) if isinstance(node, ast.Lambda | ast.GeneratorExp)]
    if not closures:
        return
    parents = {child: node for node in walk(tree) for child in children(node)}
    uses: dict[tuple[str, type], list[ast.AST]] = defaultdict(list)
    for node in parents:
        if isinstance(node, ast.Name):
            uses[node.id, type(node.ctx)].append(node)

    def around(node: ast.AST) -> list[ast.AST]:
        return [parents[node], *around(parents[node])] if node in parents else []

    def holder(node: ast.AST) -> ast.AST:
        """What receives the closure, past any lazy wrapper."""
        parent = parents[node]
        passes_on = isinstance(parent, ast.keyword) or semantics_of(parent, variables).consumes is Consumes.PASSES_ON
        return holder(parent) if passes_on else parent

    def used_at_once(node: ast.AST) -> bool:
        taker = holder(node)
        return (
            semantics_of(taker, variables).consumes.at_once
            or (isinstance(taker, ast.Call) and taker.func is node)
            or isinstance(taker, ast.Starred | ast.Compare | ast.AugAssign)
            or (isinstance(taker, ast.comprehension) and not isinstance(parents[taker], ast.GeneratorExp))
            or (isinstance(taker, ast.Assign) and all(isinstance(one, ast.Tuple) for one in taker.targets))
        )

    def dies_in(loop: ast.AST, closure: ast.AST) -> bool:
        match taker := holder(closure):
            case ast.Assign([ast.Name(name)]):
                block = parents[taker]
                return all(
                    used_at_once(use) and _place(use) > _place(taker) and block in around(use) and loop in around(use)
                    for use in uses[name, ast.Load]
                )
        return isinstance(taker, ast.For) and taker is not loop

    for closure in closures:
        if isinstance(closure, ast.GeneratorExp) and used_at_once(closure):
            continue
        _check_changes_nothing(closure)
        if used_at_once(closure):
            continue
        statement = next(node for node in around(closure) if isinstance(node, ast.stmt))
        loops = [node for node in around(closure) if isinstance(node, ast.For | Comprehension)]
        parts = set(walk(closure))
        later_parts = parts.difference(*map(walk, _evaluated_outside(closure)))
        for name in sorted({part.id for part in later_parts if isinstance(part, ast.Name)}):
            for binding in uses[name, ast.Store]:
                rebinding = [loop for loop in loops if loop in around(binding)]
                later = _place(binding) >= _place(statement)
                if binding not in parts and (later or not all(dies_in(loop, closure) for loop in rebinding)):
                    refuse(
                        closure,
                        f"{spelled(name)!r} may be assigned after this lambda or generator is made. "
                        "Use a list comprehension, or pass the value as an argument.",
                    )


def _check_changes_nothing(closure: ast.AST) -> None:
    for node in walk(closure):
        changes = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and callee(node) in MUTATORS
        if changes or isinstance(node, ast.NamedExpr):
            refuse(node, "a lambda or a stored generator cannot change anything. Use a `for` loop.")


def _place(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset
