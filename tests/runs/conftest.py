import pytest
from services import new_database

from langur.store import open_store


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """Every kind of store passes the tests that take this."""
    store = open_store(tmp_path / "runs.db" if request.param == "sqlite" else new_database())
    yield store
    store.close()
