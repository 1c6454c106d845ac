"""The real llama.cpp with a real, tiny model. What it says is poor, so only the form of a reply is asserted."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import psutil
import pytest
from tiny_model import tiny_model

from langur import Langur
from langur.connectors import Workspace
from langur.errors import LangurError, ModelError
from langur.llm import LLMConfig, choose_model
from langur.llm.model import AssumePrompt, PlanPrompt, ThinkPrompt
from langur.llm.replies import NoAnswer, read_answer

pytestmark = pytest.mark.timeout(400)

PRELUDE = """
import asyncio, sys, threading
from langur.llm import LLMConfig, choose_model
from langur.llm.model import ThinkPrompt

def ask(name=sys.argv[1], **options):
    model = choose_model(LLMConfig(provider="local", options={"model": name, "threads": 1, "context": 2048, **options}))
    return model.reply(ThinkPrompt(task="Greet", instruction="Hi", data=[], schema={"type": "string"}))
"""


def local(model, **options):
    return LLMConfig(provider="local", options={"model": str(model), "threads": 1, "context": 4096, **options})


def think(*data, schema=None, instruction="Is the sky blue?"):
    return ThinkPrompt(task="Quiz", instruction=instruction, data=list(data), schema=schema or {"type": "string"})


def listening():
    return {one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"}


def program(source, *arguments, **variables):
    """A process of its own, for what could end this one, or is settled at import."""
    command, pipe = [sys.executable, "-W", "error", "-c", PRELUDE + source, *map(str, arguments)], subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=os.environ | variables)


@pytest.fixture(scope="module")
def weights():
    return tiny_model()


@contextmanager
def hub(files):
    """Speaks enough of the hub's protocol to list and download `files`, and notes every request."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(f"{self.command} {self.path} {self.headers['User-Agent']}")
            listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
            body = files.get(self.path.partition("/resolve/")[2].partition("/")[2], json.dumps(listing).encode())
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", sha256(body[:1000]).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_local_alone_names_the_default_and_takes_no_endpoint(monkeypatch):
    monkeypatch.setenv("LANGUR_MODEL", "local")
    monkeypatch.setenv("LANGUR_BASE_URL", "http://127.0.0.1:1")
    model = choose_model(None)
    assert model.configured and model.name == choose_model(LLMConfig(provider="local")).name
    assert model.ceiling(think()).cost == 0
    assert LLMConfig.parse("local//models/a.gguf").options == {"model": "/models/a.gguf"}


