"""Answering requests on the server's page: in a real browser, with real clicks."""

import pytest
from browsers import accessibility_faults
from browsers import browser as browser
from model_server import fenced
from operator_page import BIG, button, second_click, status, upload, visit
from operator_page import page as page
from playwright.sync_api import expect

from langur import Budget, Langur


def test_a_person_follows_answers_and_approves_a_run(api, page):
    markup, urls = "<img src=x onerror=alert(1)>", []
    id = api.start("n = ask('How many?', returns=int)\nreturn close_account(f'{inputs.a}{n}')", inputs={"a": markup})
    page.on("request", lambda request: urls.append(request.url))
    viewer = visit(page, api, id).frame_locator("#viewer")

    page.get_by_label("Your answer").fill(BIG)
    button(page, "Answer").click()
    expect(page.locator(".arguments")).to_contain_text(f"{markup}{BIG}")
    expect(viewer.locator("#status")).to_contain_text("waiting", ignore_case=True)
    assert api.place.effects() == []
    button(page, "Approve").click()

    expect(viewer.locator("#status")).to_contain_text("done", ignore_case=True)
    expect(page.locator("#result pre")).to_have_text(f"closed {markup}{BIG}")
    with page.expect_download() as download:
        button(page, "Download").click()
    assert Langur.from_json(download.value.path().read_text()).result.value == f"closed {markup}{BIG}"
    assert not any(api.place.token in url for url in (*urls, page.url))


def test_the_viewers_frame_never_moves_so_it_cannot_take_a_click(api, page):
    id = api.start("wait_for_clearing()\nclose_account('a')")
    expect(status(visit(page, api, id))).to_have_text("running")
    box = page.locator("#viewer").bounding_box()

    (api.place.folder / "cleared").touch()
    expect(button(page, "Approve")).to_be_visible()

    assert page.locator("#viewer").bounding_box() == box


def test_raising_one_limit_keeps_the_others(api, page):
    id = upload(api, "for n in range(200):\n    check_credit(n)\n    pay('x')", budget=Budget(steps=100, cost=1))
    visit(page, api, id).get_by_label("Steps").fill("500")
    button(page, "Go on").click()
    expect(page.get_by_role("alert")).to_contain_text("Raise the limit that was reached")

    page.get_by_label("Cost in US dollars (reached)").fill("2.1")
    button(page, "Go on").click()

    expect(page.locator(".request")).to_contain_text("past the 2.1 allowed")
    run = api.settled(id)
    assert (run["budget"]["steps"], run["budget"]["cost"]) == (500, 2.1) and run["usage"]["cost"] <= 2.1


@pytest.mark.parametrize("names", ["['a', 'b']", "parallel(['a', 'b'])"])
def test_a_double_click_approves_one_deletion(api, page, names):
    id = upload(api, f"for name in {names}:\n    close_account(name)", repair="off")
    button(visit(page, api, id), "Approve").first.click()
    expect(page.locator(".arguments pre")).to_have_text(['"b"'])
    button(page, "Approve").hover()
    expect(button(page, "Approve")).to_be_enabled()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json))

    second_click(page)
    button(page, "Deny").click()

    expect(page.locator("#answers")).to_contain_text("Denied")
    assert [body["value"] for body in sent] == [False] and api.place.effects() == ["close a"]


def test_a_button_that_has_just_appeared_takes_no_click(api, page):
    id = upload(api, "wait_for_clearing()\nclose_account('a')", repair="off")
    page.add_init_script(
        """new MutationObserver(() => {
            const approve = document.querySelector(".request .primary");
            if (approve && !window.pressed) approve.click(), window.pressed = true;
        }).observe(document, { childList: true, subtree: true })"""
    )
    visit(page, api, id)
    (api.place.folder / "cleared").touch()

    button(page, "Deny").click()

    expect(page.locator("#answers")).to_contain_text("Denied")
    assert page.evaluate("window.pressed") and api.place.effects() == []


def test_a_repair_shows_what_changed_with_its_buttons_in_sight(api, page):
    lines = [f"x{n} = {n}" for n in range(80)]
    plan = "\n".join([*lines[:40], "assert 3 > 3, 'too few'", *lines[40:], "return 'repaired'"])
    api.place.replies.append(fenced(plan.replace("3 > 3", "3 >= 3")))
    visit(page, api, api.start(plan))

    expect(page.locator(".request")).to_contain_text("too few")
    expect(page.locator(".diff del")).to_have_text([">"])
    expect(page.locator(".diff ins")).to_have_text([">="])
    expect(page.locator(".request")).not_to_contain_text("x10 =")
    button(page, "Show 38 unchanged lines").click()
    expect(page.locator(".request")).to_contain_text("x10 =")
    expect(button(page, "Approve")).to_be_in_viewport()
    assert accessibility_faults(page) == []
    button(page, "Approve").click()
    expect(page.locator("#result pre")).to_have_text("repaired")


