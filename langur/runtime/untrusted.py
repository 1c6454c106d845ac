"""What a run has seen of untrusted data, and where its trusted plans have been. It is an index of the graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from langur.graph import CognitionGraph
from langur.graph.nodes import Step

URL_NAME = re.compile(r"(.*[_-])?(url|uri)s?|.*[a-z](Url|URL)s?|href|endpoint|link", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>\"'`]+")


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def host_of(url: str) -> str | None:
    """With its port. None wherever two programs could disagree on where the URL leads."""
    try:
        host = urlsplit(url if "://" in url else f"//{url}").netloc
    except ValueError:
        return None
    if not re.search(r":\d+$", host):
        host += {"http": ":80", "https": ":443"}.get(url.partition(":")[0].lower(), "")
    return host.lower() if re.fullmatch(r"[\w.\[][\w.:\]-]*", host) and not re.search(r"[\x00-\x1f]", url) else None


def _addresses(text: str) -> Iterator[str]:
    """Each address that the text holds whole, with and without the punctuation that may follow one."""
    if len(text) < 2000:
        yield text
    for found in _ADDRESS.findall(text):
        for address in re.split(r"\]\(", found):  # a Markdown link whose text is an address too
            yield address
            for end in range(len(address.rstrip(".,;:!?)]}*_|")), len(address)):
                yield address[:end]


class UntrustedIndex:
    def __init__(self, graph: CognitionGraph) -> None:
        self._graph = graph
        self._unseen: list[Step] | None = None  # None until untrusted data first makes the index matter
        self.copyable: set[str] = set()  # the addresses in untrusted results
        self.hosts: set[str | None] = set()  # that requests have gone to
        self.trusted: Counter[str] = Counter()  # the calls that trusted plans made
        self.repeats: dict[str, set[str]] = defaultdict(set)  # the steps of untrusted plans that made each again

    def update(self) -> None:
        """Call it before reading the index."""
        if self._unseen is None:
            self.trusted.update(call for task in self._graph.tasks() for call in task.trusted_calls)
            steps = [*self._graph.earlier_steps(), *self._graph.steps()]
            self._unseen = [step for step in steps if step.state == "done"]
        while self._unseen:
            self._note(self._unseen.pop())

    def add(self, step: Step) -> None:
        if self._unseen is not None and step.state == "done":
            self._unseen.append(step)

    def _note(self, step: Step) -> None:
        if step.untrusted == step.id:
            self.copyable.update(address for text in texts_in(step.result) for address in _addresses(text))
        if step.effect != "pure" and self._graph.by_id.get(step.id) is step:
            if self._graph.task(step.task).untrusted:
                self.repeats[step.fingerprint].add(step.id)
            else:
                self.trusted[step.fingerprint] += 1
        for name, value in step.arguments.items():
            if URL_NAME.fullmatch(name):
                self.hosts.update(map(host_of, texts_in(value)))
