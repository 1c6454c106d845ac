"""Approvals and alerts over HTTP: the guard's only use of the network."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from langur.data.secret import Secret, reveal
from langur.errors import LangurError
from langur.guard.arguments import plain
from langur.guard.calls import Call, Decision, identity
from langur.guard.masking import AUDIT_CHARS, QUESTION_CHARS, mask

FORMAT = 1
_ALERT_SECONDS = 5
_MAX_REPLY_BYTES = 65_536


class _WebhookBase:
    def __init__(self, url: str | Secret, *, headers: Mapping[str, str | Secret] | None = None) -> None:
        """The URL, or any header, may be a `Secret`.

        Args:
            url: Where to post. Redirects are not followed.
            headers: Headers to send with each post.
        """
        if isinstance(url, str) and not url.startswith(("https://", "http://")):
            raise LangurError("A webhook's URL must start with https:// or http://.")
        self._url, self._headers = url, dict(headers or {})

    def _post(self, body: dict[str, Any], timeout: float) -> bytes:
        from http.client import HTTPException
        from urllib import request

        # Not httpx, which logs each URL, and this one may be a credential.
        # No handler for redirects: the headers and the decision belong to this address alone.
        opener = request.OpenerDirector()
        for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler, request.UnknownHandler):
            opener.add_handler(handler())
        headers = {"Content-Type": "application/json"} | {name: reveal(value) for name, value in self._headers.items()}
        try:
            message = request.Request(reveal(self._url), json.dumps(body).encode(), headers)
            with opener.open(message, timeout=timeout) as response:
                if not 200 <= response.status < 300:
                    raise LangurError(f"The webhook answered with status {response.status}")
                return bytes(response.read(_MAX_REPLY_BYTES))
        except OSError as error:
            raise LangurError(f"The webhook cannot be reached: {error}") from None
        except (ValueError, HTTPException) as error:  # their messages quote the URL or a header, which are credentials
            raise LangurError(f"The exchange with the webhook failed: {type(error).__name__}") from None


class Webhook(_WebhookBase):
    """Posts JSON. As `approver=`, it waits for `{"decision": "allow" | "deny" | "hour", "reason": ...}`."""

    def alert(self, event: dict[str, Any]) -> None:
        self._post({"format": FORMAT, "type": "alert", **event}, _ALERT_SECONDS)

    def approve(self, call: Call, reason: str, *, timeout: float) -> Decision | str:
        question = {
            "action": call.action,
            "arguments": mask(plain(call.arguments), QUESTION_CHARS),
            "reason": reason,
            "user": identity.get().user,
            "cost": float(call.cost),
        }
        # The extra second lets the guard's own deadline come first, which reports a timeout as one.
        reply = self._post({"format": FORMAT, "type": "approval", **question}, timeout + 1)
        try:
            answer = json.loads(reply)
            word, why = answer["decision"], str(answer.get("reason") or "")
        except (ValueError, TypeError, KeyError):
            raise LangurError("The webhook's reply is not a JSON object with a 'decision'") from None
        return Decision("allow" if word == "allow" else "block", why) if word in ("allow", "deny") else str(word)


class Slack(_WebhookBase):
    """An incoming webhook of Slack, for `alerts=`."""

    def alert(self, event: dict[str, Any]) -> None:
        arguments = json.dumps(event["arguments"], ensure_ascii=False)[:AUDIT_CHARS]
        user = f" for {event['user']}" if "user" in event else ""
        words = f"{event['outcome'].replace('_', ' ')}: {event['action']}{user}\n{event['reason']}\n{arguments}"
        # Escaped and unformatted, so that an argument cannot mention a channel or dress up a link.
        body = {"text": escape(words, quote=False), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        self._post(body, _ALERT_SECONDS)
