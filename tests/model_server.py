"""A model on loopback, which speaks the Anthropic and OpenAI chat wire formats.

with ModelServer(fenced("return 1"), Response.error(529)) as server:   # replies in order
with ModelServer(lambda request: request.text.upper()) as server:      # or a function of the request
    Langur("Count", llm_config=server.config()).run()
"""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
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
    """An HTTP response as it stands. A body that is not text is sent as JSON; None hangs up."""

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

    text: str
    stop: str | None = None
    input_tokens: int = 100
    output_tokens: int = 10

    def to(self, request: Request) -> Response:
        common = {"id": "1", "model": request.body.get("model")}
        if request.path.endswith("/messages"):
            content = [{"type": "text", "text": self.text}]
            usage = {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens}
            message = {"type": "message", "role": "assistant", "content": content, "usage": usage}
            return Response(common | message | {"stop_reason": self.stop or "end_turn"})
        message = {"role": "assistant", "content": self.text}
        choices = [{"index": 0, "message": message, "finish_reason": self.stop or "stop"}]
        usage = {"prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens}
        usage["total_tokens"] = self.input_tokens + self.output_tokens
        return Response(common | {"object": "chat.completion", "choices": choices, "usage": usage})


Answer = str | Say | Response


class ModelServer(ThreadingHTTPServer):
    """Gives `replies` in order. A function among them answers every request from there on."""

    request_queue_size = 256

    def __init__(self, *replies: Answer | Callable[[Request], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self._replies = deque(replies)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def config(self, provider: str = "anthropic", **options: Any) -> LLMConfig:
        model = "claude-sonnet-5-6" if provider == "anthropic" else "gpt-6.2-sol"
        defaults = {"model": model, "base_url": self.url, "api_key": KEY}
        return LLMConfig(provider=provider, options=defaults | options)

    def answer(self, request: Request) -> Response:
        with self._lock:
            self.requests.append(request)
            if not self._replies:
                return Response.error(400, "invalid_request_error", "The ModelServer has no reply left.")
            reply = self._replies[0] if callable(self._replies[0]) else self._replies.popleft()
        answer = reply(request) if callable(reply) else reply
        answer = Say(answer) if isinstance(answer, str) else answer
        return answer.to(request) if isinstance(answer, Say) else answer


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client that timed out or was cancelled
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.path, headers, body))
        if response.body is None:
            self.close_connection = True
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
