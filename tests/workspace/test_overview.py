import json
from email.message import EmailMessage


def test_the_overview_shows_a_few_of_each_kind_with_samples(workspace, put):
    put("rubric.txt", "One point\neach.")
    for n in range(12):
        put(f"in/{n:02}.csv", f"Invoices\nvendor;total\nAcme;{n},5\nBolt;2\nCo;3\n")
    assert workspace.overview().splitlines() == [
        "rubric.txt",
        '    "One point\\neach."',
        "in/00.csv",
        '    columns ["vendor", "total"]',
        '    ["Acme", "0,5"]',
        '    ["Bolt", "2"]',
        "in/01.csv",
        '    columns ["vendor", "total"]',
        '    ["Acme", "1,5"]',
        '    ["Bolt", "2"]',
        "in/02.csv",
        "... 12 files in all like in/*.csv",
    ]


def test_an_email_shows_the_columns_of_attached_tables_and_no_row(workspace, put):
    message = EmailMessage()
    message["Subject"] = "May"
    message.set_content("Private words")
    message.add_attachment(b"damaged", maintype="application", subtype="octet-stream", filename="old.xlsx")
    message.add_attachment("Bills\nvendor;total\nAcme;12,50\n", subtype="csv", filename="bills.CSV")
    put("may.eml", message.as_bytes())
    _, fields, *tables = workspace.overview().splitlines()
    assert '"subject": "May", "body": "..."' in fields
    assert tables == ['    attachment "bills.CSV", columns ["vendor", "total"]']


def test_every_sheet_of_a_workbook_is_named(workspace, book):
    with book(["name"], ["Ann"]) as (made, _):
        for name in ["Feb", "Mar", "Apr", "May"]:
            made.add_worksheet(name).write_column(0, 0, ["name", "Bo"])
    assert workspace.overview().endswith('... 5 sheets in all, also ["Apr", "May"]')


def test_rows_are_numbered_where_the_table_does_not_start_at_the_top(workspace, book):
    with book(["Password:", "hunter2"], [], ["", "Item", "Hours", "Rate"], ["", "Advice", 2, 80]):
        pass
    assert workspace.overview().splitlines()[2:] == [
        '    row 1: ["Password:", "[masked]", "", ""]',
        '    row 3: ["", "Item", "Hours", "Rate"]',
        '    row 4: ["", "Advice", "2", "80"]',
    ]


def test_json_is_shown_with_the_first_item_of_each_list(workspace, put):
    orders = [{"id": n, "note": "x" * 500, "lines": [{"sku": "A"}], "api_key": "hunter2"} for n in range(900)]
    put("a.json", json.dumps({"data": {"orders": orders}, "next": None}, indent=4))
    put("b.json", '{"cut": [1, ')
    first = {"id": 0, "note": "x" * 40, "lines": [{"sku": "A"}], "api_key": "[masked]"}
    assert [json.loads(line) for line in workspace.overview().splitlines()[1::2]] == [
        {"data": {"orders": [first, "..."]}, "next": None},
        '{"cut": [1, ',
    ]


def test_the_overview_is_bounded_and_keeps_the_top_of_the_tree(workspace, put):
    for n in range(600):
        put(f"folder {n % 10}/part {n % 7}/file {n}.kind{n % 3}", "words " * 100)
    put("zebra.txt", "last by name")
    overview = workspace.overview()
    assert len(overview) < 6_100
    assert overview.startswith("zebra.txt")
    assert overview.endswith("use list_files")


def test_a_sample_may_end_inside_a_character_or_a_quoted_cell(workspace, put):
    put("a.txt", "中" * 10_000)
    put("b.csv", 'a,b\n1,2\n3,"' + "x" * 20_000 + '"\n')
    assert '"中中中' in workspace.overview()
    assert 'columns ["a", "b"]\n    ["1", "2"]' in workspace.overview()


def test_a_sample_shows_no_credential(workspace, put):
    put("logins.csv", "site,user,password\nshop,ann,hunter2\n")
    put("config.yaml", "url: postgres://ann:hunter2@db/app\napi_key: hunter2\n")
    assert '["shop", "ann", "[masked]"]' in workspace.overview()
    assert "hunter2" not in workspace.overview()
