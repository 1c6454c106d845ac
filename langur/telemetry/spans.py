"""OpenTelemetry spans, named by the GenAI conventions. Events are heard late, so each span is given its own times."""

import json
from dataclasses import dataclass, field
from time import time
from typing import Any

from langur.data.usage import Usage
from langur.graph import events
from langur.graph.events import Event
from langur.graph.nodes import Fault, TaskNode
from langur.system.extras import require
from langur.telemetry.follower import Agent, Follower, shown

_PROVIDERS = {
    "openai-responses": "openai",
    "azure-openai": "azure.ai.openai",
    "google-ai": "gcp.gemini",
    "vertex-ai": "gcp.vertex_ai",
    "aws-bedrock": "aws.bedrock",
}


def trace(
    agent: Agent, *, name: str = "langur", tracer_provider: Any = None, values: bool = False, prompts: bool = False
) -> Agent:
    """Make a span for each call of `run`, each step and each model call, and return the agent.

    Args:
        agent: The agent to follow. Its spans lie under the span that `run` is called in.
        name: What the spans call the agent.
        tracer_provider: OpenTelemetry's provider. By default, the global one.
        values: Add the task, the plan, arguments, results and error messages.
        prompts: Add the model's prompts and replies.
    """
    api = require("opentelemetry.trace", "otel")
    tracer = api.get_tracer("langur", tracer_provider=tracer_provider)
    return agent.on(_Spans(agent, values, prompts, name=name, api=api, tracer=tracer))


@dataclass(eq=False)
class _Spans(Follower):
    name: str = field(kw_only=True)
    api: Any = field(kw_only=True)
    tracer: Any = field(kw_only=True)

    def __post_init__(self) -> None:
        self._root: Any = None
        self._caller: Any = None
        self._began = 0.0
        self._usage = Usage()
        self._open: dict[str, Any] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case events.RunStarted():
                self._caller, self._began, self._usage = self.api.get_current_span(), time(), Usage()
            case events.RunStopped():
                self._stop(event)
            case events.ModelCalled():
                self._model(event)
            case events.StepStarted():
                self._end(event.step, "abandoned", event.time)  # by a repair
                self._tell(self._step(event.step, event.time), {"gen_ai.tool.call.arguments": event.arguments})
            case events.StepFinished() if event.error is None or event.step in self._open:
                self._tell(span := self._step(event.step), {"gen_ai.tool.call.result": event.result})
                span.set_attribute("langur.step.untrusted", bool(event.untrusted))
                self._end(event.step, "done", event.time, event.error)
            case events.StepFailed():
                self._step(event.step)
                self._end(event.step, "in_doubt" if event.in_doubt else "failed", event.time, event.error)
            case events.StepMatched(takes_result=True):
                self._end(event.step, "reused", time())
            case events.StepWithdrawn():
                self._end(event.step, "withdrawn", time())

    def _start(self, name: str, parent: Any, at: float, attributes: dict[str, Any], kind: str = "INTERNAL") -> Any:
        context = self.api.set_span_in_context(parent)
        return self.tracer.start_span(name, context, self.api.SpanKind[kind], attributes, start_time=_nanoseconds(at))

    def _run(self, at: float) -> Any:
        """The run's span begins with its first part, which may be older than the news that the run has started."""
        if self._root is None:
            self._began = min(self._began or at, at)
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": self.name}
            attributes["langur.run.id"] = self.agent.graph.run.id
            self._root = self._start(f"invoke_agent {self.name}", self._caller, self._began, attributes)
        return self._root

    def _step(self, name: str, at: float | None = None) -> Any:
        """A step's span. One that an earlier call of `run` left waiting gets a new span, from this call's start."""
        if name not in self._open:
            step, at = self.step(name), at or self._began or time()
            action = step.action if step else "unknown"
            attributes: dict[str, Any] = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": action}
            attributes |= {"gen_ai.tool.call.id": name, "gen_ai.tool.type": "function"}
            attributes |= {"langur.step.line": step.line, "langur.step.effect": step.effect} if step else {}
            parent = self._around(step.task, at) if step else self._run(at)
            self._open[name] = self._start(f"execute_tool {action}", parent, at, attributes)
        return self._open[name]

    def _around(self, name: str, at: float) -> Any:
        """The span that the work of this step or task belongs under."""
        root, node = self._run(at), self.agent.graph.by_id.get(name)
        step = node.step if isinstance(node, TaskNode) else node and node.id
        return self._step(step) if step else root

    def _end(self, name: str, state: str, at: float, error: str | None = None) -> None:
        if span := self._open.pop(name, None):
            span.set_attribute("langur.step.state", state)
            self._close(span, at, error, name)

    def _close(self, span: Any, at: float, error: str | None, step: str | None) -> None:
        if error is not None:
            span.set_attribute("error.type", self.error_type(error, step))
            span.set_status(self.api.StatusCode.ERROR, shown(error) if self.values else None)
        span.end(_nanoseconds(at))

    def _tell(self, span: Any, values: dict[str, Any]) -> None:
        if self.values and span.is_recording():
            span.set_attributes({key: shown(value) for key, value in values.items()})

    def _model(self, event: events.ModelCalled) -> None:
        provider, _, model = event.model.partition("/")
        usage, self._usage = event.usage, self._usage + event.usage
        attributes: dict[str, Any] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        }
        attributes |= {} if usage.cost is None else {"langur.cost": usage.cost}
        if self.wants_prompts and event.exchange:
            attributes["gen_ai.input.messages"] = _message("user", event.exchange[0])
            attributes["gen_ai.output.messages"] = _message("assistant", event.exchange[1])
        parent = self._around(event.node, event.started)
        self._start(f"chat {model}", parent, event.started, attributes, "CLIENT").end(_nanoseconds(event.ended))

    def _stop(self, event: events.RunStopped) -> None:
        root, graph = self._run(now := time()), self.agent.graph
        for name in reversed(list(self._open)):
            self._end(name, "unfinished", now)
        # Not under the GenAI names, which a backend would add to those of the calls.
        totals = {"status": event.status, "model_calls": self._usage.model_calls, "tokens": self._usage.tokens}
        root.set_attributes({f"langur.run.{key}": value for key, value in totals.items()})
        self._tell(root, {"langur.task": "\n".join(task.goal for task in graph.roots), "langur.plan": self.agent.plan})
        fault = next((task.fault for task in graph.roots if task.fault), Fault(error=""))
        self._close(root, now, fault.error if event.status == "failed" else None, fault.step)
        self._root = None


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _message(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": shown(text)}]}], ensure_ascii=False)
