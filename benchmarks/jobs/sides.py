"""The same job in each framework. A side is built once, and then runs the job on whatever data is loaded."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.request import ProxyHandler, build_opener

from benchmarks.jobs.job import Job
from benchmarks.jobs.provider import SMALL_MODEL
from benchmarks.jobs.script import ALONE, BATCH, INPUTS, JOBS

MODEL, KEY, MAX_TOKENS = "claude-sonnet-5-6", "loopback", 8192
RUNS = {"First run": 1, "New data": 2, "Unchanged": 2}  # the seed of each run's data
Run = Callable[[], Awaitable[Any]]


def langur(job: Job, url: str, think_model: str | None = None, **options: Any) -> Run:
    from langur import Langur, action
    from langur.llm import LLMConfig

    tools = [*(action(effect="read")(job.tool(name)) for name in job.reads), *map(job.tool, job.writes)]

    def config(model: str) -> LLMConfig:
        return LLMConfig(provider="anthropic", options={"model": model, "base_url": url, "api_key": KEY})

    options |= {"llm_config": config(MODEL), "models": {"think": config(think_model)} if think_model else None}
    agent = None

    async def run() -> Any:
        nonlocal agent
        agent = agent.fresh(job.inputs) if agent else Langur(job.task, inputs=job.inputs, **options).use(tools)
        return (await agent.arun()).value

    return run


def langgraph(job: Job, url: str) -> Run:
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
    from langchain_core.caches import InMemoryCache

    class Replies(InMemoryCache):
        """Keyed by content. The stock key holds usage figures, which a hit changes, so the next turn would miss."""

        def lookup(self, prompt: str, llm_string: str) -> Any:
            return super().lookup(content(prompt), llm_string)

        def update(self, prompt: str, llm_string: str, return_val: Any) -> None:
            super().update(content(prompt), llm_string, return_val)

    def content(prompt: str) -> str:
        return json.dumps([message["kwargs"]["content"] for message in json.loads(prompt)])

    model = ChatAnthropic(model=MODEL, base_url=url, api_key=KEY, max_tokens=MAX_TOKENS, cache=Replies())
    tools = [job.tool(name) for name in job.reads + job.writes]
    agent = create_agent(model, tools, middleware=[AnthropicPromptCachingMiddleware()])

    async def run() -> Any:
        return (await agent.ainvoke({"messages": [("user", _prompt(job))]}))["messages"][-1].text

    return run


def pydantic_ai(job: Job, url: str) -> Run:
    return _pydantic_agent(job, url, {"anthropic_cache": True})


def code_mode(job: Job, url: str) -> Run:
    """Its program gives the final answer itself. Like Langur, it pays to cache only what would come again."""
    from pydantic_ai_harness import CodeMode

    capability = CodeMode(allow_final_output=True, max_tool_calls=1_000)
    return _pydantic_agent(job, url, {"anthropic_cache_instructions": True}, capability)


def _pydantic_agent(job: Job, url: str, caching: dict[str, bool], *capabilities: Any) -> Run:
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    settings: Any = {"max_tokens": MAX_TOKENS, "anthropic_cache_tool_definitions": True} | caching
    agent = Agent(
        AnthropicModel(MODEL, provider=AnthropicProvider(base_url=url, api_key=KEY)),
        tools=[job.tool(name) for name in job.reads + job.writes],
        model_settings=settings,
        capabilities=capabilities,
    )

    async def run() -> Any:
        return (await agent.run(_prompt(job))).output

    return run


Side = Callable[[Job, str], Run]
SIDES: dict[str, Side] = {"Langur": langur, "LangGraph": langgraph, "pydantic-ai": pydantic_ai, "CodeMode": code_mode}
# These are kept out of the comparison. The last two are open to the peers as well.
OPTIONS: dict[str, Side] = {
    "Never batched": partial(langur, system=ALONE),
    "Always batched": partial(langur, system=BATCH),
    "Smaller think model": partial(langur, think_model=SMALL_MODEL),
    "Batch service": partial(langur, batch_api=True),
}


def _prompt(job: Job) -> str:
    return job.task + (INPUTS + json.dumps(job.inputs) if job.inputs else "")


async def _runs(side: str, url: str, key: str, size: int, runs: dict[str, int]) -> list[dict[str, Any]]:
    job, rows = JOBS[key](size), []
    run = (SIDES | OPTIONS)[side](job, f"{url}/{key}")
    for name, seed in runs.items():
        job.load(seed)
        start, cpu = time.perf_counter(), time.process_time()
        answer = await run()
        times = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
        assert (answer, job.written) == (job.answer, job.expected), f"{side} got {job.name} wrong: {answer!r}"
        with build_opener(ProxyHandler({})).open(f"{url}/meter") as meter:
            label = f"{job.name} ({size})" if size > 1 else job.name
            rows.append({"job": label, "run": name, "side": side} | times | json.load(meter))
    return rows


def measure(side: str, url: str, sizes: dict[str, int]) -> list[dict[str, Any]]:
    async def every_job() -> list[dict[str, Any]]:
        await _runs(side, url, "Inbox", 2, {"Warm-up": 0})  # keeps imports out of the timings
        return [row for key, size in sizes.items() for row in await _runs(side, url, key, size, RUNS)]

    return asyncio.run(every_job())
