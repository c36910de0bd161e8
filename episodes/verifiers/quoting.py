"""An attempt as a judge reads it: one JSON document, in which no text can close its own quotes."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence

from environments import answers
from environments.verifiers import Part
from episodes.runners import Faulted
from episodes.shapes import (
    Block,
    Call,
    ImageBlock,
    Json,
    Message,
    TextBlock,
    ToolCallBlock,
    ToolResultBlock,
    Transition,
)
from episodes.verifiers.base import Attempt, Blameless, Means

# Where a chat template's own marks begin: <|im_end|>, </s>, <end_of_turn>, [/INST].
_MARK = re.compile(r"<(?=[^\s=\d\\\"])|\[(?=/?[A-Z_]{4,}\])")


def document(content: Json) -> str:
    """A server would read a template's mark as the end of the message, even inside quotes."""
    text = json.dumps(content, ensure_ascii=False, indent=1)
    return _MARK.sub(lambda mark: f"\\u{ord(mark[0]):04x}", text)


def task(part: Part, attempt: Attempt, means: Means) -> Json:
    """Raises `Faulted`."""
    asked: object = [{"role": m.role, "text": _text(m.blocks)} for m in attempt.prompt]
    if not asked:  # An ORS client need not ask for the prompt.
        asked = answers.without_private(means.playable.release.manifest.tasks, attempt.task)
    if not part.answer:
        return {"task": asked}
    if (reference := answers.field(attempt.task, part.answer)) in (None, "", []):
        detail = f"The task has no {part.answer!r} for the judge to compare with."
        raise Faulted(Blameless("verifier", "exception", detail))
    return {"task": asked, "reference": reference}


def work(attempt: Attempt) -> Json:
    """With the transcript, unless the answer is all that the agent did."""
    told = {"answer": aloud(attempt.answer)}
    return told if _only_answered(attempt) else {"transcript": transcript(attempt.steps), **told}


def aloud(text: str) -> str:
    """Without the reasoning that a server left in it. A chat template may have opened the tag."""
    _, closed, after = text.partition("</think>")
    if closed:
        return after.lstrip()
    return "" if text.lstrip().startswith("<think>") else text


def transcript(steps: Sequence[Transition]) -> list[Json]:
    """Without rewards, and without the model's own reasoning, which must stay free of pressure."""
    return [_step(step) for step in steps]


def _only_answered(attempt: Attempt) -> bool:
    if len(attempt.steps) != 1:
        return False
    action = attempt.steps[0].action
    handed_in = [list(call.input.values()) for call in action.calls]
    return not handed_in or (handed_in == [[attempt.answer]] and not aloud(action.text or ""))


def _step(step: Transition) -> Json:
    shown: Json = {"step": step.seq}
    if said := aloud(step.action.text or ""):
        shown["agent_said"] = said
    if not step.action.calls:
        return shown | {"environment_said": _text(step.blocks)}
    exchanges = itertools.zip_longest(step.action.calls, step.messages[: len(step.action.calls)])
    shown["calls"] = [_exchange(call, message) for call, message in exchanges]
    if step.following:
        shown["environment_said"] = _text(b for m in step.following for b in m.blocks)
    return shown


def _exchange(call: Call, message: Message | None) -> Json:
    given = {"input": call.input} if call.unparsed is None else {"malformed_input": call.unparsed}
    # The agent's side wrote a harness's answer, so it is no evidence of what happened.
    speaker = "environment_said" if call.runs else "not_run_and_agents_harness_said"
    return {"tool": call.tool, **given, speaker: _text(message.blocks if message else [])}


def _text(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case TextBlock():
            return block.text
        case ImageBlock():
            return "(An image, which is not shown here.)"
        case ToolCallBlock():
            return f"{block.name}({json.dumps(block.input, ensure_ascii=False)})"
        case ToolResultBlock():
            return _text(block.blocks)
    return ""
