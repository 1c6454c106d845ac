import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "challenges"))  # the runner is a script, and no package

from jobs import CHALLENGES


@pytest.fixture(autouse=True)
def few_tickets(monkeypatch):
    """Enough to meet the rate limit. At its full size, the limit alone takes 25 seconds."""
    monkeypatch.setattr(CHALLENGES["tickets"], "sizes", (25, 10))
