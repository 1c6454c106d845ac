"""One client for a conversation with Langur, in a subprocess or on a server."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Protocol, Self
from urllib.parse import quote

import httpx2

from langur.errors import Conflict, LangurError, RunFailed
from langur.protocol import (
    EVENT,
    Answer,
    AskUser,
    Closing,
    Error,
    Event,
    Notice,
    SetSystemPrompt,
    Turn,
    User,
    line_of,
)
from langur.protocol.bodies import SessionOpened

__all__ = ["Client", "Disconnected"]

log = logging.getLogger("langur.errors")

Events = Generator[Event, None, None]


class Disconnected(LangurError):
    """The other side cannot be reached, or went away before it had replied."""


class _Link(Protocol):
    session_id: str | None

    def exchange(self, request: User | SetSystemPrompt) -> Events: ...
    def answer(self, answer: Answer) -> None: ...
    def close(self) -> None: ...


class Client:
    """Make one with `local` or `remote`. It holds one conversation, a turn at a time."""

    def __init__(self, link: _Link) -> None:
        self._link = link
        self._turn: Events | None = None

    @classmethod
    def local(
        cls, *flags: str, cwd: str | os.PathLike[str] | None = None, env: Mapping[str, str] | None = None
    ) -> Self:
        """Start `langur --json` in a subprocess.

        Args:
            *flags: Its flags, such as `"--workspace", "papers"`.
            cwd: Its working folder.
            env: Its whole environment. By default, this process's.
        """
        return cls(_Subprocess(flags, cwd, env))

    @classmethod
    def remote(cls, url: str, token: str, *, session_id: str | None = None, keep: bool = False) -> Self:
        """Open a session on `langur serve`.

        Args:
            url: The server's address.
            token: The server's token.
            session_id: An earlier client's `session_id`, to go on with that conversation. It is kept.
            keep: Leave the session on the server when this client closes.
        """
        return cls(_RemoteSession(url, token, session_id, keep=keep or session_id is not None))

    @property
    def session_id(self) -> str | None:
        """The session's id on a server, or None for a subprocess."""
        return self._link.session_id

    def chat(self, text: str) -> Iterator[Event]:
        """Take a turn, and give its events, which end with `Turn` or `Error`. Call `answer` after each `AskUser`.

        Args:
            text: The task, in words.
        """
        return self._exchange(User(text=text))

    def ask(self, text: str, *, on_ask: Callable[[AskUser], str | None] | None = None) -> str:
        """Take a turn, and return its reply. Raises RunFailed if it fails.

        Args:
            text: The task, in words.
            on_ask: Answers each request, or returns None to decline it. Without it, all are declined. It is asked
                again if its answer does not fit, and giving that answer again raises LangurError.
        """
        answered: set[tuple[str, str | None]] = set()
        notice = ""
        for event in self.chat(text):
            if isinstance(event, AskUser):
                reply = on_ask(event) if on_ask else None
                if (event.call_id, reply) in answered:
                    raise LangurError(f"on_ask repeated an answer that does not fit {event.question!r:.200}: {notice}")
                answered.add((event.call_id, reply))
                self.answer(reply or "", cancelled=reply is None, call_id=event.call_id)
            elif isinstance(event, Notice):
                notice = event.message
            elif isinstance(event, Turn):
                if event.error_summary:
                    log.warning("The turn is done, but %s. See Turn.errors, through chat().", event.error_summary)
                return event.text
            elif isinstance(event, Error):
                raise RunFailed(event.message)
        raise Disconnected("The turn was given up for another.")

    def answer(
        self, text: str = "", *, cancelled: bool = False, call_id: str | None = None, result: Any = None
    ) -> None:
        """Answer the open request.

        Args:
            text: The answer as a person would type it: `yes`, `42`, or JSON.
            cancelled: Decline to answer.
            call_id: The request that it is meant for. If another is open, this raises Conflict.
            result: What the action gave, with "done" for a write in doubt.
        """
        self._link.answer(Answer(text=text, cancelled=cancelled, call_id=call_id, result=result))

    def set_system_prompt(self, text: str, *, append: bool = False) -> None:
        """Set the standing instructions for later turns.

        Args:
            text: The instructions.
            append: Add them to those that there are.
        """
        for event in self._exchange(SetSystemPrompt(text=text, append=append)):
            if isinstance(event, Error):
                raise LangurError(event.message)

    def close(self) -> None:
        """End the subprocess, or the session unless it is to be kept."""
        if self._turn:
            self._turn.close()
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, request: User | SetSystemPrompt) -> Events:
        if self._turn:
            self._turn.close()
        self._turn = self._link.exchange(request)
        return self._turn


