import pytest

from langur.connectors.workspace import Workspace


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def workspace(root):
    return Workspace(path=root)


@pytest.fixture
def put(root):
    """Save text or bytes in the workspace, and give the name back."""

    def save(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save
