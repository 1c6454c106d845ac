"""A run that appends to a ledger, for tests that kill it: python ledger_run.py FOLDER SHAPE.

It settles each step in doubt as a person would, by looking at the ledger.
"""

import os
import sys
import time
from pathlib import Path

from langur import Langur

COUNT = 40
PLANS = {
    "chain": "n = -1\n" + "n = append(n + 1)\n" * COUNT,
    "loop": f"for n in range({COUNT}):\n    append(n)",
    "parallel": f"for n in parallel(range(0, {COUNT}, 2)):\n    append(append(n) + 1)",
}


def entries(folder):
    return [int(line) for line in (folder / "ledger").read_text().split()] if (folder / "ledger").exists() else []


def agent_of(folder, shape):
    def append(n: int) -> int:
        time.sleep(0.001)
        with (folder / "ledger").open("a") as ledger:
            ledger.write(f"{n}\n")
        time.sleep(0.001)
        return n

    return Langur(plan=PLANS[shape], store=folder / "runs.db", run_id="ledger", max_concurrency=4).use(append)


def finish(folder, shape):
    agent = agent_of(folder, shape)
    while requests := agent.run().requests:
        for request in requests:
            landed = request.arguments["n"] in entries(folder)
            agent.answer(request.id, "done" if landed else "retry", result=request.arguments["n"])


if __name__ == "__main__":
    os.write(1, b"ready\n")
    finish(Path(sys.argv[1]), sys.argv[2])
