"""From a plan's text to its program."""

import ast
from collections import Counter
from collections.abc import Collection, Mapping
from copy import deepcopy
from itertools import count

from langur.data.schemas import Schema
from langur.data.texts import digest, is_small
from langur.errors import PlanError
from langur.plan.ast_tools import call, children, literal, load, store, stored_names, unsupported, walk
from langur.plan.compiler.aliases import AliasAnalysis
from langur.plan.compiler.instructions import (
    GATES,
    Block,
    Compute,
    DeferredBlock,
    Effects,
    Exit,
    For,
    Handler,
    If,
    Invoke,
    Jump,
    ListAppend,
    ListBuild,
    Operand,
    Program,
    Try,
)
from langur.plan.compiler.lowering import Branch, Loop, Lowering, listed
from langur.plan.compiler.placeholders import PLACEHOLDER_HELPERS, PlaceholderChecks
from langur.plan.frontend.checker import Checker
from langur.plan.frontend.sites import TRUSTED_INPUTS, ActionTable, CallSite, SiteCall
from langur.plan.frontend.syntax import PlanSource
from langur.plan.pure.code import compile_pure
from langur.plan.pure.hidden_names import HELPERS
from langur.plan.pure.library import PROVIDED

_EXITS: dict[type, Exit] = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue"}


def compile_plan(
    text: str,
    table: ActionTable,
    inputs: Collection[str] = (),
    *,
    untrusted: Collection[str] = (),
    has_data: bool = False,
    has_secrets: bool = False,
    types: Mapping[str, Schema] | None = None,
) -> Program:
    """Compile a plan. Raise PlanError, with the line and a hint, for anything that cannot keep Python's meaning."""
    given = {"inputs", "data"} if has_data else {"inputs", TRUSTED_INPUTS}
    try:
        source = PlanSource(text)
        checker = Checker(source, table, inputs, given, types or {})
        tree = checker.visit(source.tree)
        if untrusted:
            _mark_trusted_inputs(tree, set(inputs) - set(untrusted))
        lowered = Lowering(tree, checker.variables).block
        compiler = _Compiler(lowered, given, source.clock_lines, has_secrets=has_secrets)
        body = compiler.block(lowered)
    except (RecursionError, MemoryError):
        raise PlanError("the plan is nested too deeply. Split it into several statements.") from None
    builtins = {name: value for name, value in PROVIDED.items() if name not in checker.variables} | HELPERS
    builtins |= PLACEHOLDER_HELPERS
    shape = digest([source.text, [(site.action, site.effect) for site in compiler.sites]])
    return Program(
        source.text, body, Effects.of(one.effects for one in body), compiler.sites, builtins, source.texts, shape
    )


def _mark_trusted_inputs(tree: ast.AST, trusted: set[str]) -> None:
    """Read the trusted inputs through a variable of their own, so that the untrusted ones do not taint them."""
    for node in walk(tree):
        match node:
            case ast.Attribute(ast.Name("inputs") as owner, name) if name in trusted and not hasattr(dict, name):
                owner.id = TRUSTED_INPUTS
            case ast.Subscript(ast.Name("inputs") as owner, ast.Constant(key)) if key in trusted:
                owner.id = TRUSTED_INPUTS


def _names(node: ast.AST) -> tuple[list[str], set[str]]:
    """The names that are loaded, and the variables that are stored, leaving out those of comprehensions."""
    loaded, stored, local = [], set(), set()
    for part in walk(node):
        if type(part) is ast.Name and isinstance(part.ctx, ast.Store):
            stored.add(part.id)
        elif type(part) is ast.Name:
            loaded.append(part.id)
        elif type(part) is ast.AugAssign:
            loaded += stored_names(part.target)
        elif type(part) is ast.comprehension:
            local.update(stored_names(part.target))
    return loaded, stored - local


def _needed(block: list[ast.stmt], assigned: set[str]) -> set[str]:
    """The names whose earlier values a block may look at."""
    needed: set[str] = set()
    assigned = set(assigned)
    for node in block:
        if isinstance(node, ast.For):
            needed |= {*_names(node.iter)[0], *_names(node.target)[0]} - assigned
            needed |= _needed(node.body, assigned | _names(node.target)[1])
        elif isinstance(node, ast.If):
            needed |= (
                set(_names(node.test)[0]) - assigned | _needed(node.body, assigned) | _needed(node.orelse, assigned)
            )
        else:
            needed |= set(_names(node)[0]) - assigned
            if isinstance(node, ast.Assign):
                assigned.update(name for target in node.targets for name in _names(target)[1])
    return needed


