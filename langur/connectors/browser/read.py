"""What the reading actions give back."""

from typing import Any

from playwright.async_api import Error

from langur.connectors.browser import content, elements, tree
from langur.connectors.browser.window import Window, reason
from langur.data.texts import to_text
from langur.errors import LangurError
from langur.system.threads import in_thread

MAX_TEXT = 5_000_000  # characters


class PageReader:
    def __init__(self, window: Window) -> None:
        self._window, self._timeout = window, window.settings.timeout

    async def look(self, within: str | None, *, values: bool) -> str:
        page = self._window.page
        shown = elements.part(await elements.snapshot(page), within)
        return (tree.whole if values else tree.structure)(shown, await page.title())

    async def read(self, target: str | None, within: str | None) -> str:
        page = self._window.page
        if target:
            element = await elements.find(page, target, within, self._timeout)
        elif within:
            element = await elements.find(page, within, None, self._timeout)
        else:
            element = page.locator(":root")
        return _bounded(await content.text(element))

    async def table(self, target: str) -> list[dict[str, str]]:
        return await content.rows(await elements.find(self._window.page, target, None, self._timeout))

    async def has(self, target: str, within: str | None) -> bool:
        return await elements.usable(self._window.page, target, within)

    async def tabs(self) -> list[dict[str, Any]]:
        current = self._window.page
        return [
            {"number": number, "url": page.url, "title": await page.title(), "current": page is current}
            for number, page in enumerate(self._window.context.pages, 1)
        ]

    async def screenshot(self, if_changed: bool) -> bytes | None:
        window, page = self._window, self._window.page
        controls = dict(elements.controls_in_view(await elements.snapshot(page, boxes=True), window.settings.viewport))
        shot = await in_thread(window.camera.develop, await elements.picture(page), list(controls.values()))
        window.marks = list(controls)
        return window.camera.deliver(shot, if_changed=if_changed)

    async def evaluate(self, script: str) -> Any:
        page = self._window.page
        self._window.actions_begun += 1
        try:
            result = await page.evaluate(script)
        except Error as error:
            raise LangurError(f"The script failed: {reason(error)}") from None
        _bounded(to_text(result))
        return result


def _bounded(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise LangurError(f"That is {len(text):,} characters, over the limit of {MAX_TEXT:,}. Read one part of it.")
    return text
