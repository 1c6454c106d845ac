"""Reuse, repair and resuming, on the example's site. The model's replies are scripted."""

import threading

import psutil
import pytest

from langur import Langur
from langur.connectors.images import Grayscale
from langur.errors import RunFailed
from langur.testing import ScriptedModel

PLANS = [
    """browser.open(inputs.url)
login = {"user": inputs.user, "password": inputs.password}
subtask("Sign in.", browser.structure(), inputs=login, using=["browser"])
rows = workspace.read_table("suppliers.csv")
return subtask("Enter each row.", browser.structure(), inputs={"rows": rows}, returns=int, using=["browser"])""",
    """browser.fill("User name", inputs.user)
browser.fill("Password", inputs.password)
assert not browser.click('button "Sign in"')["alerts"]
return "Signed in." """,
    """form = browser.click("New supplier")
given = {"rows": inputs.rows, "url": form["url"]}
return subtask("Submit this form for each row.", browser.structure(), inputs=given, returns=int, using=["browser"])""",
    """for number, row in enumerate(inputs.rows):
    if number:
        browser.open(inputs.url)
    browser.fill("Company", row["name"])
    browser.fill("Email", row["email"])
    browser.select("Country", row["country"])
    browser.fill("Credit limit", row["limit"])
    if row["preferred"] == "yes":
        browser.check("Preferred")
    assert not browser.click('button "Save"')["alerts"]
return len(inputs.rows)""",
]
SIGN_IN = """browser.open(inputs.url)
browser.fill("User name", "clerk")
browser.fill("Password", "practice-" + "password")
browser.click('button "Sign in"')
"""
ASKING = f"""{SIGN_IN}browser.click("New supplier")
browser.fill("Company", "Elm")
browser.select("Country", "Japan")
browser.check("Preferred")
browser.fill("Email", ask("Email?"))
browser.fill("Credit limit", 5.0)
browser.click('button "Save"')"""
ELM = ["Elm", "elm@example.com", "Japan", "5", "yes"]


def test_a_file_of_rows_takes_four_model_calls_and_the_next_takes_none(example, tmp_path):
    model = ScriptedModel(plans=PLANS)

    results = example["enter_suppliers"](tmp_path, model, count=4)

    assert [(result.value, result.usage.model_calls) for result in results] == [(4, 4), (4, 0)]
    assert example["SITE"]["PASSWORD"] not in repr(model.prompts)
    assert "Old Firm" not in repr(model.prompts)


@pytest.mark.parametrize("sees_page", [False, True])
def test_a_renamed_button_costs_one_model_call_whose_plan_the_next_run_keeps(web, browser, sees_page):
    """A subtask that is shown the structure is planned anew. One that is not fails, and is repaired."""
    form = "<form action=/saved><input name=n aria-label=Name><button>{}</button></form>"
    steps = """browser.fill("Name", inputs.name)\nreturn browser.click('button "{}"')["url"]"""
    plan = f"""browser.open("{web.url}")
return subtask("Save it.", {"browser.structure(), " * sees_page}inputs={{"name": inputs.name}}, using=["browser"])"""
    model = ScriptedModel(plans=[plan, steps.format("Save"), steps.format("Create")])
    agent = Langur("Save the name", llm_config=model, inputs={"name": ""}).use(browser(web, timeout=0.5))
    web.pages["/saved"], calls = "Saved", []

    for name, button in [("a", "Save"), ("b", "Create"), ("c", "Create")]:
        web.pages["/"] = form.format(button)
        calls.append((agent := agent.fresh({"name": name})).run().usage.model_calls)

    assert calls == [2, 1, 0]
    assert [path for path in web.seen if "saved" in path] == ["/saved?n=a", "/saved?n=b", "/saved?n=c"]
    last = model.prompts[-1]
    assert 'button "Create"' in (last.data[0] if sees_page else last.breakdown.error)


def test_a_paged_table_is_read_to_its_end(site, browser):
    plan = f"""{SIGN_IN}rows = []
for page in range(100):
    rows += browser.table()
    if not browser.has("Next"):
        break
    browser.click("Next")
return [list(row.values()) for row in rows]"""

    assert Langur(plan=plan, inputs={"url": site.url}).use(browser(site)).run().value == site.suppliers


