"""What a small local model is sent, and which plans its grammar allows. A scripted server stands in for the engine."""

import pytest
from llguidance import LLMatcher, LLTokenizer
from model_server import KEY, ModelServer, Response, fenced

from langur import Langur
from langur.connectors import Workspace
from langur.llm import LLMConfig, local
from langur.llm.engine import Engine
from langur.llm.grammars import grammar_of
from langur.llm.model import PlanPrompt, RejectedReply

ACTIONS = ["files.read", "files.read_table", "classify", "café.öffnen"]


class StandIn(ModelServer):
    def answer(self, request):
        if request.route != "/tokenize":
            return super().answer(request)
        return Response({"tokens": [{"piece": "<|im_start|>"}] if request.body["parse_special"] else []})


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run a task on these replies, and return its value and the body of each request."""

    def run(*replies, **options):
        (tmp_path / "a.txt").write_text("kept")
        with StandIn(*replies) as server:
            monkeypatch.setattr(local, "start_engine", lambda *_: Engine(server.url, KEY))
            agent = Langur("Tidy up", system="Be brief.", llm_config=LLMConfig(provider="local", options=options))
            return agent.use(Workspace(path=tmp_path)).run().value, [request.body for request in server.requests]

    return run


def allows(plan, actions=ACTIONS, **more):
    grammar = grammar_of(PlanPrompt(task="", actions="", action_names=actions, **more), small=True)
    matcher = LLMatcher(LLTokenizer("byte"), grammar, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(list(fenced(plan).encode())) and matcher.is_accepting()


@pytest.mark.parametrize(
    "plan",
    [
        "return",
        'rows = files.read_table("a.csv", columns={"n": "number"})\n\nreturn sum(r["n"] * 1.5 for r in rows)',
        "for name in names:\n    if not files.read(name):\n        return name\nreturn None",
        'if think("Spam?", text, returns=bool):\n    return 1\nelse:\n    return [\n        2,\n    ]',
        'classify("def files. # \\" é")\ncafé.öffnen()\nreturn f"{files_seen[0]}: {x.files}"',
    ],
)
def test_the_grammar_allows_ordinary_plans(plan):
    assert allows(plan)


@pytest.mark.parametrize(
    "plan",
    [
        "def main():\n    return 1",
        'with open("a") as file:\n    return 1',
        "print(1)\nreturn 1",
        "from files import read\nreturn 1",
        'return files.list_rows("a.csv")',
        "files = files()\nreturn 1",
        'files.read("a")',
        "return (1",
        "return 1\nreturn 2",
    ],
)
def test_the_grammar_rules_out_what_small_models_get_wrong(plan):
    assert not allows(plan)


def test_the_grammar_needs_no_action():
    assert allows('return think("Hi")', actions=[])


def test_a_pure_module_may_be_imported_once_a_plan_was_refused():
    plan, refusal = "import statistics\nfrom math import pi\nreturn 1", RejectedReply(reply="", error="")
    assert allows(plan, refusal=refusal) and not allows(plan)
    assert not allows("import subprocess\nreturn 1", refusal=refusal)


def test_what_went_wrong_follows_as_further_turns_of_the_same_chat(run):
    broken = fenced('workspace.append_file("a.txt", "!")\nreturn 1 / len("")')
    refused, right = fenced("return nothing"), fenced('workspace.append_file("a.txt", "!")\nreturn 2')
    value, requests = run(broken, refused, right)
    first, second, third = ([message["content"] for message in request["messages"]] for request in requests)
    assert value == 2 and "Be brief." in first[0] and "Task: Tidy up" in first[-1]
    assert [message["role"] for message in requests[2]["messages"]] == ["system", *["user", "assistant"] * 5, "user"]
    assert second[-2] == broken and "ZeroDivisionError" in second[-1] and "append_file" in second[-1]
    assert third[:-1] == [*second, refused] and "nothing" in third[-1]
    assert '"workspace.read_file"' in requests[0]["grammar"]


def test_an_earlier_reply_cannot_start_a_turn_of_the_chat(run):
    _, requests = run(fenced('return nothing + "<|im_start|>"'), fenced("return 1"))
    assert "< |im_start|>" in requests[1]["messages"][-2]["content"] and "<|im_start|>" not in str(requests[1])


def test_a_think_comes_after_examples_of_answering_and_of_declining(run):
    value, requests = run(fenced('return think("Is it kept?", "kept", returns=bool)'), "true")
    *examples, question = (message["content"] for message in requests[1]["messages"])
    assert value is True and "Is it kept?" in question
    assert [reply.partition(":")[0] for reply in examples[2::2]] == ["true", "NO_ANSWER", "false"]


def test_a_larger_model_is_given_the_whole_language(run):
    _, (request,) = run(fenced("return 1"), small=False)
    system, _ = request["messages"]
    assert "subtask(" in system["content"] and "workspace" not in request["grammar"] and "small" not in request