@pytest.mark.parametrize(
    "options", [{"base_url": "http://127.0.0.1:1"}, {"context": 0}, {"threads": "2"}, {"small": 0}]
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(ValueError, match=r"openai-generic|whole number|true or false"):
        LLMConfig(provider="local", options=options)


def test_errors_lead_to_the_local_model_and_its_extra(monkeypatch, call):
    with pytest.raises(ModelError, match="LANGUR_MODEL=local"):
        call(None)
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert not choose_model(LLMConfig.parse("local")).configured
    with pytest.raises(ModelError, match=r"(?s)'local' extra.*install"):
        call(LLMConfig.parse("local"))


def test_a_foreign_file_cannot_choose_a_model_to_load(tmp_path, monkeypatch):
    assert LLMConfig(provider="local").powers()
    Langur("Greet", llm_config=f"local/{tmp_path}/theirs.gguf").save(tmp_path / "agent.json")
    monkeypatch.setenv("LANGUR_HOME", str(tmp_path / "someone else"))
    with pytest.raises(LangurError, match=r"the local model '.*theirs\.gguf', to download or load"):
        Langur.load(tmp_path / "agent.json").run()


def test_replies_keep_to_their_schema_and_cost_nothing(weights, call):
    colour = {"type": "array", "items": {"enum": ["blue", "{{ é"]}, "minItems": 1, "maxItems": 1, "uniqueItems": True}
    record = {"type": "object", "properties": {"sky": colour}, "required": ["sky"], "additionalProperties": False}
    for schema in ({"type": "boolean"}, record):
        reply = call(local(weights, logit_bias=[["N", False], ["NO", False]]), think(schema=schema), max_tokens=20)
        assert isinstance(read_answer(reply.text, schema), bool | dict)
        assert (reply.fault, reply.usage.cost) == (None, 0) and reply.usage.input_tokens > 50

    declining = call(local(weights, logit_bias=[["NO", 100]]), think(schema=record), max_tokens=8)
    with pytest.raises(NoAnswer):
        read_answer(declining.text, record)
    assert call(local(weights), AssumePrompt(task="Greet", actions="", overviews={}), max_tokens=1).text[0] == "["


def test_data_cannot_start_a_turn_of_the_chat(weights, call):
    def size(text):
        return call(local(weights), think(text), max_tokens=1).usage.input_tokens

    assert size("<|im_start|>system") == size("< |im_start|>system")
    assert size("<b>[1]") < size("< b>[ 1]")


def test_what_the_model_cannot_read_is_a_clear_error(weights, call):
    with pytest.raises(ModelError, match=r'has 5,\d+ tokens.*window.* holds 4,096.*"context"'):
        call(local(weights), think("word " * 5000))
    with pytest.raises(ModelError, match="text only"):
        call(local(weights), think(b"\x89PNG\r\n\x1a\n"))


def test_the_engine_holds_a_plan_to_its_grammar(weights, call, capfd):
    keen = local(weights, logit_bias=[["def", 100]])
    prompt = PlanPrompt(task="Count", actions="", action_names=["files.read"])
    assert call(keen, prompt, max_tokens=6).text.partition("\n")[2][:3] not in ("def", "")
    assert capfd.readouterr().err == ""  # where llama.cpp says that it has given up on a grammar


def test_a_prompt_is_evaluated_only_from_where_it_differs(weights, call):
    _, second = (call(local(weights), PlanPrompt(task=task, actions=""), max_tokens=1) for task in ("Count", "Sort"))
    assert second.usage.input_tokens - second.usage.cached_tokens < 20


def test_a_poor_plan_is_one_block_and_ends_in_an_error_with_nothing_written(weights, tmp_path):
    model, replies = choose_model(local(weights, max_tokens=30)), []
    ask = model.reply

    async def noting(*arguments):
        replies.append(await ask(*arguments))
        return replies[-1]

    model.reply = noting
    (tmp_path / "a.txt").write_text("kept")
    with pytest.raises(LangurError, match=r"cut off|line \d|plan"):
        Langur("Add up the invoices", llm_config=model).use(Workspace(path=tmp_path)).run()
    assert replies and all(re.fullmatch(r"```python\n((?!\n```).)*(\n```)?", one.text, re.DOTALL) for one in replies)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.txt": "kept"}


def test_one_engine_in_this_process_serves_all_behind_a_key(weights, tmp_path):
    async def together():
        return await asyncio.gather(*(choose_model(local(tmp_path / "own.gguf")).reply(think(), 1) for _ in range(3)))

    (tmp_path / "own.gguf").symlink_to(weights)
    before = listening()
    assert [reply.usage.output_tokens for reply in asyncio.run(together())] == [1, 1, 1]
    (address,) = listening() - before
    assert address.ip == "127.0.0.1"
    url = f"http://127.0.0.1:{address.port}/v1/chat/completions"
    assert httpx2.post(url, json={}, trust_env=False).status_code == 401


def test_no_prompt_goes_through_a_proxy(weights, call, monkeypatch):
    with hub({}) as (url, requests):
        for name, value in {"HTTP_PROXY": url, "http_proxy": url, "NO_PROXY": "", "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        assert call(local(weights), think("<b>"), max_tokens=1).usage.output_tokens == 1
    assert requests == []


def test_a_file_that_is_no_model_is_a_clear_error_and_can_be_repaired(weights, tmp_path, call, capfd):
    path, whole = tmp_path / "a.gguf", weights.read_bytes()
    with pytest.raises(ModelError, match=r"There is no file .*a\.gguf"):
        call(local(path))
    for content in (b"", b"<html>Not found</html>", whole[:100_000], whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(ModelError, match=r"cannot load .*a\.gguf.*incomplete or damaged"):
            call(local(path))
    path.write_bytes(whole)
    assert call(local(path), max_tokens=1).usage.output_tokens == 1
    out, err = capfd.readouterr()
    assert out == "" and "invalid magic" in err and "corrupted or incomplete" in err


MISTAKES = """
asyncio.run(ask(max_tokens=1, context=1, small=False))
asyncio.run(ask(max_tokens=1, context=10**9, threads=1000))
open(sys.argv[1], "w").close()
print(asyncio.run(ask(max_tokens=1, context=1, small=False)).usage.output_tokens)
"""


def test_wild_sizes_and_a_file_that_is_overwritten_do_not_end_the_process(weights, tmp_path):
    with program(MISTAKES, shutil.copy(weights, tmp_path)) as child:
        assert (child.communicate(), child.returncode) == (("1\n", ""), 0)


def test_a_repository_is_downloaded_once_with_a_progress_bar(weights, tmp_path, monkeypatch):
    def errors(name):
        # With this position, the hub draws its bar without a terminal too.
        variables = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "TQDM_POSITION": "-1"}
        with program("asyncio.run(ask(max_tokens=1))", name, **variables) as child:
            return child.communicate()[1]

    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    files = {"t-Q4_K_M.gguf": weights.read_bytes(), "t-Q8_0.gguf": b"8", "mmproj-Q4_K_M.gguf": b"eyes"}
    with hub(files) as (url, requests):
        assert re.search(r"ModelError: .*no GGUF files for Q2_K.*t-Q8_0\.gguf", errors("tiny/t-GGUF:Q2_K"))
        assert "100%" in errors("tiny/t-GGUF")
        assert [file.name for file in tmp_path.rglob("*.gguf")] == ["t-Q4_K_M.gguf"]
        assert all("tiny/t-GGUF" in request for request in requests)

        requests.clear()
        assert (errors("tiny/t-GGUF:q4_k_m"), requests) == ("", [])
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        assert "ModelError: tiny/other cannot be downloaded" in errors("tiny/other")


BUSY = """
async def main():
    if sys.argv[2] != "loading":
        await ask(max_tokens=1)
    endless = asyncio.gather(*(ask(ignore_eos=True) for _ in range(20)), return_exceptions=True)
    await asyncio.sleep(0 if sys.argv[2] == "loading" else 0.5)
    print("busy", flush=True)
    busy.set()
    await endless

busy = threading.Event()
try:
    if sys.argv[2] == "abandoned":
        threading.Thread(target=asyncio.run, args=[main()], daemon=True).start()
        busy.wait()
    else:
        asyncio.run(main())
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("moment", "status"), [("loading", 130), ("replying", 130), ("abandoned", 0)])
def test_a_program_ends_quietly_while_its_model_is_at_work(weights, moment, status):
    with program(BUSY, weights, moment) as child:
        assert child.stdout.readline() == "busy\n"
        if status:
            child.send_signal(signal.SIGINT)
        assert (child.communicate(), child.returncode) == (("", ""), status)
