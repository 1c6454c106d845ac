import runpy
from decimal import Decimal
from pathlib import Path

from langur.testing import ScriptedModel

EXAMPLE = Path(__file__).parents[2] / "examples/bills/bills.py"


def test_the_bills_are_totalled_exactly_with_no_model(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["bills.py"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "brightwater.pdf: 1160.50",
        "northwind.html: 76.30",
        "elm.eml#statement.csv: 1119.50",
        "cafe.png: not read without --pictures",
    ]


def test_only_the_picture_is_given_to_the_model():
    total_bills = runpy.run_path(str(EXAMPLE))["total_bills"]
    result = total_bills(
        EXAMPLE.parent / "workspace", pictures=True, llm_config=ScriptedModel(think=lambda *_: "10.40")
    )
    assert (result.value["cafe.png"], result.usage.model_calls) == (Decimal("10.40"), 1)