def _mark_shared(block: Block, loop: int, inside: Effects, carried: set[str]) -> None:
    """Find the code in a parallel loop that works on what earlier items left: `carried`, or an outer object."""
    for one in block:
        outer_object = any(
            inside.heap[region].changes and (access.through is None or access.through not in inside.stores)
            for region, access in one.effects.heap.items()
        )
        is_pure = isinstance(one, Compute) or (isinstance(one, DeferredBlock) and not one.effects.calls)
        if is_pure and not one.effects.exits and (outer_object or one.effects.reads & carried):
            one.shared_in = loop
            carried |= one.effects.stores
        else:
            _mark_shared([part for inner in one.blocks for part in inner], loop, inside, carried)


def _fill_empty_blocks(node: ast.AST) -> None:
    for part in walk(node):
        if isinstance(part, ast.If | ast.For | ast.Try | ast.ExceptHandler) and not part.body:
            part.body.append(ast.Pass())


class _Compiler:
    def __init__(
        self, block: list[ast.stmt], given: set[str], clock_lines: Collection[int], *, has_secrets: bool
    ) -> None:
        self._clock_lines, self._has_secrets = clock_lines, has_secrets
        loaded, stored = _names(tree := ast.Module(block, []))
        self._loads = Counter(loaded)
        answers = (node.value for node in walk(tree) if type(node) is ast.Return)
        self._returns = Counter(answer.id for answer in answers if type(answer) is ast.Name)
        self._variables = stored | given
        self._aliases = AliasAnalysis(block, self._variables, given)
        self._numbers = count()
        self._ids: Counter[str] = Counter()
        self._prefix = ""
        self.sites: list[CallSite] = []

    def block(self, statements: list[ast.stmt]) -> Block:
        block: Block = []
        for statement in statements:
            self._statement(statement, block)
        return block

    def _statement(self, node: ast.stmt, block: Block) -> None:
        match node:
            case ast.Assign([ast.Name(target)], SiteCall() as value):
                self._invoke(value, target, block)
            case ast.Assign(_, ast.Call(ast.Name("%keep"), [ast.Name(chain), ast.Name(item)])):
                block.append(ListAppend(next(self._numbers), node.lineno, Effects({chain, item}, {chain}), chain, item))
            case ast.Assign([ast.Name(target)], ast.Call(ast.Name("%gather"), [ast.Name(chain)])):
                block.append(ListBuild(next(self._numbers), node.lineno, Effects({chain}, {target}), chain, target))
            case Branch():
                self._defer([self._if(node)], [node], block)
            case Loop():
                self._defer([self._for(node)], [node], block)
            case ast.Try():
                self._defer([self._try(node)], [node], block)
            case ast.Return() | ast.Break() | ast.Continue():
                kind = _EXITS[type(node)]
                (returned,) = children(node) or [ast.Constant(None)]
                operand = self._operand(returned, node.lineno, block, copied=True)
                effects = Effects({operand.variable} if operand.variable else set(), exits={kind})
                block.append(Jump(next(self._numbers), node.lineno, effects, kind, operand))
            case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Delete() | ast.For() | ast.Raise():
                block.append(self._compute(node))
            case _:
                raise unsupported(node)

    def _compute(self, node: ast.stmt) -> Compute:
        loaded, stores = _names(node)
        effects = Effects(_needed([node], set()) & self._variables, stores, self._aliases.footprint(node))
        for region, access in effects.heap.items():
            reassigned = access.through in stores and not isinstance(node, ast.AugAssign)
            if reassigned or access.through not in effects.reads:
                effects.heap[region] = access._replace(through=None)
        parts = walk(node)
        if "%fail" in loaded or any(isinstance(part, ast.Raise) for part in parts):
            effects.exits.add("raise")
        if self._clock_lines:
            effects.reads_clock = any(
                isinstance(one, ast.stmt) and getattr(one, "lineno", 0) in self._clock_lines for one in parts
            )
        if isinstance(node, ast.For):
            _fill_empty_blocks(node)
            if any(isinstance(part, ast.Return) for part in walk(node)):
                effects.exits.add("return")
        may_be_slow = any(isinstance(part, ast.For | ast.comprehension | ast.Lambda) for part in parts)
        code = compile_pure(PlaceholderChecks().visit(deepcopy(node)) if self._has_secrets else node)
        return Compute(next(self._numbers), node.lineno, effects, node, code, may_be_slow)

    def _operand(self, node: ast.AST, line: int, block: Block, *, copied: bool = False) -> Operand:
        """A value that may still change is copied at its place in the plan, not when its step starts."""
        if isinstance(node, ast.List):  # surplus arguments, such as a think's data: each waits only for its own object
            parts = [self._operand(part, line, block) for part in node.elts]
            value: ast.expr = listed(
                *(load(part.variable) if part.variable else ast.Constant(part.constant) for part in parts)
            )
        elif isinstance(node, ast.Name):
            value = call("%snapshot", load(node.id))
            if not copied and not self._aliases.footprint(ast.Expr(value)):
                return Operand(node.id)
        else:
            return Operand(None, literal(node))
        self._variables.add(name := f"%copy{next(self._numbers)}")
        block.append(self._compute(ast.Assign([store(name)], value, lineno=line)))
        return Operand(name)

    def _id(self, label: str) -> str:
        self._ids[name := self._prefix + label] += 1
        return name if self._ids[name] == 1 else f"{name}#{self._ids[name]}"

    def _invoke(self, node: SiteCall, target: str, block: Block) -> None:
        site = node.site
        site.id = self._id(site.action.rpartition(".")[2] if "%" in target else target)
        site.result_used &= self._loads[target] > 0
        site.only_returned = self._loads[target] == self._returns[target]
        self.sites.append(site)
        operands = {
            key: self._operand(value, site.line, block) for key, value in zip(site.layout, node.args, strict=True)
        }
        writes = site.effect == "write"
        variables = tuple((key, operand.variable) for key, operand in operands.items() if operand.variable)
        constants = {key: operand.constant for key, operand in operands.items()}
        reads, flat = {name for _, name in variables}, all(map(is_small, constants.values()))
        effects = Effects(reads, {target}, calls=True, writes=writes, waits_for_all=writes or site.waits_for_all)
        if site.intrinsic == "sleep":
            effects.exits.add("sleep")
        block.append(
            Invoke(
                next(self._numbers),
                site.line,
                effects,
                site,
                constants,
                variables,
                flat,
                target,
                self._aliases.changes_result(node),
            )
        )

    def _if(self, node: Branch) -> If:
        number, name, (test,) = (
            next(self._numbers),
            self._id("assert" if node.asserts else "if"),
            _names(node.test)[0],
        )
        body, orelse = self.block(node.body), self.block(node.orelse)
        effects = Effects.of([Effects({test}), *(one.effects for one in body + orelse)])
        return If(number, node.lineno, effects, name, test, body, orelse)

    def _try(self, node: ast.Try) -> Try:
        number, name, body = next(self._numbers), self._id("try"), self.block(node.body)
        handlers = []
        for handler in node.handlers:
            assert handler.name and handler.type
            self._variables |= {handler.name, matches := f"%matches{next(self._numbers)}"}
            test = ast.Assign(
                [store(matches)], call("%matches", load(handler.name), handler.type), lineno=handler.lineno
            )
            handlers.append(Handler(handler.name, self._compute(test), matches, self.block(handler.body)))
        made = Try(number, node.lineno, Effects(), name, body, handlers, self.block(node.orelse))
        made.effects = Effects.of(one.effects for block in made.blocks for one in block)
        return made

    def _for(self, node: Loop) -> For:
        number, name = next(self._numbers), self._id(node.label) + "[*]"
        (items,), (target,) = _names(node.iter)[0], stored_names(node.target)
        outer, self._prefix = self._prefix, name + "."
        parts = [self.block([statement]) for statement in node.body]
        self._prefix = outer
        # The next item waits for whatever could end the loop. The rest of this item is deferred.
        ending = set() if node.parallel else {"break", "return", *GATES}
        cut = max((i + 1 for i, part in enumerate(parts) if any(one.effects.exits & ending for one in part)), default=0)
        body, rest = ([one for part in half for one in part] for half in (parts[:cut], parts[cut:]))
        if any(one.effects.exits for one in rest):
            self._defer(rest, node.body[cut:], body, catches="continue")
        else:
            body += rest
        if node.parallel:
            inside = Effects.of(one.effects for one in body)
            _mark_shared(body, number, inside, _needed(node.body, {target}) & inside.stores)
        next_item = self._aliases.footprint(node)
        effects = Effects.of([Effects({items}, {target}, next_item), *(one.effects for one in body)])
        effects.exits -= {"break", "continue"}
        return For(number, node.lineno, effects, name, items, target, body, node.parallel, next_item, node.is_while)

    def _defer(self, body: Block, nodes: list[ast.stmt], block: Block, catches: Exit | None = None) -> None:
        effects = Effects.of(one.effects for one in body)
        effects.exits -= {catches}
        if effects.exits - GATES:
            block += body
            return
        inside = Counter(_names(ast.Module(nodes, []))[0])
        exports = [name for name in sorted(effects.stores) if self._loads[name] > (inside[name] if "%" in name else 0)]
        block.append(DeferredBlock(body[0].number, body[0].line, effects, body, tuple(exports)))
