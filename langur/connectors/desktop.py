"""The real screen, mouse and keyboard."""

import asyncio
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from math import isclose
from time import sleep
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from langur.actions import Action, ActionContext
from langur.connector import Connector, action
from langur.connectors.history import record, recorded
from langur.connectors.images import Camera, Downsample, Filter, Shot
from langur.data.secret import redact
from langur.errors import NotDone, did_you_mean
from langur.system.extras import require
from langur.system.threads import in_thread, on_background_loop

if TYPE_CHECKING:
    from PIL.Image import Image

Area = tuple[int, int, int, int]  # left, top, right and bottom, in the screen's own pixels

MAX_TYPED = 100_000
_SECRET_AREAS = "desktop areas with secrets"
_DRAW_SECONDS = 0.5  # at least, for a program to show what was typed
_STRIP = 16  # pixels. Changes are found strip by strip, so that a clock elsewhere does not widen them
_DRAG_STEPS = 10  # many programs take a single jump for a click elsewhere
_KEY_NAMES = {"control": "ctrl", "escape": "esc", "return": "enter", "meta": "cmd", "super": "cmd", "win": "cmd"}
_KEY_NAMES |= {"pageup": "page_up", "pagedown": "page_down", "plus": "+"}


class Desktop(Connector):
    """The user's screen, mouse and keyboard. x and y are pixels of the screenshot. Look before you act:
    subtask(goal, desktop.screenshot(), using=["desktop"]), and again when the screen has changed. Never in parallel().
    """

    allow_input: bool = False
    """Without it, a person approves each use of the mouse or keyboard."""
    type_secrets: bool = False
    """Whether a `Secret` may be typed. The place where it appears is then black in the run's screenshots."""
    monitor: int = Field(default=1, ge=0)
    """Which screen to use. 0 is all of them as one."""
    filters: list[Filter] = Field(default_factory=lambda: list[Filter]([Downsample(longest=1280)]))
    """What is done to a screenshot before the model sees it. They may scale, but not crop."""
    pause: float = Field(default=0.2, ge=0, le=60)
    """Seconds after each input, for the program to react."""
    _turn: asyncio.Lock = PrivateAttr(default_factory=asyncio.Lock)
    _camera: Camera | None = PrivateAttr(None)
    _view: tuple[dict[str, int], tuple[int, int]] | None = PrivateAttr(None)  # the screen's area, and the image's size

    def actions(self) -> Iterable[Action]:
        for one in super().actions():
            yield replace(one, needs_approval=True) if "input" in one.tags and not self.allow_input else one

    async def close(self) -> None:
        self._camera = self._view = None

    @action(effect="read", untrusted=True, tags=["read"])
    async def screenshot(self, ctx: ActionContext, if_changed: bool = False) -> bytes | None:
        """With if_changed, None when it looks as it last did."""

        hidden = [area for areas in recorded(ctx.cg, _SECRET_AREAS) for area in json.loads(areas)]

        async def in_turn() -> bytes | None:
            async with self._turn:  # reads overlap, and "last" must mean the one before in the plan
                camera, shot = await in_thread(self._capture, hidden)
                return camera.deliver(shot, if_changed=if_changed)

        return await on_background_loop(in_turn())

    @action(tags=["input"])
    def click(self, x: int, y: int, button: Literal["left", "right", "middle"] = "left", double: bool = False) -> None:
        self._mouse_at(x, y).click(_pynput().mouse.Button[button], 2 if double else 1)
        sleep(self.pause)

    @action(tags=["input"])
    def drag(self, x: int, y: int, to_x: int, to_y: int) -> None:
        with _before_input():
            start, end, left = self._on_screen(x, y), self._on_screen(to_x, to_y), _pynput().mouse.Button.left
        mouse = self._mouse_at(x, y)
        mouse.press(left)
        try:
            for step in range(1, _DRAG_STEPS + 1):
                mouse.position = tuple(a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end, strict=True))
                sleep(0.01)
        finally:
            mouse.release(left)
        sleep(self.pause)

    @action(tags=["input"])
    def scroll(self, x: int, y: int, down: Annotated[int, Field(ge=-1000, le=1000)]) -> None:
        """Turn the wheel by that many notches; negative is up."""
        self._mouse_at(x, y).scroll(0, -down)
        sleep(self.pause)

    @action(tags=["input"])
    def type(self, text: Annotated[str, Field(max_length=MAX_TYPED)]) -> None:
        """Type where the focus is."""
        # The program may show it again anywhere, and only the user knows whether it does.
        if (is_secret := redact(text) != text) and not self.type_secrets:
            raise NotDone(
                "The text holds a secret, which a screenshot could then show to the model. "
                "If it goes into a field that hides it, pass Desktop(type_secrets=True)."
            )
        with _before_input():
            controller = _pynput().keyboard.Controller()
        if is_secret:
            self._type_secret(controller, text)
        else:
            controller.type(text)
        sleep(self.pause)

    @action(tags=["input"])
    def hotkey(self, keys: str) -> None:
        """Such as "enter" or "ctrl+shift+s"."""
        if redact(keys) != keys:  # An error would quote it in a spelling that redaction does not know.
            raise NotDone("The keys hold a secret. Use type for text.")
        with _before_input():
            keyboard = _pynput().keyboard
            *held, last = (_key(name, keyboard.Key.__members__) for name in keys.lower().replace(" ", "").split("+"))
            controller = keyboard.Controller()
        with controller.pressed(*held):
            controller.tap(last)
        sleep(self.pause)

    def _type_secret(self, keyboard: Any, text: str) -> None:
        """Type, and record the areas that change. Enter and Tab are left out of that, since they may change all."""
        areas: list[Area] = []
        for part in filter(None, re.split(r"([\r\n\t])", text)):
            if part in "\r\n\t":
                keyboard.type(part)
                sleep(self.pause)
                continue
            before = self._grab()[1]
            record(_SECRET_AREAS, json.dumps([(0, 0, *before.size)]))  # in case the step fails before it can tell
            keyboard.type(part)
            sleep(max(self.pause, _DRAW_SECONDS))
            areas += _changed_areas(before, self._grab()[1])
            record(_SECRET_AREAS, json.dumps(areas))

    def _grab(self) -> "tuple[dict[str, int], Image]":
        mss = require("mss", "desktop")
        try:
            with mss.MSS() as screens:
                if self.monitor >= len(screens.monitors):
                    raise NotDone(f"There is no monitor {self.monitor}. The last is {len(screens.monitors) - 1}.")
                monitor = screens.monitors[self.monitor]
                raw = screens.grab(monitor)
        except mss.ScreenShotError as error:
            raise NotDone(f"The screen cannot be read: {error} On Linux, DISPLAY must name an X server.") from None
        return monitor, require("PIL.Image", "desktop").frombytes("RGB", raw.size, raw.rgb)

    def _capture(self, hidden: Iterable[list[int]] = ()) -> tuple[Camera, Shot]:
        monitor, image = self._grab()
        for left, top, right, bottom in hidden:
            image.paste("black", (left, top, right, bottom))
        image.save(png := BytesIO(), "PNG", compress_level=1)
        camera = self._camera = self._camera or Camera(self.filters, "desktop")
        shot = camera.develop(png.getvalue())
        self._view = monitor, shot.size
        return camera, shot

    def _on_screen(self, x: int, y: int) -> tuple[int, int]:
        if self._view is None:
            self._capture()
        assert self._view
        area, (width, height) = self._view
        if not isclose(width * area["height"] / area["width"], height, abs_tol=2):
            raise NotDone("A filter crops the screenshot, so its pixels cannot be traced to the screen. Only scale it.")
        if not (0 <= x < width and 0 <= y < height):
            raise NotDone(f"({x}, {y}) is outside the screenshot, which is {width} by {height}.")
        across, down = (x + 0.5) * area["width"] / width, (y + 0.5) * area["height"] / height
        return area["left"] + int(across), area["top"] + int(down)

    def _mouse_at(self, x: int, y: int) -> Any:
        with _before_input():
            position, mouse = self._on_screen(x, y), _pynput().mouse.Controller()
            mouse.position = position
        return mouse


def _changed_areas(before: "Image", after: "Image") -> Iterator[Area]:
    changes = require("PIL.ImageChops", "desktop").difference(before, after)
    for top in range(0, changes.height, _STRIP):
        if box := changes.crop((0, top, changes.width, top + _STRIP)).getbbox():
            yield box[0] - _STRIP, top, box[2] + _STRIP, top + _STRIP


@contextmanager
def _before_input() -> Iterator[None]:
    """Report any failure as NotDone, since no key or button has been pressed yet."""
    try:
        yield
    except NotDone:
        raise
    except Exception as error:  # each platform has errors of its own, and pynput connects as it is imported
        raise NotDone(f"The mouse and keyboard cannot be reached: {error}") from None


def _pynput() -> Any:
    return require("pynput", "desktop")


def _key(name: str, named: dict[str, Any]) -> Any:
    name = _KEY_NAMES.get(name, name)
    if len(name) != 1 and name not in named:
        raise NotDone(f"There is no key {name!r}.{did_you_mean(name, [*named, *_KEY_NAMES])}")
    return named.get(name, name)
