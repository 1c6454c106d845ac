"""One plan, the whole way: plan it, preview it, export it, test it, change it, and leave it running."""

import json
import queue
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Langur, action
from langur.connectors import Workspace
from langur.errors import LangurError
from langur.evaluation import evaluate, load_cases
from langur.llm import LLMConfig, Model
from langur.telemetry import notify

HERE = Path(__file__).resolve().parent
TASK = "Remind each customer in invoices.csv who owes over inputs.limit, unless their note says not to. Return them."
SYSTEM = "You work for a small bakery."
BETTER_SYSTEM = f"{SYSTEM} Someone who pays in agreed instalments is never reminded."
outbox: list[str] = []


@action(destructive=True)
def remind(customer: str) -> None:
    """Send a customer a reminder to pay."""
    outbox.append(customer)


def go_the_whole_way(folder: Path, llm_config: LLMConfig | Model | None = None) -> None:
    books = Workspace(path=shutil.copytree(HERE / "books", folder / "books"))
    old, new = folder / "old.py", folder / "remind.py"

    print("1. Plan, and preview.")
    agent = Langur(TASK, llm_config=llm_config, system=SYSTEM, inputs={"limit": 100}).use(books, remind)
    print(agent.preview())

    print("\n2. Export.")
    agent.export(old)
    print(old.read_text(encoding="utf-8"))

    print("3. Evaluate.")
    cases = load_cases(HERE / "cases.toml")
    before = evaluate(Langur.load(old, use=remind, llm_config=llm_config), cases)
    print(before)

    print("\n4. Change a prompt, and compare.")
    new.write_text(old.read_text(encoding="utf-8").replace(SYSTEM, BETTER_SYSTEM), encoding="utf-8")
    after = evaluate(Langur.load(new, use=remind, llm_config=llm_config), cases)
    print(after.summary, *after.changes(before), sep="\n")

    print("\n5. Run unattended, and be notified.")
    store = folder / "runs.db"
    nightly = Langur.load(
        new, use=remind, inputs={"limit": 100}, llm_config=llm_config, store=store, confirm=True, interactive=False
    )
    with Webhook() as webhook:
        waits = notify(nightly, webhook.url).run().status == "waiting"
        print(webhook.messages.get(timeout=30) if waits else "There was nothing to approve.")

    print("\n6. Answer, as another process would.")
    later = Langur(llm_config=llm_config, store=store, run_id=nightly.run_id, interactive=False).use(remind)
    for request in later.requests:
        print(request.message, "Yes.")
        later.answer(request.id, True)
    print(f"The run is {later.run().status}. Reminded: {', '.join(outbox)}.")


class Webhook(HTTPServer):
    """Stands for a chat channel, on this machine."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url, self.messages = f"json://127.0.0.1:{self.server_port}/", queue.Queue[str]()
        threading.Thread(target=self.handle_request, daemon=True).start()


class Receiver(BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.server.messages.put(f"{sent['title']}\n{sent['message']}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        try:
            go_the_whole_way(Path(scratch))
        except LangurError as error:
            sys.exit(str(error))
