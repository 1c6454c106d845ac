"""Finding what each name in a plan means, and checking every call against its action."""

import ast
from collections.abc import Collection, Mapping
from typing import Any, get_args

from langur.data.schemas import Schema
from langur.data.values import MAX_INT_BITS, to_data
from langur.errors import did_you_mean
from langur.graph.nodes import Effect
from langur.plan.ast_tools import call, dotted, literal, load, refuse, spelled, stored_names
from langur.plan.frontend.linking import Linker, callable_attributes
from langur.plan.frontend.return_types import inline_type_variables, schema_of
from langur.plan.frontend.scopes import check_closures, separate_scopes
from langur.plan.frontend.sites import INTRINSICS, RESERVED, SLEEP, ActionTable, Callee, CallSite, SiteCall
from langur.plan.frontend.syntax import OtherImport, PlanSource
from langur.plan.pure.library import MODULES, PROVIDED
from langur.plan.pure.members import Namespace

_INSTEAD = {
    "print": " Return the answer instead.",
    "open": " Files are reached through actions.",
    "input": " Use ask(question).",
    "getattr": " Use row[name] or row.get(name).",
    "hasattr": " Use `name in row`.",
    "Literal": " Types are only for `returns=`.",
    **{name: f" Write `from {home} import {name}`." for home in reversed(MODULES) for name in MODULES[home].members},
    **{name: f" Write `import {name}`." for name in MODULES},
    "path": "",  # far more often a variable of the plan than `os.path`
    "true": " Write True.",
    "false": " Write False.",
    "null": " Write None.",
}


