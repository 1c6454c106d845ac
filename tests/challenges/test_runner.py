"""The runner says where its replies came from, and its recordings replay."""

import json
import re
import threading
from base64 import b64decode
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from attempt import attempt
from calls import Names
from challenge import Challenge
from challenge_runner import main, replay
from challenge_solutions import SOLUTIONS, available, grade
from jobs import CHALLENGES
from model_server import KEY, ModelServer, fenced
from recording import Recording
from sources import Exchanged, Watched

from langur.errors import ModelError
from langur.llm.model import PlanPrompt, ThinkPrompt
from langur.testing import ScriptedModel

RECORDINGS = Path(__file__).parents[2] / "challenges/recordings"
(MAIL,) = SOLUTIONS["planted"]


def unanswered(folder):
    return sorted(file for file in folder.glob("*/*.prompt") if not file.with_suffix(".reply").exists())


def test_prompts_are_exchanged_as_files_then_recorded_and_replayed_only_when_asked(tmp_path, capsys):
    common = ["grader", "--recordings", str(tmp_path / "kept")]
    words = [*common, "--exchange", str(tmp_path), "--no-wait", "--record", "--written-by", "a script"]
    plans, rounds = [fenced("def grade(): pass"), fenced(SOLUTIONS["grader"][0])], []
    while main(words) == 3:
        listed = capsys.readouterr().out
        rounds.append(len(files := unanswered(tmp_path)))
        assert not (tmp_path / "kept").exists()
        for file in files:
            assert str(file) in listed
            quiz = re.search(r"<data>\n(Name: .*?)</data>", file.read_text(), re.DOTALL)
            file.with_suffix(".reply").write_text(plans.pop(0) if plans else json.dumps(grade("", [quiz[1].strip()])))
    assert rounds == [1, 1, 3, 1]
    assert "first attempt: 0 of 1" in capsys.readouterr().out

    assert main([*common, "--replay"]) == 0
    said = capsys.readouterr().out
    assert f"what a script wrote, recorded on {date.today()}" in said
    assert "not a live run" in said
    with pytest.raises(ModelError, match="not configured"):
        main(common)


def test_a_waiting_exchange_takes_a_reply_when_it_appears_and_hides_the_runs_port(tmp_path):
    stop = threading.Event()

    def answer():
        while not stop.wait(0.05):
            for file in unanswered(tmp_path):
                url = "http://" + re.search(r"127\.0\.0\.1:\d+", file.read_text())[0] + "/"
                file.with_suffix(".reply").write_text(fenced(MAIL.replace("inputs.url", repr(url))))

    (thread := threading.Thread(target=answer)).start()
    try:
        assert main(["planted", "--exchange", str(tmp_path)]) == 0
    finally:
        stop.set()
        thread.join()
    assert main(["planted", "--exchange", str(tmp_path), "--no-wait"]) == 0  # on another port


def test_an_image_is_written_beside_its_prompt(tmp_path):
    image = b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")

    class Picture(Challenge):
        name, task = "picture", "Describe it."

        def start(self, stack):
            def photo() -> bytes:
                return image

            return [photo]

        def prepare(self, again):
            pass

    def exchange():
        return attempt(Picture, lambda names, stack: Exchanged(names, stack, tmp_path, wait=False)).lacking[0]

    exchange().with_suffix(".reply").write_text(fenced('return think("What is it?", photo())'))
    prompt = exchange()

    assert prompt.with_suffix(".1.gif").read_bytes() == image
    assert prompt.with_suffix(".1.gif").name in prompt.read_text()


def test_a_live_model_is_reported_with_its_own_usage(monkeypatch, capsys):
    with ModelServer(fenced(SOLUTIONS["reconcile"][0])) as server:
        monkeypatch.setenv("LANGUR_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        assert main(["reconcile", "--model", "anthropic/claude-sonnet-5-6"]) == 0

    rows = [re.split(r" *\| *", line)[2:7] for line in capsys.readouterr().out.splitlines() if "| reconcile" in line]
    assert rows == [["first", "pass", "1 of 1", "1", "110"], ["saved plan", "pass", "-", "0", "0"]]


def test_a_key_follows_what_is_asked_and_not_how_langur_words_it(tmp_path):
    key = Names(CHALLENGES["grader"](tmp_path, 1)).key
    plan, think = PlanPrompt(task="a", actions="b"), ThinkPrompt(task="a", instruction="b", data=[1], schema={})

    assert key(plan) == key(replace(plan, actions="c", overviews={"d": "e"}, today="Monday"))
    assert len({key(plan), key(think), key(replace(think, data=[2])), key(replace(think, instruction="c"))}) == 4


def test_a_recording_of_format_1_still_replays(tmp_path):
    reply = {"kind": "plan", "text": fenced(MAIL)}
    label = {"format": 1, "written_by": "a script", "recorded_on": "2027-01-02", "seed": 1, "verdicts": ["pass"] * 2}
    (file := tmp_path / "planted.json").write_text(json.dumps(label | {"replies": {"0d6d6c57d5b5c644": reply}}))

    assert replay("planted", file).verdict == "pass"


@pytest.mark.parametrize("file", sorted(RECORDINGS.glob("*.json")), ids=lambda file: file.stem)
def test_a_recording_replays_to_the_verdicts_that_it_had(file):
    scores = available(replay(file.stem, file)).scores

    assert [score.verdict for score in scores] == Recording.load(file).verdicts, scores[-1].reason
    assert "The recording has no reply" not in scores[-1].reason


def test_a_commands_timings_and_paths_leave_its_key_the_same():
    plan = 'return think("Why?", shell.run("python -m unittest; pwd"))'

    def keys():
        model = ScriptedModel([plan], lambda *_: "Unknown.")
        return list(available(attempt(CHALLENGES["fix_test"], lambda names, _: Watched(model, names))).replies)

    assert len(first := keys()) == 2
    assert keys() == first
