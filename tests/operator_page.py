"""Driving the server's page in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from langur import Langur

BIG = "9007199254740993"  # which a JavaScript number cannot hold


@pytest.fixture
def page(browser):
    """A script's error or a breach of the page's policy fails the test. A refused request does not."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 850}), []

    def heard(said):
        if said.type == "error" and not said.text.startswith("Failed to load resource"):
            faults.append(said.text)

    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", faults.append)
    context.on("console", heard)
    context.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    yield context.new_page()
    context.close()
    assert faults == []


def visit(page, api, run=""):
    page.goto(f"{api.url}/#token={api.place.token}&run={run}")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def status(page):
    return page.locator("header #status")


def upload(api, plan, **options):
    return api.start(agent=json.loads(Langur(plan=plan, **options).to_json()))


def second_click(page):
    """What a double click sends after its first click, at the same spot."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