class _Subprocess:
    session_id: str | None = None

    def __init__(
        self, flags: tuple[str, ...], cwd: str | os.PathLike[str] | None, env: Mapping[str, str] | None
    ) -> None:
        # -P: a file in the working folder must not stand in for a module.
        command = [sys.executable, "-P", "-m", "langur", "--json", *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd, env=env)
        self._last: Event | None = None  # of a request that has not closed yet
        self._is_open = False

    def exchange(self, request: User | SetSystemPrompt) -> Events:
        while self._is_open:  # the rest of a turn that was given up must not pass for this one's reply
            if isinstance(self._last, AskUser):
                self.answer(Answer(cancelled=True, call_id=self._last.call_id))
            self._read()
        self._write(request)
        self._is_open = True
        while self._is_open:
            yield self._read()

    def answer(self, answer: Answer) -> None:
        if not isinstance(self._last, AskUser) or answer.call_id not in (None, self._last.call_id):
            raise Conflict("No such request is waiting for an answer.")
        self._last = None
        self._write(answer)

    def close(self) -> None:
        if self._process.returncode is None or (self._process.stdout and not self._process.stdout.closed):
            try:
                self._process.communicate(timeout=15)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.communicate()

    def _write(self, request: User | SetSystemPrompt | Answer) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the next read says so
            self._process.stdin.write(line_of(request).encode())
            self._process.stdin.flush()

    def _read(self) -> Event:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise Disconnected(f"`langur --json` ended with code {self._process.wait()}. See its standard error.")
        self._last = event = EVENT.validate_json(line)
        self._is_open = not isinstance(event, Closing)
        return event


class _RemoteSession:
    def __init__(self, url: str, token: str, session_id: str | None, *, keep: bool) -> None:
        timeout = httpx2.Timeout(30, read=None)  # a turn may be silent for as long as a step takes
        self._http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=timeout)
        try:
            if session_id is None:
                with self._call("POST", "/v1/sessions") as response:
                    session_id = SessionOpened.model_validate_json(response.read()).session_id
        except BaseException:
            self._http.close()
            raise
        self.session_id: str | None = session_id
        self._path, self._keep = f"/v1/sessions/{quote(session_id, safe='')}", keep

    def exchange(self, request: User | SetSystemPrompt) -> Events:
        with self._call("POST", self._path, line_of(request)) as response:
            for line in response.iter_lines():
                yield (event := EVENT.validate_json(line))
                if isinstance(event, Closing):
                    return
        raise Disconnected("The server ended the turn without a reply.")

    def answer(self, answer: Answer) -> None:
        with self._call("POST", self._path, line_of(answer)):
            pass

    def close(self) -> None:
        with closing(self._http):
            if not (self._keep or self._http.is_closed):
                with suppress(LangurError), self._call("DELETE", self._path):
                    pass

    @contextmanager
    def _call(self, method: str, path: str, body: str | None = None) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, content=body, headers={"Content-Type": "application/json"}) as reply:
                if not reply.is_success:
                    cause = f"The server answered {reply.status_code}: {reply.read().decode(errors='replace'):.500}"
                    raise (Conflict if reply.status_code == 409 else LangurError)(cause)
                yield reply
        except httpx2.HTTPError as error:
            raise Disconnected(f"The server at {self._http.base_url} cannot be reached: {error}") from None
