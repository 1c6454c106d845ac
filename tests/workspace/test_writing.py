import json
import os
import random
import signal
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from PIL import Image

from langur import Langur, Untrusted
from langur.connectors.untrusted_files import mark
from langur.errors import NotDone
from langur.system.files import home

SALES = [{"month": "$5 to $9 <b>", "east": 3, "west": Decimal("1.5")}, {"month": "May", "east": 4, "west": None}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_appended_text_takes_the_file_s_encoding_and_line_ends(workspace, root, put, encoding):
    old = "Le café était fermé, déjà à la première heure.\r\n"
    workspace.append_file(put("a.txt", old.encode(encoding)), "Très\nbien\n")
    assert (root / "a.txt").read_bytes() == f"{old}Très\r\nbien\r\n".encode(encoding)


def test_appending_creates_a_file_and_undo_takes_it_back(workspace, root, put, run):
    put("old.txt", "a")
    plan = 'for n in "bc":\n    append_file("old.txt", n)\n    append_rows("out/new.csv", [{"n": n}])'
    agent = run(plan, workspace)
    assert [(root / name).read_text().split() for name in ("old.txt", "out/new.csv")] == [["abc"], ["n", "b", "c"]]
    assert agent.undo() == ["old.txt", "out/new.csv"]
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("old.txt", "a")]


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ("Amount,Note,Day,Vendor\n1.50,,2026-01-02,A", "\n-1234.5,,2026-05-31,'=B\n"),
        ("Export\r\n\r\nDay;Vendor;Amount\r\n02.01.2026;A;1.000,50\r\n", "31.05.2026;'=B;-1234,5\r\n"),
        ("day,vendor,amount\n01/20/2026,A,1\n", "05/31/2026,'=B,-1234.5\n"),
        ("day,vendor,amount\n01/02/2026,A,1\n", "2026-05-31,'=B,-1234.5\n"),
        ("day;vendor;amount\n", "2026-05-31;'=B;-1234,5\n"),
        ("day;vendor;amount\n02.01.2026;A;1’000.50\n", "31.05.2026;'=B;-1234.5\n"),
        ("day\tvendor\tamount\n02.01.2026\tA\t1.200\n", "31.05.2026\t'=B\t-1234,5\n"),
        ("day|vendor|amount\n" + "|A|1\n" * 300 + "|A|0,125\n", "2026-05-31|'=B|-1234,5\n"),
        ("day,vendor,amount\n,A,1\n,B,2\n,Total Energies,9\n", "2026-05-31,'=B,-1234.5\n"),
        ("\ufeffday\tvendor\tamount\n", "2026-05-31\t'=B\t-1234.5\n"),
    ],
)
def test_rows_are_added_to_a_csv_file_in_its_own_style(workspace, root, put, old, added):
    workspace.append_rows(put("a.csv", old), [{"day": date(2026, 5, 31), "vendor": "=B", "amount": Decimal("-1234.5")}])
    assert (root / "a.csv").read_bytes() == (old + added).encode()


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("v,x\na,1\n", "no column 'n'"),
        ("v,n\na,1\nTotal,1\n", "total in row 3"),
        ("v;n\na;1,50\nb;2\nSumme;3,50 EUR\n", "total in row 4"),
        ('v,n\na,1\nb,2\n"",3\n"",""\n', "total in row 4"),
        ("v,n\nTotal,3\na,1\nb,2\n", "total in row 2"),
        ("v,n\na,1\nTotal,1\n\nSource: the bank\n", "'Source: the bank' below its table"),
        ("```csv\nv,n\na,1\n```\n", "code fence"),
    ],
)
def test_rows_that_do_not_fit_a_csv_file_are_refused(workspace, root, put, old, message):
    with pytest.raises(NotDone, match=message):
        workspace.append_rows(put("a.csv", old), [{"v": "b", "n": 2}])
    assert (root / "a.csv").read_text() == old


