"""Looking at a live page: its tree, the element that a target means, and its picture."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from time import monotonic
from typing import Any

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as Timeout

from langur.connectors.browser import tree
from langur.connectors.browser.targets import MAX_LISTED, Target, TargetMissing, describe
from langur.connectors.images import Box
from langur.data.secret import known_values, redact
from langur.errors import NotDone

SECRET_MARK = "data-langur-secret"
MASKED = f"input[type=password], [{SECRET_MARK}]"
_VALUES = "fields => fields.map(field => field.value ?? field.innerText)"

Check = Callable[[Locator], Awaitable[object]]


async def snapshot(page: Page, *, boxes: bool = False) -> tree.Node:
    raw = await page.aria_snapshot_json(mode="ai", boxes=boxes)
    return tree.build(raw, [value for _, values in await _values(page, MASKED) for value in values])


async def find(
    page: Page, target: str, within: str | None, seconds: float, *, fields: bool = False, ready: Check | None = None
) -> Locator:
    """Wait until the target is there and passes `ready`. A miss shows the page, which a repair needs."""
    wanted, deadline = Target.parse(target), monotonic() + seconds
    while True:
        root = await snapshot(page)
        try:
            element = await _locate(page, wanted, root, within, fields)
            if ready:
                await ready(element)
            return element
        except (TargetMissing, Timeout) as error:
            if monotonic() < deadline:
                await asyncio.sleep(0.1)
                continue
            why = (
                str(error)
                if isinstance(error, TargetMissing)
                else f"{target} is disabled, read-only, covered or moving."
            )
            raise NotDone(f"{why} It shows:\n{tree.structure(root, await page.title())}") from None


async def usable(page: Page, target: str, within: str | None) -> bool:
    """Whether anything that is not disabled fits the target right now."""
    wanted = Target.parse(target)
    try:
        scope = part(await snapshot(page), within)
    except TargetMissing:
        return False
    first = (wanted.number or 1) - 1
    chosen = slice(first, wanted.number)
    if nodes := wanted.candidates(scope):
        return any(not node.facts.get("disabled") for node in nodes[chosen])
    return bool((await _texts(page, wanted, scope, fields=False))[chosen])


async def _locate(page: Page, wanted: Target, root: tree.Node, within: str | None, fields: bool) -> Locator:
    scope = part(root, within)
    if (nodes := wanted.candidates(scope, fields=fields)) or not wanted.words:
        return at(page, nodes[wanted.pick(len(nodes), describe(nodes, root) if nodes[1:] else [])].ref)
    found = await _texts(page, wanted, scope, fields=fields)
    around = [tree.tidy(await one.locator("..").inner_text()) for one in found[:MAX_LISTED]] if found[1:] else []
    return found[wanted.pick(len(found), around)]


async def _texts(page: Page, wanted: Target, scope: tree.Node, *, fields: bool) -> list[Locator]:
    """The tree merges the spans of a paragraph, so plain text is looked for in the document."""
    if not wanted.words:
        return []
    places: list[Any] = [at(page, scope.ref)] if scope.ref else [frame for frame in page.frames if frame.url]
    texts = [(place.get_by_label if fields else place.get_by_text)(wanted.words, exact=True) for place in places]
    return [one for text in texts for one in await text.filter(visible=True).all()]


def part(root: tree.Node, within: str | None) -> tree.Node:
    if within is None:
        return root
    nodes = (wanted := Target.parse(within)).candidates(root)
    return nodes[wanted.pick(len(nodes), [node.words for node in nodes[:MAX_LISTED]])]


def at(page: Page, ref: str) -> Locator:
    return page.locator(f"aria-ref={ref}")


async def picture(page: Page) -> bytes:
    """The viewport, with passwords and secrets painted over."""
    masks = [frame.locator(MASKED) for frame in page.frames]
    if secrets := known_values():
        # Values are compared here, and text in Playwright's own world: the page's scripts must not be handed secrets.
        for fields, values in await _values(page, "input, textarea"):
            masks += [fields.nth(index) for index, value in enumerate(values) if redact(value) != value]
        masks += [frame.get_by_text(re.compile("|".join(map(re.escape, secrets)))) for frame in page.frames]
    return await page.screenshot(mask=masks, mask_color="black", animations="disabled", scale="css")


def controls_in_view(node: tree.Node, size: tuple[int, int], x: float = 0, y: float = 0) -> Iterator[tuple[str, Box]]:
    """The ref and the box of each. Playwright's boxes are relative to their own frame, which is at `x` and `y`."""
    if box := node.facts.get("box"):
        left, top, (width, height) = x + box["x"], y + box["y"], size
        edges = left / width, top / height, (left + box["width"]) / width, (top + box["height"]) / height
        if node.is_control and node.ref and max(edges[:2]) < 1 and min(edges[2:]) > 0:
            yield node.ref, edges
        if node.role == "iframe":
            x, y = left, top
    for child in node.children:
        yield from controls_in_view(child, size, x, y)


async def _values(page: Page, selector: str) -> list[tuple[Locator, list[str]]]:
    found = []
    for frame in page.frames:
        fields = frame.locator(selector)
        try:
            found.append((fields, await fields.evaluate_all(_VALUES) if frame.url else []))
        except Error:  # an inner frame may go at any moment
            if frame is page.main_frame:
                raise
    return found
