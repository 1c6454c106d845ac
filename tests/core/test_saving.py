"""A saved agent: whole, inert, free of keys, and the same run wherever it goes on."""

import json
import math
import shutil
import subprocess
import sys
import threading
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

import jsonschema
import pytest
from model_server import KEY, ModelServer, fenced
from pydantic import BaseModel, SecretStr
from world import World

from langur import ActionContext, Connector, Langur, Signal, action
from langur.connectors import Workspace
from langur.errors import LangurError, LoadError, PlanError, RunFailed
from langur.saving import json_schema
from langur.testing import ScriptedModel

ROOT = Path(__file__).parents[2]
PNG = b"\x89PNG\xff" * 2000


class Level(Enum):
    HIGH = 3


class Sample(BaseModel):
    levels: list[Level]
    pair: tuple[int, str]
    price: Decimal
    at: datetime
    picture: bytes
    ratio: float
    names: dict[int, str]


class Mailer(Connector):
    host: str = "localhost"
    api_key: str = ""
    login: SecretStr | None = None

    @action
    def where(self) -> str:
        return self.host


def paused(plan, *things, **options):
    agent = Langur(plan=plan, **options).use(*things)
    agent.run(until=Signal.PLAN_DONE)
    return agent


@pytest.mark.slow
def test_a_plan_is_saved_here_and_runs_in_another_process_on_new_files_with_no_model(tmp_path, monkeypatch):
    (tmp_path / "job/notes").mkdir(parents=True)
    (tmp_path / "job/notes/a.txt").write_text("a")
    monkeypatch.chdir(tmp_path / "job")
    plan = "workspace.write_file('all.md', ''.join([read_file(path) for path in list_files('*.txt')]))"
    with ModelServer(fenced(plan)) as server:
        agent = Langur("Join the notes", llm_config=server.config()).use(Workspace(path="./notes"))
        monkeypatch.chdir(tmp_path)
        agent.run(until=Signal.PLAN_DONE)
        agent.save("job/agent.json")
    assert "a.txt" in agent.graph.nodes["overview:workspace"]["text"]
    assert KEY not in Path("job/agent.json").read_text()

    shutil.move("job", "moved")
    Path("moved/notes/b.txt").write_text("b")
    program = "from langur import Langur; print(Langur.load('moved/agent.json').run().usage.model_calls)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"
    assert Path("moved/notes/all.md").read_text() == "ab"

    shutil.rmtree("moved/notes")
    with pytest.raises(LoadError, match="There is no folder"):
        Langur.load("moved/agent.json").run()


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize("as_model", [False, True])
def test_a_value_reaches_the_next_action_the_same_with_or_without_a_save(reload, as_model):
    fields = {"levels": [Level.HIGH], "pair": (1, "a"), "price": Decimal("1.10"), "at": datetime(2024, 5, 1, 9)}
    fields |= {"picture": PNG, "ratio": math.nan, "names": {7: "x"}}
    seen = []

    def make() -> Any:
        return Sample(**fields) if as_model else fields

    def take(sample: Sample) -> None:
        seen.append(sample)

    agent = Langur(plan="take(make())").use(make, take)
    if reload:
        agent.run(until=lambda graph: graph.run.steps == 1)
        agent = Langur.from_json(agent.to_json(), use=[make, take])
    agent.run()
    assert repr(seen) == repr([Sample(**fields)])


def test_data_that_looks_like_the_formats_own_parts_stays_data():
    data = {"special": [[["x"], "bytes", "0"]], "kind": "step", "type": "StepFinished", "$ref": "same", "x": "\udc80"}
    actions = World().actions()

    def give() -> Any:
        return data

    agent = Langur(plan="x = give()\ncount()\nreturn x").use(give, *actions)
    agent.run(until=lambda graph: graph.run.steps == 1)
    assert Langur.from_json(agent.to_json().encode(), use=[give, *actions]).run().value == data


class Job(BaseModel):
    callback: Any


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"a": [{"b": threading.Lock()}]}, r"\['a'\]\[0\]\['b'\].*lock"),
        (Job(callback=print), r"\['callback'\].*builtin_function"),
        ({date(2027, 1, 1): "a", "2027-01-01": "b"}, "like another key"),
    ],
)
def test_an_unsavable_result_fails_at_its_step_with_its_path_and_is_not_made_again(value, words):
    calls = []

    def make() -> Any:
        calls.append(1)
        return value

    agent = Langur(plan="x = make()").use(make)
    with pytest.raises(RunFailed, match=f"step x .*{words}"):
        agent.run()
    assert Langur.from_json(agent.to_json(), use=[make]).run().requests[0].kind == "in_doubt"
    assert calls == [1]


def test_large_values_and_bytes_are_stored_once_however_often_they_are_passed():
    @action(effect="read")
    def big() -> list:
        return ["x" * 1_000_000, PNG, PNG]

    @action(effect="pure")
    def size(value: Any) -> int:
        return len(value[0])

    agent = Langur(plan="value = big()\nreturn sum([size(value) for _ in range(100)])").use(big, size)
    assert agent.run().value == 100_000_000
    assert len(agent.to_json()) < 1_130_000


