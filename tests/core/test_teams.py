"""Other agents, with connectors and models of their own, in one graph."""

import asyncio

import pytest

from langur import Budget, Langur, action
from langur.connectors import Workspace
from langur.errors import LangurError, PlanError
from langur.guard import Guard, Policy
from langur.testing import ScriptedModel

LEAD = "facts = subtask('Find', using='researcher', returns=int)\nreturn subtask('Write', facts, using=['writer'])"


def team(tmp_path, **options):
    for folder in ("sources", "drafts"):
        (tmp_path / folder).mkdir()
    (tmp_path / "sources/bridge.txt").write_text("Built in 1890.")
    models = {
        "lead": ScriptedModel(plans=[LEAD]),
        "researcher": ScriptedModel(["return think('Year?', read_file('bridge.txt'), returns=int)"], lambda *_: 1890),
        "writer": ScriptedModel(plans=["write_file('note.txt', f'{data[0]}')\nreturn 'written'"]),
    }
    researcher = Langur("Finds facts.", llm_config=models["researcher"], name="researcher")
    writer = Langur("Writes notes.", llm_config=models["writer"], name="writer")
    researcher.use(Workspace(path=tmp_path / "sources", read_only=True))
    writer.use(Workspace(path=tmp_path / "drafts"))
    return Langur("Write about the bridge", llm_config=models["lead"], **options).use(researcher, writer), models


def test_each_member_plans_with_its_own_model_and_connectors(tmp_path):
    lead, models = team(tmp_path)
    result = lead.run()
    assert (result.value, result.usage.model_calls) == ("written", 4)
    assert (tmp_path / "drafts/note.txt").read_text() == "1890"
    assert "researcher: Finds facts." in models["lead"].prompts[0].actions
    assert "read_file" not in models["lead"].prompts[0].actions
    assert "bridge.txt" in models["researcher"].prompts[0].overviews["workspace"]


def test_a_team_has_one_guard_and_saves_and_resumes_whole(tmp_path):
    lead, _ = team(tmp_path, guard=Guard(None, policies=[Policy(require_approval=["write_file"])]))
    (request,) = lead.run().requests
    lead.save(tmp_path / "team.json")
    assert Langur.load(tmp_path / "team.json").answer(request.id, True).run().value == "written"
    assert (tmp_path / "drafts/note.txt").exists()


def test_a_team_has_one_budget(tmp_path):
    lead, models = team(tmp_path, budget=Budget(model_calls=3))
    assert (lead.run().requests[0].kind, models["writer"].prompts) == ("budget", [])


def test_members_that_only_read_work_at_the_same_time():
    barrier = asyncio.Barrier(2)

    @action(effect="read", timeout=10)
    async def meet() -> int:
        return await barrier.wait()

    members = [Langur("Meets.", llm_config=ScriptedModel(["return meet()"]), name=name).use(meet) for name in "ab"]
    assert Langur(plan="return sorted([subtask('Go', using='a'), subtask('Go', using='b')])").use(
        *members
    ).run().value == [0, 1]


def test_a_member_needs_a_name_and_cannot_bring_a_guard_that_would_be_dropped():
    with pytest.raises(LangurError, match="needs a name"):
        Langur("Lead").use(Langur("Help"))
    with pytest.raises(LangurError, match="one guard"):
        Langur("Lead").use(Langur("Help", name="aide", guard=Guard(None)))
    with pytest.raises(PlanError, match="The agents are: aide"):
        Langur(plan="subtask('Go', using='aid')").use(Langur("Help", name="aide")).run()