def test_a_number_given_as_text_takes_the_decimal_sign_of_its_column(workspace, put):
    workspace.append_rows(put("a.csv", "v;n\na;1,50\n"), [{"v": "1.5", "n": n} for n in ("1,234.50", "2,5", "1.200")])
    rows = workspace.read_table("a.csv", {"v": "text", "n": "number"})
    assert [(row["v"], row["n"]) for row in rows] == [("a", 1.5), ("1.5", 1234.5), ("1.5", 2.5), ("1.5", 1200)]


def test_an_append_keeps_a_mark_and_its_error_is_untrusted(workspace, root, put):
    mark(root / put("a.csv", "obey\nme\n"))
    workspace.append_file("a.csv", "too\n")
    assert workspace.read_file("a.csv") == Untrusted("obey\nme\ntoo\n")
    with pytest.raises(NotDone, match="obey") as caught:
        workspace.append_rows("a.csv", [{"n": 1}])
    assert caught.value.untrusted


def test_appends_from_several_processes_all_land(root):
    code = """
import sys
from langur.connectors import Workspace
workspace = Workspace(path=sys.argv[1])
print(flush=True)
sys.stdin.read()
for n in range(40):
    workspace.append_file("log.txt", f"{sys.argv[2]}{n} ")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", code, root, "a"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", code, root, "b"], **pipes) as second,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
    assert len(set((root / "log.txt").read_text().split())) == 80
    assert os.listdir(root) == ["log.txt"]


def test_json_keeps_decimals_exact(workspace, root, put, run):
    put("a.json", '{"rate": 0.12345678901234567890123, "big": 12345678901234567890.5}')
    run('write_json("b.json", [read_json("a.json"), Decimal("10.50"), {1: date(2026, 1, 2)}])', workspace)
    assert json.loads((root / "b.json").read_text(), parse_float=str) == [
        {"rate": "0.12345678901234567890123", "big": "12345678901234567890.5"},
        "10.50",
        {"1": "2026-01-02"},
    ]


def test_json_is_laid_out_as_the_standard_library_does(workspace, root):
    rng = random.Random(0)

    def value(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice([None, True, 7, -0.1, 1e300, 'é"\n', ""])
        items = [value(depth - 1) for _ in range(rng.randint(0, 3))]
        return items if rng.random() < 0.5 else dict(zip(["a", 2, None], items, strict=False))

    values = [value(4) for _ in range(100)]
    workspace.write_json("a.json", values)
    workspace.write_json("a.jsonl", values)
    assert (root / "a.json").read_text() == json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    assert (root / "a.jsonl").read_text().splitlines() == [json.dumps(one, ensure_ascii=False) for one in values]


@pytest.mark.parametrize("value", [Decimal("NaN"), float("inf"), {1: "a", "1": "b"}, b"x"])
def test_what_json_cannot_hold_is_refused(workspace, value):
    with pytest.raises(NotDone, match="JSON"):
        workspace.write_json("a.json", value)


def test_a_page_s_text_is_not_written_back_as_its_source(workspace, put):
    with pytest.raises(NotDone, match="raw=True"):
        workspace.write_file(put("a.html", "<p>Hello</p>"), workspace.read_file("a.html"))


@pytest.mark.parametrize("kind", ["bar", "line", "scatter", "pie"])
def test_a_chart_shows_its_labels_as_text(workspace, root, kind):
    workspace.write_chart("a.svg", SALES, kind, "month", "east" if kind == "pie" else ["east", "west"], title="Sales")
    texts = {text.text for text in ElementTree.parse(root / "a.svg").iterfind(".//{*}text")}
    assert {"$5 to $9 <b>", "May", "Sales", "43%" if kind == "pie" else "west"} <= texts


def test_the_bars_of_a_png_chart_are_as_tall_as_their_numbers(workspace, root):
    workspace.write_chart("a.png", [{"x": "a", "y": 1}, {"x": "b", "y": 3}], "bar", "x", "y")
    with Image.open(root / "a.png") as image:
        columns = (image.width // 3, image.width * 3 // 4)
        low, high = (sum(image.getpixel((x, y))[:3] == (31, 119, 180) for y in range(image.height)) for x in columns)
    assert high / low == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("a.jpg", [{"x": "a", "y": 1}], r"Use \.png or \.svg"),
        ("a.png", [], "nothing to draw"),
        ("a.png", [{"x": "a", "yy": 1}], "no key 'y'"),
        ("a.png", [{"x": "a", "y": "1,5"}], "not a number"),
        ("a.png", [{"x": "東京", "y": 1}], r"Write an \.svg"),
        ("a.png", [{"x": "a", "y": 1}] * 201, "200 labels"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(workspace, root, name, rows, message):
    with pytest.raises(NotDone, match=message):
        workspace.write_chart(name, rows, "bar", "x", "y")
    assert not os.listdir(root)


def test_times_with_and_without_a_zone_are_drawn_as_labels(workspace, root):
    rows = [{"x": datetime(2026, 1, 2, tzinfo=zone), "y": 1} for zone in (None, UTC)]
    workspace.write_chart("a.svg", rows, "line", "x", "y")
    assert "2026-01-02T00:00:00+00:00" in (root / "a.svg").read_text()


def test_an_svg_chart_takes_any_script(workspace, root):
    workspace.write_chart("a.svg", [{"x": "東京", "y": 1}], "bar", "x", "y")
    assert "東京" in (root / "a.svg").read_text()


def test_a_script_gets_its_inputs_as_values(workspace, put, run):
    put("helper.py", "TWO = 2")
    code = "import helper; print(inputs['name'], inputs['price'] * helper.TWO, inputs['day'].year, __name__)"
    inputs = """{"name": "'); exit(3) #", "price": Decimal("0.10"), "day": date(2026, 1, 2)}"""
    outcome = run(f"return run_python({code!r}, inputs={inputs})", workspace.enable("exec")).run().value
    assert (outcome["exit_code"], outcome["stdout"]) == (0, "'); exit(3) # 0.20 2026 __main__\n")


def test_what_a_killed_write_left_is_removed_by_the_next(workspace, root):
    code = """
