"""The numbers of a Word file's clauses, headings and lists, by ECMA-376 part 1, 17.9.

anydoc counts each instance of a list by itself, where Word counts them together, and misses a style's level.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from langur.connectors.workspace.workbook.package import Element

LEVELS = 9
ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
MAX_SPELT = 9_999  # A larger number would take a whole line of letters.
STYLES = {
    "lowerLetter": "lower_alpha",
    "upperLetter": "upper_alpha",
    "lowerRoman": "lower_roman",
    "upperRoman": "upper_roman",
}


@dataclass(frozen=True)
class Level:
    kind: str  # such as "decimal" or "bullet"
    pattern: str  # such as "%1.%2"
    start: int
    restarts_below: int  # The count starts again after any level that is above this one.
    all_decimal: bool
    style: str | None  # of the paragraphs that stand on this level


@dataclass
class Instance:
    """One use of a list's definition."""

    levels: dict[int, Level]
    counts: dict[int, int]  # by level, and shared by all instances of the definition
    restarts: set[int]  # the levels that start again where this instance first uses them


class Numbering:
    """Counts the paragraphs of one text, which must be given in order."""

    def __init__(self, numbering: Element, styles: Element | None) -> None:
        self._styles = {} if styles is None else {attribute(one, "styleId"): one for one in styles.iter("{*}style")}
        definitions = {attribute(one, "abstractNumId"): one for one in numbering.iterfind("{*}abstractNum")}
        by_style = {setting(one, "styleLink"): number for number, one in definitions.items()}
        counts: dict[str | None, dict[int, int]] = {}
        self._instances: dict[str | None, Instance] = {}
        for instance in numbering.iterfind("{*}num"):
            if (number := setting(instance, "abstractNumId")) in definitions:
                if link := setting(definitions[number], "numStyleLink"):
                    number = by_style.get(link, number)
                shared = counts.setdefault(number, {})
                self._instances[attribute(instance, "numId")] = _instance(instance, definitions[number], shared)

    def next_label(self, paragraph: Element) -> tuple[int, str] | None:
        """Count a paragraph, and return its level and its label. One with a bullet or in no list has none."""
        sources = [paragraph, *self._styles_of(paragraph)]
        numbers = (number for one in sources if (number := setting(one, "pPr/numPr/numId")))
        if not (instance := self._instances.get(next(numbers, "0"))):
            return None
        depth = next(_depths(sources, instance), 0)
        if not (level := instance.levels.get(depth)):
            return None
        _count(instance, depth)
        return None if level.kind == "bullet" else (depth, _label(instance, level))

    def _styles_of(self, paragraph: Element) -> list[Element]:
        """Return a paragraph's style, and those that it is based on."""
        found: list[Element] = []
        name = setting(paragraph, "pPr/pStyle")
        while name and (style := self._styles.get(name)) is not None and style not in found:
            found.append(style)
            name = setting(style, "basedOn")
        return found


def spelt(number: int, style: str) -> str:
    """Write a number in a style such as "upper_roman" or "lower_alpha". Any other gives digits."""
    label = ""
    if style.endswith("alpha") and 0 < number <= MAX_SPELT:
        repeats, letter = divmod(number - 1, 26)
        label = chr(ord("a") + letter) * (repeats + 1)
    elif style.endswith("roman") and 0 < number <= MAX_SPELT:
        for value, digits in ROMAN:
            repeats, number = divmod(number, value)
            label += digits * repeats
    return (label.upper() if style.startswith("upper") else label) or str(number)


def attribute(element: Element | None, name: str) -> str | None:
    """Return an attribute of any namespace, or None if it or the element is missing."""
    attributes = [] if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), None)


def setting(element: Element, path: str) -> str | None:
    """Return the `val` of the element at a path such as "pPr/pStyle"."""
    return attribute(element.find("{*}" + path.replace("/", "/{*}")), "val")


def is_on(element: Element, name: str) -> bool:
    return element.find("{*}" + name) is not None and setting(element, name) not in ("0", "false", "off")


def _instance(instance: Element, definition: Element, counts: dict[int, int]) -> Instance:
    elements = {_depth(one): one for one in [*definition.iterfind("{*}lvl"), *instance.iter("{*}lvl")]}
    starts = {_depth(one): setting(one, "startOverride") for one in instance.iterfind("{*}lvlOverride")}
    levels = {
        depth: Level(
            kind=attribute(next(one.iter("{*}numFmt"), None), "val") or "decimal",
            pattern=setting(one, "lvlText") or "",
            start=int(starts.get(depth) or setting(one, "start") or 0),
            restarts_below=min(int(setting(one, "lvlRestart") or depth), depth),
            all_decimal=is_on(one, "isLgl"),
            style=setting(one, "pStyle"),
        )
        for depth, one in elements.items()
        if depth in range(LEVELS)
    }
    return Instance(levels, counts, {depth for depth, start in starts.items() if start})


def _depth(element: Element) -> int:
    return int(attribute(element, "ilvl") or 0)


def _depths(sources: list[Element], instance: Instance) -> Iterator[int]:
    """Yield each level that a paragraph and its styles name, the one that counts first."""
    for source in sources:
        if name := attribute(source, "styleId"):
            yield from (depth for depth, level in instance.levels.items() if level.style == name)
        if depth := setting(source, "pPr/numPr/ilvl"):
            yield int(depth)


def _count(instance: Instance, depth: int) -> None:
    counts = instance.counts
    if depth in instance.restarts:
        instance.restarts.remove(depth)
        counts.pop(depth, None)
    counts[depth] = counts[depth] + 1 if depth in counts else instance.levels[depth].start
    for other, level in instance.levels.items():
        if other < depth:
            counts.setdefault(other, level.start)
        elif depth < level.restarts_below:
            counts.pop(other, None)


def _label(instance: Instance, level: Level) -> str:
    def number(placeholder: re.Match[str]) -> str:
        depth = int(placeholder[1]) - 1
        if not (named := instance.levels.get(depth)) or named.kind in ("none", "bullet"):
            return ""
        count = instance.counts.get(depth, named.start)
        if named.kind == "decimalZero":
            return f"{count:02}"
        return spelt(count, "" if level.all_decimal else STYLES.get(named.kind, ""))

    return re.sub(r"%([1-9])", number, level.pattern)
