"""The text tree, Mermaid, SVG and the snapshot."""

import json
import random
import re
import socket
from collections import Counter
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from textwrap import indent
from xml.etree import ElementTree

import pytest

from langur import Langur, Signal, action, view
from langur.errors import NotDone, RunFailed

PICTURES = [view.tree, view.mermaid, view.svg, view.html, view.snapshot]


@action(effect="read")
def look(value: object = None) -> object:
    return value


def change(value: object = None) -> object:
    if value == 77:
        raise ValueError("not that one")
    return value


def ran(plan, until=None):
    agent = Langur(plan=plan).use(look, change)
    with suppress(RunFailed):
        agent.run(until)
    return agent


@pytest.mark.parametrize("draw", PICTURES)
def test_a_loaded_file_is_drawn_the_same_with_nothing_bound_and_no_network(draw, support, monkeypatch):
    agent = support()
    saved = agent.to_json()
    monkeypatch.setattr(socket, "socket", None)

    assert draw(Langur.from_json(saved).graph) == draw(agent.graph)


def test_the_tree_of_a_plan_shows_its_shape(support):
    agent = support(until=Signal.PLAN_DONE)

    assert re.sub(r", untrusted|  \[untrusted\]|, will ask", "", view.tree(agent.graph)).splitlines() == [
        "○ Answer the tickets",
        "├─ ○ read_policy()",
        "├─ ○ list_tickets()",
        "└─ ○ for n in parallel(list_tickets()):",
        "   ├─ ○ fetch(n)",
        "   └─ ○ if n % 2:",
        '      ├─ ○ think("Draft a reply", policy, text)  [model]',
        '      ├─ ○ reply(n, think("Draft a reply", policy, text))  [write]',
        '      └─ ○ else: subtask("Look into it", n)  [write, model]',
        "planned · 6 steps · 2 writes · 1 model call",
    ]


def test_a_long_loop_is_summarised_without_hiding_its_failure():
    rows = view.rows(ran("for n in range(100):\n    change(n)").graph, runs=2)

    assert [(row.depth, row.state, row.label) for row in rows[2:]] == [
        (2, "failed", "change(n)"),
        (3, "done", "[0] change(0)"),
        (3, "failed", "[77] change(77)"),
        (3, "done", "… 76 more: 76 done"),
    ]
    assert (rows[2].runs, rows[4].note) == (78, "ValueError: not that one")


def test_checks_and_branches_show_how_they_went():
    agent = ran("a = look(1)\nassert a\nb = change(a)\nassert b == 2\nchange(3)")
    assert [row.state for row in view.rows(agent.graph)] == ["failed", "done", "done", "done", "failed", "pending"]

    agent = ran("if look(0):\n    change(1)")
    assert [row.state for row in view.rows(agent.graph)] == ["done", "done", "skipped", "skipped"]


def test_a_step_in_a_loop_is_shown_waiting_before_it_has_started():
    @action(destructive=True)
    def erase(number: int) -> None:
        pass

    agent = Langur(plan="for n in [5]:\n    erase(n)", interactive=False).use(erase)
    (request,) = agent.run().requests

    last = view.rows(agent.graph)[-1]
    assert (last.label, last.state, last.note) == ("[0] erase(5)", "waiting", f"waits: {request.message}")


def test_a_plan_that_has_not_been_checked_is_printed_as_text():
    assert "   if x:\n       change(1)" in view.tree(Langur(plan="if x:\n    change(1)").graph)


def test_data_cannot_drive_the_terminal(awkward):
    text = view.tree(awkward.graph)

    assert text.replace("\n", "").isprintable()
    assert "日本語" in text


def test_mermaid_has_generated_ids_and_escaped_labels(awkward):
    label = r'"(?:[\w .,()=/·×…]|#\d+;)*"'
    line = rf"flowchart TD| *(subgraph n\d+\[{label}\]|n\d+[\[(/{{]+{label}[\])/}}]+|end|n\d+ -\.?-> n\d+|class.*)"
    text = view.mermaid(awkward.graph)

    assert [one for one in text.splitlines() if not re.fullmatch(line, one)] == []
    assert '<img src=x onerror=alert(1)> ]) "end"' in re.sub(r"#(\d+);", lambda found: chr(int(found[1])), text)


def test_markup_in_an_svg_stays_text(awkward):
    picture = ElementTree.fromstring(view.svg(awkward.graph).encode())

    assert picture.find("{*}title").text.startswith("</script><img src=x onerror=alert(1)>")
    assert picture.findall(".//{*}img") == picture.findall(".//{*}script") == []


def test_large_results_are_cut_and_marked():
    page = view.html(ran('look("x" * 5_000_000)\nreturn look(list(range(200_000)))').graph)

    assert len(page) < 150_000
    assert "cut: 5,000,000 characters in all" in page
    assert "cut: 200,000 items in all" in page


