"""Three workers and 200 runs on real Temporal and PostgreSQL, with one worker killed and another paused midway.

It starts its own servers, as the tests do: see .ci/services.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fleet import Fleet

with tempfile.TemporaryDirectory() as folder:
    os.environ["LANGUR_HOME"] = folder
    with Fleet(Path(folder)) as fleet:
        for name, figure in asyncio.run(fleet.survive_faults(runs=200, steps=10, at_once=20)).items():
            print(f"{name}: {figure}")
