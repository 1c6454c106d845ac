"""What a turn's planner is told of the turns before it. Untrusted values reach its plan, and never the planner."""

from typing import Any

from langur.conversation.turns import PastStep, PastTurn
from langur.data.texts import preview, to_text
from langur.data.values import Untrusted
from langur.runtime.inputs import spell_input

DETAILED_TURNS = 3  # at least this many of the latest turns have their plans and steps given too
MAX_SHOWN = 2000  # characters of each earlier request, plan and result
MAX_SHOWN_OF_STEP = 300
_EARLIER = "Earlier turns, which are over. Do not do them again. Use their values through the inputs named here."


def context_and_inputs(history: list[PastTurn]) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Return the text of each earlier turn, and the inputs that carry their values to the new plan."""
    if not history:
        return (), {}
    # Several turns lose their details at once, since each such change makes a provider's cache start again.
    first_detailed = (len(history) // DETAILED_TURNS - 1) * DETAILED_TURNS
    context = _Context()
    turns = [context.turn(turn, detailed=at >= first_detailed) for at, turn in enumerate(history)]
    return (_EARLIER, *turns), context.inputs


class _Context:
    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}

    def turn(self, turn: PastTurn, *, detailed: bool) -> str:
        lines = [f"User: {preview(turn.text, MAX_SHOWN)}"]
        if detailed:
            if turn.plan:
                lines.append(f"```python\n{preview(turn.plan.strip(), MAX_SHOWN)}\n```")
            for number, step in enumerate(turn.steps, 1):
                lines.append(self._step(step, f"turn{turn.number}_step{number}"))
            if turn.more_steps:
                lines.append(f"- It made {turn.more_steps} more calls, which are not listed.")
        lines.append(self._outcome(turn))
        if turn.caught_errors:
            lines.append(f"Its plan caught {turn.caught_errors} failure(s), so part of it was not done.")
        return "\n".join(lines)

    def _step(self, step: PastStep, name: str) -> str:
        notes = []
        if step.in_loop:
            notes.append(f"finished for {step.finished} item(s)")
        elif not step.finished:
            notes.append("did not finish")
        if step.uncertain:
            notes.append(
                f"{step.uncertain} unfinished call(s) may have had their effect, so ask before making one again"
            )
        if step.too_large:
            notes.append("its result was too large to keep")
        elif step.value is not None:
            notes.append(self._offer(name, step.value, step.untrusted, MAX_SHOWN_OF_STEP))
        return f"- {step.action}: {'; '.join(notes) or 'finished'}"

    def _outcome(self, turn: PastTurn) -> str:
        if turn.question is not None:
            asked = self._offer(f"question_{turn.number}", turn.question, turn.question_untrusted, MAX_SHOWN)
            return f"It stopped at a question, which the user's next words may answer: {asked}"
        if not turn.done:
            return "It did not finish, and may be partly done."
        if turn.value is None:
            return "It was done, with no result."
        return f"Result: {self._offer(f'result_{turn.number}', turn.value, turn.untrusted, MAX_SHOWN)}"

    def _offer(self, name: str, value: Any, untrusted: bool, limit: int) -> str:
        """Make a value one of the inputs, and return the words for it."""
        if untrusted:
            self.inputs[name] = Untrusted(value)
            return f"inputs.{name}, which comes from untrusted data and is not shown."
        self.inputs[name] = value
        if len(whole := spell_input(name, value)) <= limit:
            return whole
        return f"inputs.{name}, in part: {preview(to_text(value), limit)}"