def interrupted(plan, connector, path, **inputs):
    """The agent as another process would load it, with its question answered."""
    agent = Langur(plan=plan, inputs=inputs).use(connector)
    (request,) = agent.run().requests
    agent.save(path)
    agent.close()
    return Langur.load(path).answer(request.id, ELM[1])


def test_a_resumed_run_says_so_reopens_its_page_and_enters_the_lost_fields(site, browser, tmp_path, caplog):
    connector = browser(site, profile_dir=tmp_path / "profile", filters=[Grayscale()])

    interrupted(ASKING, connector, tmp_path / "run.json", url=site.url).run()

    assert site.suppliers[25:] == [ELM]
    assert f"is gone. Reopening {site.url}new and repeating 3 entries" in caplog.text
    assert (tmp_path / "profile/langur-cookies.json").stat().st_mode & 0o077 == 0


def test_a_resumed_run_never_takes_a_new_session_s_page_for_that_of_its_own(web, browser, tmp_path):
    web.pages["/"] = "<button onclick=\"document.cookie = 'cart=tea'\">Add</button>"
    web.pages["/cart"] = "<script>document.write(document.cookie || 'Empty')</script>"
    plan = f'browser.open("{web.url}")\nbrowser.click("Add")\nask("Go on?")\n'
    agent = interrupted(f'{plan}browser.open("{web.url}/cart")\nreturn browser.read()', browser(web), tmp_path / "run")

    with pytest.raises(RunFailed, match=r"is gone.*cart"):
        agent.run()
    assert "/cart" not in web.seen


def test_a_resumed_run_never_repeats_a_click_or_goes_on_without_it(web, browser, tmp_path):
    web.pages["/"] = "<button onclick=\"fetch('/added')\">Add</button><button onclick=\"fetch('/paid')\">Pay</button>"
    plan = f'browser.open("{web.url}")\nbrowser.click("Add")\nask("Go on?")\nbrowser.click("Pay")'
    agent = interrupted(plan, browser(web), tmp_path / "run.json")

    with pytest.raises(RunFailed, match=r"is gone.*state was lost.*click\('Add'\)"):
        agent.run()
    assert (web.seen.count("/added"), web.seen.count("/paid")) == (1, 0)


def kill_browser(profile):
    started = [one for one in psutil.Process().children(recursive=True) if str(profile) in str(one.cmdline())]
    started[0].kill()
    psutil.wait_procs(started[:1])


def test_a_browser_that_dies_while_it_looks_for_a_target_is_replaced(web, browser, tmp_path):
    def crash_soon() -> None:
        web.pages["/"] += "<button>Ready</button>"  # which only a new browser will see
        threading.Timer(1, kill_browser, [tmp_path]).start()

    web.pages["/"] = "<input aria-label=Name>"
    plan = f'browser.open("{web.url}")\nbrowser.fill("Name", "Elm")\ncrash_soon()\nbrowser.wait("Ready")\n'
    agent = Langur(plan=plan + 'return browser.read("Name")').use(browser(web, profile_dir=tmp_path), crash_soon)

    assert agent.run().value == "Elm"
    assert web.seen.count("/") == 2


def test_parallel_items_are_refused_the_one_page(play):
    with pytest.raises(RunFailed, match="plain loop"):
        play("<input>", 'for text in parallel("ab"):\n    browser.fill("textbox", text)')


def test_runs_that_share_a_browser_each_keep_their_own_page(web, browser):
    web.pages |= {"/a": "A", "/b": "B"}
    plan, shared = 'browser.open(inputs.url)\nask("Go on?")\nreturn browser.read()', browser(web)
    agents = [Langur(plan=plan, inputs={"url": f"{web.url}/{name}"}).use(shared) for name in "ab"]
    requests = [agent.run().requests[0] for agent in agents]

    assert [agent.answer(one.id, "yes").run().value for agent, one in zip(agents, requests, strict=True)] == ["A", "B"]
