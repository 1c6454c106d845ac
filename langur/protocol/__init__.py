"""A conversation's requests, and the events of a turn or a run. They are the same on standard streams and over HTTP."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from langur.data.texts import to_text
from langur.data.usage import Usage
from langur.data.values import path_text
from langur.graph.nodes import RequestKind

FORMAT = 1
MAX_MESSAGE = 16 * 2**20  # bytes in a line or a body

Status = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]


class Sent(BaseModel):
    """From Langur. It is always strict JSON: bytes, decimals and NaN become text, and half a surrogate pair "?"."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    @model_validator(mode="before")
    @classmethod
    def _as_json(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value if _is_typed(value) else _plain(value) for name, value in fields.items()}


def _is_typed(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, BaseModel | Usage)


def _plain(value: Any) -> Any:
    if value is None or type(value) in (bool, int):
        return value
    if type(value) is str:
        return value.encode(errors="replace").decode()
    return json.loads(to_text(value).encode(errors="replace"), parse_constant=str)


def line_of(message: BaseModel) -> str:
    """Return a message as one line of ASCII, so that no reader can find another line break in it."""
    if isinstance(message, Sent):
        return message.model_dump_json(ensure_ascii=True) + "\n"
    return json.dumps(message.model_dump(), default=to_jsonable_python) + "\n"  # pydantic refuses a lone surrogate


def complaint(errors: Any) -> str:
    """The first of pydantic's errors, without the input, which may be large or private."""
    return f"The request is not valid: {errors[0]['msg']:.300}{path_text(errors[0]['loc']):.200}."


# A conversation's requests


class User(BaseModel):
    """Start a turn. It ends with one `turn` or one `error`."""

    type: Literal["user"] = "user"
    text: str
    keep_running: bool = Field(default=False, description="Over HTTP, let the turn go on if the client hangs up.")


class Answer(BaseModel):
    """Answer the open `ask_user`. The turn goes on. `result` goes with "done" for a write in doubt."""

    type: Literal["answer"] = "answer"
    text: str = ""
    cancelled: bool = False
    call_id: str | None = None
    result: Any = None


class SetSystemPrompt(BaseModel):
    """Replace or extend the instructions for later turns. It ends with one `system_prompt` or one `error`."""

    type: Literal["set_system_prompt"] = "set_system_prompt"
    text: str
    append: bool = False


Request = Annotated[User | Answer | SetSystemPrompt, Field(discriminator="type")]
REQUEST: TypeAdapter[Request] = TypeAdapter(Request)


def read_request(line: bytes) -> "Request | Notice | Error":
    """A request, or the event that refuses it. An answer never gets a closing event, even a faulty one."""
    try:
        return REQUEST.validate_json(line)
    except ValidationError as error:
        errors = error.errors()
        return (Notice if errors[0]["loc"][:1] == ("answer",) else Error)(message=complaint(errors))


# Events


class PlanAccepted(Sent):
    """A plan was accepted, for the task or for a subtask."""

    type: Literal["plan"] = "plan"
    task: str
    """The id of the task or subtask."""
    text: str
    """The plan."""


class ToolCall(Sent):
    """A step started. Large arguments are previews."""

    type: Literal["tool_call"] = "tool_call"
    step: str
    """The step's id."""
    name: str
    """Its action."""
    input: dict[str, Any]
    """Its arguments."""


class ToolResult(Sent):
    """A step ended. `text` is a preview of its result, or its error."""

    type: Literal["tool_result"] = "tool_result"
    step: str
    """The step's id."""
    name: str
    """Its action."""
    is_error: bool
    """Whether it failed."""
    text: str
    """The start of its result or its error."""


class Question(Sent):
    question: str
    options: list[str] | None = None


class DiffPart(Sent):
    text: str
    changed: bool


class ChangedLine(Sent):
    """A line of a diff. `number` is its place in the old plan if it was removed, and otherwise in the new one."""

    change: Literal["same", "removed", "added"]
    number: int
    parts: list[DiffPart]


class ProposedRepair(Sent):
    """Why a plan failed, and how the model would change it."""

    failure: str
    diff: list[ChangedLine]


class AskUser(Sent):
    """A request waits for a person. `result_schema` is the type of the result that goes with "done" for a doubt."""

    type: Literal["ask_user"] = "ask_user"
    call_id: str
    """The request's id, for the answer."""
    question: str
    """The request, for a person to read."""
    input: Question
    """The same text as `question`, with the `options` to choose from, if there are any."""
    kind: RequestKind
    """What is asked, which decides the form of the answer."""
    action: str | None
    """The action that it is about, or the limit that was reached."""
    arguments: dict[str, Any]
    """That action's arguments."""
    answer_schema: dict[str, Any]
    """The JSON Schema of the answer."""
    result_schema: dict[str, Any] | None = None
    """For a write in doubt, the JSON Schema of its result."""
    repair: ProposedRepair | None = None
    """For a repair, the `failure` and the plan's `diff`."""
    is_preview: bool = Field(default=False, description="An approval of all the writes that `arguments` lists.")
    """Whether it asks about all the writes of a preview."""


class Text(Sent):
    """A piece of the reply."""

    type: Literal["text"] = "text"
    text: str
    """The piece."""


class TextDelta(Sent):
    """A piece of what a `think` step's model is writing. It comes after `offset` characters: 0 begins the text anew."""

    type: Literal["text_delta"] = "text_delta"
    step: str
    """The step's id."""
    text: str
    """The piece, which has not been checked yet."""
    offset: int
    """The number of characters before it."""


class StatusChanged(Sent):
    """A run started, went on, or stopped to wait. One that sleeps goes on at `wake_at`, in Unix time."""

    type: Literal["status"] = "status"
    status: Status
    """Where the run stands now."""
    wake_at: float | None = None
    """When it goes on, if it sleeps."""


class Notice(Sent):
    """An answer was not taken. This closes nothing."""

    type: Literal["notice"] = "notice"
    message: str
    """Why not."""


class CaughtFailure(Sent):
    """A failure that the plan's `except` or `optional` caught. `item` is a preview of the loop item that it was in."""

    step: str | None
    """The step's id, or None for an error of the plan's own code."""
    line: int | None
    """Its line in the plan."""
    item: str | None
    """The item, if it was in a loop."""
    action: str | None
    """The action that failed."""
    arguments: dict[str, Any]
    """That action's arguments."""
    message: str
    """The error."""
    may_have_landed: bool
    """Whether it is a write that may have had its effect."""


class Turn(Sent):
    """The run is done. `value` is what its plan returned, and `cost_usd` is null if a price is unknown."""

    type: Literal["turn"] = "turn"
    text: str
    """The plan's result, as text."""
    value: Any
    """The same, as JSON data."""
    run_id: str
    """The id of the turn's run."""
    context_tokens: int
    """The input tokens of all its model calls."""
    cost_usd: float | None
    """What it cost, in US dollars."""
    errors: list[CaughtFailure] = []
    """The failures that the plan caught."""
    error_summary: str | None = None
    """Those in a few words, such as "3 of 500 items failed"."""


class SystemPrompt(Sent):
    """The instructions were changed, and now have `chars` characters."""

    type: Literal["system_prompt"] = "system_prompt"
    ok: bool = True
    append: bool
    chars: int


class Error(Sent):
    """The request, or the run, failed."""

    type: Literal["error"] = "error"
    message: str
    """What went wrong."""


Closing = Turn | SystemPrompt | Error
Event = Annotated[
    PlanAccepted | ToolCall | ToolResult | AskUser | Text | TextDelta | StatusChanged | Notice | Closing,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)
