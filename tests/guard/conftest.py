from contextlib import closing

import pytest
from services import new_database

from langur.guard import MemoryGuardStore, PostgresGuardStore, SQLiteGuardStore


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def guard_store(request, tmp_path):
    """An empty store of each kind."""
    kinds = {
        "memory": MemoryGuardStore,
        "sqlite": lambda: SQLiteGuardStore(tmp_path / "guard.db"),
        "postgres": lambda: PostgresGuardStore(new_database()),
    }
    with closing(kinds[request.param]()) as store:
        yield store
