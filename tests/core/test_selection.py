"""What a planner reads of a very large catalog."""

import random
import re

import pytest
from pydantic import BaseModel

from langur import Action, Langur
from langur.catalog import Catalog
from langur.connectors import Terminal, Workspace
from langur.testing import ScriptedModel

VERBS = ["create", "delete", "list", "update", "archive"]
NOUNS = ["invoice", "company", "branch", "ticket", "calendarEntry", *(f"thing{n}" for n in range(55))]


def make(name, description=""):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    return Action.from_schema(name, schema, lambda _: name, description=description)


MANY = [make(f"crm.{verb}_{noun}", f"{verb.title()} one record.") for verb in VERBS for noun in NOUNS]


def in_full(text):
    return set(re.findall(r"^([\w.]+)\(", text, re.MULTILINE))


def prompts(task, *plans):
    model = ScriptedModel(plans=plans)
    Langur(task, llm_config=model).use(*MANY, Terminal()).run()
    return [prompt.actions for prompt in model.prompts]


def test_a_small_catalog_is_whole_and_the_same_for_every_task():
    catalog = Catalog.of(MANY[:100])

    assert catalog.stubs("Create an invoice") == catalog.stubs("Water the plants")
    assert len(in_full(catalog.stubs(""))) == 100


@pytest.mark.parametrize(
    ("task", "needed"),
    [
        ("Archiving the old invoices", {"crm.archive_invoice", "crm.list_invoice"}),
        ("Which companies have open tickets?", {"crm.list_company", "crm.list_ticket"}),
        ("Move my calendar entries", {"crm.update_calendarEntry"}),
    ],
)
def test_the_planner_reads_what_the_task_needs_and_the_names_of_the_rest(task, needed):
    (shown,) = prompts(task, "return 1")

    assert needed | {"terminal.output"} <= in_full(shown)
    assert len(in_full(shown)) <= 32
    assert {one.name for one in MANY} <= set(re.findall(r"[\w.]+", shown))
    assert "subtask(goal, using=" in shown


def test_words_match_in_a_script_without_spaces():
    catalog = Catalog.of([*MANY, make("crm.w", "查询城市天气")])

    assert in_full(catalog.stubs("北京今天天气如何")) == {"crm.w"}


@pytest.mark.parametrize("count", [2, 120])
def test_a_subtask_reads_exactly_the_actions_that_were_asked_for(count):
    names = [one.name for one in MANY[-count:]]

    _, shown = prompts("Tidy up", f'return subtask("Go on", using={names})', 'return "ok"')

    assert in_full(shown) == set(names)


def test_a_subtask_with_a_whole_connector_gets_a_selection_for_its_own_goal():
    first, second = prompts("Tidy up", 'return subtask("Find branches", using=["crm"])', 'return "ok"')

    assert "crm.list_branch" in in_full(second) - in_full(first)
    assert len(in_full(second)) <= 30


def test_wordy_actions_are_capped_by_size_even_when_all_are_asked_for():
    wordy = [make(f"crm.tool_{n}", f"Handle topic{n}. " + "And so on. " * 400) for n in range(100)]
    catalog = Catalog.of([*wordy, make("note", "Keep a note.")])

    shown = catalog.stubs("Something about topic42")
    assert len(shown) < 60_000 and in_full(shown) == {"crm.tool_42", "note"}
    assert {one.name for one in wordy} <= set(re.findall(r"[\w.]+", shown))

    shown = catalog.only(catalog.actions).stubs("")
    assert len(shown) < 62_000 and len(in_full(shown)) == 101
    assert "Keep a note." in shown and "Handle topic99." in shown


def test_a_type_that_comes_again_is_spelt_out_once():
    class Address(BaseModel):
        street_and_number: str
        postal_code: str
        country_code: str

    class Customer(BaseModel):
        customer_number: int
        home: Address
        work: Address | None

    def find(name: str) -> list[Customer]: ...
    def get(number: int) -> Customer: ...

    model = ScriptedModel(["return 1"])
    Langur("Look", llm_config=model).use(find, get).run()

    assert model.prompts[0].actions.splitlines() == [
        '# type Address = {"street_and_number": str, "postal_code": str, "country_code": str}',
        '# type Customer = {"customer_number": int, "home": Address, "work": Address | None}',
        "find(name: str) -> list[Customer]  # write",
        "get(number: int) -> Customer  # write",
    ]

    class Invoice(BaseModel):
        invoice_number: int
        billing_address_of_the_customer: str

    def bill(number: int) -> list[Invoice]: ...
    def amend(invoice: Invoice) -> None: ...

    assert (
        Catalog.of(map(Action.from_function, [find, get, bill, amend])).stubs("").startswith(model.prompts[0].actions)
    )


def test_a_refused_plan_can_be_shown_just_what_it_had_not_seen():
    catalog = Catalog.of(MANY)
    shown = catalog.stubs("invoices")

    assert in_full(catalog.stubs_beyond(shown, "crm.list_invoice()\ncrm.list_branch(x=1)")) == {"crm.list_branch"}
    assert catalog.stubs_beyond(shown, "crm.list_invoice()") == ""


def test_the_text_is_bounded_and_does_not_depend_on_the_order_of_the_actions():
    actions = [make(f"big.tool_{n}", "Send a report. " * 100) for n in range(3000)]
    shown = Catalog.of(actions).stubs("Send it, with big.tool_2999.")
    random.Random(0).shuffle(actions)

    assert Catalog.of(actions).stubs("Send it, with big.tool_2999.") == shown
    assert len(shown) < 60_000 and "big.tool_2999" in in_full(shown)
    assert re.search(r"[\d,]+ more of big$", shown)


def test_the_planner_is_warned_of_untyped_results_but_not_of_a_files_json(tmp_path):
    def fetch(): ...

    assert "JSON text" in Catalog.of([Action.from_function(fetch)]).stubs("")
    assert "JSON text" not in Catalog.of([Workspace(path=tmp_path)]).stubs("")
