"""How long the viewer takes to write and to open, for runs of 10,000 steps. Needs Playwright, and chromium on PATH.

"Usable" is from asking the browser for the file until the graph has been painted and a key has selected a node.
"""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import psutil
from playwright.sync_api import Browser, sync_playwright

from langur import Langur, action, view

STEPS, REPEATS = 10_000, 3
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
PLANS = {
    "a loop": f"for n in range({STEPS // 2}):\n    put(get(n))",
    "a line each, in a chain": "\n".join(f"put({n})" for n in range(STEPS)),
    "a line each, side by side": "\n".join(f"get({n})" for n in range(STEPS)),
}


@action(effect="read")
async def get(number: int) -> dict[str, object]:
    return {"id": number, "name": f"Customer {number}", "tags": ["new", "paid"]}


async def put(row: object) -> None:
    pass


def browser_cpu() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def measure(agent: Langur, browser: Browser, path: Path) -> tuple[float, ...]:
    start, cpu = perf_counter(), process_time()
    path.write_text(view.html(agent.graph), encoding="utf-8")
    written, writing_cpu = perf_counter() - start, process_time() - cpu

    page = browser.new_page(offline=True, viewport={"width": 1400, "height": 900})
    cpu, start = browser_cpu(), perf_counter()
    page.goto(path.as_uri())
    page.keyboard.press("ArrowDown")
    page.evaluate(PAINTED)
    usable, opening_cpu = perf_counter() - start, browser_cpu() - cpu
    assert page.locator(".node.selected").count() == 1

    start = perf_counter()
    page.fill("#search", "4321")
    page.keyboard.press("Enter")
    page.evaluate(PAINTED)
    searched = perf_counter() - start
    assert "4321" in page.inner_text("#details")
    page.close()
    return written, writing_cpu, usable, opening_cpu, searched


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, plan in PLANS.items():
            agent, path = Langur(plan=plan).use(get, put), Path(scratch, "plan.html")
            agent.run()
            times = [measure(agent, browser, path) for _ in range(REPEATS)]
            written, writing_cpu, usable, opening_cpu, searched = map(median, zip(*times, strict=True))
            print(
                f"{agent.graph.run.steps:,} steps, {name}, {path.stat().st_size / 1e6:.1f} MB: "
                f"written in {written:.2f} s (CPU {writing_cpu:.2f} s), "
                f"usable in {usable:.2f} s (CPU {opening_cpu:.2f} s), searched in {searched:.2f} s"
            )
