"""Give an agent real jobs in a scratch folder, and judge what it did with code. See docs/challenges.md."""

import argparse
import logging
import sys
from datetime import date
from functools import partial
from pathlib import Path

from attempt import Attempt, Score, attempt
from jobs import CHALLENGES
from recording import Recording
from report import report
from sources import CHARACTERS_PER_TOKEN, Exchanged, Replayed, Watched

from langur.errors import LangurError, ModelError
from langur.llm import LLMConfig, Model, choose_model
from langur.llm.config import DEFAULT_MODEL

ESTIMATES = (
    f"Tokens are estimated at {CHARACTERS_PER_TOKEN} characters each, and priced as for {DEFAULT_MODEL}. "
    "Times are not those of a live model."
)


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, source = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("names", nargs="+", choices=["all", *CHALLENGES], metavar="NAME", help=f"all, {', '.join(CHALLENGES)}")
    source("--model", help="provider/model; without it, LANGUR_MODEL decides")
    source("--exchange", type=Path, metavar="DIR", help="write each prompt to a file, and read its reply from another")
    source("--replay", action="store_true", help="use recorded replies, and call no model")
    add("--no-wait", action="store_true", help="with --exchange: list the prompts that lack replies, and go on")
    add("--record", action="store_true", help="keep the replies of each challenge that comes to an end")
    add("--written-by", metavar="MODEL", help="with --exchange and --record: the model that wrote the replies")
    add("--recordings", type=Path, default=Path(__file__).with_name("recordings"), metavar="DIR")
    add("--seed", type=int, help="of the data (default 1); a recording has its own")
    options = parser.parse_args(words)
    if not options.exchange and (options.no_wait or options.written_by):
        parser.error("--no-wait and --written-by go with --exchange.")
    if options.replay and (options.record or options.seed is not None):
        parser.error("--replay takes neither --record nor --seed.")
    return options


def live_model(name: str | None) -> Model:
    model = choose_model(LLMConfig.parse(name) if name else None)
    if not model.configured:
        raise ModelError(f"{model.name} is not configured. See docs/models.md, or use --replay for recorded replies.")
    return model


def replay(name: str, file: Path) -> Attempt:
    if not file.exists():
        return Attempt(name, [Score("skipped", "It has no recording.")])
    recording = Recording.load(file)
    print(f"{name}: replaying what {recording.written_by} wrote, recorded on {recording.recorded_on}.", flush=True)
    return attempt(CHALLENGES[name], partial(Replayed, recorded=recording.replies), recording.seed)


def play(name: str, file: Path, model: Model | None, options: argparse.Namespace) -> Attempt:
    print(f"{name}...", flush=True)
    seed = 1 if options.seed is None else options.seed
    if model:
        done, author = attempt(CHALLENGES[name], lambda names, _: Watched(model, names), seed), model.name
    else:
        source = partial(Exchanged, folder=options.exchange / name, wait=not options.no_wait)
        done, author = attempt(CHALLENGES[name], source, seed), options.written_by or "an unnamed language model"
    if options.record and done.replies and done.verdict in ("pass", "fail"):
        verdicts: list[str] = [score.verdict for score in done.scores]
        label = {"written_by": author, "recorded_on": date.today(), "seed": seed}
        Recording.model_validate(label | {"verdicts": verdicts, "replies": done.replies}).save(file)
        print(f"Recorded {file}")
    return done


def main(words: list[str] | None = None) -> int:
    """Gives 0 if every challenge passed, 3 if replies are lacking, and otherwise 1."""
    options = parse(words)
    model = None if options.replay or options.exchange else live_model(options.model)
    attempts = []
    for name in CHALLENGES if "all" in options.names else dict.fromkeys(options.names):
        file = options.recordings / f"{name}.json"
        attempts.append(replay(name, file) if options.replay else play(name, file, model, options))
    origin = "Recorded replies" if options.replay else f"Replies from the files in {options.exchange}"
    print(f"\nLive replies from {model.name}." if model else f"\n{origin}: not a live run. {ESTIMATES}")
    print(f"\n{report(attempts, estimated=model is None)}")
    return 3 if any(one.lacking for one in attempts) else int(any(one.verdict != "pass" for one in attempts))


if __name__ == "__main__":
    logging.getLogger("langur").setLevel(logging.ERROR)  # each request would warn that the run waits
    try:
        sys.exit(main())
    except LangurError as error:
        sys.exit(str(error))
