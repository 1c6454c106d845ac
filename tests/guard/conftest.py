from contextlib import closing

import pytest

from langur.guard import MemoryGuardStore, SQLiteGuardStore


@pytest.fixture(params=["memory", "sqlite"])
def guard_store(request, tmp_path):
    """An empty store of each kind."""
    store = MemoryGuardStore() if request.param == "memory" else SQLiteGuardStore(tmp_path / "guard.db")
    with closing(store):
        yield store