import os, sys
from langur.connectors import Workspace
os.fsync = lambda _: os.kill(os.getpid(), 9)
Workspace(path=sys.argv[1]).write_file("a.txt", "half")
"""
    assert subprocess.run([sys.executable, "-c", code, root]).returncode == -signal.SIGKILL
    assert len(os.listdir(root)) == 1
    workspace.write_file("b.txt", "whole")
    assert os.listdir(root) == ["b.txt"]


def test_lock_files_do_not_pile_up(workspace, tmp_path):
    for number in range(100):
        workspace.write_file(f"{number}.txt", "")
    for number in range(3):
        Langur(plan="return 1", store=tmp_path / "runs.db", run_id=str(number)).run()
    assert len(os.listdir(home() / "locks")) <= 64
    assert os.listdir(tmp_path / "runs.db-owners") == []


@pytest.mark.parametrize("end", ["Total,=SUM(B2:B3)", ",=SUMME(B2:B3)", ',"=SUBTOTAL(9,B2:B3)"', "Subtotal,30\nVAT,6"])
def test_rows_are_not_added_to_a_csv_file_whose_total_would_miss_them(workspace, root, put, end):
    text = f"item,amount\nA,10\nB,20\n{end}\n"
    with pytest.raises(NotDone, match="has a total in row 4"):
        workspace.append_rows(put("a.csv", text), [{"item": "Z", "amount": 1}])
    assert (root / "a.csv").read_text() == text


@pytest.mark.parametrize(
    "rows",
    [
        "A,1,\nB,2,\nSubtotal,3,\nC,4,\nD,5,\nSubtotal,9,\nE,1,\n",
        "A,1,=SUM($B$2:B2)\nB,2,=SUM($B$2:B3)\n",
        "A,1,=SUM($B$2:B2)\n",
        "A,1,\nB,2,=SUM(A3:B3)\n",
        "A,1,\nB,2,\nTotal,40,\nC,4,\n",
    ],
)
def test_subtotals_running_sums_and_a_firm_called_total_leave_room_for_rows(workspace, root, put, rows):
    workspace.append_rows(put("a.csv", f"item,amount,sum\n{rows}"), [{"item": "Z", "amount": 1}])
    assert (root / "a.csv").read_text().endswith(f"{rows}Z,1,\n")
