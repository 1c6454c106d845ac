"""The batch services of Anthropic, OpenAI and Google on loopback, as their docs and SDKs describe them.

with OpenAIBatches(lambda prompt: "42") as server:
    agent = Langur(..., llm_config=server.config(), batch_api=True)
    agent.run(max_sleep=0)
    server.end("expired", after=2)

`answer` is given the texts of a request, and returns the reply, or None for an error. Results come last first.
"""

import json
import re
import threading
from dataclasses import dataclass
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from model_server import KEY, Response

from langur.llm import LLMConfig

REASON = "Enqueued token limit reached"
_ERROR = {"type": "error", "error": {"type": "api_error", "message": "No."}}


@dataclass
class Job:
    requests: dict[str, dict]  # by name
    file: str | None  # that they were read from
    state: str  # running, completed, expired, cancelled, failed
    ran: int | None = None  # how many requests were run, if not all


def texts_of(value):
    if isinstance(value, dict | list):
        return "\n".join(map(texts_of, value.values() if isinstance(value, dict) else value))
    return str(value)


def _jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class BatchServer(ThreadingHTTPServer):
    provider = model = prefix = ""
    routes = ()  # of a method and path, as a pattern, and the name of the method that answers

    def __init__(self, answer, *, ends=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.jobs, self.direct, self.files, self.targets = [], [], [], []
        self.instead = {}  # by the name of a route's method, responses to give first, without doing its work
        self.loses_receipts = False
        self.looked = threading.Event()
        self._answer, self._first_state = answer, "completed" if ends else "running"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def config(self, **options):
        defaults = {"model": self.model, "base_url": self.url + self.prefix, "api_key": KEY}
        return LLMConfig(provider=self.provider, options=defaults | options, retries=0)

    def end(self, state="completed", after=None):
        for job in self.jobs:
            if job.state == "running":
                job.state, job.ran = state, after

    def respond(self, method, target, headers, payload):
        self.targets.append(target)
        for pattern, name in self.routes:
            if found := re.fullmatch(pattern, f"{method} {urlsplit(target).path}"):
                if self.instead.get(name):
                    return self.instead[name].pop(0)
                arguments = [headers, payload] if method == "POST" else map(int, found.groups())
                return getattr(self, name)(*arguments)
        return Response.error(404, "not_found_error", f"No route {method} {target}")

    def ask(self, _, payload):
        self.direct.append(body := json.loads(payload))
        return Response(self.reply(self._answer(texts_of(body))))

    def look(self, number):
        self.looked.set()
        return Response(self.describe(number))

    def delete(self, number):
        self.files[number] = None
        return Response({})

    def _start(self, requests, file=None):
        self.jobs.append(Job(requests, file, self._first_state))
        return Response(None if self.loses_receipts else self.describe(len(self.jobs) - 1))

    def _outcomes(self, number):
        """Yield each request's name, whether it was run, and its reply."""
        job = self.jobs[number]
        for place, (name, body) in reversed(list(enumerate(job.requests.items()))):
            ran = job.ran is None or place < job.ran
            text = self._answer(texts_of(body)) if ran else None
            yield name, ran, text and self.reply(text)

    def _lines(self, file):
        return [json.loads(line) for line in self.files[int(file.rpartition("-")[2])].split(b"\n")]


class AnthropicBatches(BatchServer):
    provider, model = "anthropic", "claude-sonnet-5-6"
    routes = (
        ("POST /v1/messages", "ask"),
        ("POST /v1/messages/batches", "create"),
        (r"GET /v1/messages/batches/(\d+)", "look"),
        (r"GET /v1/messages/batches/(\d+)/results", "results"),
    )

    def reply(self, text):
        message = {"id": "1", "type": "message", "role": "assistant", "model": self.model, "stop_reason": "end_turn"}
        usage = {"input_tokens": 100, "output_tokens": 10}
        return message | {"content": [{"type": "text", "text": text}], "usage": usage}

    def create(self, _, payload):
        return self._start({one["custom_id"]: one["params"] for one in json.loads(payload)["requests"]})

    def describe(self, number):
        counts = dict.fromkeys(["processing", "succeeded", "errored", "canceled", "expired"], 0)
        batch = {"id": str(number), "created_at": "2027-01-01T00:00:00Z", "request_counts": counts}
        if self.jobs[number].state == "running":
            return batch | {"processing_status": "in_progress"}
        return batch | {"processing_status": "ended", "results_url": f"{self.url}/v1/messages/batches/{number}/results"}

    def results(self, number):
        def result(ran, reply):
            if not ran:
                return {"type": self.jobs[number].state.replace("cancelled", "canceled")}
            return {"type": "succeeded", "message": reply} if reply else {"type": "errored", "error": _ERROR}

        return Response(_jsonl({"custom_id": name, "result": result(*rest)} for name, *rest in self._outcomes(number)))


class OpenAIBatches(BatchServer):
    provider, model, prefix = "openai-responses", "gpt-6.2-sol", "/v1"
    routes = (
        ("POST /v1/responses", "ask"),
        ("POST /v1/files", "upload"),
        ("POST /v1/batches", "create"),
        (r"GET /v1/batches/batch_(\d+)", "look"),
        (r"GET /v1/files/file-(\d+)/content", "input"),
        (r"GET /v1/files/output-(\d+)/content", "results"),
        (r"GET /v1/files/errors-(\d+)/content", "errors"),
        (r"DELETE /v1/files/file-(\d+)", "delete"),
    )

    def reply(self, text):
        message = {"type": "message", "content": [{"type": "output_text", "text": text, "annotations": []}]}
        response = {"id": "1", "model": self.model, "created_at": 1, "status": "completed", "error": None, "tools": []}
        return response | {"output": [message], "usage": {"input_tokens": 100, "output_tokens": 10}}

    def upload(self, headers, payload):
        form = message_from_bytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + payload)
        fields = {one.get_param("name", header="content-disposition"): one for one in form.get_payload()}
        assert (fields["purpose"].get_payload(), fields["file"].get_filename()[-6:]) == ("batch", ".jsonl")
        self.files.append(fields["file"].get_payload(decode=True))
        return Response({"id": f"file-{len(self.files) - 1}", "object": "file"})

    def create(self, _, payload):
        body = json.loads(payload)
        lines = self._lines(body["input_file_id"])
        assert body["completion_window"] == "24h" and {one["url"] for one in lines} == {body["endpoint"]}
        return self._start({one["custom_id"]: one["body"] for one in lines}, body["input_file_id"])

    def describe(self, number):
        state = self.jobs[number].state.replace("running", "in_progress")
        batch = {"id": f"batch_{number}", "status": state, "created_at": 1, "input_file_id": self.jobs[number].file}
        if state == "failed":
            return batch | {"errors": {"data": [{"code": "token_limit_exceeded", "message": REASON, "line": None}]}}
        if state == "in_progress":
            return batch
        output = f"output-{number}" if self.results(number).body else None
        errors = f"errors-{number}" if self.errors(number).body else None
        return batch | {"output_file_id": output, "error_file_id": errors}

    def input(self, number):
        return Response(self.files[number].decode())

    def results(self, number):
        lines = (self._line(name, 200, reply) for name, _, reply in self._outcomes(number) if reply)
        return Response(_jsonl(lines))

    def errors(self, number):
        """List what failed or expired. A cancelled batch need not list what it did not run."""
        lines = []
        for name, ran, reply in self._outcomes(number):
            if ran and not reply:
                lines.append(self._line(name, 500, _ERROR))
            elif not ran and self.jobs[number].state == "expired":
                lines.append(
                    {"custom_id": name, "response": None, "error": {"code": "batch_expired", "message": "No."}}
                )
        return Response(_jsonl(lines))

    def _line(self, name, status, body):
        return {"custom_id": name, "response": {"status_code": status, "body": body}, "error": None}


