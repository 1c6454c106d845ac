"""A small server on a free loopback port."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Response = tuple[int, str, str]  # status, content type, body


@contextmanager
def serve(respond: Callable[[str, bytes], Response]) -> Iterator[int]:
    """Answer each request with `respond(path, body)`, and give the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, kind, text = respond(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            with suppress(ConnectionError):  # a run that was cancelled
                self.send_response(status)
                self.send_header("Content-Type", f"{kind}; charset=utf-8")
                self.send_header("Content-Length", str(len(body := text.encode())))
                self.end_headers()
                self.wfile.write(body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
