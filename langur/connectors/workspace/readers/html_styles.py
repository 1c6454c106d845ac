"""Keep apart what only a page's CSS keeps apart. Else <span>1.1</span>1972 would read as 1.11972."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langur.system.extras import require

# The elements that stand in a line of text. So do a page's own, whose names have a hyphen.
IN_LINE = {"a", "b", "i", "u", "em", "strong", "span", "font", "small", "big", "abbr", "bdi", "bdo", "cite", "data"}
IN_LINE |= {"dfn", "kbd", "label", "nobr", "output", "samp", "time", "tt", "var"}
NOT_PROSE = {"head", "script", "style", "template", "pre", "code", "textarea", "svg", "math"}
POSITIVE = re.compile(r"[0.]*[1-9]|auto")
# Each element's style takes a pass over the page's CSS. Past this many characters in all, styles count as unknown.
MAX_CSS_READ = 100_000_000
EXAMPLES = 3


@dataclass(frozen=True)
class Joint:
    """Two texts that meet in the middle of a word, with the elements that end and begin there."""

    before: str
    after: str
    node: Any  # that holds `after`
    closed: Sequence[Any]
    opened: Sequence[Any]


def with_styles_applied(page: str, extra: str) -> tuple[str, list[str]]:
    """Return the page with a space or a <sup> where its CSS has one, and a mark if that took a guess."""
    library, cssom = require("turbohtml", extra), require("turbohtml.cssom", extra)
    document = library.parse(page)
    sheets = [style.text for style in document.select("style")]
    has_other_sheets = document.select_one("link[rel~=stylesheet i]") or any("@import" in sheet for sheet in sheets)
    lookups, changed, guesses = MAX_CSS_READ // (sum(map(len, sheets)) + 1_000), False, []
    for joint in list(_joints(document, library)):
        lookups -= 2 * len(joint.closed) + 2 * len(joint.opened)
        if lookups >= 0 and joint.after[0].isdigit() and any(_is_raised(cssom, one) for one in joint.opened):
            joint.node.wrap(library.Element("sup"))
        elif lookups >= 0 and _is_parted(cssom, joint):
            joint.node.insert_before(library.Text(" "))
        elif (has_other_sheets or lookups < 0) and _may_be_parted(joint):
            joint.node.insert_before(library.Text(" "))
            guesses.append(f"{joint.before[-20:].split()[-1]} {joint.after[:20].split()[0]}")
        else:
            continue
        changed = True
    examples = ", ".join(f'"{guess}"' for guess in list(dict.fromkeys(guesses))[:EXAMPLES])
    marks = [f"[not read: the page's style sheets, so spaces like those in {examples} are a guess]"] if guesses else []
    return document.serialize() if changed else page, marks


def _joints(document: Any, library: Any) -> Iterator[Joint]:
    before = ""
    closed: list[Any] = []
    opened: list[Any] = []
    pending = [(node, False) for node in reversed(list(document.children))]
    while pending:
        node, is_end = pending.pop()
        if isinstance(node, library.Text) and node.data:
            is_initial = len(before.strip()) == 1 and before.strip().isupper() and node.data[0].islower()
            if before[-1:].isalnum() and node.data[0].isalnum() and (closed or opened) and not is_initial:
                yield Joint(before, node.data, node, closed, opened)
            before, closed, opened = node.data, [], []
        elif isinstance(node, library.Element):
            if node.tag not in IN_LINE and "-" not in node.tag:
                before = ""
            elif before:
                (closed if is_end else opened).append(node)
            if not is_end and node.tag not in NOT_PROSE:
                pending += [(node, True), *((child, False) for child in reversed(list(node.children)))]


def _may_be_parted(joint: Joint) -> bool:
    """Tell whether a style sheet may name one of the elements. Markdown already sets the words of a link apart."""
    elements = [*joint.closed, *joint.opened]
    are_digits = joint.before[-1].isdigit() and joint.after[0].isdigit()
    return any(one.attr("class") for one in elements) and (are_digits or all(one.tag != "a" for one in elements))


def _is_raised(cssom: Any, element: Any) -> bool:
    style = cssom.computed_style(element)
    is_moved_up = style["position"] == "relative" and style["top"].startswith("-")
    return bool(is_moved_up or style["vertical-align"] == "super")


def _is_parted(cssom: Any, joint: Joint) -> bool:
    for side, elements in (("right", joint.closed), ("left", joint.opened)):
        for element in elements:
            style = cssom.computed_style(element)
            if any(POSITIVE.match(style[f"{space}-{side}"]) for space in ("margin", "padding")):
                return True
            if style["float"] != "none" or style["position"] in ("absolute", "fixed"):
                return True
            if not style["display"].startswith("inline") or style["width"] != "auto":
                return True
    around = (joint.closed[-1] if joint.closed else joint.opened[0]).parent
    return bool(cssom.computed_style(around)["display"].endswith(("flex", "grid")))
