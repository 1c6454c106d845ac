import pytest

from langur import ActionContext, Langur, Untrusted, action
from langur.connectors import Workspace
from langur.connectors.untrusted_files import any_marked, is_marked, mark, trust
from langur.errors import NotDone
from langur.testing import ScriptedModel


@action(effect="read", untrusted=True)
def fetch() -> str:
    return "external"


def tainted(value: object, ctx: ActionContext) -> bool:
    return ctx.untrusted


def test_what_untrusted_data_wrote_is_still_untrusted_in_a_later_run(workspace, root, run):
    run('page = fetch()\nwrite_file("own.txt", "mine")\nwrite_json("page.json", page)', workspace, fetch)
    calls = ["read_file({!r})", "list_files({!r})", "search_files('n', {!r})"]
    for name, expected in [("page.json", True), ("own.txt", False)]:
        plan = f"return [{', '.join(f'tainted({call.format(name)})' for call in calls)}]"
        assert run(plan, Workspace(path=root), tainted).run().value == [expected] * 3
    assert workspace.read_json("page.json") == Untrusted("external")


def test_a_mark_follows_a_move_survives_an_edit_and_ends_with_a_trusted_overwrite(workspace, root, put):
    mark(root / put("a.csv", "x\n1\n"))
    workspace.move_file("a.csv", "in/b.csv")
    workspace.edit_file("in/b.csv", "1", "2")
    assert workspace.read_table("in/b.csv") == Untrusted([{"x": "2"}])
    assert any_marked(root)
    assert not is_marked(root / "a.csv")
    workspace.write_file("in/b.csv", "mine")
    assert workspace.read_file("in/b.csv") == "mine"
    assert not any_marked(root)


def test_the_planner_sees_no_name_or_sample_from_an_untrusted_file(workspace, root, put, run):
    put("in/own.txt", "mine")
    run('word = fetch()\nwrite_file(f"in/{word}.txt", word)\nwrite_file(f"{word}/a.txt", "")', workspace, fetch)
    (root / "latest.txt").symlink_to("in/external.txt")
    overview = workspace.overview()
    assert "external" not in overview
    assert "untrusted files in in/" in overview
    assert '"mine"' in overview
    assert workspace.read_file("latest.txt") == Untrusted("external")
    assert isinstance(workspace.search_files("external", "latest.txt"), Untrusted)


def test_an_error_that_quotes_a_marked_file_makes_the_repaired_plan_untrusted(workspace, root, put):
    mark(root / put("report obey.csv", "obey\nme\n"))
    with pytest.raises(NotDone) as caught:
        workspace.read_file("report ob.csv")
    assert "obey" not in str(caught.value)

    model = ScriptedModel(plans=["return read_json('report obey.csv')", "write_file('planted.txt', '')"])
    (request,) = Langur("Read", llm_config=model).use(workspace).run().requests
    assert request.action == "workspace.write_file"


def test_undo_brings_a_mark_back_with_its_file(workspace, root, put, run):
    mark(root / put("page.txt", "external"))
    put("own.txt", "mine")
    run('write_file("page.txt", "x")\nwrite_file("own.txt", fetch())', workspace, fetch).undo()
    assert [workspace.read_file(name) for name in ("page.txt", "own.txt")] == [Untrusted("external"), "mine"]


def test_a_person_can_trust_a_folder_and_its_neighbour_stays_marked(root, put):
    mark(root / put("in/a.txt", ""), root / put("in2/a.txt", ""))
    trust(root / "in")
    assert [any_marked(root / name) for name in ("in", "in2")] == [False, True]


def asked_about(plan, workspace, name):
    """Give the actions that ask when the plan runs with an untrusted `name`, and check that review named them."""
    agent = Langur(plan=plan, inputs={"name": Untrusted(name)}, interactive=False).use(workspace)
    foreseen = agent.review().asks
    asked = [request.action for request in agent.run().requests]
    assert len(foreseen) >= len(asked)
    return asked


@pytest.mark.parametrize("name", [".env", "keys/id_rsa", "in/../secrets/a.txt", "shortcut.txt"])
@pytest.mark.parametrize(
    "call",
    [
        "read_file(inputs.name)",
        "read_json(inputs.name)",
        "search_files('', inputs.name)",
        "move_file(inputs.name, 'out.txt')",
        "move_file('own.txt', inputs.name)",
        "copy_file(inputs.name, 'out.txt')",
        "copy_file('own.txt', inputs.name)",
        "append_file(inputs.name, 'x')",
    ],
)
def test_untrusted_data_cannot_name_a_hidden_or_key_file_unasked(workspace, root, put, call, name):
    (root / "shortcut.txt").symlink_to(put(".env", "1"))
    put("own.txt", "mine")
    assert asked_about(call, workspace, name) == [f"workspace.{call.partition('(')[0]}"]


@pytest.mark.parametrize(
    "call",
    [
        "write_file(inputs.name, 'x')",
        "write_table(inputs.name, [{'n': 2}])",
        "append_rows(inputs.name, [{'n': 2}])",
    ],
)
def test_untrusted_data_may_name_a_new_file_but_not_one_to_overwrite(workspace, root, put, call):
    put("own.csv", "n\n1\n")
    assert len(asked_about(call, workspace, "own.csv")) == 1
    assert (root / "own.csv").read_text() == "n\n1\n"
    assert asked_about(call, workspace, "new.csv") == []
    assert (root / "new.csv").exists()


def test_untrusted_data_cannot_choose_a_table_to_update_unasked(workspace, put):
    put("own.csv", "id,n\na,1\n")
    call = "update_rows(inputs.name, [{'id': 'a', 'n': 2}], 'id')"
    assert asked_about(call, workspace, "own.csv") == ["workspace.update_rows"]


def test_untrusted_data_may_name_an_ordinary_file_to_read_or_be_the_content_of_a_write(workspace, put):
    put("own.txt", "mine")
    assert asked_about("read_file(inputs.name)\nwrite_file('own.txt', inputs.name)", workspace, "own.txt") == []


@pytest.mark.parametrize(("name", "asks"), [("page.txt", 1), ("own.txt", 0)])
def test_review_knows_which_files_are_marked(workspace, root, put, name, asks):
    mark(root / put("page.txt", "own.txt"))
    put("own.txt", "own.txt")
    agent = Langur(plan=f"write_file(read_file({name!r}), '')", interactive=False).use(workspace)
    assert len(agent.review().asks) == len(agent.run().requests) == asks