def test_a_value_is_spread_over_lines_only_where_it_does_not_fit_on_one():
    value = {"rows": [{"name": "Ines " * 6, "tags": []}, {"name": "Kofi " * 6, "tags": ["new"]}], "more": None}
    shown = view.snapshot(ran(f"return {value!r}").graph)["nodes"][0]["result"]

    assert json.loads(shown) == value
    assert shown.splitlines()[1:3] == ['  "rows": [', f"    {json.dumps(value['rows'][0])},"]


def test_order_that_other_edges_imply_is_not_drawn():
    text = view.mermaid(ran("a = change(1)\nb = look(a)\nchange(b)", Signal.PLAN_DONE).graph)

    assert re.findall(r"n\d -\S+ n\d", text) == ["n0 -.-> n1", "n1 --> n2", "n2 --> n3", "n3 -.-> n4"]


@pytest.mark.parametrize("seed", range(10))
def test_every_node_is_drawn_and_boxes_nest_or_lie_apart(seed):
    dice, lines, depth = random.Random(seed), ["v0 = look()"], 0
    for number in range(1, 25):
        depth = dice.randint(0, depth)
        if dice.random() < 0.3:
            lines.append("    " * depth + dice.choice(["if v0:", f"for n{number} in v0:"]))
            depth += 1
        lines.append(
            "    " * depth + f"v{number} = {dice.choice(['look', 'look', 'change'])}(v{dice.randrange(number)})"
        )
    graph = ran("\n".join(lines), Signal.PLAN_DONE).graph

    boxes = []
    for node in ElementTree.fromstring(view.svg(graph)).findall("{*}g"):
        if node.get("class").startswith("node"):
            x, y = map(float, re.findall(r"-?[\d.]+", node.get("transform")))
            card = node.find("{*}rect")
            boxes.append((x, y, x + float(card.get("width")), y + float(card.get("height"))))
    assert len(boxes) == len(graph)
    for a, b in combinations(boxes, 2):
        holds = a[0] < b[0] and a[1] < b[1] and a[2] > b[2] and a[3] > b[3]
        assert holds or a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_a_snapshot_is_json_that_keeps_the_fields_of_format_1():
    agent = Langur(plan="for n in look([1]):\n    change(n)", run_id="sample").use(look, change)
    agent.run(until=Signal.PLAN_DONE)

    frozen = json.loads(Path(__file__).with_name("snapshot-1.json").read_text("utf-8"))
    now = json.loads(json.dumps(view.snapshot(agent.graph)))

    frozen["title"] = "for n in look([1]): change(n)"  # a plan with no task is now named by its text
    for old, new in [(frozen, now), *zip(frozen.pop("nodes"), now["nodes"], strict=True)]:
        old.pop("arguments", None)  # a step that has not run now lists its computed ones too
        assert {key: new[key] for key in old} == old


def failing_plan(dice, depth=0):
    """Write a block of nested loops, branches and `try`s, in which steps and plan code fail for some items."""
    n, lines = f"n{depth}", []
    for _ in range(dice.randint(1, 2)):
        if depth < 3 and dice.random() < 0.6:
            m = f"n{depth + 1}"
            head, tail = dice.choice(
                [
                    (f"for {m} in range(3):", ""),
                    (f"for {m} in parallel(look([2, 0])):", ""),
                    (f"{m} = 2\nwhile look({m}):\n    {m} -= 1", ""),
                    (f"{m} = {n}\nif 2 // ({n} + 1):", "else:\n    change(0)"),
                    *[(f"{m} = {n}\ntry:", "except Exception:\n    change(1)")] * 3,
                ]
            )
            lines += [head, indent(failing_plan(dice, depth + 1), "    "), tail]
        else:
            simple = [f"x = 1 // {n}", f"change(2 // {n})", f"divide({n})", f"optional(divide({n}))", f"assert {n}"]
            lines.append(
                dice.choice([*simple, f"x = [1 // k for k in [1, {n}]]", f"x = [\n divide(k) for k in [{n}]]"])
            )
    return "\n".join(filter(None, lines))


@pytest.mark.parametrize("seed", range(40))
def test_every_failure_of_a_random_plan_is_shown_once(seed):
    @action(effect="read")
    def divide(by: int) -> int:
        if not by:
            raise NotDone("by zero")
        return 1 // by

    agent = Langur(plan=f"n0 = look({seed % 2})\n" + failing_plan(random.Random(seed)), repair="off")
    with suppress(RunFailed):
        agent.use(look, change, divide).run()
    nodes = view.snapshot(agent.graph)["nodes"]
    states = Counter(node["state"] for node in nodes if "error" in node and node.get("kind") not in ("task", "loop"))

    assert len({node["id"] for node in nodes}) == len(nodes)
    assert states["caught"] == len(agent.result.errors)
    assert bool(states["failed"]) == (agent.result.status == "failed")
    for draw in PICTURES:
        assert draw(Langur.from_json(agent.to_json()).graph) == draw(agent.graph)
