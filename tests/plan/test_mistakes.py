"""A model's plan that would run, and is almost surely wrong, is sent back."""

import pytest
from world import World

from langur import Langur, action
from langur.testing import ScriptedModel


@pytest.mark.parametrize("forgetful", ["total = same(2) + 1", "same(3)", "note(1)\ntotal = 3"])
def test_a_models_plan_that_drops_its_answer_is_sent_back(forgetful):
    model = ScriptedModel(plans=[forgetful, "return 3"])
    assert Langur("Add up", llm_config=model).use(*World().actions()).run().value == 3


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("8", 7), ('{"lines": 8}', 7), ('["a"]', 7), ('"It is there"', "It is there"), ("True", True)],
)
def test_a_models_plan_that_drops_its_reads_cannot_return_made_up_figures(answer, expected):
    @action(effect="read")
    def count_lines() -> int:
        return 7

    model = ScriptedModel(plans=[f"count_lines()\nreturn {answer}", "return count_lines()"])
    assert Langur("Count", llm_config=model).use(count_lines).run().value == expected


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("for line in read_notes():", 2),
        ("notes = read_notes()\nfor line in notes:", 2),
        ("notes = read_notes()\nnotes = notes.split('x')\nfor line in notes:", 1),
        ("for letter in list(read_notes()):", 7),
    ],
)
def test_a_loop_over_the_characters_of_a_result_must_say_so(start, expected):
    @action(effect="read")
    def read_notes() -> str:
        return "tea\njam"

    model = ScriptedModel([f"n = 0\n{start}\n    n += 1\nreturn n", "return len(read_notes().splitlines())"])
    assert Langur("Count the lines", llm_config=model).use(read_notes).run().value == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('"Lisbon" in text.lower()', "sent back"),
        ('"Lisbon" not in text.casefold()', "sent back"),
        ('text.upper() == "To Lisbon"', "sent back"),
        ('"lisbon" in text.lower()', True),
        ('text.lower() in "Fly to lisbon"', True),
        ('text.upper() != "TO LISBON"', False),
    ],
)
def test_a_test_that_cannot_match_for_its_case_is_sent_back(test, expected):
    model = ScriptedModel([f"text = inputs.text\nreturn {test}", 'return "sent back"'])
    assert Langur("Search", inputs={"text": "To Lisbon"}, llm_config=model).run().value == expected
