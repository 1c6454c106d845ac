"""A saved agent: one JSON document. Reading one imports, calls and connects nothing."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from langur.data.values import path_text
from langur.errors import LoadError
from langur.graph import CognitionGraph
from langur.graph.codec import Blobs, pack, present_fields, unpack
from langur.graph.nodes import Edge, Group, Note, RunState, Step, TaskNode
from langur.llm import LLMConfig
from langur.runtime.budget import Budget
from langur.saving.components import SavedComponents
from langur.saving.seal import is_sealed, seal_of

FORMAT = 2  # format 1 is a subset: it lacks fields that have defaults, and two kinds of `special`


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves a choice to whoever runs the agent."""

    repair: Literal["auto", "ask", "off"] | None = None
    budget: dict[str, Any] | None = None
    max_concurrency: Annotated[int, Field(ge=1)] | None = None
    guard: dict[str, Any] | None = None
    system: str | None = None
    batch_api: bool | None = None
    confirm: bool | None = None


@dataclass(kw_only=True)
class Document(SavedComponents):
    """A saved Langur agent."""

    format: int
    tasks: list[TaskNode]
    options: Options = Options()
    run: RunState = field(default_factory=RunState)
    nodes: list[Annotated[Step | Group | Note, Field(discriminator="kind")]] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    # What JSON cannot hold, as [path, kind, detail]. Bytes and non-finite floats are null in the data, with their hash
    # or text here. A decimal is text there, and a dict whose keys are not all text is a list of pairs.
    special: list[tuple[list[str | int], Literal["bytes", "float", "decimal", "pairs"], str]] = field(
        default_factory=list
    )
    blobs: dict[str, str] = field(default_factory=dict)  # Base64, by SHA-256
    seal: str | None = None  # HMAC-SHA256 of all the rest, as Langur lays it out

    @classmethod
    def of(cls, graph: CognitionGraph, options: Options, components: SavedComponents) -> "Document":
        nodes = [node for node in graph.by_id.values() if not isinstance(node, TaskNode)]
        edges = [Edge(source, target, data["kind"]) for source, target, data in graph.edges(data=True)]
        parts = {"tasks": list(graph.tasks()), "options": options, "run": graph.run, "nodes": nodes, "edges": edges}
        return cls(format=FORMAT, **parts, **vars(components))  # type: ignore[arg-type]

    def to_json(self) -> str:
        blobs: Blobs = {}
        fields = {"format": None, "tasks": None} | present_fields(self)  # these two first, for whoever reads it
        text = pack(fields, blobs, lambda: {"blobs": {name: b64encode(blob).decode() for name, blob in blobs.items()}})
        return f'{text[:-3]},\n  "seal": {json.dumps(seal_of(text))}\n}}\n'

    @classmethod
    def from_json(cls, text: str | bytes, name: str, blobs: Blobs | None = None) -> tuple["Document", bool]:
        """The document, and whether it bears this user's seal."""
        with _reading(name):
            raw = json.loads(text)
            if not isinstance(raw, dict) or type(raw.get("format")) is not int:
                raise LoadError(f"{name} is not a saved Langur agent: it has no format number.")
            if not 1 <= raw["format"] <= FORMAT:
                raise LoadError(f"{name} has format {raw['format']}, and this Langur reads {FORMAT}. Upgrade Langur.")
            seal = raw.pop("seal", None)
            sealed = seal is not None and is_sealed(pack(raw, {}, dict), seal)
            blobs = blobs or {key: b64decode(blob, validate=True) for key, blob in raw.pop("blobs", {}).items()}
            document: Document = _adapter().validate_python(unpack(raw, blobs))
            for components in (document, *document.members.values()):
                for settings in (components.model or {}, *components.models.values()):
                    LLMConfig(**settings)
            Budget(**document.options.budget or {})
            return document, sealed

    def graph(self, name: str) -> CognitionGraph:
        graph = CognitionGraph.of(self.run)
        with _reading(name):
            for node in (*self.tasks, *self.nodes):
                if node.id in graph.by_id:
                    raise ValueError(f"two nodes have the id {node.id!r}")
                graph.put(node)
            if missing := [end for edge in self.edges for end in (edge.source, edge.target) if end not in graph.by_id]:
                raise KeyError(missing[0])
            graph.connect(self.edges)
            # The names come first: a subtask under another's name could be its own ancestor.
            well_named = all(task.id == f"task:{task.step}" for task in self.tasks if task.step is not None)
            if not well_named or sum(len(graph.family(task)) for task in graph.roots) != len(self.tasks):
                raise ValueError("a subtask belongs to no step")
        return graph


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise LoadError(f"{name} is damaged: {first['msg']}{path_text(first['loc'])}.") from None
    except json.JSONDecodeError as error:
        raise LoadError(f"{name} is not a saved Langur agent, or is cut short: {error}.") from None
    except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it refers to {error}, which it does not hold" if isinstance(error, KeyError) else error
        raise LoadError(f"{name} is damaged: {cause}.") from None


@cache
def _adapter() -> TypeAdapter[Document]:
    return TypeAdapter(Document)


def json_schema() -> dict[str, Any]:
    return _adapter().json_schema()
