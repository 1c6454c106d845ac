"""Report on a git repository through the reference git MCP server.

Usage: git_report.py [REPOSITORY [SERVER COMMAND...]]
"""

import sys
from pathlib import Path

from langur import Langur, Result, Signal
from langur.connectors import MCP
from langur.errors import LangurError
from langur.llm import LLMConfig, Model, choose_model

SERVER = ["uvx", "mcp-server-git"]
TASK = (
    "Report in Markdown on the last inputs.count commits of the repository at inputs.repository: "
    "how many each author made, their subjects, and the state of the working tree."
)
PLAN = r"""log = git.git_log(inputs.repository, max_count=inputs.count)
status = git.git_status(inputs.repository)
commits = re.findall(r"(?m)^Commit: (\w{7})\w*\nAuthor: (.*)\nDate: (\S+).*\nMessage: (.*)", log)
assert commits, f"Found no commits in: {log[:200]}"
authors = Counter(author for _, author, _, _ in commits)
lines = [f"# The last {len(commits)} commits", "", "## Authors", ""]
lines += [f"- {author}: {count}" for author, count in authors.most_common()]
lines += ["", "## Commits", ""]
lines += [f"- {day} `{sha}` {subject} ({author})" for sha, author, day, subject in commits]
lines += ["", "## Working tree", ""] + ["    " + line for line in status.splitlines()[1:]]
return "\n".join(lines)"""


def report(repository: Path, server: list[str] = SERVER, llm_config: LLMConfig | Model | None = None) -> Result:
    # The server can also commit and reset. A report needs none of that, so no plan is offered it.
    git = MCP([*server, "--repository", str(repository)], name="git").disable("write")
    model, inputs = choose_model(llm_config), {"repository": str(repository), "count": 10}
    if model.configured:
        print(f"Planning with {model.name}.")
        agent = Langur(TASK, llm_config=llm_config, inputs=inputs).use(git)
    else:
        print("No model is configured, so this runs the plan that comes with the example, which needs none.")
        print("To plan live, set ANTHROPIC_API_KEY or see docs/models.md.")
        agent = Langur(plan=PLAN, inputs=inputs).use(git)
    agent.run(until=Signal.PLAN_DONE)
    print(f"\nTask: {TASK}\n\n{agent.plan}\n")
    return agent.run()


if __name__ == "__main__":
    folder, *command = sys.argv[1:] or ["."]
    try:
        print(report(Path(folder).resolve(), command or SERVER).value)
    except LangurError as error:
        sys.exit(str(error))
