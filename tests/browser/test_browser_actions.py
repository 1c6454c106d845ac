import time
from io import BytesIO

import pytest
from PIL import Image

from langur import Langur, Secret
from langur.connectors import Browser, untrusted_files
from langur.connectors.images import Downsample, Grayscale, Marks, WebP
from langur.errors import LangurError, PlanError

ROWS = """<table><tr><th>Firm<th>Do<tr><td>Acme<td><button onclick="o.append('Acme ')">Edit</button>
<tr><td>Acme Two<td><button onclick="o.append('Two ')">Edit</button></table><p id=o role=status></p>"""


def picture(data):
    return Image.open(BytesIO(data))


def test_a_form_is_filled_by_role_label_nearby_text_and_number(play, web):
    web.pages["/done"] = "<title>Done</title><p role=alert>Thanks</p>"
    html = """<form action=/done><label>Name: <input name=a></label><p>Town <input name=b></p><input name=c>
    <input type=date name=d aria-label=Day><select name=e aria-label=Size><option>S<option value=m>M</select>
    <label><input type=checkbox name=f>Gift</label><button>Send</button></form>"""
    plan = """browser.fill("Name", 'Zoë "Z"')
browser.fill("Town", "Oslo")
browser.fill("textbox #3", "x")
browser.fill('textbox "Day"', "2027-03-01")
browser.select("Size", "M")
browser.check("Gift")
return browser.read("Town"), browser.press("Enter", 'textbox "Name"')"""

    town, page = play(html, plan)

    assert page["url"] == f"{web.url}/done?a=Zo%C3%AB+%22Z%22&b=Oslo&c=x&d=2027-03-01&e=m&f=on"
    assert (town, page["title"], page["alerts"]) == ("Oslo", "Done", ["Thanks"])


def test_rows_frames_shadow_roots_and_plain_text_can_be_targeted(play):
    html = f"""{ROWS}<iframe srcdoc="<button onclick='parent.o.append(`frame `)'>Inner</button>"></iframe>
    <div><template shadowrootmode=open><button onclick="o.append('shadow ')">Deep</button></template></div>
    <p>Some <span onclick="o.append('span')">word</span> here</p><details><summary>More</summary>x</details>"""
    plan = """browser.click("Edit", within='row "Acme"')
for target in ['button "Edit" #2', "Inner", "Deep", "word", 'button "More"']:
    browser.click(target)
return browser.read("status")"""

    assert play(html, plan) == "Acme Two frame shadow span"


def test_what_cannot_be_done_as_asked_fails_and_says_why(refusals, web):
    html = f"""{ROWS}<button>Delete all</button><button disabled>Pay</button>
    <button onclick="if (confirm('Sure?')) fetch('/wiped')">Wipe</button>
    <form action=/sent><input aria-label=Code maxlength=3 required><input type=date aria-label=Day>
    <select aria-label=Size><option>S</select><button>Send</button></form>"""
    expected = {
        'click("Edit")': '"Edit" #2: button "Edit" in row: Acme Two',
        'click("Delete")': 'button "Delete all"',
        'click("Pay")': "disabled",
        'click("Wipe")': "asked 'Sure?'",
        'click("Send")': "not submitted. Code:",
        'press("Enter", "Code")': "not submitted. Code:",
        "click(7)": "mark 7",
        'fill("Code", "ABCD")': "at most 3",
        'fill("Day", "1 May")': "YYYY-MM-DD",
        'select("Size", "XL")': "no option 'XL'. It has: S",
        'press("Return key")': "Unknown key",
        "tab(3)": "no tab 3",
        'wait("Never", seconds=0.1)': "not there",
        f'open("{web.url}/nothing")': "HTTP 404",
    }

    errors = refusals(html, *expected)

    assert [call for call, error in zip(expected, errors, strict=True) if expected[call] not in (error or "")] == []
    assert not {"/wiped", "/sent"} & {path.partition("?")[0] for path in web.seen}


