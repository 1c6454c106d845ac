"""Which of a document's styles have a format. Word and OpenDocument both let a style inherit from another."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from langur.connectors.workspace.readers.word_numbers import attribute, setting
from langur.connectors.workspace.workbook.package import Element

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


def xml_styles_with(styles: Iterable[Element], own_setting: Callable[[Element], bool | None]) -> set[str]:
    """Take Word's or OpenDocument's elements. `own_setting` gives None for a style that inherits the format."""
    parents, settings = {}, {}
    for style in styles:
        name = attribute(style, "styleId") or attribute(style, "name") or ""
        parents[name] = setting(style, "basedOn") or attribute(style, "parent-style-name") or ""
        if (is_on := own_setting(style)) is not None:
            settings[name] = is_on
    return styles_with(settings, parents)
