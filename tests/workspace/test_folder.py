import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from langur.connectors.workspace import Workspace
from langur.errors import LangurError, NotDone
from langur.system.extras import require

USES = {
    "list": lambda w, path: w.list_files(path),
    "read": lambda w, path: w.read_file(path),
    "read_json": lambda w, path: w.read_json(path),
    "read_table": lambda w, path: w.read_table(path),
    "write": lambda w, path: w.write_file(path, "x"),
    "write_json": lambda w, path: w.write_json(path, 1),
    "write_table": lambda w, path: w.write_table(path, [{"a": 1}]),
    "edit": lambda w, path: w.edit_file(path, "42", "x"),
    "move_from": lambda w, path: w.move_file(path, "moved.txt"),
    "move_to": lambda w, path: w.move_file("own.txt", path),
    "delete": lambda w, path: w.delete_file(path),
}


@pytest.fixture
def outside(root, put):
    outside = root.with_name("root-neighbour")
    outside.mkdir()
    (outside / "far.txt").write_text("42")
    put("own.txt", "42 here")
    (root / "file-link.txt").symlink_to(outside / "far.txt")
    (root / "folder-link").symlink_to(outside)
    (root / "dangling.txt").symlink_to(outside / "new.txt")
    (root / "loop").symlink_to("loop")
    return outside


@pytest.mark.parametrize("use", USES)
def test_no_path_leads_outside(workspace, outside, use):
    relative = ["../root-neighbour/far.txt", "file-link.txt", "folder-link/far.txt", "folder-link/a/b.txt"]
    for path in [*relative, "dangling.txt", "loop/../folder-link/far.txt", str(outside / "far.txt")]:
        with pytest.raises(NotDone, match="outside the workspace"):
            USES[use](workspace, path)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"far.txt": "42"}


def test_listings_do_not_follow_links_outside(workspace, outside):
    assert workspace.list_files() == ["own.txt"]
    assert workspace.list_files("*/*") == workspace.list_files("*/../../*/*") == []
    assert [match["path"] for match in workspace.search_files("42")] == ["own.txt"]
    assert workspace.overview() == 'own.txt\n    "42 here"'


def test_a_link_inside_is_written_through_but_deleted_itself(workspace, root, put):
    (root / "latest.txt").symlink_to(put("v1.txt", "old"))
    workspace.write_file("latest.txt", "new")
    workspace.delete_file("latest.txt")
    assert {path.name: path.read_text() for path in root.iterdir()} == {"v1.txt": "new"}


def test_hidden_and_key_files_are_reached_only_by_name(workspace, root, put):
    private = [".env", "prod.env", "a/tls.PEM", "id_rsa", "credentials", "aws_credentials.csv", ".git/config"]
    private += ["Chrome Passwords.csv", "ann_accessKeys.csv", "credentials (1).json", "github-recovery-codes.txt"]
    for name in [*private, "secrets/db.txt", "~$open.xlsx"]:
        put(name, "hunter2")
    (root / "innocent.txt").symlink_to(".env")
    public = [put("credentials.py", "code"), put("secretary.txt", "Ann")]

    assert workspace.list_files() == public
    assert workspace.list_files(".*") == workspace.list_files("**/*.pem") == []
    assert workspace.search_files("hunter2") == []
    assert workspace.overview() == 'credentials.py\n    "code"\nsecretary.txt\n    "Ann"\na/ (empty)'
    assert workspace.read_file(".env") == "hunter2"


@pytest.mark.parametrize("use", [use for use in USES if use not in ("list", "move_to")])
def test_a_pipe_is_refused_without_waiting(workspace, root, use):
    os.mkfifo(root / "pipe.csv")
    with pytest.raises(NotDone, match=r"pipe\.csv: is not an ordinary file"):
        USES[use](workspace, "pipe.csv")
    assert workspace.overview() == "The folder is empty."


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", ["B.CSV", "a.csv"]),
        ("./**/*.csv", ["B.CSV", "a.csv", "in [1]/c.csv", "in [1]/deep/d.csv"]),
        ("*/*.{csv,txt}", ["in [1]/c.csv", "in [1]/e.txt"]),
        ("in [1]/*.csv", ["in [1]/c.csv"]),
        ("in [1]/deep", ["in [1]/deep/d.csv"]),
        ("a.csv", ["a.csv"]),
        ("missing/*", []),
    ],
)
def test_patterns_give_sorted_relative_paths(workspace, put, pattern, expected):
    for name in ["in [1]/e.txt", "a.csv", "in [1]/deep/d.csv", "B.CSV", "in [1]/c.csv"]:
        put(name, "")
    assert workspace.list_files(pattern) == expected


