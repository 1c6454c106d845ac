"""What users pay for: model calls, tokens and waiting."""

from benchmarks.jobs.judged import Reviews
from benchmarks.jobs.provider import CALL_SECONDS, COUNTS, MIN_CACHED, PRICES, TOKEN_SECONDS, serving
from benchmarks.jobs.script import JOBS
from benchmarks.jobs.sides import OPTIONS, RUNS, SIDES
from benchmarks.suite.figures import distinct, lead, markdown, middle, number
from benchmarks.suite.processes import Row, call, note

ALL, ALL_BUT_REVIEWS = "All jobs", "All but the reviews"
COLUMNS = {
    "calls": "Calls",
    "bytes": "Bytes sent",
    "input": "Input tokens",
    "uncached": "Uncached input",
    "output": "Output tokens",
    "cost": "Cost",
    "waited": "Model s",
    "seconds": "Total s",
}
METHOD = f"""\
- **Every reply is scripted**: a flawless model, with no preamble or reasoning, on every side. This measures the
  frameworks, not how well a model plans or calls tools. Each answer and each write is checked against an oracle.
- A call takes {CALL_SECONDS * 1000:g} ms, and {TOKEN_SECONDS * 1000:g} ms for each output token. Hosted models are \
slower, so a framework's own time weighs more here.
  "Model s" is the time in which at least one call was open. Imports and building the peers' agents are not timed.
- Bytes are the real request bodies. A token is 4 bytes of text, tool definition, output schema, call or result. Ids,
  and the provider's own prompt for tool use, are free, which favours the peers.
- Every side marks its prompts for the provider's cache. It keeps a marked prefix of at least {MIN_CACHED:,} tokens from
  the moment that the reply begins, looks back any distance, and has expired by the next run.
- Cost is in plain input tokens: a cache write counts {PRICES["cache_write"]:g}, a cache read {PRICES["cache_read"]:g} \
and an output token {PRICES["output"]:g}.
- The peers make all independent calls in one turn, do sums in their heads, and judge all items in one reply, where one
  item can sway another. Langur judges the reviews 50 to a prompt and the other items alone, as a model
  chose to when it was shown each job's planning prompt.
- CodeMode runs Langur's own program where nothing is judged, and gives its answer from the code, in one call.
  Elsewhere one program reads the items, and a second holds the judgements and writes them.
- LangGraph has LangChain's reply cache on, with a key of our own, since the stock one misses after the first hit.
  pydantic-ai has no reply cache, and CodeMode keeps no program.
- Invoices and quizzes are read one by one, and the inbox and the reviews in one call.
  "New data" replaces every item, and "Unchanged" runs on that data again."""


def collect(quick: bool, only: str) -> list[Row]:
    sizes = {key: min(job.size, 4) if quick else job.size for key, job in JOBS.items() if only in job.name.lower()}
    if not sizes:
        return []
    rows: list[Row] = []
    with serving() as url:
        for side in [*list(SIDES) * (1 if quick else 3), *OPTIONS]:  # only times vary, and no option is timed
            note(f"jobs: {side}")
            measured = call("Langur" if side in OPTIONS else side, "jobs.sides", side, url, sizes, timeout=600)
            others = [row for row in measured if not row["job"].startswith(Reviews.name)]
            rows += measured
            if 0 < len(others) < len(measured):
                rows += [_total(others, ALL_BUT_REVIEWS, side, run) for run in RUNS]
            rows += [_total(measured, ALL, side, run) for run in RUNS]
    return rows


def _total(rows: list[Row], job: str, side: str, run: str) -> Row:
    sums = {key: sum(row[key] for row in rows if row["run"] == run) for key in (*COUNTS, "seconds", "cpu")}
    return {"job": job, "run": run, "side": side} | sums


def _pair(rows: list[Row], figure: str, job: str, run: str) -> tuple[float, float]:
    """The best peer's figure, and Langur's."""
    langur, *peers = (middle(rows, figure, job=job, run=run, side=side) for side in SIDES)
    return min(peers), langur


def report(rows: list[Row]) -> str:
    jobs, parts = distinct(rows, "job"), ["## Model calls, tokens and waiting (scripted replies)"]
    for run in RUNS:
        lines = [
            [job, side, *(number(middle(rows, figure, job=job, run=run, side=side)) for figure in COLUMNS)]
            for job in jobs
            for side in SIDES
        ]
        parts += [f"### {run}", markdown(["Job", "Side", *COLUMNS.values()], lines)]
    ratios = [
        [run, job, *(lead(*_pair(rows, figure, job, run)) for figure in ("calls", "tokens", "cost", "seconds"))]
        for run in RUNS
        for job in jobs
    ]
    cost, seconds = (_pair(rows, figure, ALL, "First run") for figure in ("cost", "seconds"))
    cost_again = _pair(rows, "cost", ALL, "New data")
    plans = middle(rows, "plan", job=ALL, run="New data", side="Langur")
    calls = middle(rows, "calls", job=ALL, run="Unchanged", side="Langur")
    targets = [
        ("First run: half the cost", lead(*cost), cost[0] >= 2 * cost[1]),
        ("New data: a quarter of the cost", lead(*cost_again), cost_again[0] >= 4 * cost_again[1]),
        ("First run: half the time", lead(*seconds), seconds[0] >= 2 * seconds[1]),
        ("New data: no call but `think`", f"{plans:g} other calls", not plans),
        ("Unchanged: no call", f"{calls:g} calls", not calls),
    ]
    verdicts = [[target, figure, "met" if met else "**missed**"] for target, figure, met in targets]
    parts += ["### The best peer over Langur", markdown(["Run", "Job", "Calls", "Tokens", "Cost", "Time"], ratios)]
    parts += [markdown(["Target, over all jobs", "Measured", ""], verdicts), *_options(rows)]
    return "\n\n".join([*parts, METHOD])


def _options(rows: list[Row]) -> list[str]:
    sides = ["Langur", *OPTIONS]
    lines = [
        [run, job, *(number(middle(rows, "cost", job=job, run=run, side=side)) for side in sides)]
        for run in ("First run", "New data")
        for job in distinct(rows, "job")
        if middle(rows, "think", job=job, run=run, side="Langur")
    ]
    return ["### Langur's cost with each option", markdown(["Run", "Job", *sides], lines)]


def bars(rows: list[Row]) -> dict[str, dict[str, float]]:
    def ratio(figure: str, job: str) -> float:
        peer, langur = _pair(rows, figure, job, "First run")
        return peer / langur

    return {
        f"{title} of a first run (scripted replies)": {job: ratio(figure, job) for job in distinct(rows, "job")}
        for title, figure in (("Tokens", "tokens"), ("Cost", "cost"), ("Time", "seconds"))
    }
