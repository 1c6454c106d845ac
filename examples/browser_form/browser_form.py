"""Enter a CSV file into a site that the model has never seen, then enter another without the model."""

import csv
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from langur import Langur, Result, Secret
from langur.connectors import Browser, Workspace
from langur.errors import LangurError
from langur.llm import LLMConfig, Model

SITE = runpy.run_path(str(Path(__file__).with_name("supplier_site.py")))
TASK = (
    "Sign in to the site at inputs.url with inputs.user and inputs.password, "
    "and enter each row of suppliers.csv as a new supplier. Return how many were entered."
)


def write_batch(folder: Path, first: int, count: int) -> list[list[str]]:
    rows = [
        [f"Firm {n}", f"sales@firm{n}.example", SITE["COUNTRIES"][n % 4], str(n * 50), "no" if n % 3 else "yes"]
        for n in range(first, first + count)
    ]
    with (folder / "suppliers.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["name", "email", "country", "limit", "preferred"], *rows])
    return rows


def enter_suppliers(folder: Path, llm_config: LLMConfig | Model | None = None, count: int = 50) -> list[Result]:
    results = []
    with SITE["Site"]() as site:
        password = Secret("SITE_PASSWORD", SITE["PASSWORD"], to="browser")
        agent = Langur(
            TASK, llm_config=llm_config, inputs={"url": site.url, "user": SITE["USER"], "password": password}
        )
        agent.use(Workspace(path=folder), Browser(allow_hosts=["127.0.0.1"], allow_private=True))
        for first in (1, count + 1):
            rows = write_batch(folder, first, count)
            results.append(result := agent.run())
            if site.suppliers[-count:] != rows:
                raise LangurError(f"The run is {result.status}, but the site does not hold the file's rows.")
            print(f"The site now lists {len(site.suppliers)} suppliers. Model calls: {result.usage.model_calls}")
            agent = agent.fresh()
    return results


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        try:
            enter_suppliers(Path(scratch))
        except LangurError as error:
            sys.exit(str(error))
