"""The documentation's Python runs, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from model_server import ModelServer, fenced

ROOT = Path(__file__).parent.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# The pages that call a model, and what the one on loopback replies. Every other page has no model.
REPLIES = {"README.md": [fenced('return len(workspace.list_files("*.csv"))')]}


def program(text):
    """A page's Python blocks as one script, in which each line keeps its number."""
    script = ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + dedent(block[1])
    return script


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
def test_the_python_on_a_page_runs(page, tmp_path):
    script, folder, replies = tmp_path / "page.py", tmp_path / "empty", REPLIES.get(page, [])
    script.write_text(program(PAGES[page]), encoding="utf-8")
    folder.mkdir()

    with ModelServer(*replies) as server:
        model = {"LANGUR_MODEL": "openai-generic/local", "LANGUR_BASE_URL": server.url} if replies else {}
        ended = subprocess.run(
            [sys.executable, script], cwd=folder, env=os.environ | model, input="", capture_output=True, text=True
        )

    assert ended.returncode == 0, ended.stderr
    assert len(server.requests) == len(replies)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_on_a_page_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page], flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)

    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []
