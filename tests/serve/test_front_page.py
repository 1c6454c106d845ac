import json

import pytest
from playwright.sync_api import expect
from view.conftest import browser as browser


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1400, "height": 850}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "console", lambda said: said.type == "error" and "status of 4" not in said.text and faults.append(said.text)
    )
    page.set_default_timeout(90_000)
    expect.set_options(timeout=60_000)
    yield page
    page.close()
    assert faults == []


def press(page, button):
    """By key: until a new form is painted, Chromium sends a click on it to the frame that was in its place."""
    page.get_by_role("button", name=button, exact=True).press("Enter")


def test_a_person_follows_answers_and_approves_a_run(api, page):
    markup, urls = "<img src=x onerror=alert(1)>", []
    api.start("n = ask('How many?', returns=int)\nreturn close_account(f'{inputs.a}{n}')", inputs={"a": markup})
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{api.url}/#token={api.place.token}")
    viewer = page.frame_locator("#viewer")

    page.get_by_label("Your answer").fill("several")
    press(page, "Answer")
    expect(page.get_by_role("alert")).to_contain_text("must be int")
    page.get_by_label("Your answer").fill("9007199254740993")
    press(page, "Answer")
    expect(page.locator("#requests pre")).to_contain_text(f"{markup}9007199254740993")
    expect(viewer.locator("#status")).to_contain_text("waiting")
    assert api.place.effects() == []
    press(page, "Approve")

    expect(viewer.locator("#status")).to_contain_text("done")
    expect(page.locator("#outcome")).to_have_text(f"closed {markup}9007199254740993")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert json.loads(download.value.path().read_text())["format"] == 1
    assert not any(api.place.token in url for url in (*urls, page.url))


def test_a_person_signs_in_starts_denies_and_cancels(api, page):
    page.goto(api.url)
    page.get_by_label("The server's token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("The server's token").fill(api.place.token)
    page.keyboard.press("Enter")

    for task, button, status in (
        ("<<close_account('a')>>", "Deny", "failed"),
        ("<<ask('Who?')>>", "Cancel run", "cancelled"),
    ):
        page.get_by_label("A new task").fill(task)
        page.keyboard.press("Enter")
        expect(page.locator("header #status")).to_have_text("waiting")
        press(page, button)
        expect(page.locator("header #status")).to_have_text(status)
    assert api.place.effects() == []
