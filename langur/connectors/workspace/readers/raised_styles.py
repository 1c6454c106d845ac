"""Which of a document's styles raise their text. Word and OpenDocument both let a style inherit from another."""

from collections.abc import Mapping
from typing import TypeVar

Name = TypeVar("Name")


def raised_styles(parents: Mapping[Name, Name], raises: Mapping[Name, bool]) -> set[Name]:
    """`parents` has every style. `raises` has those that set the position of their text themselves."""

    def is_raised(name: Name) -> bool:
        for _ in parents:  # which ends a loop of parents
            if name in raises or name not in parents:
                break
            name = parents[name]
        return raises.get(name, False)

    return set(filter(is_raised, parents))