class GeminiBatches(BatchServer):
    provider, model, prefix = "google-ai", "gemini-3.8-flash", "/v1beta"
    routes = (
        ("POST /v1beta/models/[^/]+:generateContent", "ask"),
        ("POST /upload/v1beta/files", "upload"),
        ("POST /v1beta/models/[^/]+:batchGenerateContent", "create"),
        (r"GET /v1beta/batches/(\d+)", "look"),
        (r"GET /v1beta/files/output-(\d+):download", "redirect"),
        (r"GET /download/v1beta/files/output-(\d+):download", "results"),
        (r"DELETE /v1beta/files/input-(\d+)", "delete"),
    )

    def reply(self, text):
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10}}

    def upload(self, headers, payload):
        if headers["x-goog-upload-command"] == "start":
            place = {"x-goog-upload-url": f"{self.url}/upload/v1beta/files?upload_id=1"}
            return self._unknown_field(payload, "file") or Response({}, headers=place)
        if "upload_id=1" not in self.targets[-1]:
            return Response(_ERROR, 404, {"x-goog-upload-status": "final"})
        self.files.append(payload)
        file = {"name": f"files/input-{len(self.files) - 1}"}
        return Response({"file": file}, headers={"x-goog-upload-status": "final"})

    def create(self, _, payload):
        lines = self._lines(json.loads(payload)["batch"]["inputConfig"]["fileName"])
        return self._unknown_field(payload, "batch") or self._start({one["key"]: one["request"] for one in lines})

    def describe(self, number):
        job = self.jobs[number]
        metadata = {"state": "BATCH_STATE_" + job.state.replace("completed", "succeeded").upper()}
        if job.state != "running" and job.ran != 0:
            metadata["output"] = {"responsesFile": f"files/output-{number}"}
        return {"name": f"batches/{number}", "metadata": metadata}

    def redirect(self, number):
        return Response("", 302, {"location": f"{self.url}/download/v1beta/files/output-{number}:download?alt=media"})

    def results(self, number):
        error = {"error": {"code": 13, "message": "No."}}
        ran = [(name, reply) for name, ran, reply in self._outcomes(number) if ran]
        return Response(_jsonl({"key": name} | ({"response": reply} if reply else error) for name, reply in ran))

    def _unknown_field(self, payload, known):
        if unknown := json.loads(payload).keys() - {known}:
            return Response({"error": {"code": 400, "message": f"Unknown name {unknown}: Cannot find field."}}, 400)
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        payload = self.rfile.read(int(self.headers.get("content-length", 0)))
        response = self.server.respond(self.command, self.path, self.headers, payload)
        if response.body is None:
            return
        body = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        for name, value in (
            {"content-type": "application/json", "content-length": len(body)} | response.headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
