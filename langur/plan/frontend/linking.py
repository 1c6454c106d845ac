"""Resolve a checked plan's references to the library, so that later passes know what each call does.

Afterwards `json.loads(x)` and `int(x)` call the helpers `%json.loads` and `%int`, however they were imported, and any
other use of the library, such as `math.pi`, is `%library("math.pi")`. Most built-in functions keep their names.
"""

import ast
from collections import Counter
from collections.abc import Collection
from typing import Any

from langur.plan.ast_tools import call, load, refuse, stored_names, walk
from langur.plan.pure.library import LIBRARY, MODULES, PROVIDED, PROVIDED_AS
from langur.plan.pure.members import Namespace, SafeType
from langur.plan.pure.methods import METHOD_SEMANTICS, MUTATORS


def callable_attributes(tree: ast.Module, variables: Collection[str]) -> set[str]:
    """Find the names that `value.name()` can call: methods, and the members of modules that a variable may hold."""
    nodes = walk(tree)
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    held: list[Any] = []
    for node in nodes:
        match node:
            case ast.Name(name) if name not in variables and node not in owners:
                held.append(PROVIDED.get(name))
            case ast.Call(ast.Name("%module"), [ast.Constant(str(name))]):
                held.append(MODULES[name])
    names = set(METHOD_SEMANTICS)
    while held:
        if isinstance(namespace := held.pop(), Namespace):
            names.update(namespace.members)
            held += namespace.members.values()
    return names


def _imported(node: ast.expr) -> str | None:
    match node:
        case ast.Call(ast.Name("%module"), [ast.Constant(str(module))]):
            return module
        case ast.Attribute(ast.Call(ast.Name("%module"), [ast.Constant(str(module))]), member):
            return f"{module}.{member}"
    return None


class Linker(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, variables: Collection[str]) -> None:
        self._imports: dict[str, list[ast.Assign]] = {}
        for node in walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], value) if _imported(value):
                    self._imports.setdefault(name, []).append(node)
        self._full_names = {name: full for name, full in PROVIDED_AS.items() if name not in variables}
        stores = Counter(stored_names(tree))
        for name, imports in self._imports.items():
            full, *others = {_imported(one.value) for one in imports}
            if full and not others and len(imports) == stores[name]:  # it is never anything else
                self._full_names[name] = full
        self._used: set[str] = set()  # the modules and types whose members the plan names
        self._called: set[ast.Attribute] = set()

    def link(self, tree: ast.Module) -> None:
        self.visit(tree)
        for imports in self._imports.values():
            for node in imports:  # a plan that imports `os` for anything but its paths expects what it cannot have
                if _imported(node.value) == "os" and "os" not in self._used:
                    refuse(node, "of `os`, plans have only `os.path`. Files and programs are reached through actions.")

    def visit(self, node: Any) -> Any:
        match node:
            case ast.Assign([ast.Name(name)]) if name in self._full_names:  # an import
                return ast.copy_location(ast.Pass(), node)
            case ast.Call(function) if full := self.resolve(function):
                is_builtin = isinstance(function, ast.Name) and function.id == full
                node.func = ast.Constant(None)
                self.generic_visit(node)
                keep = is_builtin and full != "isinstance" and not isinstance(LIBRARY[full].value, SafeType)
                node.func = function if keep else ast.copy_location(load(f"%{full}"), function)
                return node
            case ast.expr() if full := self.resolve(node):
                return ast.copy_location(call("%library", ast.Constant(full)), node)
            case ast.Call(ast.Attribute() as method):
                self._called.add(method)
            case ast.Attribute(_, name) if name in MUTATORS and node not in self._called:
                refuse(node, f".{name} can only be called directly. For a field, write [{name!r}].")
        return self.generic_visit(node)

    def resolve(self, node: ast.expr) -> str | None:
        """Return the full name of what this is in the library, if anything. Refuse a member that plans lack."""
        match node:
            case ast.Name(name, ast.Load()):
                return self._full_names.get(name)
            case ast.Attribute(owner, name, ast.Load()) if full := self.resolve(owner):
                namespace = LIBRARY[full].value
                if not isinstance(namespace, Namespace):
                    return None
                if not namespace.has(name):
                    refuse(node, f"plans cannot use {full}.{name}.{namespace.hint(name)}")
                self._used.add(full)
                return f"{full}.{name}"
        return _imported(node)
