"""A run's inputs. A secret among them becomes a placeholder, which only a granted action turns into its value."""

import secrets
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from langur.data.schemas import type_text
from langur.data.secret import Secret
from langur.data.texts import digest, to_text
from langur.data.values import Unsavable, Untrusted, map_leaves, to_data
from langur.errors import Blocked, LangurError, NotDone, did_you_mean
from langur.graph import CognitionGraph
from langur.graph.events import InputsGiven
from langur.graph.nodes import Grant, RunState
from langur.plan.frontend.syntax import input_names

# The types that a plan file can give its inputs, each with an example.
INPUT_TYPES: dict[str, Any] = {
    "str": "",
    "int": 0,
    "float": 0.0,
    "Decimal": Decimal(0),
    "bool": False,
    "bytes": b"",
    "list": [],
    "list[str]": [""],
    "dict": {},
    "Any": None,
    "Secret": "",
}


def inputs_event(
    graph: CognitionGraph, inputs: Mapping[str, Any], kept: dict[str, Secret], *, settled: bool
) -> InputsGiven | None:
    """Return the event that adds these to the run's inputs, if they change any, and put the secrets in `kept`.

    A `settled` run takes only the inputs that it has.
    """
    run, grants = graph.run, dict(graph.run.secrets)

    def placeholder(leaf: Any) -> Any:
        if isinstance(leaf, Untrusted):
            raise LangurError("Untrusted(...) marks a whole input, not a part of one.")
        if not isinstance(leaf, Secret):
            return leaf
        if not leaf.to:
            raise LangurError(f"Say which connectors or actions may have {leaf!r}: Secret({leaf.name!r}, to=[...]).")
        # Data cannot guess the digits, so it never turns into a secret.
        new = f"[secret {leaf.name} {secrets.randbelow(10**24):024}]"
        text = next((text for text, grant in grants.items() if grant.name == leaf.name), new)
        by_value = leaf.by_value or (settled and text in grants and grants[text].by_value)
        grants[text], kept[leaf.name] = Grant(name=leaf.name, to=leaf.to, by_value=by_value), leaf
        return text

    marked = {name: value.value for name, value in inputs.items() if isinstance(value, Untrusted)}
    try:
        given: dict[str, Any] = to_data(map_leaves({**inputs, **marked}, placeholder))
    except (Unsavable, RecursionError) as error:
        raise LangurError(f"In the inputs, {error}.") from None
    _refuse_misnamed(graph, given)
    given = {name: _as_declared(name, value, run.input_types.get(name, "Any")) for name, value in given.items()}
    if settled and given and digest(run.inputs | given) != digest(run.inputs):
        raise LangurError("This run began with other inputs. Use fresh(inputs) for a new run of its plan.")
    untrusted = sorted({*run.untrusted_inputs, *marked})  # a later value under that name is no better
    is_new = not settled and bool(given)
    if is_new or untrusted != run.untrusted_inputs or grants != run.secrets:
        return InputsGiven(run.inputs | given, untrusted, grants)
    return None


def declared_inputs(run: RunState) -> dict[str, str]:
    """Return the type of each input, which says nothing of its value: not even a dict's keys."""

    def type_of(value: Any) -> str:
        if isinstance(value, str) and value in run.secrets:
            return "Secret"
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            return "list[str]"
        return type(value).__name__ if type(value).__name__ in INPUT_TYPES else "Any"

    return dict(sorted(({name: type_of(value) for name, value in run.inputs.items()} | run.input_types).items()))


def example_inputs(run: RunState) -> dict[str, Any]:
    """Return a value of the right type for each input that a plan file asks for and has not been given."""
    return {name: INPUT_TYPES.get(kind) for name, kind in run.input_types.items() if name not in run.inputs}


def require_inputs(run: RunState, way: str = "`inputs`") -> None:
    if missing := ", ".join(f"{name} ({run.input_types[name]})" for name in example_inputs(run)):
        raise LangurError(f"This plan needs a value for {missing}. Give it with {way}.")


def _as_declared(name: str, value: Any, kind: str) -> Any:
    """Refuse a value of another type. Any number serves for another, and text for a decimal."""
    wanted, is_number = type(INPUT_TYPES.get(kind)), type(value) in (int, float, Decimal)
    if wanted is Decimal and (is_number or isinstance(value, str)):
        with suppress(InvalidOperation):
            return Decimal(str(value))
    if wanted is type(None) or type(value) is wanted or (is_number and wanted in (int, float)):
        return value
    raise LangurError(f"The input {name!r} must be of type {kind}, not {type(value).__name__}.")


def _refuse_misnamed(graph: CognitionGraph, given: Mapping[str, Any]) -> None:
    """Refuse a new input that no plan reads: the plan would quietly use the old value of the one that was meant."""
    known, plans = graph.run.input_types | graph.run.inputs, [task.current_plan for task in graph.roots]
    new = [name for name in given if name not in known]
    if not (new and known and plans and all(plans)):
        return
    read = {name for plan in plans for name in input_names(plan or "")}
    for name in new:
        if name not in read:
            hint = did_you_mean(name, known) or f" It has: {', '.join(known)}."
            raise LangurError(f"The plan has no input {name!r}.{hint}")


def secret_of(grant: Grant, given: Mapping[str, Secret]) -> Secret:
    """Return a grant's secret. One that was given by value is never read from the environment."""
    secret = given.get(grant.name)
    if secret and (secret.by_value or not grant.by_value):
        return secret
    return Secret.saved(grant.name, by_value=grant.by_value)


def input_types(graph: CognitionGraph, inputs: Mapping[str, Any], untrusted: Collection[str] = ()) -> dict[str, str]:
    """What a planner is told of each input. Even the names of an untrusted one's fields are untrusted content."""

    def described(value: Any) -> str:
        grant = graph.run.secrets.get(value) if isinstance(value, str) else None
        return f"str, a secret: pass it unchanged, and only to {', '.join(grant.to)}" if grant else type_text(value)

    return {name: type(value).__name__ if name in untrusted else described(value) for name, value in inputs.items()}


def spell_input(name: str, value: Any) -> str:
    """Write an input's value as Python does, which also tells its type."""
    return f"inputs.{name} = {value!r}"


def revealer(
    graph: CognitionGraph, given: Mapping[str, Secret], names: list[str], arguments: dict[str, Any]
) -> Callable[[Any], Any] | None:
    """What fills in the secrets in these arguments, if they hold any. `names` are the action's and its connector's."""
    text, values = to_text(arguments), {}
    for placeholder, grant in graph.run.secrets.items():
        if not (count := text.count(placeholder[-25:-1])):
            continue
        to = given[grant.name].to if grant.name in given else ()
        to = to or (grant.to if graph.run.foreign is None else ())  # a foreign file cannot grant
        if not set(to) & set(names):
            raise Blocked(f"the secret {grant.name} is granted only to {', '.join(to) or 'nothing'}.")
        if count != text.count(placeholder):
            raise NotDone(f"the plan changed the secret {grant.name}, whose value it does not have. Pass it whole.")
        values[placeholder] = secret_of(grant, given).reveal()

    def fill(leaf: Any) -> Any:
        if isinstance(leaf, str):
            for placeholder, value in values.items():
                leaf = leaf.replace(placeholder, value)
        return leaf

    return fill if values else None
