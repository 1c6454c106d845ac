import socket
import subprocess
import sys
from datetime import datetime

import fsspec
import pytest

from langur import Langur, Secret, Untrusted, action
from langur.connectors import Workspace
from langur.errors import LangurError, NotDone

SERVER = """
import sys
from pyftpdlib import authorizers, handlers, servers
handlers.FTPHandler.authorizer = users = authorizers.DummyAuthorizer()
users.add_user("ann", "open-sesame", sys.argv[1], perm="elradfmw")
server = servers.FTPServer(("127.0.0.1", 0), handlers.FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()
"""


@pytest.fixture
def ftp(root, monkeypatch):
    monkeypatch.setenv("FTP_PASSWORD", "open-sesame")
    (root / "data").mkdir()
    command = [sys.executable, "-c", SERVER, root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        url = f"ftp://127.0.0.1:{int(server.stdout.readline())}/data"
        yield Workspace(path=url, storage_options={"username": "ann", "password": Secret("FTP_PASSWORD")})
        server.kill()


@pytest.fixture
def memory(tmp_path):
    fsspec.filesystem("memory").makedirs(f"{tmp_path}/data")
    return Workspace(path=f"memory://{tmp_path}/data")


@pytest.fixture(params=["memory", "ftp"])
def remote(request):
    return request.getfixturevalue(request.param)


def test_a_file_is_copied_and_described_behind_a_url(remote):
    remote.write_file("a.txt", "one")
    info = remote.file_info(remote.copy_file("a.txt", "b.txt"))
    assert info["size"] == 3
    assert info["modified"] is None or abs(datetime.fromisoformat(info["modified"]) - datetime.now()).seconds < 600


def test_every_action_and_undo_work_behind_a_url(remote, run):
    remote.write_file("a[1].txt", "one")
    remote.write_file("a1.txt", "other")
    plan = """
write_table("in/t.csv", [{"x": 1.5}])
edit_file("a[1].txt", "one", "two")
move_file("a[1].txt", "old/")
delete_file("a1.txt")
return [list_files(), read_table("in/t.csv", {"x": "number"}), search_files("two")]
"""
    agent = run(plan, remote)
    found = [{"path": "old/a[1].txt", "line": 1, "text": "two"}]
    assert agent.run().value == [["in/t.csv", "old/a[1].txt"], [{"x": 1.5}], found]
    agent.undo()
    assert remote.overview() == 'a1.txt\n    "other"\na[1].txt\n    "one"'


def test_a_url_is_confined_and_keeps_marks(remote, run):
    for path in ("../x.txt", "/x.txt", "a/../../x.txt"):
        with pytest.raises(NotDone, match="outside the workspace"):
            remote.write_file(path, "x")

    @action(untrusted=True)
    def fetch() -> str:
        return "external " * 5000

    run('write_file("a.txt", fetch())\nmove_file("a.txt", "b.txt")', remote, fetch)
    assert remote.list_files() == Untrusted(["b.txt"])
    remote.write_file("b.txt", "long " * 5000)
    assert remote.overview().startswith('b.txt\n    "long')
    assert not any(remote.enable("exec").offers(one) for one in remote.actions() if one.name == "run_python")


def test_a_url_is_saved_without_its_password(ftp, root, tmp_path):
    Langur(plan='write_file("a.txt", "hi")').use(ftp).save(tmp_path / "agent.json")
    assert "open-sesame" not in (tmp_path / "agent.json").read_text()
    Langur.load(tmp_path / "agent.json").run()
    assert (root / "data/a.txt").read_text() == "hi"
    with pytest.raises(LangurError, match="Keep the password out of the URL"):
        Workspace(path="ftp://ann:open-sesame@127.0.0.1/data")


def test_a_server_that_is_down_is_an_error_and_not_an_empty_folder():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(NotDone, match="cannot be opened"):
            Workspace(path=f"ftp://127.0.0.1:{unused.getsockname()[1]}/data").list_files()


def test_a_file_url_is_a_local_folder(root):
    assert Workspace(path=f"file://{root}").path == root