def test_search_finds_lines_in_any_case_and_passes_over_pictures(workspace, put):
    put("a.txt", "one\r\nTotal (net)\r\n".encode("utf-16"))
    put("b.png", b"\x89PNG\r\n\x1a\n\0\0\0total (net)")
    assert workspace.search_files("total (NET)") == [{"path": "a.txt", "line": 2, "text": "Total (net)"}]


def test_search_refuses_to_cut_its_results_short(workspace, put):
    put("a.txt", "x\n" * 10_001)
    with pytest.raises(NotDone, match="More than 10,000 lines"):
        workspace.search_files("x")


def test_a_missing_file_is_named_with_its_likely_spelling(workspace, put):
    put("in/report.txt", "")
    with pytest.raises(NotDone, match=r"^in/reprot.txt: no such file. Did you mean 'report.txt'\?$"):
        workspace.read_file("in/reprot.txt")


def test_moving_never_overwrites(workspace, put):
    put("a.txt", "a")
    put("b.txt", "b")
    with pytest.raises(NotDone, match=r"b\.txt already exists"):
        workspace.move_file("a.txt", "b.txt")
    assert workspace.move_file("a.txt", "old/") == "old/a.txt"
    assert {path: workspace.read_file(path) for path in workspace.list_files()} == {
        "b.txt": "b",
        "old/a.txt": "a",
    }


def test_a_write_keeps_the_mode_and_a_failed_one_keeps_everything(workspace, root, put, monkeypatch):
    (root / put("run.sh", "old")).chmod(0o750)
    workspace.write_file("run.sh", "new")
    assert (root / "run.sh").stat().st_mode & 0o777 == 0o750

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(NotDone, match=r"run\.sh: No space left"):
        workspace.write_file("run.sh", "newer")
    assert {path.name: path.read_text() for path in root.iterdir()} == {"run.sh": "new"}


def test_edits_from_many_threads_all_land(workspace, put):
    put("list.txt", "".join(f"<{n}>" for n in range(30)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: workspace.edit_file("list.txt", f"<{n}>", "."), range(30)))
    assert workspace.read_file("list.txt") == "." * 30


def test_a_repository_s_own_files_are_not_changed(workspace):
    with pytest.raises(NotDone, match=r"nothing in \.git"):
        workspace.write_file("project/.git/hooks/pre-commit", "x")


def test_a_read_only_workspace_neither_offers_nor_makes_changes(root, put):
    workspace = Workspace(path=root, read_only=True).enable("write")
    offered = {action.name for action in workspace.actions() if workspace.offers(action)}
    reads = {"read_file", "read_json", "read_table", "read_image"}
    assert offered == {"list_files", "list_sheets", "file_info", "search_files", *reads}
    put("a.txt", "42")
    for use in ["write", "write_json", "write_table", "edit", "move_from", "delete"]:
        with pytest.raises(NotDone, match="read-only"):
            USES[use](workspace, "a.txt")
    assert (root / "a.txt").read_text() == "42"


def test_only_deleting_is_destructive(workspace):
    assert [action.name for action in workspace.actions() if action.destructive] == ["delete_file"]


def test_the_folder_is_fixed_when_the_connector_is_made(root, put, monkeypatch):
    monkeypatch.chdir(root.parent)
    workspace = Workspace(path="root")
    monkeypatch.chdir(root)
    assert workspace.read_file(put("a.txt", "hi")) == "hi"
    with pytest.raises(LangurError, match="There is no folder"):
        Workspace(path="root")


def test_a_huge_file_is_refused_unread(workspace, root, put):
    os.truncate(root / put("huge.csv", ""), 2**30)
    with pytest.raises(NotDone, match="over the limit of 256 MB"):
        workspace.read_table("huge.csv")


def test_a_missing_extra_gives_the_command_to_type():
    with pytest.raises(NotDone, match=r"pip install .*'openpyxl>=.*'pypdfium2>=.*'python-calamine>="):
        require("no_such_library", "documents")


def test_importing_loads_no_reader():
    code = "import sys, langur.connectors.workspace; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"chardet", "wcmatch", "openpyxl", "pypdf", "docx", "fsspec"} & set(loaded.split())


def test_too_many_alternatives_in_a_pattern_are_refused_by_name(workspace):
    with pytest.raises(NotDone, match="over 1,000 alternatives"):
        workspace.list_files("{a,b}" * 20)


def test_langur_s_own_folder_is_out_of_reach_inside_a_workspace(workspace, root, put, monkeypatch):
    monkeypatch.setenv("LANGUR_HOME", str(root / "state"))
    put("state/notes.txt", "42")
    put("own.txt", "")
    assert workspace.list_files() == ["own.txt"]
    for use in USES.values():
        with pytest.raises(NotDone, match="Langur's own folder"):
            use(workspace, "state/notes.txt")