def test_a_click_waits_for_what_it_fetches_and_follows_a_new_tab(play, web):
    web.pages["/slow"] = lambda: time.sleep(0.3) or (200, {}, "fresh")
    html = """<title>First</title><p id=o role=status>stale</p><a href=/slow target=_blank>More</a>
    <button onclick="if (confirm('Sure?')) fetch('/slow')
    .then(r => r.text()).then(t => o.innerText = t)">Load</button>"""
    plan = """browser.click("Load", confirm=True)
status = browser.read("status")
browser.click("More")
return status, browser.read(), [tab["current"] for tab in browser.tabs()], browser.tab(2, close=True)["title"]"""

    assert play(html, plan) == ["fresh", "fresh", [False, True], "First"]


def test_scrolling_loads_more_and_waiting_finds_it(play):
    html = """<body style="height:3000px" onscroll="setTimeout(() => document.body.innerText = 'More', 200)">"""
    plan = 'before = browser.has("More")\nbrowser.scroll()\nbrowser.wait("More")\nreturn before, browser.has("More")'

    assert play(html, plan) == [False, True]


def test_a_table_keeps_each_cell_under_its_own_head(play):
    html = """<table><thead><tr><th rowspan=2>Firm<th colspan=2>Sales<th rowspan=2>Firm<tr><th>Q1<th>Q2
    <tbody><tr><td rowspan=2>Acme<td>1<td>2<td>a<tr><td colspan=2>3<td>b<tr hidden><td>Gone</table>"""

    assert play(html, "return browser.table()") == [
        {"Firm": "Acme", "Sales Q1": "1", "Sales Q2": "2", "Firm 4": "a"},
        {"Firm": "Acme", "Sales Q1": "3", "Sales Q2": "3", "Firm 4": "b"},
    ]


def test_the_structure_stays_the_same_while_values_change(play, web):
    def page(n):
        rows = "".join(f"<tr><td><a href=/{n}/{i}>Firm {n}.{i}</a><td><button>Edit</button>" for i in range(n))
        return f"""<title>Order {n}</title><h1>Order {n}</h1><a href=/{n}>Cart ({n})</a><p role=status>Saved {n}</p>
        <input id=i{n} aria-label=Note value={n}><table><tr><th>Firm<th>Do{rows}</table>"""

    web.pages["/other"] = page(30)
    plan = f"""first, whole = browser.structure(), browser.look()
browser.open("{web.url}/other")
return first, browser.structure(), whole, browser.has('link "Cart (#)"')"""

    first, second, whole, found = play(page(2), plan)

    assert first == second
    assert first.splitlines()[2:] == [
        'link "Cart (#)"',
        'textbox "Note"',
        "table #1 columns: Firm | Do",
        ' in rows: button "Edit", link',
    ]
    assert 'textbox "Note" = 2' in whole
    assert 'link "Firm 2.1" | button "Edit"' in whole
    assert found


def test_a_mark_on_a_screenshot_can_be_clicked_and_an_unchanged_screen_is_withheld(play):
    plan = """first, again = browser.look(), browser.screenshot(if_changed=True)
browser.click(2)
return first, again, browser.screenshot(if_changed=True), browser.read("status")"""
    filters = [Marks(), Downsample(longest=640), lambda image: image.crop((0, 0, 300, 200)), WebP()]

    first, again, changed, clicked = play(ROWS, plan, vision=True, filters=filters)

    assert (picture(first).format, picture(first).size) == ("WEBP", (300, 200))
    assert any(red > green + 100 for _, (red, green, _) in picture(first).getcolors(10**6))
    assert (again, clicked.strip()) == (None, "Two")
    assert changed not in (None, first)


def test_passwords_and_secrets_do_not_come_back_through_the_page(play):
    """Two different values must give the same picture, so neither can be read from it."""
    html = """<style>input, p {width: 300px; outline: 0}</style>
    <label><input type=checkbox>Use <input type=password aria-label=Password></label>
    <input aria-label=Token oninput="o.innerText = 'Got ' + value; value = value.toUpperCase()"><p id=o></p>"""
    plan = """seen = []
for password, token in [("plain-one", inputs.a), ("another-plain-one", inputs.b)]:
    browser.fill("Password", password)
    browser.fill("Token", token)
    seen.append([browser.screenshot(), browser.look(), browser.read(), browser.read("Password"), browser.read("Token")])
return seen"""
    inputs = {"a": Secret("A", "dummy-token-aaa", to="browser"), "b": Secret("B", "dummy-token-b", to="browser")}

    (one, *texts), (other, *_) = play(html, plan, inputs, filters=[Grayscale()])

    assert one == other
    assert picture(one).mode == "L"
    assert "Got [secret A]" in texts[0]
    assert "plain-one" not in str(texts)
    assert "dummy-token" not in str(texts).lower()


