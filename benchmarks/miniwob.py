"""Ten MiniWoB++ pages, one model-written plan each, scored by the pages' own reward. No model is called.

    pip install --no-deps --target /tmp/miniwob miniwob
    python benchmarks/miniwob.py /tmp/miniwob [seeds]

An episode counts if its raw reward is 1. The pages' limit of 10 seconds is raised to 60, so that the score does not
depend on the machine's load. Text is counted with GPT-2's tokenizer, and an image as width x height / 750 tokens.
"""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from statistics import mean
from textwrap import indent
from urllib.parse import parse_qsl, urlsplit

from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import Tokenizer

from langur import Langur
from langur.connectors import Browser
from langur.errors import RunFailed

TASK_AREA = 160, 210  # pixels; the rest of the window is blank
# Each plan starts with the page's first line in `task`, and the quoted parts of it in `quoted`.
SUBMIT = "\nbrowser.click('button \"Submit\"')"
PLANS = {
    "click-button": "browser.click(f'button \"{quoted[0]}\" #1')",
    "click-link": "browser.click(f'\"{quoted[0]}\" #1')",
    "click-dialog": "browser.click('button \"Close\"')",
    "enter-text": "browser.fill('textbox', quoted[0])" + SUBMIT,
    "login-user": "browser.fill('Username', quoted[0])\nbrowser.fill('Password', quoted[1])\nbrowser.click('Login')",
    "choose-list": "browser.select('combobox', re.match('Select (.*) from the list', task)[1])" + SUBMIT,
    "click-option": "browser.check(re.match('Select (.*) and click', task)[1])" + SUBMIT,
    "click-checkboxes": """for name in re.match('Select (.*) and click', task)[1].split(', '):
    if name != 'nothing':
        browser.check(name)"""
    + SUBMIT,
    "enter-date": """month, day, year = re.search(r'(\\d+)/(\\d+)/(\\d+)', task).groups()
browser.fill('textbox', f'{year}-{month}-{day}')"""
    + SUBMIT,
    "read-table": """values = {row['1']: row['2'] for row in browser.table()}
browser.fill('textbox', values[re.match('Enter the value of (.*) into', task)[1]])"""
    + SUBMIT,
}
EPISODE = """browser.open(url)
task = browser.read().strip().splitlines()[0]
quoted = re.findall('"(.*?)"', task)
"""
HARNESS = b"""<script>addEventListener('load', () => {
  const end = core.endEpisode;
  core.endEpisode = (...given) => {
    end(...given);
    fetch(`/reward${location.search}&page=${location.pathname}&raw=${WOB_RAW_REWARD_GLOBAL}`);
  };
  core.EPISODE_MAX_TIME = 60000;
  Math.seedrandom(core.QueryString.seed);
  core.startEpisodeReal();
})</script>"""

opened: list[str] = []
rewards: dict[tuple[str, int], float] = {}


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/reward":
            sent = dict(parse_qsl(address.query))
            rewards.setdefault((Path(sent["page"]).stem, int(sent["seed"])), float(sent["raw"]))
            self.reply(b"")
        elif address.path.endswith(".html"):
            opened.append(self.path)
            page = Path(self.translate_path(self.path)).read_bytes()
            self.reply(page.replace(b"</body>", HARNESS + b"</body>"))
        else:
            super().do_GET()

    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def run(plan: str, urls: list[str]) -> list:
    browser = Browser(allow_hosts=["127.0.0.1"], allow_private=True, timeout=3)
    return Langur(plan=plan, inputs={"urls": urls}, repair="off").use(browser).run().value


def play(plan: str, urls: list[str]) -> None:
    """A failed episode is lost, and the rest go on."""
    while urls:
        opened.clear()
        try:
            run("for url in inputs.urls:\n" + indent(EPISODE + plan, "    "), urls)
            return
        except RunFailed as error:
            print(f"  {opened[-1]}: {str(error).splitlines()[0]}")
            urls = urls[len(opened) :]


def main(package: Path, seeds: int) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=package / "miniwob/html"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root = f"http://127.0.0.1:{server.server_port}/miniwob"
    for page, plan in PLANS.items():
        play(plan, [f"{root}/{page}.html?seed={seed}" for seed in range(seeds)])
        print(f"{page}: {sum(rewards.get((page, seed)) == 1 for seed in range(seeds))} of {seeds}", flush=True)
    print(f"In all: {sum(reward == 1 for reward in rewards.values())} of {seeds * len(PLANS)}")

    plan = (
        "return [(browser.open(url), browser.structure(), browser.look(), browser.screenshot()) for url in inputs.urls]"
    )
    _, structures, trees, shots = zip(*run(plan, [f"{root}/{page}.html?seed=0" for page in PLANS]), strict=True)
    tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json")).compile()
    for name, texts in {"structure()": structures, "look()": trees}.items():
        print(f"{name}: {mean(len(tokenizer.encode(text).ids) for text in texts):.0f} tokens a page")
    for name, (width, height) in {"screenshot()": Image.open(BytesIO(shots[0])).size, "task area": TASK_AREA}.items():
        print(f"{name}, {width} x {height}: {width * height / 750:.0f} tokens a page")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 20)
