import asyncio

import pytest

from langur.llm import choose_model, retries
from langur.llm.model import ThinkPrompt

HELLO = ThinkPrompt(task="Greet", instruction="Say hello", data=[], schema={"type": "string"})


@pytest.fixture
def call(monkeypatch):
    """One reply from the model of a config, with little wait between tries."""
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return lambda config, prompt=HELLO, **options: asyncio.run(choose_model(config).reply(prompt, **options))
