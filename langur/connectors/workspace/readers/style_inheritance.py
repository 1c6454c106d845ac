"""Which of a document's styles have a format. Word and OpenDocument both let a style inherit from another."""

from collections.abc import Mapping
from typing import TypeVar

Name = TypeVar("Name")


def styles_with(settings: Mapping[Name, bool], parents: Mapping[Name, Name]) -> set[Name]:
    """`parents` has every style. `settings` has those that switch the format on or off themselves."""

    def is_on(name: Name) -> bool:
        for _ in parents:  # which ends a loop of parents
            if name in settings or name not in parents:
                break
            name = parents[name]
        return settings.get(name, False)

    return set(filter(is_on, parents))
