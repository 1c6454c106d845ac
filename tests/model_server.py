"""A model on loopback, which speaks the Anthropic and OpenAI chat wire formats.

with ModelServer(fenced("return 1"), Response.error(529)) as server:   # replies in order
with ModelServer(lambda request: request.text.upper()) as server:      # or a function of the request
    Langur("Count", llm_config=server.config()).run()

A request for a stream gets one. A reply that is an iterator of texts is streamed piece by piece, as it yields them.
"""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from langur.llm import LLMConfig

KEY = "sk-loopback-0123456789"


def fenced(plan: str) -> str:
    return f"```python\n{plan}\n```"


@dataclass
class Request:
    path: str
    headers: dict[str, str]  # names in lower case
    body: dict[str, Any]

    @property
    def route(self) -> str:
        return self.path.partition("?")[0]

    @property
    def parts(self) -> list[dict[str, Any]]:
        """The content blocks of the prompt, those of the system first."""
        contents = [self.body.get("system", []), *(message["content"] for message in self.body["messages"])]
        blocks = ([{"type": "text", "text": one}] if isinstance(one, str) else one for one in contents)
        return [part for parts in blocks for part in parts]

    @property
    def text(self) -> str:
        return "\n".join(part["text"] for part in self.parts if "text" in part)


@dataclass
class Response:
    """An HTTP response as it stands. An iterator is sent as events, and all else but text as JSON. None hangs up."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def error(cls, status: int, kind: str = "api_error", message: str = "No.", wait: object = 0) -> Self:
        body = {"type": "error", "error": {"type": kind, "message": message}}
        return cls(body, status, {} if wait is None else {"retry-after": str(wait)})


@dataclass
class Say:
    """A model's reply, in the wire format of the request."""

    text: str | Iterator[str]
    stop: str | None = None
    input_tokens: int = 100
    output_tokens: int = 10

    def to(self, request: Request) -> Response:
        if request.body.get("stream"):
            events = self._claude_events if request.route.endswith("/messages") else self._chat_events
            pieces = [self.text] if isinstance(self.text, str) else self.text
            return Response(events(replace(self, text="").to(Request(request.path, {}, {"model": "m"})).body, pieces))
        if not isinstance(self.text, str):
            return replace(self, text="".join(self.text)).to(request)
        common = {"id": "1", "model": request.body.get("model")}
        if request.route.endswith("/messages"):
            content = [{"type": "text", "text": self.text}]
            usage = {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens}
            message = {"type": "message", "role": "assistant", "content": content, "usage": usage}
            return Response(common | message | {"stop_reason": self.stop or "end_turn"})
        message = {"role": "assistant", "content": self.text}
        choices = [{"index": 0, "message": message, "finish_reason": self.stop or "stop"}]
        usage = {"prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens}
        usage["total_tokens"] = self.input_tokens + self.output_tokens
        common |= {"object": "chat.completion", "created": 1}
        return Response(common | {"choices": choices, "usage": usage})

    def _claude_events(self, whole: dict[str, Any], pieces: Iterable[str]) -> Iterator[dict[str, Any]]:
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        for piece in pieces:
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]}
        yield {"type": "message_stop"}

    def _chat_events(self, whole: dict[str, Any], pieces: Iterable[str]) -> Iterator[dict[str, Any]]:
        chunk = whole | {"object": "chat.completion.chunk", "usage": None}
        for piece in pieces:
            yield chunk | {"choices": [{"index": 0, "delta": {"content": piece}, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": self.stop or "stop"}]}
        yield chunk | {"choices": [], "usage": whole["usage"]}


Answer = str | Iterator[str] | Say | Response


class ModelServer(ThreadingHTTPServer):
    """Gives `replies` in order. A function among them answers every request from there on."""

    request_queue_size = 256

    def __init__(self, *replies: Answer | Callable[[Request], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.pages: dict[str, Response] = {}  # what a GET gives, by its path
        self._replies = deque(replies)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def config(self, provider: str = "anthropic", **options: Any) -> LLMConfig:
        model = {"anthropic": "claude-sonnet-5-6", "openrouter": "openai/gpt-6.2-sol"}.get(provider, "gpt-6.2-sol")
        defaults = {"model": model, "base_url": self.url, "api_key": KEY}
        return LLMConfig(provider=provider, options=defaults | options)

    def answer(self, request: Request) -> Response:
        self.requests.append(request)
        with self._lock:
            if not self._replies:
                return Response.error(400, "invalid_request_error", "The ModelServer has no reply left.")
            reply = self._replies[0] if callable(self._replies[0]) else self._replies.popleft()
        answer = reply(request) if callable(reply) else reply
        answer = Say(answer) if isinstance(answer, str | Iterator) else answer
        return answer.to(request) if isinstance(answer, Say) else answer


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client that timed out or was cancelled
            super().handle()

    def do_GET(self) -> None:
        self._send(self.server.pages.get(self.path, Response.error(404)))

    def do_POST(self) -> None:
        payload = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(payload) if payload.startswith(b"{") else {}  # a sign-in is a form
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.answer(Request(self.path, headers, body)))

    def _stream(self, events: Iterator[dict[str, Any]]) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("connection", "close")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _send(self, response: Response) -> None:
        if response.body is None:
            self.close_connection = True
            return
        if isinstance(response.body, Iterator):
            self._stream(response.body)
            return
        payload = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        standard = {"content-type": "application/json", "content-length": str(len(payload))}
        for name, value in (standard | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        """Tests check that nothing is printed."""
