"""An answer to a prompt that Ollama cut is a fault."""

import pytest
from model_server import ModelServer, Response, Say

from langur.llm.model import ThinkPrompt

WORDS = "tea,jam\n" * 2_500
NUMBERS = "1234.56\n" * 600
CHINESE = "这是一个很长的句子。" * 500
LOADED = Response(
    {"models": [{"name": "other:latest", "context_length": 512}, {"name": "qwen3:latest", "context_length": 4_096}]}
)


@pytest.fixture
def fault(call):
    def fault(data, read, written=10, listing=LOADED, model="qwen3", **options):
        prompt = ThinkPrompt(task="Count", instruction="Count", data=[data], schema={"type": "string"})
        with ModelServer(Say("512", input_tokens=read, output_tokens=written)) as server:
            server.pages["/api/ps"] = listing
            return call(server.config("ollama", model=model, base_url=f"{server.url}/v1"), prompt, **options).fault

    return fault


@pytest.mark.parametrize("data", [WORDS, NUMBERS, CHINESE], ids=["words", "numbers", "Chinese"])
@pytest.mark.parametrize("read", [2_050, 2_051, 4_096])
def test_a_cut_is_found_in_any_kind_of_text(fault, data, read):
    assert "OLLAMA_CONTEXT_LENGTH" in fault(data, read)


def test_a_cut_is_found_in_a_stream(fault):
    assert "OLLAMA_CONTEXT_LENGTH" in fault(CHINESE, 2_050, on_text=lambda *_: None)


@pytest.mark.parametrize("model", ["Qwen3", "qwen3:latest"])
def test_a_reply_that_pushed_the_prompt_out_of_the_context_is_a_fault(fault, model):
    assert "do not fit in the context of 4,096 tokens" in fault("tea", 3_000, written=1_097, model=model)


@pytest.mark.parametrize(
    ("data", "read"), [(CHINESE, 2_049), (CHINESE, 2_052), (CHINESE, 4_086), ("tea", 2_050)], ids=range(4)
)
def test_a_prompt_that_fits_is_answered(fault, data, read):
    assert fault(data, read) is None


@pytest.mark.parametrize(
    "listing",
    [Response.error(404), Response({"models": []}), Response("<html>", headers={"content-type": "text/html"})],
)
def test_without_a_context_length_the_words_are_counted(fault, listing):
    assert "2,050 tokens of" in fault(WORDS, 2_050, listing=listing)
    assert fault(WORDS, 10_400, listing=listing) is None
