import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langur import Langur, Signal
from langur.cli import app
from langur.connectors import Workspace

# The pseudo-terminal becomes the controlling one, so that a typed Ctrl-C is a real signal.
IN_A_SESSION = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY); from langur.cli import main; main()"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("files").mkdir()


@pytest.fixture
def langur():
    """The command, in this process and with no terminal."""
    return lambda *arguments, input="": CliRunner().invoke(app, arguments, input=input, catch_exceptions=False)


@pytest.fixture
def save():
    def save(plan, inputs=None, **options):
        agent = Langur(plan=plan, inputs=inputs, **options).use(Workspace(path="files"))
        agent.run(until=Signal.PLAN_DONE)
        agent.save("agent.json")

    return save


class Session:
    """The command as a process on a pseudo-terminal."""

    def __init__(self, *arguments, server=None):
        self._keyboard, terminal = pty.openpty()
        url = server.url if server else ""
        self.process = subprocess.Popen(
            [sys.executable, "-c", IN_A_SESSION, *arguments],
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40", "LANGUR_BASE_URL": url},
            start_new_session=True,
        )
        os.close(terminal)
        self._printed, self._seen = b"", 0

    def expect(self, text):
        while (found := self._printed.find(text.encode(), self._seen)) < 0:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._seen = found + len(text.encode())
        return self

    def type(self, keys):
        os.write(self._keyboard, keys.encode())
        return self

    def end(self):
        while self._read():
            pass
        assert b"Traceback" not in self._printed, self.screen
        return self.process.wait(10)

    @property
    def screen(self):
        """What is left to read, once the lines that were redrawn are gone."""
        lines, row = [""], 0
        for piece in re.split(r"(\x1b\[[\d;?]*\w|\r|\n)", self._printed.decode(errors="replace")):
            if piece == "\n":
                row += 1
                lines += [""] * (row == len(lines))
            elif piece == "\x1b[1A":
                row -= 1
            elif piece == "\x1b[2K":
                lines[row] = ""
            elif not piece.startswith(("\x1b", "\r")):
                lines[row] += piece
        return "\n".join(lines)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def _read(self):
        try:
            more = os.read(self._keyboard, 65536) if select.select([self._keyboard], [], [], 40)[0] else b""
        except OSError:  # the process has ended
            more = b""
        self._printed += more
        return more


@pytest.fixture
def terminal():
    sessions = []
    yield lambda *arguments, **options: sessions.append(Session(*arguments, **options)) or sessions[-1]
    for session in sessions:
        session.close()
