"""What `x.name` can reach: a record's fields, the methods of plain values, and the members of modules and types."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from langur.errors import did_you_mean
from langur.plan.pure.methods import METHOD_SEMANTICS, METHODS, MUTATORS, methods_of
from langur.plan.pure.semantics import UNKNOWN_FUNCTION, Declarations, Declared, Gives, Semantics

_MAX_LISTED = 12  # members, in a hint


class Namespace:
    """A module or a type, with its declared members."""

    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self.members = {name: member.value for name, member in declared.items()}

    def has(self, name: str) -> bool:
        return name in self.members

    def hint(self, name: str) -> str:
        """Suggest what to use in place of a member that it lacks."""
        return did_you_mean(name, self.members)


class Module(Namespace):
    def __init__(self, name: str, declared: Declarations) -> None:
        super().__init__(declared)
        self.name = name

    def hint(self, name: str) -> str:
        listed = f" It has only: {', '.join(self.members)}." if len(self.members) <= _MAX_LISTED else ""
        return super().hint(name) or listed

    def __repr__(self) -> str:
        return f"<module {self.name!r}>"


class SafeType(Namespace):
    """A type as plans see it: it makes values and serves `isinstance`, and leads nowhere else."""

    def __init__(
        self, kind: type, make: Callable[..., Any] | None = None, declared: Declarations | None = None
    ) -> None:
        super().__init__(_unbound_methods(kind) | (declared or {}))
        self.type, self.make = kind, make or kind

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self.make(*arguments, **options)

    def __or__(self, other: Any) -> "SafeUnion":
        return SafeUnion((self, other))

    __ror__ = __or__

    def __repr__(self) -> str:
        return repr(self.type)


class SafeUnion(tuple[Any, ...]):
    """`int | float`, for `isinstance`."""

    def __or__(self, other: Any) -> "SafeUnion":
        return SafeUnion((*self, other))


def _unbound_methods(kind: type) -> Declarations:
    """Declare `str.lower` and the like. One that changes its owner is left out: the compiler must see whose it is."""

    def checked(name: str) -> Callable[..., Any]:
        def call(own: Any, /, *arguments: Any, **options: Any) -> Any:
            if not isinstance(own, kind):
                raise TypeError(f"{kind.__name__}.{name} does not apply to a {type(own).__name__!r} object")
            return method(own, name)(*arguments, **options)

        return call

    return {
        name: Declared(
            checked(name) if replacement else getattr(kind, name),
            UNKNOWN_FUNCTION if semantics.gives is Gives.ITEM else semantics,
        )
        for name, (replacement, semantics) in METHODS.get(kind, {}).items()
        if name not in MUTATORS and _is_method(kind, name)
    }


def _is_method(kind: type, name: str) -> bool:
    member = inspect.getattr_static(kind, name, None)
    return inspect.isfunction(member) or isinstance(member, type(str.lower))


def semantics_by_name(name: str) -> Semantics:
    """Look up what `value.name(...)` does, where nothing is known of the value."""
    return METHOD_SEMANTICS.get(name, UNKNOWN_FUNCTION)


def method(owner: Any, name: str) -> Any:
    """Get `owner.name`, where it is about to be called."""
    if declared := methods_of(type(owner)).get(name):
        return partial(declared.value, owner) if declared.value else getattr(owner, name)
    if not isinstance(owner, Namespace):
        _no_attribute(type(owner), name)
    if not owner.has(name):
        raise AttributeError(f"{owner} has no attribute {name!r}.{owner.hint(name)}")
    if semantics_by_name(name) not in (UNKNOWN_FUNCTION, owner.declared[name].semantics):
        # The compiler did not see which module this is, and took the call for a method of the same name.
        raise AttributeError(f"{name!r} of {owner} cannot be reached through a variable. Import it under its own name")
    return owner.members[name]


def _no_attribute(kind: type, name: str) -> NoReturn:
    raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}.{did_you_mean(name, methods_of(kind))}")


class MethodTable(dict[type, Callable[..., Any]]):
    """One method for each type, as a function that takes the owner first. Loops use this in place of `method`."""

    def __init__(self, name: str, known: dict[type, Callable[..., Any]] | None = None) -> None:
        super().__init__(known or {})
        self._name = name

    def __missing__(self, kind: type) -> Callable[..., Any]:
        declared = methods_of(kind).get(self._name)
        if declared and (declared.value or _is_method(kind, self._name)):
            self[kind] = declared.value or getattr(kind, self._name)
            return self[kind]
        if not declared and not issubclass(kind, Namespace):
            _no_attribute(kind, self._name)
        return lambda own, /, *arguments, **options: method(own, self._name)(*arguments, **options)


def field_of(owner: Any, name: str) -> Any:
    """Get `owner[name]`. If that fails, `explain` finds `owner` in this function's frame."""
    return owner[name]


def attribute(owner: Any, name: str) -> Any:
    """Get `owner.name` as a value: a record's field, or another value's member."""
    if type(owner) is dict and (name != "get" or name in owner):  # as in `key=counts.get`
        return field_of(owner, name)
    if name in MUTATORS:
        raise AttributeError(f"the method {name} can only be called directly")
    return method(owner, name)


def record(owner: Any) -> dict[str, Any]:
    """Check the owner in `owner.name = value`."""
    if not isinstance(owner, dict):
        raise AttributeError(f"{type(owner).__name__!r} object has no fields to set")
    return owner
