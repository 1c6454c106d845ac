"""A run as lines: JSON for programs, and log records for people."""

import logging
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import time
from typing import Any

from langur.data.secret import redact
from langur.data.values import to_data
from langur.errors import LangurError
from langur.graph import events
from langur.graph.codec import pack
from langur.graph.events import Event
from langur.telemetry.follower import Agent, Follower, shown
from langur.view.labels import clip, duration, spent

FORMAT = 1
# An allow-list, so that a field which is added to an event stays private until it is named here.
_HOLD_NO_DATA = frozenset(
    {"task", "step", "node", "kind", "status", "seconds", "model", "usage", "started", "ended", "time", "cost"}
    | {"template", "sources", "after", "landed", "in_doubt", "untrusted", "severity"}
)


def log_events(agent: Agent, path: str | os.PathLike[str], *, values: bool = False, prompts: bool = False) -> Agent:
    """Append each event to a JSON Lines file, and return the agent.

    Args:
        agent: The agent to follow.
        path: The file.
        values: Add the plan and its data.
        prompts: Add the model's prompts and replies.
    """
    log = _EventLog(agent, values, prompts, path=Path(path).expanduser().resolve())
    try:
        log.append("")
    except OSError as error:
        raise LangurError(f"Events cannot be written to {path}: {error.strerror}.") from None
    return agent.on(log)


def log_steps(agent: Agent, logger: logging.Logger | None = None, *, values: bool = False) -> Agent:
    """Log the run, its steps and its model calls, and return the agent.

    Args:
        agent: The agent to follow.
        logger: By default, the logger `langur.run`.
        values: Add arguments, results and error messages.
    """
    return agent.on(_StepLog(agent, values, logger=logger or logging.getLogger("langur.run")))


def _record(follower: Follower, event: Event) -> dict[str, Any]:
    given = {key: value for key, value in vars(event).items() if key not in ("exchange", "nodes", "edges")}
    record = {"format": FORMAT, "type": event.type, "run": follower.agent.graph.run.id, "time": time()}
    record |= {key: value for key, value in given.items() if key in _HOLD_NO_DATA}
    if step := follower.step(given.get("step", "")):
        record |= {"action": step.action, "line": step.line}
    if error := given.get("error"):
        record["error_type"] = follower.error_type(error, given.get("step"))
    match event:
        case events.TaskAdded():
            record["task"], given = event.task.id, {"goal": event.task.goal}
        case events.TaskFailed():
            record |= {"line": event.fault.line, "error_type": follower.error_type(event.fault.error, event.fault.step)}
        case events.Requested():
            record |= {"request": event.request.id, "kind": event.request.kind, "node": event.request.node}
            given = {"message": event.request.message, "arguments": event.request.arguments}
        case events.ModelCalled():
            record["usage"] = asdict(event.usage)
            if follower.wants_prompts and event.exchange:
                record["prompt"], record["reply"] = redact(event.exchange)
    if follower.values:
        record |= {key: redact(to_data(value)) for key, value in given.items() if key not in record}
    return record


@dataclass(eq=False)
class _EventLog(Follower):
    path: Path = field(kw_only=True)

    def __call__(self, event: Event) -> None:
        self.append(pack(_record(self, event), {}) + "\n")

    def append(self, text: str) -> None:
        # Opened each time: a listener is never closed, and the file may be rotated.
        with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text.encode())


@dataclass(eq=False)
class _StepLog(Follower):
    logger: logging.Logger = field(kw_only=True)

    def __call__(self, event: Event) -> None:
        level, text, value = self._describe(event)
        if text and self.logger.isEnabledFor(level):
            text += f": {shown(value)}" if self.values and value is not None else ""
            self.logger.log(level, "%s", clip(text, 2000), extra={"langur": _record(self, event)})

    def _describe(self, event: Event) -> tuple[int, str, Any]:
        match event:
            case events.RunStarted():
                return logging.INFO, f"Run {self.agent.graph.run.id} started", None
            case events.RunStopped():
                level = logging.ERROR if event.status == "failed" else logging.INFO
                return level, f"Run {self.agent.graph.run.id} {event.status} after {duration(event.seconds)}", None
            case events.Planned():
                return logging.INFO, f"{event.task} planned", event.plan
            case events.ModelCalled():
                figures = ", ".join([duration(event.ended - event.started), *spent(event.usage)])
                return logging.INFO, f"{event.node} asked {event.model} ({figures})", None
            case events.StepStarted():
                return logging.DEBUG, f"{self._name(event.step)} started", event.arguments
            case events.StepFinished():
                step = self.step(event.step)
                took = f" in {duration(event.time - step.started)}" if step and step.started else ""
                return logging.INFO, f"{self._name(event.step)} done{took}", event.result
            case events.StepFailed():
                verdict = "is in doubt" if event.in_doubt else "failed"
                return logging.WARNING, f"{self._name(event.step)} {verdict}", event.error
            case events.TaskFailed() if not event.fault.given_up:  # that one repeats the first
                where = f" at line {event.fault.line}" if event.fault.line else ""
                return logging.WARNING, f"{event.task} failed{where}", event.fault.error
            case events.Requested():
                request = event.request
                return logging.INFO, f"{request.node} waits for an answer ({request.kind})", request.message
        return logging.NOTSET, "", None

    def _name(self, name: str) -> str:
        return f"{name} ({step.action}, line {step.line})" if (step := self.step(name)) else name
