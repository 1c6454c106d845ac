"""Acting on a page. What can be checked is checked first, so that a failure is known to have changed nothing."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from mimetypes import guess_type
from pathlib import Path, PurePath
from time import monotonic

from playwright.async_api import Error, FilePayload, Locator

from langur.connectors.browser import elements, tree
from langur.connectors.browser.recovery import ActionOutcome, Recover
from langur.connectors.browser.targets import TargetMissing
from langur.connectors.browser.window import Window
from langur.connectors.workspace.folder import PRIVATE, Folder, about, check_size
from langur.connectors.workspace.folder_editor import FolderEditor
from langur.data.secret import redact
from langur.data.texts import brief
from langur.errors import NotDone

# The keys of Playwright's keyboard, which would refuse another only after it has pressed those before it.
_KEY = r"""(?:[ -~\n\r] | F(?:[1-9]|1[0-2]) | Digit\d | Key[A-Z] | Arrow(?:Left|Up|Right|Down) | Page(?:Up|Down)
    | (?:Shift|Control|Alt|Meta)(?:Left|Right)? | ControlOrMeta | AltGraph | Bracket(?:Left|Right)
    | (?:Caps|Num|Scroll)Lock | Numpad(?:\d|Divide|Multiply|Subtract|Add|Decimal|Enter)
    | AudioVolume(?:Mute|Down|Up) | MediaTrack(?:Next|Previous)
    | Escape | Backquote | Minus | Equal | Backslash | Backspace | Tab | Semicolon | Quote | Enter | Comma | Period
    | Slash | Space | ContextMenu | PrintScreen | Pause | Insert | Delete | Home | End | MediaPlayPause)"""
_KEYS = re.compile(rf"{_KEY}(?:\+{_KEY})*", re.VERBOSE | re.ASCII)
_TRIAL = 1000  # milliseconds for one look at whether an element is ready; then it is looked up again
# A browser that refuses to submit a form shows only a bubble, which no tree holds.
_REFUSALS = """(one, byEnter) => {
  const control = one.closest('button, input'), refusals = [];
  if (!control?.form?.matches(':invalid') || !(byEnter || ['submit', 'image'].includes(control.type))) return null;
  control.form.addEventListener('invalid', ({target: field}) => refusals.push(
    `${field.labels?.[0]?.innerText.trim() || field.ariaLabel || field.name}: ${field.validationMessage}`), true);
  return refusals;
}"""
_FIT = """(one, text) => {
  if (one.maxLength >= 0 && text.length > one.maxLength) return `it takes at most ${one.maxLength} characters`;
  if (one.matches('select')) return 'it is a list: use select';
  if (one.matches('[type=checkbox], [type=radio]')) return 'use check';
  if (!one.matches('input') || ['text', 'search', 'email', 'url', 'tel', 'password'].includes(one.type)) return;
  const copy = Object.assign(one.cloneNode(), {value: one.type === 'file' ? '' : text.trim()});
  if (copy.value !== text.trim()) return `that is no valid ${one.type} (dates are YYYY-MM-DD, times HH:MM)`;
}"""


class PageWriter:
    def __init__(self, window: Window) -> None:
        self._window = window

    async def click(self, target: str | int, within: str | None, confirm: bool) -> ActionOutcome:
        element = await self._clickable(target, within)
        return await self._submitting(element, element.click, confirm=confirm)

    async def fill(self, target: str | int, text: str | float | Decimal, within: str | None = None) -> ActionOutcome:
        text = text if isinstance(text, str) else f"{Decimal(str(text)):f}".removesuffix(".0")
        element = await self._find(target, within, _editable, fields=True)
        if misfit := await element.evaluate(_FIT, text):
            raise NotDone(f"{target} cannot be filled: {misfit}.")
        if secret := redact(text) != text:  # the page may reformat it beyond recognition
            await element.evaluate("(one, mark) => one.setAttribute(mark, '')", elements.SECRET_MARK)
        return await self._window.act(partial(element.fill, text), "no" if secret else _entry(target, text))

    async def select(self, target: str | int, option: str | list[str], within: str | None = None) -> ActionOutcome:
        element = await self._find(target, within, _editable, fields=True)
        script = "one => one.options && [one.multiple, [...one.options].filter(o => !o.disabled).map(o => o.label)]"
        if not (found := await element.evaluate(script)):
            raise NotDone(f"{target} is not a native list. Click it, then click the option.")
        (multiple, offered), wanted = found, [option] if isinstance(option, str) else option
        if missing := [label for label in wanted if label not in offered]:
            raise NotDone(f"{target} has no option {missing[0]!r}. It has: {' | '.join(offered)}")
        if len(wanted) != 1 and not multiple:
            raise NotDone(f"{target} takes exactly one option.")
        return await self._window.act(partial(element.select_option, label=wanted), _entry(target, option))

    async def check(self, target: str | int, on: bool = True, within: str | None = None) -> ActionOutcome:
        element = await self._find(target, within, lambda one: one.set_checked(on, trial=True, timeout=_TRIAL), True)
        return await self._window.act(partial(element.set_checked, on), _entry(target, on))

    async def press(self, key: str, target: str | None) -> ActionOutcome:
        if not _KEYS.fullmatch(key):
            raise NotDone(f"Unknown key {key!r}. Keys are spelt as in Enter, ArrowDown and Control+a.")
        element = await self._find(target, None) if target else self._window.page.locator(":focus, body").last
        return await self._submitting(element, partial(element.press, key), by_enter=key == "Enter")

    async def scroll(self, screens: float = 1, target: str | None = None) -> ActionOutcome:
        element = await self._find(target, None) if target else self._window.page.locator("html")
        script = """async (one, screens) => {
          if (one !== document.documentElement) one.scrollIntoView({block: 'nearest', behavior: 'instant'});
          const scrolls = it => it.scrollHeight > it.clientHeight && /auto|scroll/.test(getComputedStyle(it).overflow);
          while (one && !scrolls(one)) one = one.parentElement;
          if (!one || one === document.documentElement) one = document.scrollingElement;
          one.scrollBy({top: screens * one.clientHeight, behavior: 'instant'});
          await new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 200); });
        }"""
        return await self._window.act(partial(element.evaluate, script, screens), "repeat")

    async def wait(self, target: str, gone: bool = False, seconds: float = 30) -> ActionOutcome:
        page, deadline = self._window.page, monotonic() + seconds
        while await elements.usable(page, target, None) == gone:
            if monotonic() > deadline:
                state, shown = "still" if gone else "not", tree.whole(await elements.snapshot(page), await page.title())
                raise NotDone(f"{target} is {state} there after {seconds:g} seconds. The page shows:\n{shown}")
            await asyncio.sleep(0.1)
        return await self._window.act(partial(asyncio.sleep, 0), "repeat")

    async def tab(self, number: int, close: bool) -> ActionOutcome:
        pages = self._window.context.pages
        if not 1 <= number <= len(pages):
            raise NotDone(f"There is no tab {number}. There are {len(pages)}.")
        if close and len(pages) == 1:
            raise NotDone("The last tab cannot be closed.")
        page = pages[number - 1]
        return await self._window.act(page.close if close else partial(self._window.switch, page), "no")

    async def upload(self, target: str | int, path: str, folder: Folder) -> ActionOutcome:
        with about(path):
            if any(map(PRIVATE.fullmatch, folder.name(folder.locate(path)).split("/"))):
                raise ValueError("is hidden or may hold keys, so it is not uploaded.")
            kind = guess_type(path)[0] or "application/octet-stream"
            file = FilePayload(name=PurePath(path).name, mimeType=kind, buffer=folder.read(path))
            check_size(len(file["buffer"]), 50 * 2**20)  # Playwright's limit
        element = await self._clickable(target, None)

        async def choose() -> None:
            async with element.page.expect_file_chooser(timeout=self._window.settings.timeout * 1000) as chooser:
                await element.click()
            await (await chooser.value).set_files(file)

        return await self._window.act(choose, "no")

    async def download(self, target: str | int, path: str, folder: Folder) -> ActionOutcome:
        with about(path):
            if Path(folder.locate(path)).exists() and not folder.is_marked(path):
                raise ValueError("already exists, and is not an earlier download. Choose another name.")
        element = await self._clickable(target, None)

        async def fetch() -> None:
            async with self._window.context.expect_event("download") as started:
                await element.click()
            fetched = Path(await (await started.value).path())
            try:
                check_size(fetched.stat().st_size)
                FolderEditor(folder).write(path, fetched.read_bytes(), marked=True)
            except (OSError, ValueError) as error:
                raise self._window.failure(f"{path} was fetched, but not saved: {error}") from None
            finally:
                fetched.unlink()

        return await self._window.act(fetch, "no")

    async def _submitting(
        self, element: Locator, do: Callable[[], Awaitable[None]], *, by_enter: bool = False, confirm: bool = False
    ) -> ActionOutcome:
        heard, refusals = await element.evaluate_handle(_REFUSALS, by_enter), None
        outcome = await self._window.act(do, "no", confirm=confirm)
        with suppress(Error):  # if the document is gone, nothing held it back
            refusals = await heard.json_value()
        if refusals:
            raise self._window.failure(f"The form was not submitted. {' '.join(refusals)}")
        return outcome

    async def _clickable(self, target: str | int, within: str | None) -> Locator:
        return await self._find(target, within, lambda one: one.click(trial=True, timeout=_TRIAL))

    async def _find(
        self, target: str | int, within: str | None, ready: elements.Check | None = None, fields: bool = False
    ) -> Locator:
        page, marks = self._window.page, self._window.marks
        if isinstance(target, str):
            return await elements.find(page, target, within, self._window.settings.timeout, fields=fields, ready=ready)
        if not (1 <= target <= len(marks) and await (element := elements.at(page, marks[target - 1])).count()):
            raise NotDone(f"Nothing on this page has the mark {target}. Take a new screenshot.")
        if ready:
            await ready(element)
        return element


def _entry(target: str | int, value: object) -> Recover:
    """An entry can be made again if its step holds the whole of it, and names its field in a way that lasts."""
    return "repeat" if isinstance(target, str) and brief(value) == value else "no"


async def _editable(element: Locator) -> None:
    if not await element.is_editable(timeout=_TRIAL):
        raise TargetMissing("That field is disabled or read-only.")
