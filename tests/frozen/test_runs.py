"""A run that a release stopped goes on from where it stood, from its saved file and from its store."""

from contextlib import closing

import pytest

from langur import Budget, Langur, Secret
from langur.errors import LoadError, RunFailed
from langur.store import open_store
from langur.testing import ScriptedModel

PHOTO = [b"\x89\xff", float("inf"), "日本語"]
STATUSES = {
    "question": "waiting",
    "approval": "waiting",
    "in_doubt": "waiting",
    "repair": "waiting",
    "budget": "waiting",
    "denied": "waiting",
    "retried": "waiting",
    "failed": "failed",
    "finished": "done",
    "planned": "paused",
    "paused": "paused",
    "edited": "waiting",
    "killed": "running",
    "foreign": "new",
}


def posted(*names):
    return [f"posted to {name}" for name in names]


@pytest.mark.parametrize("name", STATUSES)
def test_nothing_of_a_run_is_lost(name, then_and_now):
    then, now = then_and_now(name)
    assert now == then


def test_a_store_lists_its_runs(samples):
    with closing(open_store(samples / "runs.db")) as store:
        assert {run.id: run.status for run in store.runs()} == STATUSES


def test_a_question_is_answered_and_the_answer_before_it_is_kept(reopen, calls):
    agent = reopen("question")
    (request,) = agent.requests

    assert (request.kind, request.message) == ("question", "How many jam?")
    assert agent.answer(request.id, 4).run().value == [[6, 20], "posted to bo"]
    assert calls == ["price jam", "post bo"]


def test_an_approval_is_given_and_untrusted_data_stays_untrusted(reopen, calls):
    agent = reopen("approval")
    (request,) = agent.requests
    assert (request.kind, request.action, request.arguments) == ("approval", "shred", {"name": "old"})

    (request,) = agent.answer(request.id, True).run().requests
    assert (request.kind, request.action, request.arguments) == ("approval", "start_job", {"command": "ls"})
    assert agent.answer(request.id, True).run().value == PHOTO
    assert calls == ["shred old", "job ls"]


@pytest.mark.parametrize(
    ("answer", "made"),
    [({"value": "retry"}, ["post bo", "post cy"]), ({"value": "done", "result": "posted to bo"}, ["post cy"])],
    ids=["retry", "done"],
)
def test_a_write_in_doubt_is_settled(answer, made, reopen, calls):
    agent = reopen("in_doubt")
    (request,) = agent.requests

    assert (request.kind, request.action, request.arguments) == ("in_doubt", "post_letter", {"to": "bo"})
    assert agent.answer(request.id, **answer).run().value == posted("al", "bo", "cy")
    assert calls == made


def test_a_write_that_a_kill_cut_short_is_in_doubt(reopen, calls):
    agent = reopen("killed")
    (request,) = agent.run().requests

    assert (request.kind, request.arguments, calls) == ("in_doubt", {"to": "bo"}, [])
    assert agent.answer(request.id, "retry").run().value == posted("bo", "cy")
    assert calls == ["post bo", "post cy"]


def test_a_proposed_repair_is_accepted_and_repeats_no_write(reopen, calls):
    agent = reopen("repair", llm_config=ScriptedModel())
    (request,) = agent.requests

    assert request.kind == "repair"
    assert agent.answer(request.id, True).run().value == [3, "posted to bo"]
    assert (agent.plan, calls) == (request.arguments["plan"], ["price tea", "post bo"])


def test_a_budget_is_raised_and_what_was_spent_still_counts(reopen, calls):
    agent = reopen("budget")
    (request,) = agent.requests
    assert (request.kind, request.action) == ("budget", "steps")

    (request,) = agent.answer(request.id, Budget(steps=10)).run().requests
    assert (request.kind, request.action, calls) == ("budget", "cost", ["post cy"])
    result = agent.answer(request.id, Budget(cost=1)).run()
    assert (result.value, result.usage.cost) == (posted("al", "bo", "cy", "di"), 1)


def test_a_plan_that_was_repaired_after_a_denial_goes_on(reopen, calls):
    agent = reopen("denied")
    (request,) = agent.requests

    assert agent.answer(request.id, True).run().value == "shredded old"
    assert calls == ["shred old"]


def test_a_call_that_was_denied_stays_denied(reopen, calls):
    agent = reopen("denied", repair="off")
    agent.plan = 'post_letter("al")\nreturn shred("new")'

    with pytest.raises(RunFailed):
        agent.run()
    assert calls == []


def test_a_failed_run_tries_only_its_failed_step_again(reopen, calls):
    agent = reopen("failed")
    (request,) = agent.run().requests

    assert agent.answer(request.id, "cy").run().value == posted("al", "bo", "cy")
    assert calls == ["post bo", "post cy"]


def test_a_run_that_failed_and_was_run_again_keeps_its_second_try(reopen, calls):
    agent = reopen("retried")
    (request,) = agent.requests

    assert agent.answer(request.id, "cy").run().value == posted("al", "bo", "cy")
    assert calls == ["post cy"]


def test_a_finished_run_gives_its_result_and_does_nothing(reopen, calls):
    result = reopen("finished").run()

    assert (result.status, result.value) == ("done", [PHOTO, ["n0", "n1"], None, 8])
    assert (result.usage.model_calls, calls) == (5, [])


def test_a_finished_run_is_run_afresh_with_its_secret(reopen, calls):
    # Its replies are reused only while the prompts are the same to the letter, so the model has them too.
    model = ScriptedModel(["return sum(price_of(item) for item in data[0])"], lambda _, data: f"n{data[0]}")
    agent = reopen("finished", llm_config=model).use(Secret("FROZEN_PIN", "frozen-pin-now"))

    assert agent.fresh().run().value == [PHOTO, ["n0", "n1"], None, 8]
    assert sorted(calls) == ["photo", "price gold", "price jam", "price tea", "unlock frozen-pin-now"]


def test_a_plan_that_was_paused_for_review_runs_without_a_model(reopen, calls):
    assert reopen("planned").run().value == "posted to al"
    assert calls == ["post al"]


def test_a_run_that_was_paused_in_a_members_subtask_goes_on_without_a_model(reopen, calls):
    assert reopen("paused").run().value == posted("al", "bo", "di")
    assert calls == ["post bo", "post di"]


def test_an_edit_that_was_not_run_yet_is_taken_up_with_the_users_own_connector(reopen, calls):
    agent = reopen("edited")
    (request,) = agent.run().requests
    result = agent.answer(request.id, "jam").run()

    assert result.value == ["Stock", "2 tea on the top shelf", "2 jam on the top shelf"]
    assert (result.usage.cost, calls) == (1.5, ["count jam"])


def test_someone_elses_agent_still_needs_trust(reopen, calls):
    with pytest.raises(LoadError):
        reopen("foreign").run()
    assert calls == []
    assert reopen("foreign", trust=True).run().value == "posted to bo"


def test_runs_in_postgres_go_on_beside_new_ones(postgres, calls):
    with closing(open_store(postgres)) as store:
        approval, retried = (Langur(store=store, run_id=name, interactive=False) for name in ("approval", "retried"))
        for _ in range(2):
            approval.answer(approval.requests[0].id, True).run()

        assert approval.result.value == PHOTO
        assert retried.answer(retried.requests[0].id, "cy").run().value == posted("al", "bo", "cy")
        assert calls == ["shred old", "job ls", "post cy"]
        Langur(plan="return 1", store=store, run_id="new").run()
        assert {run.id: run.status for run in store.runs()} == dict.fromkeys(["approval", "retried", "new"], "done")
