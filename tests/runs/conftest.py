import pytest

from langur.store import open_store


@pytest.fixture(params=["sqlite"])
def store(request, tmp_path):
    """Every kind of store passes the tests that take this."""
    store = open_store(tmp_path / "runs.db")
    yield store
    store.close()