def test_a_write_that_a_kill_cut_short_waits_for_its_actions_and_then_for_a_result_of_its_type(place, page, until):
    with place.serve() as api:
        id = api.start("return 'receipt ' + transfer('Ines')")
        until(place.effects)
        api.process.kill()

    with place.serve(imports=()) as api:
        expect(visit(page, api, id).locator("#error")).to_contain_text("transfer")
        expect(page.locator("#uncertain")).to_contain_text('transfer(to="Ines")')
        expect(status(page)).to_have_text("needs you")
        assert api.run(id)["status"] == "waiting"

    with place.serve() as api:
        button(visit(page, api, id), "It was done").click()  # with no result, so the browser sends nothing
        assert api.answer(api.settled(id), "done", result=48213).status_code == 422
        assert accessibility_faults(page) == []
        page.get_by_label("Its result, if it was done", exact=True).fill("48213")
        button(page, "It was done").click()
        expect(page.locator("#result pre")).to_have_text("receipt 48213")
    assert place.effects() == ["pay Ines"]


def test_a_record_a_list_and_an_optional_value_get_a_form_of_their_type(api, page):
    kind = "{'name': str, 'sizes': list[int], 'rush': bool, 'price': float | None, 'note': str}"
    id = api.start(f"return [ask('Which order?', returns={kind}), ask('Which size?', returns=int | None)]")
    visit(page, api, id).get_by_label("name", exact=True).fill("007")
    page.get_by_label("sizes 1", exact=True).fill("3")
    button(page, "Add an item to sizes").click()
    page.get_by_label("sizes 2", exact=True).fill(BIG)
    page.get_by_label("rush").select_option("No")
    page.get_by_label("price", exact=True).fill("9.5")
    page.get_by_label("Leave empty (note)").check()
    assert accessibility_faults(page) == []
    button(page, "Answer").click()

    page.get_by_label("None (Your answer)").check()
    button(page, "Answer").click()

    expect(status(page)).to_have_text("done")
    assert api.run(id)["value"] == [
        {"name": "007", "sizes": [3, int(BIG)], "rush": False, "price": 9.5, "note": ""},
        None,
    ]


def test_enter_in_an_empty_box_answers_nothing(api, page):
    id = api.start("return 'to ' + ask('To whom?')")
    box = visit(page, api, id).get_by_label("Your answer", exact=True)
    expect(button(page, "Answer")).to_be_enabled()

    box.press("Enter")
    box.fill("Ines")
    box.press("Enter")

    expect(page.locator("#result pre")).to_have_text("to Ines")


def test_an_approval_goes_through_with_seven_tabs_open(api, page):
    id = api.start("return close_account('tabs')")
    for tab in [page.context.new_page() for _ in range(6)] + [page]:
        expect(button(visit(tab, api, id), "Approve")).to_be_attached()

    page.bring_to_front()
    button(page, "Approve").click()

    expect(page.locator("#result pre")).to_have_text("closed tabs")


def test_a_denials_reason_and_the_answer_that_won_are_shown(api, page):
    id = upload(api, "close_account(ask('Which?'))", repair="off")
    visit(page, api, id).get_by_label("Your answer", exact=True).fill("mine")

    def lose_the_race(route):
        api.answer(api.run(id), "theirs")
        route.continue_()

    page.route("**/requests/*", lose_the_race, times=1)
    button(page, "Answer").click()
    expect(page.get_by_role("alert")).to_contain_text('answered already, with "theirs"')
    page.get_by_label("Why not").fill("It is still in use")
    button(page, "Deny").click()

    expect(page.locator("#answers p:not(.muted)")).to_have_text(["Denied: It is still in use", 'Answered "theirs"'])


def test_a_decimal_is_typed_and_sent_exactly(api, page):
    id = api.start("return ask('How much?', returns=Decimal) + balance(0)")
    visit(page, api, id).get_by_label("Your answer", exact=True).fill("0.000000100")
    button(page, "Answer").click()

    expect(page.locator("#result pre")).to_have_text("12345678901234567890.10000010")


def test_one_approval_of_a_preview_makes_all_its_writes(api, page):
    (api.place.folder / "note.txt").write_text("old\n")
    plan = "workspace.write_file('note.txt', 'new')\nfor n in range(52):\n    close_account(str(n))\nreturn 'over'"
    api.place.replies.append(fenced(plan))
    visit(page, api).get_by_label("A new task").fill("Close them all")
    page.get_by_label("Preview its writes first").check()
    button(page, "Run").click()

    expect(page.locator(".request")).to_contain_text("Would make 53 writes")
    expect(page.locator(".request .added").last).to_have_text("+new")
    button(page, "Show more (3 not shown)").click()
    expect(page.locator(".request")).to_contain_text('close_account(name="51")')
    expect(button(page, "Approve")).to_be_enabled()
    assert accessibility_faults(page) == [] and api.place.effects() == []
    button(page, "Approve").click()

    expect(page.locator("#result pre")).to_have_text("over")
    assert len(api.place.effects()) == 52 and (api.place.folder / "note.txt").read_text() == "new"


def test_approve_is_a_few_keys_away(api, page):
    visit(page, api, api.start("return close_account('by key')"))
    expect(button(page, "Approve")).to_be_enabled()

    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(button(page, "Approve")).to_be_focused()
    page.keyboard.press("Enter")

    expect(page.locator("#result pre")).to_have_text("closed by key")
    expect(page.locator("header h2")).to_be_focused()
