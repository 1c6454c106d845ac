"""Telling someone of the calls that the guard stops."""

import inspect
import logging
import threading
from collections.abc import Callable
from typing import Any

from langur.errors import LangurError
from langur.guard.masking import mask_text
from langur.guard.webhook import Slack, Webhook

Alert = Callable[[dict[str, Any]], object]

_MAX_ALERTS = 32
_log = logging.getLogger("langur.guard")


class Alerts:
    """Sends in the background, so that a slow or broken receiver changes no decision."""

    def __init__(self, receiver: Webhook | Slack | Alert) -> None:
        self._send = receiver.alert if isinstance(receiver, Webhook | Slack) else receiver
        if not callable(self._send) or inspect.iscoroutinefunction(self._send):
            raise LangurError("alerts= takes Webhook(url), Slack(url) or a function that is not async.")
        self._slots = threading.Semaphore(_MAX_ALERTS)

    def send(self, event: dict[str, Any]) -> None:
        if self._slots.acquire(blocking=False):
            # Not a daemon: a script that ends on a refusal still reports it.
            threading.Thread(target=self._deliver, args=(event,), name="langur-alert", daemon=False).start()
        else:
            _log.warning("An alert was dropped, since %d are still being sent. The audit has it.", _MAX_ALERTS)

    def _deliver(self, event: dict[str, Any]) -> None:
        try:
            self._send(event)
        except Exception as error:
            _log.warning("An alert was not delivered: %s", mask_text(str(error)))
        finally:
            self._slots.release()
