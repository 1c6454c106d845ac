"""Learning what actions really return, for the planners that come later."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langur.actions import Action
from langur.data.field_names import KeyEvidence, stems_in
from langur.data.shapes import Shape, ShapeReader, adds_to, merge, with_declared_mappings
from langur.data.texts import digest, preview
from langur.runtime.shape_store import add_shape, has_shape, load_shape

_MAX_KINDS, _MAX_OF_A_KIND = 32, 3  # results of one action that a run looks at
_MAX_ARGUMENT_CHARS = 20_000


@dataclass(eq=False)
class _ActionResults:
    """One action's results: what was known of them when the run first asked, and samples from this run."""

    name: str
    action: Action
    samples: dict[object, list[tuple[Mapping[str, Any], Any]]] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """Equal for the same action in any process, until its declaration or its function's code changes."""
        code = getattr(inspect.unwrap(self.action.function), "__code__", None)
        if code is None:
            return digest(self._declaration)
        texts = [constant for constant in code.co_consts if isinstance(constant, str | tuple)]
        return digest([self._declaration, code.co_code.hex(), code.co_names, repr(texts)])

    @cached_property
    def stored(self) -> Shape:
        return (None if self.action.is_built_in else load_shape(self.key)) or Shape()

    def sampled(self) -> Shape:
        declared, shapes = frozenset(stems_in(self._declaration)), []
        for samples in self.samples.values():
            for arguments, result in samples:
                given = frozenset(stems_in(preview(list(arguments.values()), _MAX_ARGUMENT_CHARS)))
                shapes.append(ShapeReader(KeyEvidence(declared, given)).read(result))
        returns = self.action.signature.returns
        return with_declared_mappings(merge(shapes), returns, returns or {})

    def is_news(self, shape: Shape) -> bool:
        returns = self.action.signature.returns
        return adds_to(shape, returns, returns or {})

    @cached_property
    def _declaration(self) -> str:
        signature = self.action.signature
        return repr([self.name, self.action.description, signature.parameters, signature.returns])


class ResultShapes:
    """A step only hands over its result. The work is done when a planner asks, or when the run stops."""

    def __init__(self) -> None:
        self._enabled = os.environ.get("LANGUR_SHAPES", "").lower() not in ("off", "0", "false")
        self._actions: dict[tuple[str, Action], _ActionResults] = {}
        self.has_samples = False

    def note(self, name: str, action: Action, arguments: Mapping[str, Any], result: Any) -> None:
        """Keep a few trusted results of each kind, so that a rare error is not lost among many successes."""
        results = self._of(name, action)
        if action.is_built_in or not self._enabled:
            return
        kind: object = type(result)
        if kind is str:
            kind = result[:1] if result.startswith(("{", "[", "E", "e", "F")) else "text"
        elif kind is dict:
            kind = (len(result), next(iter(result), None))
        elif kind is list:
            kind = bool(result)
        if kind in results.samples or len(results.samples) < _MAX_KINDS:
            samples = results.samples.setdefault(kind, [])
            if len(samples) < _MAX_OF_A_KIND:
                samples.append((arguments, result))
                self.has_samples = True

    def known(self, actions: Mapping[str, Action]) -> dict[str, Shape]:
        """Return the shapes from earlier runs that add to what these actions declare. They stay fixed in this run."""
        if not self._enabled:
            return {}
        every = (self._of(name, action) for name, action in actions.items())
        return {results.name: results.stored for results in every if results.is_news(results.stored)}

    def new(self, actions: Mapping[str, Action]) -> dict[str, Shape]:
        """Return the shapes from this run that add to those."""
        shapes = {}
        for name, action in actions.items():
            results = self._of(name, action)
            if not results.samples:
                continue
            if results.is_news(shape := results.sampled()) and results.stored | shape != results.stored:
                shapes[name] = shape
        return shapes

    def save(self) -> None:
        """Add what this run has seen to what later ones will know."""
        for results in self._actions.values():
            if results.samples and (results.is_news(shape := results.sampled()) or has_shape(results.key)):
                add_shape(results.key, shape)

    def _of(self, name: str, action: Action) -> _ActionResults:
        if (results := self._actions.get((name, action))) is None:
            results = self._actions[name, action] = _ActionResults(name, action)
        return results
