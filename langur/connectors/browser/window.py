"""One run's Chromium: its tabs, and what comes of acting on the current one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import urlsplit

from playwright.async_api import Dialog, Error, Frame, Page, Request, Response

from langur.connectors.browser import chromium
from langur.connectors.browser.proxy import HostProxy
from langur.connectors.browser.recovery import ActionOutcome, Recover
from langur.connectors.browser.settings import BrowserSettings
from langur.connectors.images import Camera
from langur.data.secret import redact
from langur.errors import InDoubt, LangurError, NotDone

MAX_SETTLE = 3.0  # seconds for the fetches and tabs that an action starts; a long poll never ends
MAX_ALERTS = 10
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass
class PageActivity:
    """What the browser has reported since an action began."""

    confirm: bool = False  # how to answer a question from the page
    loads_page: bool = False  # then its requests are the page's own, and not the action's
    declined: str | None = None
    alerts: list[str] = field(default_factory=list)
    fetching: set[Request] = field(default_factory=set)
    tabs_due: int = 0
    loaded: Response | None = None
    unreachable: Request | None = None
    writes: dict[Request, str] = field(default_factory=dict)  # those that may change the site, and why each is in doubt


class Window:
    def __init__(self, settings: BrowserSettings) -> None:
        self.settings, self.camera = settings, Camera(settings.filters, "browser")
        self.marks: list[str] = []  # the refs that the last screenshot numbered
        self.alive = True
        self.actions_begun = 0
        self._proxy = HostProxy(settings)
        self._held, self._activity = AsyncExitStack(), PageActivity()
        self._recent: list[Page] = []  # the current tab is the last

    async def start(self) -> None:
        context = self.context = await chromium.launch(self.settings, self._proxy, self._held)
        context.on("close", self._died)
        context.on("page", self._adopt)
        context.on("dialog", self._answer)
        context.on("request", self._requested)
        context.on("response", self._answered)
        context.on("requestfinished", lambda request: self._activity.fetching.discard(request))
        context.on("requestfailed", self._failed)
        await self._adopt(context.pages[0])

    async def close(self) -> None:
        with suppress(Error):  # it may be gone already
            await self._held.aclose()

    async def still_alive(self) -> bool:
        """Ask the browser itself, since Playwright reports a crash late."""
        try:
            await self.context.cookies()
        except Error:
            self.alive = False
        return self.alive

    async def has_session(self) -> bool:
        """Whether a site may know this browser again, by a cookie or by what the current page has stored."""
        try:
            stored = self._recent and await self._recent[-1].evaluate("localStorage.length + sessionStorage.length")
            return bool(stored or await self.context.cookies())
        except Error:  # such as of a page that is moving on
            return True

    @property
    def page(self) -> Page:
        """The current tab, which is never a blank one or an error page."""
        if not self._recent or urlsplit(self._recent[-1].url).scheme not in ("http", "https", "blob"):
            raise NotDone("No page is open in this tab. Call open(url) first.")
        return self._recent[-1]

    async def switch(self, page: Page) -> None:
        self._recent.sort(key=lambda tab: tab is page)
        self.marks = []
        await page.bring_to_front()

    async def visit(self, url: str, *, new_tab: bool = False) -> ActionOutcome:
        if urlsplit(url).scheme not in ("http", "https"):
            raise NotDone(f"The browser opens only http:// and https:// addresses, not {url[:100]!r}.")

        async def go() -> None:
            page = await self.context.new_page() if new_tab or not self._recent else self._recent[-1]
            await page.goto(url, wait_until="domcontentloaded")

        try:
            outcome = await self.act(go, "open")
        except LangurError as error:
            raise NotDone(str(error)) from None
        if (response := self._activity.loaded) and response.status >= 400:
            raise NotDone(f"{response.url} answered with HTTP {response.status}.")
        return outcome

    async def act(
        self, do: Callable[[], Awaitable[object]], recover: Recover, *, confirm: bool = False
    ) -> ActionOutcome:
        """Do it, wait for what it sets off, and say where that leaves the browser."""
        activity = self._activity = PageActivity(confirm, loads_page=recover == "open")
        self.actions_begun += 1
        try:
            await do()
            await self._settle(activity)
            outcome = await self._outcome(activity, recover)
        except Error as error:
            if not activity.unreachable:
                raise InDoubt(reason(error)) from None
            await self._settle(activity)
        finally:
            activity.confirm = False
        if request := activity.unreachable:
            raise self.failure(f"{request.url} did not load: {self._why_unconnected(request) or request.failure}.")
        if activity.declined is not None and recover != "open":
            raise self.failure(
                f"The page asked {activity.declined!r}, and was told no. To agree, click with confirm=True."
            )
        for request, doubt in activity.writes.items():
            if doubt:
                raise InDoubt(f"The page's {_describe(request)} {doubt}.")
        return outcome

    def failure(self, message: str) -> LangurError:
        """Return the error for a failed action: NotDone, unless the page sent something that may change the site."""
        if sent := next(iter(self._activity.writes), None):
            return InDoubt(f"{message} The page had already sent {_describe(sent)}.")
        return NotDone(message)

    def _why_unconnected(self, request: Request) -> str | None:
        address = urlsplit(request.url)
        port = address.port or (443 if address.scheme == "https" else 80)
        return self._proxy.failures.get((address.hostname or "", port))

    async def _settle(self, activity: PageActivity) -> None:
        deadline = monotonic() + MAX_SETTLE
        while self._recent:
            with suppress(Error):  # the document may be on its way out
                await self._recent[-1].wait_for_load_state("load", timeout=MAX_SETTLE * 1000)
                await self._recent[-1].evaluate("0")  # lets the page run, so that its events arrive
            pending = activity.fetching or activity.tabs_due > 0
            # The document's own request is waited for longer: until it ends, the old page would be taken for the new.
            # So is a write, which leaving the page would cancel.
            vital = any(_is_page(request) or activity.writes.get(request) for request in activity.fetching)
            patience = self.settings.load_timeout if vital else 0
            if not pending or not self.alive or monotonic() > deadline + patience:
                return
            await asyncio.sleep(0.02)

    async def _outcome(self, activity: PageActivity, recover: Recover) -> ActionOutcome:
        if self.settings.profile_dir:
            await chromium.keep_logins(self.context, self.settings.profile_dir)
        if not self._recent:
            return ActionOutcome(url="", title="", alerts=activity.alerts, recover="no")
        page, alerts, title = self._recent[-1], list(activity.alerts), ""
        with suppress(Error):  # it may move on by itself
            title = await page.title()
            alerts += await page.locator("[role=alert]").filter(visible=True).all_inner_texts()
        if response := activity.loaded:
            recover = "open" if response.request.method == "GET" else "no"
            if response.status >= 400:
                alerts.append(f"HTTP {response.status}")
        shown = [redact(alert.strip())[:500] for alert in alerts if alert.strip()][:MAX_ALERTS]
        recover = recover if redact(page.url) == page.url else "no"
        return ActionOutcome(url=page.url, title=redact(title)[:200], alerts=shown, recover=recover)

    async def _adopt(self, page: Page) -> None:
        self._recent.append(page)
        self._activity.tabs_due -= 1
        self.marks = []
        page.on("close", self._recent.remove)
        page.on("crash", self._died)
        page.on("framenavigated", self._navigated)
        with suppress(Error):  # Playwright tells of a new tab only once it has loaded, long after the click
            devtools = await self.context.new_cdp_session(page)
            devtools.on("Page.windowOpen", self._expect_tab)
            await devtools.send("Page.enable")

    def _navigated(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            self.marks = []

    def _expect_tab(self, _: object) -> None:
        self._activity.tabs_due += 1

    def _died(self, _: object) -> None:
        self.alive = False

    async def _answer(self, dialog: Dialog) -> None:
        activity = self._activity
        agreed = dialog.type in ("alert", "beforeunload") or activity.confirm
        if dialog.type == "alert" or not agreed:
            activity.alerts.append(dialog.message)
        if not agreed:
            activity.declined = redact(dialog.message)[:500]
        with suppress(Error):
            await (dialog.accept(dialog.default_value) if agreed else dialog.dismiss())

    def _requested(self, request: Request) -> None:
        activity = self._activity
        if request.resource_type in ("document", "xhr", "fetch"):
            activity.fetching.add(request)
            if request.method not in _SAFE_METHODS and not (activity.loads_page or activity.loaded):
                activity.writes[request] = "got no answer"

    def _answered(self, response: Response) -> None:
        if response.request in self._activity.writes:
            self._activity.writes[response.request] = ""
            if response.status >= 400 and not _is_page(response.request):
                self._activity.alerts.append(f"HTTP {response.status} for {_describe(response.request)}")
        is_file = response.headers.get("content-disposition", "").partition(";")[0].strip().lower() == "attachment"
        if _is_page(response.request) and not is_file and response.status not in (204, 205, *range(300, 400)):
            self._activity.loaded = response

    def _failed(self, request: Request) -> None:
        self._activity.fetching.discard(request)
        if self._activity.writes.get(request) and self._why_unconnected(request):  # it was never sent
            del self._activity.writes[request]
        if not _is_page(request):
            return
        if request.failure != "net::ERR_ABORTED":
            self._activity.unreachable = request
        elif self._activity.loaded and self._activity.loaded.request is request:  # it became a download
            self._activity.loaded = None


def reason(error: Error) -> str:
    """Playwright's first line, without its call log."""
    return error.message.partition("\n")[0].split(": ", 1)[-1].removesuffix(".")


def _describe(request: Request) -> str:
    address = urlsplit(request.url)
    return f"{request.method} {address.hostname}{address.path[:100]}"


def _is_page(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # a new tab's first request comes before its frame
        return True
