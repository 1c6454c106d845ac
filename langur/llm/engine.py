"""llama.cpp, in a child process that lives as long as this one.

In this process it would hold the GIL while it loads, and a failed assertion of its own would end the run.
"""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from langur.errors import ModelError
from langur.terminal import printable

_engines: dict[tuple[str, int, int], "Engine"] = {}
_starting = threading.Lock()


class Engine:
    """Serves one model on a loopback port, to whoever has `key`."""

    def __init__(self, model: str, context: int, threads: int) -> None:
        self.model, self.key = model, secrets.token_urlsafe(32)
        self._log = tempfile.NamedTemporaryFile(prefix="langur-llama-", delete=False)  # noqa: SIM115
        self._order = {"model": model, "context": context, "threads": threads, "key": self.key, "log": self._log.name}
        self._answer: dict[str, str] = {}
        self._loading = threading.Lock()
        imports = os.pathsep.join(filter(None, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "langur.llm.llama_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,  # a buffer's lock could be held by a daemon thread at exit
            env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONPATH": imports},
            start_new_session=True,  # the first Ctrl-C lets the calls under way finish
        )
        self._parent = os.getpid()
        atexit.register(self.close)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def url(self) -> str:
        """Waits until the model is downloaded and loaded."""
        with self._loading:
            if not self._answer:
                self._answer = self._load()
        if "error" in self._answer:
            raise ModelError(f"The local model {self.model} did not start. {self._answer['error']}")
        return self._answer["url"]

    def last_words(self) -> str:
        with suppress(OSError):
            return printable("\n".join(Path(self._log.name).read_text(errors="replace").splitlines()[:5])[:1000])
        return ""

    def close(self) -> None:
        atexit.unregister(self.close)
        if os.getpid() != self._parent:
            return
        with self._process:
            self._process.kill()
        self._log.close()
        Path(self._log.name).unlink(missing_ok=True)

    def _load(self) -> dict[str, str]:
        assert self._process.stdin and self._process.stdout
        answer = {"error": "Its process ended. The machine may be short of memory."}
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(self._order).encode() + b"\n")
            answer = json.loads(self._process.stdout.readline())
        if "error" in answer:
            answer["error"] = f"{printable(answer['error'])}\n{self.last_words()}".strip()
            self.close()
        return answer


def start_engine(model: str, context: int, threads: int) -> Engine:
    """The engine that this process has for these settings, or a new one if that has ended."""
    with _starting:
        engine = _engines.get(settings := (model, context, threads))
        if engine and not engine.running:
            engine.close()
        if not engine or not engine.running:
            engine = _engines[settings] = Engine(*settings)
        return engine
