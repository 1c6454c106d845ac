"""Requests in the form that a small model follows best: a chat that begins with examples."""

from dataclasses import replace

from langur.llm import baml
from langur.llm.model import PlanPrompt, Prompt, ThinkPrompt
from langur.llm.prompts import BamlCall, render
from langur.llm.replies import write_plan
from langur.llm.request import Block, ModelRequest


def first_try(prompt: Prompt) -> Prompt:
    """Leave out the plan that went wrong. Quoted in the question, it would be copied word for word."""
    return replace(prompt, breakdown=None, refusal=None) if isinstance(prompt, PlanPrompt) else prompt


def as_chat(request: ModelRequest, prompt: Prompt) -> ModelRequest:
    """Put examples before the request for `first_try(prompt)`, and what went wrong after it, as further turns."""
    if isinstance(prompt, ThinkPrompt):
        return replace(request, turns=_texts("AnswerExamples"))
    if not isinstance(prompt, PlanPrompt):
        return request
    shown = render(prompt).arguments
    instructions, *turns = _texts("PlanExamples", system=shown["system"])
    turns.append("\n\n".join(str(block.content) for block in request.blocks[1:]))
    if prompt.breakdown:
        error, finished = shown["breakdown"]["error"], shown["breakdown"]["finished"]
        turns += write_plan(prompt.breakdown.plan), _texts("PlanAgain", error=error, finished=finished)[0]
    if prompt.refusal:
        turns += prompt.refusal.reply, _texts("PlanAgain", error=shown["refusal"]["error"], finished=None)[0]
    return replace(request, blocks=[Block(instructions), Block(turns[-1])], turns=turns[:-1])


def _texts(function: str, **arguments: str | None) -> list[str]:
    return [str(block.content) for block in baml.write_blocks(BamlCall(function, arguments))]
