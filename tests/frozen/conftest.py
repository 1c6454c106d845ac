"""What a release stored must open whole in every later one. Never make these samples again: add new ones.

Each folder holds what its commit wrote. Only absolute paths were replaced afterwards. These tests use the names
that the docs show, and no wording of a message, so they should pass unchanged whatever is moved or renamed inside.
"""

import json
import runpy
import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from langur import Langur
from langur.store import open_store

HERE = Path(__file__).parent
SOON_AFTER = 1_798_895_400  # a few minutes after the samples were made


@pytest.fixture
def commit():
    return "801da98"


@pytest.fixture
def samples(commit, tmp_path, monkeypatch):
    """A copy of what the commit stored, as the user's own files."""
    monkeypatch.setenv("LANGUR_SEAL_KEY", "frozen")
    return shutil.copytree(HERE / commit, tmp_path / "samples")


@pytest.fixture
def actions():
    """Defined under the addresses that the samples have for them, so a loaded agent finds them itself."""
    return runpy.run_path(str(HERE / "frozen_actions.py"), run_name="frozen_actions")


@pytest.fixture
def calls(actions):
    return actions["calls"]


@pytest.fixture
def clock_turned_back(monkeypatch):
    """For what expires: undo copies, an hour's approval and the windows of limits."""
    now_ns = time.time_ns
    shift = now_ns() - SOON_AFTER * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: now_ns() - shift)
    monkeypatch.setattr(time, "time", lambda: time.time_ns() / 10**9)


@pytest.fixture
def postgres(samples):
    """The URL of a database with the release's tables."""
    import psycopg  # here, so that the other samples open without the extra
    from services import new_database

    url = new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute((samples / "postgres.sql").read_text("utf-8"))
    return url


@pytest.fixture(params=["file", "store"])
def reopen(request, samples):
    with ExitStack() as stores:

        def load(name, **options):
            if request.param == "file":
                return Langur.load(samples / f"agents/{name}.json", interactive=False, **options)
            store = stores.enter_context(closing(open_store(samples / "runs.db")))
            return Langur(store=store, run_id=name, interactive=False, **options)

        yield load


@pytest.fixture
def then_and_now(samples, reopen):
    """A run's saved file, and the same fields of what it saves once it has been opened."""

    def both(name):
        then = json.loads((samples / f"agents/{name}.json").read_bytes())
        now = json.loads(reopen(name).to_json())
        for document in (then, now):
            document["edges"] = sorted(document.get("edges", []))
        if name == "foreign":
            del then["run"]["id"]  # someone else's file never names its run
        then = {part: then.get(part) for part in ("tasks", "options", "run", "nodes", "edges", "special", "blobs")}
        return then, cut_to({part: now.get(part) for part in then}, then)

    return both


def cut_to(now, then):
    """`now` without the fields that `then` lacks, since a later release may add some."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_to(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now
