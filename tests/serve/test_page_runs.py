"""Signing in, and starting, finding and stopping runs on the server's page: in a real browser, with real clicks."""

import pytest
from browsers import accessibility_faults
from browsers import browser as browser
from browsers import firefox as firefox
from model_server import Response
from operator_page import BIG, button, status, visit
from operator_page import page as page
from playwright.sync_api import expect


def test_sign_in_says_where_the_token_is_and_keeps_the_run_that_was_linked(api, page):
    id = api.start("return 'linked'")
    api.start("return 'newer'")
    page.goto(f"{api.url}/#run={id}")
    expect(page.locator("#sign-in")).to_contain_text("~/.langur/server-token")
    assert accessibility_faults(page) == []

    page.get_by_label("The server's token").fill("wrong")
    button(page, "Open").click()
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("The server's token").fill(api.place.token)
    button(page, "Open").click()

    expect(page.locator("#result pre")).to_have_text("linked")


def test_a_double_click_starts_one_run(api, page):
    visit(page, api).get_by_label("A new task").fill("<<return pay('twice?')>>")
    button(page, "Run").dblclick()

    expect(page.locator("#result pre")).to_have_text("paid twice?")
    assert api.get("/v1/runs", params={"search": "twice?"}).json()["total"] == 1


def test_cancel_names_the_run_that_was_chosen_even_while_it_loads(api, page):
    chosen, shown = api.start("ask('The chosen one?')"), api.start("ask('The one shown?')")
    expect(visit(page, api, shown).locator(".request")).to_contain_text("The one shown?")
    held = []
    page.route(f"**/v1/runs/{chosen}", lambda route: held.append(route))

    page.get_by_role("link", name="The chosen one?").click()
    expect(page.locator("#run")).not_to_contain_text("The one shown?")
    button(page, "Cancel run").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"ask('The chosen one?'){chosen}")
    assert accessibility_faults(page) == []
    button(page, "Keep it").click()
    assert api.run(chosen)["status"] == "waiting"
    button(page, "Cancel run").click()
    button(page, "Cancel it for good").click()

    expect(page.get_by_role("link", name="The chosen one?")).to_contain_text("cancelled")
    assert api.run(shown)["status"] == "waiting"
    for route in held:
        route.abort()


def test_a_run_that_is_cancelled_during_a_write_says_so(api, page, until):
    id = api.start("pay_slowly('Kofi')")
    until(api.place.effects)
    button(visit(page, api, id), "Cancel run").click()
    button(page, "Cancel it for good").click()

    expect(status(page)).to_have_text("cancelled")
    expect(page.locator("#uncertain")).to_contain_text('pay_slowly(to="Kofi")')
    expect(page.frame_locator("#viewer").locator("#status")).to_contain_text("cancelled", ignore_case=True)
    assert 'pay_slowly(to="Kofi")' in list(api.events(id))[-1][1]["message"]


def test_an_old_run_is_found_by_page_or_search_and_a_reload_keeps_the_view(place, page):
    with place.serve() as api:
        ids = [api.start(f"return 'number {number:03}'") for number in range(103)]
        visit(page, api)
        button(page, "Older").click()
        expect(page.locator("#count")).to_have_text("51–100 of 103")
        button(page, "Older").click()
        page.get_by_role("link", name="number 000").click()
        expect(page.locator("#result pre")).to_have_text("number 000")

        page.get_by_label("Search").fill("NUMBER 017'")
        page.get_by_label("Show").select_option("done")
        expect(page.locator("#runs b")).to_have_text(["return 'number 017'"])
        page.get_by_role("link", name="number 017").click()
        api.start("close_account('the newest')")
        page.reload()

        expect(page.locator("header code")).to_have_text(ids[17])
        expect(page.locator("#runs b")).to_have_text(["return 'number 017'"])
        expect(page.get_by_label("Show")).to_have_value("done")
        page.go_back()
        expect(page.locator("header code")).to_have_text(ids[0])


def test_a_run_with_a_request_and_a_busy_branch_needs_a_person(api, page):
    busy = api.start("wait_for_clearing()\nreturn 'only busy'")
    visit(page, api, busy).get_by_label("Show").select_option("needs_person")
    api.start("for n in parallel([0, 1]):\n    close_account('branch') if n else wait_for_clearing()")

    link = page.get_by_role("link", name="close_account('branch')")
    expect(link).to_contain_text("running, needs you")
    expect(page.locator("#runs")).not_to_contain_text("only busy")
    link.click()
    button(page, "Approve").click()
    expect(link).to_have_count(0)
    (api.place.folder / "cleared").touch()


def test_a_run_that_an_outage_failed_is_resumed_from_its_failed_step(api, page):
    api.place.replies.append(Response.error(401))
    id = api.start("pay('before')\nreturn think('Say hello')")
    expect(status(visit(page, api, id))).to_have_text("failed")
    api.place.replies[:] = ["Hello"]

    button(page, "Resume").click()

    expect(page.locator("#result pre")).to_have_text("Hello")
    assert api.place.effects() == ["pay before"] and api.post(f"/v1/runs/{id}/resume").status_code == 409


def test_caught_errors_and_a_sleep_are_shown(api, page):
    plan = "for n in range(8):\n    try:\n        balance(n)\n    except PermissionError:\n        pass"
    visit(page, api, api.start(plan))
    expect(status(page)).to_have_text("done, 2 of 8 items failed")
    expect(page.locator("#runs [aria-current=true]")).to_contain_text("done, 2 of 8 items failed")
    expect(page.locator("#errors li")).to_contain_text(["account 3 is locked", "account 7 is locked"])
    assert accessibility_faults(page) == []

    visit(page, api, api.start("sleep(86400)"))
    expect(status(page)).to_have_text("sleeping")
    expect(page.locator("#sleep")).to_contain_text("It wakes at")
    page.get_by_label("Show").select_option("needs_person")
    expect(page.locator("#runs")).not_to_contain_text("sleep(86400)")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 390)])
def test_the_page_passes_the_accessibility_check(api, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 850})
    id = api.start("close_account('a')\nclose_account('b')")
    api.answer(api.settled(id), True)
    expect(button(visit(page, api, id), "Approve")).to_be_enabled()
    expect(button(page, "Download")).to_be_enabled()

    assert accessibility_faults(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_main_flows_work_in_firefox(api, firefox):
    def click(text):
        firefox.find("button[aria-disabled=false]", text).click()

    firefox.get(api.url)
    firefox.find("#token").send_keys(api.place.token)
    click("Open")
    firefox.find("#task").send_keys("<<return close_account(str(ask('How many now?', returns=int)))>>")
    click("Run")
    firefox.find(".request", "How many now?").find_element("css selector", "input").send_keys(BIG)
    click("Answer")
    firefox.find(".arguments", BIG)
    click("Approve")
    firefox.find("#result", f"closed {BIG}")
    firefox.refresh()
    firefox.find("#answers", f"Answered {BIG}")
    firefox.switch_to.frame(firefox.find("#viewer"))
    firefox.find("body", "close_account")
    firefox.switch_to.default_content()

    id = api.start("ask('Stop me?')")
    firefox.find("#runs a", "Stop me?").click()
    click("Cancel run")
    click("Cancel it for good")
    firefox.find("header", "cancelled")
    assert api.run(id)["status"] == "cancelled" and api.place.effects() == [f"close {BIG}"]