def test_exactly_the_edited_plan_runs_whether_assigned_or_edited_in_the_file():
    world = World()
    agent = paused("note(1)\nnote(2)\nnote(3)", *world.actions())
    document = json.loads(agent.to_json())
    document["tasks"][0]["plan"] = "note(1)\nnote(30)"
    Langur.from_json(json.dumps(document), use=world.actions()).run()
    assert world.notes == [1, 30]

    agent.plan = "note(4)\nnot_there()"
    with pytest.raises(PlanError, match="not_there"):
        agent.run()
    assert world.notes == [1, 30]


def test_loading_is_inert_and_one_error_lists_all_that_is_missing(tmp_path, monkeypatch):
    def helper() -> None: ...

    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    text = paused("where()\nhelper()", Mailer(), helper).to_json().replace(f"{__name__}:Mailer", "planted:Gradebook")
    agent = Langur.from_json(text, trust=True)
    assert "where" in agent.graph
    assert agent.to_json().partition('"seal"')[0] == text.partition('"seal"')[0]
    with pytest.raises(LoadError, match=r"(?s)'Gradebook'.*'helper'.*use=\["):
        agent.run()


def test_a_connector_is_found_by_its_class_with_its_settings_and_switches():
    assert Langur.from_json(paused("return where()", Mailer(host="mail")).to_json()).run().value == "mail"
    with pytest.raises(PlanError, match="where"):
        Langur.from_json(paused("pass", Mailer().disable("where")).to_json(), plan="where()").run()


@pytest.mark.parametrize("settings", [{"api_key": "hunter2"}, {"login": "hunter2"}, {"host": "smtp://me:hunter2@x"}])
def test_a_connectors_credentials_are_not_saved(settings):
    text = paused("return where()", Mailer(**settings)).to_json()
    assert "hunter2" not in text
    with pytest.raises(LoadError, match=next(iter(settings))):
        Langur.from_json(text).run()
    assert Langur.from_json(text, use=[Mailer(host="given")]).run().value == "given"


def test_an_action_that_no_longer_fits_is_reported_before_any_step_runs():
    world = World()

    def send(to: str) -> None: ...

    text = paused("note(1)\nsend('kim')", send, *world.actions()).to_json()

    def send(to: str, subject: str) -> None: ...

    with pytest.raises(PlanError, match="line 2: send needs the argument 'subject'"):
        Langur.from_json(text, use=[send, *world.actions()]).run()
    assert world.notes == []


def test_each_load_of_a_plan_is_its_own_run_but_a_resumed_step_keeps_its_key():
    keys = []

    @action(idempotent=True)
    def pay(ctx: ActionContext) -> None:
        keys.append(ctx.key)
        assert len(keys) != 2

    text = paused("pay()", pay).to_json()
    Langur.from_json(text, use=[pay]).run()
    second = Langur.from_json(text, use=[pay])
    with pytest.raises(RunFailed):
        second.run()
    Langur.from_json(second.to_json(), use=[pay]).run()
    assert keys[0] != keys[1] == keys[2]


def test_inputs_can_be_changed_only_before_a_run_starts():
    agent = paused("return inputs.month", inputs={"month": 1})
    assert Langur.from_json(agent.to_json(), inputs={"month": 2}).run().value == 2
    agent.run()
    with pytest.raises(LangurError, match="fresh"):
        Langur.from_json(agent.to_json(), inputs={"month": 2})


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: "[]", "no format number"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "format 99.*Upgrade"),
        (lambda text: text.replace('"line": 1', '"line": []'), "damaged.*line"),
        (lambda text: text.replace('["task:1"', '["gone"'), "damaged.*'gone'"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_file_that_is_not_whole_gets_a_clear_error(spoil, words):
    with pytest.raises(LoadError, match=words):
        Langur.from_json(spoil(paused("return 1").to_json()))


def test_a_failed_save_leaves_the_last_one(tmp_path, monkeypatch):
    agent = paused("return 1")
    agent.save(tmp_path / "agent.json")
    before = (tmp_path / "agent.json").read_text()
    agent.run()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(LangurError, match="No space"):
        agent.save(tmp_path / "agent.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]


def test_the_published_schema_is_current_and_fits_a_saved_agent():
    published = json.loads((ROOT / "docs/agent.schema.json").read_text())
    assert published == json_schema(), "run `make schema`"
    model = ScriptedModel(plans=["return subtask('Go', b'\\xff'.hex())", "return think('Hi')"], think=lambda *_: "Hi")
    agent = Langur("Greet", llm_config=model, inputs={"picture": PNG}).use(Mailer())
    agent.run()
    jsonschema.validate(json.loads(agent.to_json()), published)


def test_a_flag_is_saved_even_if_it_is_named_like_a_credential():
    class Door(Connector):
        use_token: bool = False

        @action(effect="read")
        def is_locked(self) -> bool:
            return self.use_token

    saved = Langur(plan="return door.is_locked()").use(Door(use_token=True)).to_json()

    assert Langur.from_json(saved).run().value is True
