"""The bodies of the HTTP server's requests and replies."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from langur.data.usage import Usage
from langur.graph.nodes import RequestKind
from langur.protocol import AskUser, CaughtFailure, Sent, Status


class NewRun(BaseModel):
    """Give `task`, `plan` or both; or else `agent`."""

    model_config = ConfigDict(extra="forbid")

    task: str | None = Field(None, description="What to do, in words.")
    plan: str | None = Field(None, description="A plan's text or a plan file's, in place of asking the model.")
    agent: dict[str, Any] | None = Field(None, description="A saved agent. Its approvals and equipment are dropped.")
    inputs: dict[str, Any] = Field(default_factory=dict)
    fresh: bool = Field(False, description="Run the saved agent's plan from the start.")
    preview: bool = Field(False, description="Write nothing until a person has approved a preview of the writes.")

    @model_validator(mode="after")
    def _one_source(self) -> "NewRun":
        if (self.agent is None) == (self.task is None and self.plan is None):
            raise ValueError("give task, plan or both; or else agent")
        if self.plan is not None and not self.plan.strip():
            raise ValueError("the plan is empty. Leave it out to have the model plan the task")
        return self


class RequestAnswer(BaseModel):
    """`result` goes with "done" for a step in doubt, and `reason` with a refusal."""

    model_config = ConfigDict(extra="forbid")

    value: Any
    result: Any = None
    reason: str | None = None


class RunQuery(BaseModel):
    status: Status | None = None
    needs_person: bool | None = Field(None, description="Whether it has a request, or lacks its actions.")
    search: str = Field("", max_length=500, description="Words that its title or id must hold.")
    limit: int = Field(100, ge=0, le=1000)
    offset: int = Field(0, ge=0)


class RunOverview(Sent):
    """Where a run stands. One that is `running` needs a person too if another branch is busy while one asks."""

    id: str
    title: str
    task: str
    status: Status
    needs_person: bool
    can_resume: bool
    wake_at: float | None = Field(description="When a sleeping run goes on, in Unix time.")
    error_summary: str | None = Field(description='What the plan caught, such as "3 of 500 items failed".')


class RunSummary(RunOverview):
    created: float
    updated: float


class RunList(Sent):
    runs: list[RunSummary]
    total: int


class GivenAnswer(Sent):
    """The answer that counted for a request."""

    call_id: str
    kind: RequestKind
    question: str
    value: Any
    result: Any
    reason: str | None


class UncertainWrite(Sent):
    """A write of a stopped run that may or may not have had its effect."""

    step: str
    action: str
    arguments: dict[str, Any]


class RunDetail(RunOverview):
    plan: str | None
    value: Any
    error: str | None = Field(description="Why it failed, or why this server cannot go on with it.")
    errors: list[CaughtFailure]
    requests: list[AskUser]
    answers: list[GivenAnswer]
    uncertain_writes: list[UncertainWrite]
    usage: Usage
    budget: dict[str, Any]


class NewSession(BaseModel):
    """`model` and `yolo` are the operator's to choose, and are ignored."""

    model: str | None = None
    yolo: bool = False
    system_prompt: str | None = None
    append_system_prompt: str | None = None


class SessionOpened(Sent):
    session_id: str
    ignored: list[str]


class EarlierTurn(Sent):
    text: str
    run_id: str
    done: bool
    value: Any


class SessionDetail(Sent):
    """`turns` are those that the next one will know of. `request` is what a turn under way waits for."""

    session_id: str
    system_prompt: str
    busy: bool
    turns: list[EarlierTurn]
    request: AskUser | None


class Ok(Sent):
    ok: bool = True


class AnswerTaken(Ok):
    type: Literal["answer"] = "answer"


class Problem(Sent):
    error: str