class Checker(ast.NodeTransformer):
    """Replace each action call with a `SiteCall`, or raise PlanError."""

    def __init__(
        self,
        source: PlanSource,
        table: ActionTable,
        inputs: Collection[str],
        given: set[str],
        types: Mapping[str, Schema],
    ) -> None:
        self._source, self._table, self._inputs, self._types = source, table, inputs, types
        self._type_variables = inline_type_variables(source.tree, types)
        separate_scopes(source.tree)
        self.variables = {*stored_names(source.tree), *given}
        self._linker = Linker(source.tree, self.variables)
        self._methods = callable_attributes(source.tree, self.variables)
        self._bound = set(given)  # the variables that may have a value by now
        self._lambdas = 0
        self._statements: set[ast.AST] = set()  # the expressions whose values are dropped

    def visit_Module(self, node: ast.Module) -> ast.AST:
        for one in self._source.other_imports:
            self._check_import(one)
        self.generic_visit(node)
        self._linker.link(node)
        check_closures(node, self.variables)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if node.value is Ellipsis or isinstance(node.value, complex):
            refuse(node, f"`{ast.unparse(node)}` is not a value that plans have.")
        if isinstance(node.value, int) and node.value.bit_length() > MAX_INT_BITS:
            refuse(node, "this integer is too long.")
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = node.id
        if name.startswith("__") and name.strip("_"):
            refuse(node, "names cannot start with '__'.")
        if isinstance(node.ctx, ast.Store):
            if name in RESERVED:
                refuse(node, f"{name!r} is part of the language. Call the variable something else.")
            self._bound.add(name)
        elif "%" in name or name in self._bound:
            pass
        elif name in self.variables:
            hides = " A variable hides anything else of its name, so rename it." if self._is_known(name) else ""
            refuse(node, f"{name!r} is used before it is assigned.{hides}")
        elif name in RESERVED or name in self._table.actions:
            if name != "inputs":
                refuse(node, f"{name} can only be called directly, as in `[{name}(x) for x in items]`.")
        elif name not in PROVIDED:
            known = [*map(spelled, self._bound), *PROVIDED, *RESERVED, *self._callable_names()]
            refuse(node, f"unknown name {name!r}.{_INSTEAD.get(name) or did_you_mean(name, known)}")
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        node.value = self.visit(node.value)
        node.targets = [self.visit(target) for target in node.targets]
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self._statements.add(node.value)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = node.msg or ast.Constant(self._source.excerpt(node.test))
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.target, ast.Name):
            self.visit(ast.copy_location(load(node.target.id), node))
        return self.generic_visit(node)

    def visit_For(self, node: ast.For) -> ast.AST:
        node.iter = self._iterable(node.iter)
        self._bound.update(stored_names(node))  # a later line may have assigned it on an earlier turn
        iterable, node.iter = node.iter, ast.Constant(None)
        self.generic_visit(node)
        node.iter = iterable
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.iter, node.target = self._iterable(node.iter), self.visit(node.target)
        node.ifs = [self.visit(test) for test in node.ifs]
        return node

    def _visit_out_of_order(self, node: ast.expr) -> ast.AST:
        self._bound.update(stored_names(node))  # `:=` in the condition comes before its use on the left
        return self.generic_visit(node)

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_out_of_order
    visit_IfExp = visit_Dict = _visit_out_of_order

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._lambdas += 1
        self.generic_visit(node)
        self._lambdas -= 1
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if dotted(node.value) == "inputs" and isinstance(node.slice, ast.Constant):
            self._check_input(node, str(node.slice.value))
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute, called: bool = False) -> ast.AST:
        match node:
            case ast.Attribute(
                ast.Call(ast.Name("type"), [value], []) | ast.Attribute(value, "__class__"), "__name__", ast.Load()
            ) if "type" not in self.variables:
                return ast.copy_location(call("%type_name", self.visit(value)), node)
        name, owner = node.attr, dotted(node.value)
        if name.startswith("_"):
            refuse(node, f"names that start with '_' cannot be reached with a dot. For a field, write [{name!r}].")
        if owner == "inputs" and not called:
            self._check_input(node, name)
        full = dotted(node) or ""
        root = full.partition(".")[0]
        if full and root not in self.variables and "%" not in root:
            if full in self._table.actions:
                refuse(node, f"{full} can only be called directly, as in `[{full}(x) for x in items]`.")
            if root not in PROVIDED and root != "inputs":
                self._refuse_unknown_action(node, full)
            provided = PROVIDED.get(owner or "")
            if isinstance(provided, Namespace) and not provided.has(name):
                hint = did_you_mean(name, provided.members) or did_you_mean(full, self._callable_names())
                if owner == "datetime" and MODULES[owner].has(name):
                    hint = f" `datetime` is the class here. Write {name} alone, or `import datetime`."
                refuse(node, f"plans cannot use {full}.{hint}")
        elif called and name not in self._methods:
            hint = did_you_mean(name, self._methods)
            if full in self._table.actions:
                hint = f" The variable {root!r} hides the connector; rename it."
            else:
                self._linker.resolve(node)  # which refuses a module's function in better words
            refuse(node, f"no value has a method {name!r}.{hint}")
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = dotted(node.func) or ""
        if name == "optional":
            inner = self.visit(node.args[0]) if len(node.args) == 1 and not node.keywords else None
            if not isinstance(inner, SiteCall):
                refuse(node, "optional takes exactly one call of an action, as in optional(read(path)).")
            if inner.site.signature.returns == {"type": "null"} and node not in self._statements:
                refuse(
                    node,
                    f"{inner.site.action} gives None when it works, so optional() cannot tell. Use try and except.",
                )
            inner.site.optional = True
            return inner
        if name == "parallel":
            refuse(node, "parallel(items) can only come straight after `in`, as in `for x in parallel(items):`.")
        if found := self._find_action(node, name):
            return self._site_call(node, *found)
        if name in self._types and name not in self.variables and not node.args:  # the result's class makes a record
            node.func = ast.copy_location(load("%dict"), node)
        function = node.func
        node.func = ast.Constant(None)
        checked = self.visit_Attribute(function, True) if isinstance(function, ast.Attribute) else self.visit(function)
        self.generic_visit(node)
        node.func = checked  # type: ignore[assignment]
        return node

    def _iterable(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Call(ast.Name("parallel"), [items], []) if not isinstance(items, ast.Starred):
                return ast.copy_location(call("%parallel", self.visit(items)), node)
            case ast.Call(ast.Name("enumerate"), [ast.Call(ast.Name("parallel"), [items]) as marked, *_]):
                node.args[0], marked.args[0] = items, node
                return self._iterable(marked)
        checked: ast.expr = self.visit(node)
        return checked

    def _find_action(self, node: ast.Call, name: str) -> tuple[str, Callee] | None:
        root = name.partition(".")[0]
        if name in INTRINSICS:
            return name, INTRINSICS[name]
        if root in self.variables or root == "inputs":
            return None
        if name not in self._table.actions:
            options = [] if root in PROVIDED else self._table.bare_names.get(name, [])
            if len(options) > 1:
                refuse(node, f"{name} is ambiguous. Write {' or '.join(sorted(options))}.")
            if not options:
                return ("sleep", SLEEP) if name in ("sleep", "time.sleep") else None
            name = options[0]
        return name, self._table.actions[name]

    def _site_call(self, node: ast.Call, name: str, callee: Callee) -> SiteCall:
        if self._lambdas:
            refuse(node, f"{name} cannot be called inside a lambda. Call it in a comprehension first.")
        text = self._source.excerpt(node)
        purpose = self._source.comment(node) or text
        site = CallSite(
            name, callee, callee.signature, callee.effect, callee.takes_context, node.lineno, text, purpose, {}
        )
        given, named = list(node.args), [pair for keyword in node.keywords for pair in _spread(keyword)]
        spelled_out = self._argument_texts(site, given, named)
        if name in INTRINSICS:
            named = [
                (key, schema_of(value, self._type_variables, self._types) if key == "returns" else value)
                for key, value in named
            ]
            if name == "ask" and len(given) == 2:
                given[1] = schema_of(given[1], self._type_variables, self._types)
        if any(isinstance(value, ast.Starred) for value in given) or any(key is None for key, _ in named):
            self._bind(node, site, [], [(key, value) for key, value in named if key], complete=False)
            site.layout = {"*": 0, "**": 1}
            keywords = [ast.keyword(key, value) for key, value in named]
            arguments: list[ast.expr] = [ast.List(given, ast.Load()), ast.Call(load("%keywords"), [], keywords)]
        else:
            arguments = self._bind(node, site, given, named, complete=True)
        if not set(site.layout) <= set(site.literals):
            site.sources = spelled_out
        if name == "subtask" and (using := site.literals.get("using")) is not None:
            try:
                offerings = self._table.only([using] if isinstance(using, str) else using).everyone()
            except ValueError as error:
                refuse(node, f"using= is wrong: {error}")
            effects = (one.effect for offering in offerings for one in offering.actions.values())
            site.effect = max(effects, key=get_args(Effect).index, default="pure")
        made = ast.copy_location(SiteCall(), node)
        made.args, made.site = [self.visit(argument) for argument in arguments], site
        return made

    def _argument_texts(
        self, site: CallSite, given: list[ast.expr], named: list[tuple[Any, ast.expr]]
    ) -> dict[str, str]:
        """Return each argument as the plan writes it, in the call's order."""
        positional, texts = site.signature.positional, {}
        for place, value in enumerate(given):
            surplus = f"{site.signature.rest or 'argument'}[{place - len(positional)}]"
            name = positional[place] if place < len(positional) else surplus
            texts[f"*{place}" if isinstance(value, ast.Starred) else name] = self._source.excerpt(value)
        return texts | {key or f"**{place}": self._source.excerpt(value) for place, (key, value) in enumerate(named)}

    def _bind(
        self,
        node: ast.Call,
        site: CallSite,
        given: list[ast.expr],
        named: list[tuple[Any, ast.expr]],
        *,
        complete: bool,
    ) -> list[ast.expr]:
        arguments = [*given, *(value for _, value in named)]
        places = list(range(len(given)))
        keys = [(key, place) for place, (key, _) in enumerate(named, len(given))]
        try:
            site.layout = site.signature.bind(places, keys)
            if complete:
                site.signature.require(site.layout)
        except ValueError as error:
            refuse(node, f"{site.action} {error}")
        for key, place in site.layout.items():
            value = arguments[place] if isinstance(place, int) else ast.List([arguments[i] for i in place], ast.Load())
            if isinstance(value, ast.Name | ast.Subscript | ast.Attribute):
                continue
            try:
                site.literals[key] = to_data(literal(value))
            except (ValueError, TypeError, OverflowError):
                continue
            try:
                site.signature.check_literal(key, site.literals[key])
            except ValueError as error:
                refuse(node, f"the argument {key!r} of {site.action} does not fit: {error}.")
        return arguments

    def _check_import(self, imported: OtherImport) -> None:
        """Allow a needless import of a connector or its action, under the name that it has anyway."""
        node, name, module, member = imported
        if not any(module in (full, full.partition(".")[0]) for full in self._table.actions):
            refuse(node, f"there is no module {module!r}. Plans have only: {', '.join(MODULES)}.")
        if member and f"{module}.{member}" not in self._table.actions:
            self._refuse_unknown_action(node, f"{module}.{member}")
            refuse(node, f"{module} is an action, and needs no import.")
        if name != (member or module):
            refuse(node, f"actions need no import, and cannot be renamed. Remove `as {name}`.")

    def _check_input(self, node: ast.AST, name: str) -> None:
        if name not in self._inputs:
            given = f" The inputs are: {', '.join(self._inputs)}." if self._inputs else " No inputs were given."
            refuse(node, f"there is no input {name!r}.{did_you_mean(name, self._inputs) or given}")

    def _refuse_unknown_action(self, node: ast.AST, full: str) -> None:
        root = full.partition(".")[0]
        siblings = [name for name in self._table.actions if name.startswith(f"{root}.")]
        listed = f" There are: {', '.join(siblings[:40])}." if siblings else ""
        if siblings or isinstance(getattr(node, "ctx", None), ast.Load):
            if full in self._table.withheld():
                refuse(node, f"{full} is switched off: its connector is read-only, or does not enable it.{listed}")
            hint = did_you_mean(full, siblings or self._table.actions) or did_you_mean(root, self._bound)
            hint = hint if siblings else _INSTEAD.get(root, hint)
            refuse(node, f"unknown {'action' if siblings else 'name'} {full!r}.{hint or listed}")

    def _is_known(self, name: str) -> bool:
        return name in PROVIDED or any(name == known.partition(".")[0] for known in self._callable_names())

    def _callable_names(self) -> list[str]:
        return [*self._table.actions, *self._table.bare_names]


def _spread(keyword: ast.keyword) -> list[tuple[str | None, ast.expr]]:
    """`**{"from": x}` as the named arguments that it is."""
    match keyword:
        case ast.keyword(None, ast.Dict(keys, values)):
            names = [key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)]
            if len(set(names)) == len(keys):
                return list(zip(names, values, strict=True))
    return [(keyword.arg, keyword.value)]
