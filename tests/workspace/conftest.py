from contextlib import contextmanager

import pytest
import xlsxwriter

from langur import Langur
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


@pytest.fixture
def run():
    """Run a plan to its end, approving whatever asks, and give the agent."""

    def to_the_end(plan, *things):
        agent = Langur(plan=plan).use(*things)
        while agent.run().status == "waiting":
            for request in agent.requests:
                agent.answer(request.id, True)
        return agent

    return to_the_end


@pytest.fixture
def book(root):
    """Make books.xlsx, and give its workbook and first sheet, which holds these rows."""

    @contextmanager
    def making(*rows, **options):
        with xlsxwriter.Workbook(root / "books.xlsx", options) as made:
            sheet = made.add_worksheet("Ledger")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            yield made, sheet

    return making


@pytest.fixture
def table(book):
    def make(*rows):
        with book(*rows):
            pass

    return make