def test_no_request_leaves_the_allowed_hosts(refusals, web, elsewhere, tmp_path):
    (tmp_path / "note.html").write_text("private")
    away = elsewhere.url
    web.pages["/hop"] = 302, {"Location": f"{away}/redirected"}, ""
    html = f"""<img src={away}/image><img src=/hop><iframe src={away}/frame></iframe>
    <a href={away}/popup target=_blank>Popup</a>
    <script>fetch("{away}/fetch"); new WebSocket("ws://{elsewhere.host}/socket")</script>"""
    calls = ['click("Popup")', f'open("{web.url}/hop")', "read()", f'open("{(tmp_path / "note.html").as_uri()}")']

    popup, hop, read, file = refusals(html, *calls)

    assert elsewhere.seen == []
    assert f"{elsewhere.host} is not among the allowed hosts" in hop
    assert "allowed hosts" in popup
    assert "No page is open" in read
    assert "only http" in file


def test_a_private_address_must_be_allowed_as_such(play, web):
    with pytest.raises(LangurError, match=r"private address.*allow_private"):
        play("Hello", "pass", allow_private=False)
    assert web.seen == []


def test_files_come_from_and_go_to_the_workspace_only(refusals, web, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "in.txt").write_text("hello")
    (folder / ".env").write_text("key")
    (tmp_path / "out.txt").write_text("outside")
    web.pages["/file"] = 200, {"Content-Disposition": 'attachment; filename="theirs.csv"'}, "a,b"
    html = """<a href=/file>Export</a>
    <input type=file aria-label=File onchange="files[0].text().then(text => fetch(`/got?${files[0].name}=${text}`))">"""
    good = ['upload("File", "in.txt")', 'download("Export", "new/a.csv")']
    bad = ['upload("File", "../out.txt")', 'download("Export", "../a.csv")', 'upload("File", ".env")']
    bad.append('download("Export", "in.txt")')

    errors = refusals(html, *good, *bad, workspace=folder, timeout=10)

    assert errors[:2] == [None, None]
    assert all("outside the workspace" in error for error in errors[2:4])
    assert "may hold keys" in errors[4]
    assert "already exists" in errors[5] and (folder / "in.txt").read_text() == "hello"
    assert [path for path in web.seen if path.startswith("/got")] == ["/got?in.txt=hello"]
    assert (folder / "new/a.csv").read_text() == "a,b"
    assert untrusted_files.is_marked(folder / "new/a.csv")
    assert not (tmp_path / "a.csv").exists()


def test_scripts_are_off_until_enabled_and_stealth_hides_automation(web, browser):
    web.pages["/"] = "Hello"
    plan = f'browser.open("{web.url}")\nreturn browser.evaluate("[navigator.webdriver, navigator.userAgent]")'
    with pytest.raises(PlanError, match="evaluate"):
        Langur(plan=plan).use(browser(web)).run()

    automated, name = Langur(plan=plan).use(browser(web, stealth=True).enable("script")).run().value

    assert not automated
    assert "Headless" not in name


def test_bad_settings_and_a_missing_program_are_named(tmp_path):
    with pytest.raises(LangurError, match="is not a host"):
        Browser(allow_hosts=["https://example.com/"])
    with pytest.raises(LangurError, match="no folder"):
        Browser(workspace=tmp_path / "missing")
    with pytest.raises(LangurError, match="Install Chromium"):
        Langur(plan="browser.read()").use(Browser(executable=str(tmp_path / "none"))).run()


def test_text_keeps_superscripts_and_a_table_keeps_fields_and_leaves_out_its_total(play):
    html = """<h1>Stock</h1><p>Up to 10<sup>3</sup> <b>boxes</b><span hidden>no</span></p><script>1</script>
    <table><thead><tr><th>Item<th>Count<th>Paid<tbody><tr><td>Tiles, m<sup>2</sup><td><input value=4>
    <td><input type=checkbox checked><tr><td>Key<td><input type=password value=hush><td><input type=checkbox>
    <tfoot><tr><td>Total<td>4<td></table>"""

    text, rows = play(html, "return browser.read(), browser.table()")

    assert text.startswith("Stock\n\nUp to 10^3 boxes\n") and "Total\t4" in text
    assert rows == [
        {"Item": "Tiles, m^2", "Count": "4", "Paid": "true"},
        {"Item": "Key", "Count": "••••", "Paid": "false"},
    ]


def test_a_table_gives_the_same_rows_however_it_is_built_or_styled(play):
    head, first, second = "<thead><tr><th>Firm<th>State<tbody>", "<tr><td>acme<td>paid", "<tr><td>acme<td>open"
    tables = [
        f"<table class=cased>{head}{first}{second}</table>",
        f"<table class=grid>{head}{first}{second}</table>",
        f"<table>{head}<tr><td rowspan=0>acme<td>paid<tr><td>open</table>",
        f"<table>{head}<tr><td rowspan=9>acme<td>paid<tbody>{second}</table>",
        f"<table>{head}<tr><td><x-firm>me</x-firm><td><img alt=paid>{second}</table>",
        f"<table>{head}<tr><td>acme<td><select><option>open<option value=2 selected>paid</select>{second}</table>",
        f"<table><thead><tr><th>Firm<th>State<tr><td><td><select><option>All</select><tbody>{first}{second}</table>",
        f"<table>{head}<tr><th>acme<th>paid{second}</table>",
        """<div role=table><div role=row><b role=columnheader>Firm</b><b role=columnheader>State</b></div>
        <div role=row style="margin-bottom:9000px"><b role=cell aria-rowspan=2>acme</b><b role=cell>paid</b></div>
        <div role=row style="content-visibility:auto"><b role=cell>open</b></div></div>""",
    ]
    html = """<style>.cased {text-transform:uppercase} .grid {display:grid} .grid :is(thead,tbody,tr) {display:contents}
    </style><script>customElements.define("x-firm", class extends HTMLElement {
      connectedCallback() { this.attachShadow({mode: "open"}).innerHTML = "<style>b {}</style><b>ac</b><slot></slot>" }
    })</script>"""

    found = play(html + "".join(tables), f'return [browser.table(f"table #{{n + 1}}") for n in range({len(tables)})]')

    assert found == [[{"Firm": "acme", "State": "paid"}, {"Firm": "acme", "State": "open"}]] * len(tables)


def test_text_keeps_its_lines_and_leaves_out_what_is_not_shown(play):
    html = """<h1>A  <i>title</i></h1><p>one<br> two</p><pre> a\n  b</pre><details><summary>More</summary>no</details>
    <noscript>no</noscript><div hidden=until-found>no</div><span style="visibility:hidden">no</span><canvas>no</canvas>
    <select aria-label=Size><option value=s>Small<option value=m selected>Medium</select>"""

    assert play(html, 'return browser.read(), browser.read("Size")') == [
        "A title\n\none\ntwo\n\n a\n  b\nMore",
        "Medium",
    ]


@pytest.mark.parametrize(
    ("script", "doubt"),
    [
        ("fetch('/pay', {method: 'POST'}).then(() => confirm('Another?'))", "already sent POST 127.0.0.1/pay"),
        ("fetch('/drop', {method: 'POST'})", "POST 127.0.0.1/drop got no answer"),
    ],
)
def test_a_click_that_fails_after_the_page_has_posted_is_in_doubt(web, browser, script, doubt):
    web.pages |= {"/": f'<button onclick="{script}">Pay</button>', "/pay": "Paid"}
    agent = Langur(plan=f'browser.open("{web.url}")\nbrowser.click("Pay")').use(browser(web))

    (request,) = agent.run().requests
    agent.close()

    assert request.kind == "in_doubt" and doubt in request.message


def test_a_click_waits_for_a_slow_post_and_reports_its_error(play, web, monkeypatch):
    monkeypatch.setattr("langur.connectors.browser.window.MAX_SETTLE", 0.05)
    web.pages["/save"] = lambda: time.sleep(0.5) or (422, {}, "No")

    page = play("""<button onclick="fetch('/save', {method: 'POST'})">Save</button>""", 'return browser.click("Save")')

    assert page["alerts"] == ["HTTP 422 for POST 127.0.0.1/save"]
