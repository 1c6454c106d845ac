"""Tell a person, through Apprise, that a run needs them. A message holds none of the run's data."""

import logging
import shlex
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from langur.agent import Langur
from langur.data.secret import Secret, reveal
from langur.errors import LangurError
from langur.graph import events
from langur.graph.caught import caught_errors
from langur.graph.events import Event
from langur.graph.nodes import Request
from langur.system.extras import require
from langur.telemetry.follower import Agent, Follower
from langur.view.items import template_id
from langur.view.labels import count

Address = str | Secret

MAX_LISTED = 5  # requests in one message
_WANTED = {  # what each kind of request asks for, and how its answer is typed
    "approval": ("An approval", "yes|no"),
    "question": ("A question", "VALUE"),
    "in_doubt": ("A write that may have landed", "retry|done|fail"),
    "budget": ("A larger budget", "NAME=LIMIT"),
    "repair": ("A repaired plan", "yes|no"),
}
log = logging.getLogger("langur")


def notify(agent: Agent, to: Address | Iterable[Address], *, link: str | None = None) -> Agent:
    """Send a message when a run stops to wait for an answer, fails, or ends with caught errors.

    Args:
        agent: The agent to follow, also through `fresh()`.
        to: Apprise URLs, such as `slack://...` or `json://host/path`. With none, nothing is attached.
        link: Where the run can be answered, in place of the commands. `{run}` becomes the run's id.
    """
    services = load_services(to)
    return agent.on(Notifier(agent, services=services, link=link)) if services else agent


def load_services(to: Address | Iterable[Address]) -> list[Any]:
    """Return Apprise's service for each URL, so that a faulty one is found before it is needed."""
    services = []
    for number, address in enumerate([to] if isinstance(to, str | Secret) else to, 1):
        with _apprise_silenced():
            service = require("apprise", "notify").Apprise.instantiate(reveal(address))
        if service is None:  # the URL is a credential, so it is not quoted
            raise LangurError(f"URL {number} of notify is not one that Apprise knows, such as json://host/path.")
        services.append(service)
    return services


@contextmanager
def _apprise_silenced() -> Iterator[None]:
    """Keep Apprise from logging a URL that it cannot read."""

    def refuse(record: logging.LogRecord) -> bool:
        return False

    (logger := logging.getLogger("apprise")).addFilter(refuse)
    try:
        yield
    finally:
        logger.removeFilter(refuse)


@dataclass(eq=False)
class Notifier(Follower):
    services: list[Any] = field(kw_only=True)
    link: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        # A run that was stopped before it came to wait has told nobody of its requests.
        self._has_new_request = self.agent.graph.status in ("running", "paused", "interrupted")
        self._stopped_failed = False

    def __call__(self, event: Event) -> None:
        match event:
            case events.RunStarted():
                self._stopped_failed = False
            case events.Requested():
                self._has_new_request = True
            case events.RunStopped(status="failed"):
                self.failed()
                self._stopped_failed = True
            case events.RunStopped(status="done") if errors := caught_errors(self.agent.graph):
                actions = ", ".join(sorted({error.action or "the plan's code" for error in errors}))
                self._send("warning", f"is done, with {count(len(errors), 'error')}", [f"What failed: {actions}."])
            case events.RunStopped(status="waiting") if self._has_new_request and self.agent.requests:
                self._has_new_request = False  # resuming a run that still waits is no news
                self._waits(self.agent.requests)

    def failed(self) -> None:
        """Report a failure. A command also calls this for a run that could not start, which has no event."""
        if self._stopped_failed:
            return
        fault = next((task.fault for task in self.agent.graph.roots if task.fault), None)
        lines = [f"It failed{self._where(fault.step, fault.line)}."] if fault else []
        if not self.link:
            lines.append(f"To try again: langur resume {shlex.quote(self.agent.run_id)}")
        self._send("failure", "failed", lines)

    def _waits(self, requests: list[Request]) -> None:
        lines = []
        for request in requests[:MAX_LISTED]:
            what, answer = _WANTED.get(request.kind, ("A decision", "VALUE"))
            lines.append(f"{what}{self._where(request.node)}.")
            if not self.link:
                lines.append(f"To answer: langur answer {shlex.join([self.agent.run_id, request.id])} {answer}")
        if len(requests) > MAX_LISTED:
            lines.append(f"And {len(requests) - MAX_LISTED:,} more.")
        self._send("info", f"waits for {count(len(requests), 'answer')}", lines)

    def _where(self, name: str | None, line: int | None = None) -> str:
        if name and (step := self.step(name) or self.step(template_id(name))):  # a loop's step is added as it starts
            return f" at {step.action}, line {step.line}"
        return f" at line {line}" if line else ""

    def _send(self, kind: str, news: str, lines: list[str]) -> None:
        run = self.agent.run_id
        look = self.link.replace("{run}", run) if self.link else f"langur show {shlex.quote(run)}"
        title, body = f"{_name(self.agent)} {news}", "\n".join([*lines, f"To see it: {look}"])
        for service in self.services:
            # Not a daemon, so that a script which ends here still delivers it.
            threading.Thread(
                target=_deliver, args=(service, kind, title, body), name="langur-notify", daemon=False
            ).start()


def _name(agent: Langur) -> str:
    return f"Run {agent.run_id} of {agent.name}" if agent.name else f"Langur run {agent.run_id}"


def _deliver(service: Any, kind: str, title: str, body: str) -> None:
    apprise = require("apprise", "notify")
    try:
        sent = service.notify(body=body, title=title, notify_type=apprise.NotifyType(kind), body_format="text")
    except Exception:  # each service has errors of its own, which may quote its URL
        sent = False
    if not sent:
        log.warning("The notification %r was not delivered to %s.", title, service.service_name)
