"""The results, as a Markdown table."""

from attempt import Attempt, Score

HEADER = ["Challenge", "Run", "Result", "Plans accepted at once", "Model calls", "Tokens", "Cost", "Seconds"]
RUNS = ["first", "saved plan"]


def report(attempts: list[Attempt], *, estimated: bool) -> str:
    runs = [(one.name, run, score) for one in attempts for run, score in zip(RUNS, one.scores, strict=False)]
    rows = [HEADER, *([name, run, score.verdict, *_figures(score, estimated)] for name, run, score in runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    tries = [accepted for *_, score in runs for accepted in score.first_tries]
    lines += [
        "",
        f"Passed the first run: {sum(one.scores[0].verdict == 'pass' for one in attempts)} of {len(attempts)}. "
        f"Passed both: {sum(one.verdict == 'pass' for one in attempts)} of {len(attempts)}. "
        f"Plans accepted at the first attempt: {sum(tries)} of {len(tries)}.",
        *(f"{name}, {run}: {score.reason}" for name, run, score in runs if score.reason),
    ]
    if lacking := [str(file) for one in attempts for file in one.lacking]:
        lines += ["", "These prompts lack a .reply file:", *lacking]
    return "\n".join(lines)


def _figures(score: Score, estimated: bool) -> list[str]:
    usage, tries = score.usage, score.first_tries
    about = "~" if estimated and usage.model_calls else ""
    return [
        f"{sum(tries)} of {len(tries)}" if tries else "-",
        str(usage.model_calls),
        f"{about}{usage.tokens:,}",
        "unknown" if usage.cost is None else f"{about}${usage.cost:.4f}",
        f"{score.seconds:.1f}",
    ]
