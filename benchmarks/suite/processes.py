"""Each measurement gets a process of its own: Langur's in this environment, the peers' in theirs.

Theirs holds Langur too, for cold starts: an import takes longer the more packages there are beside it.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PINS = ROOT / "benchmarks" / "peers.txt"
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "BURR_TELEMETRY_ENABLED": "false",
    "DBOS__CLOUD": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "DO_NOT_TRACK": "1",
}
Row = dict[str, Any]


@cache
def peers_python() -> str:
    home = ROOT / ".venv" / "peers"
    python, built = str(home / "bin" / "python"), home / PINS.name
    wanted = PINS.read_text() + (ROOT / "pyproject.toml").read_text()
    if not built.exists() or built.read_text() != wanted:
        note(f"Installing the peers in {home}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        subprocess.run([*install, "-r", PINS, "-e", ROOT], check=True)
        built.write_text(wanted)
    return python


def output_of(side: str, *arguments: object, timeout: float = 180) -> str:
    """Run Python for one side. It inherits no key, proxy or model setting."""
    python = sys.executable if side in ("Langur", "floor") else peers_python()
    with TemporaryDirectory() as home:
        places = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "HOME": home, "TMPDIR": home}
        command = [python, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=home, env=places | NO_TELEMETRY, capture_output=True, text=True, timeout=timeout
        )
    if done.returncode:
        raise RuntimeError(f"{side} failed in {' '.join(command)}:\n{done.stderr}")
    return done.stdout


def call(side: str, module: str, *arguments: object, timeout: float = 180) -> Any:
    """The result of `measure(*arguments)` in that module of the benchmarks."""
    code = f"import json; from benchmarks.{module} import measure; print(json.dumps(measure(*{arguments!r})))"
    return json.loads(output_of(side, "-c", code, timeout=timeout).splitlines()[-1])


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
