"""What a model wrote, as calls that the hub will take. Nonsense is answered, and never refused."""

from collections.abc import Sequence

import msgspec

from episodes.shapes import Call
from evaluations.harness.names import Names
from inference.engine import nesting
from inference.shapes import Json, ToolCall

# What a step takes.
MOST_CALLS = 256
LONGEST_TOOL_NAME = 1000
DEEPEST_INPUT = 32
LONGEST_QUOTE = 500


def read(written: Sequence[ToolCall], names: Names) -> list[Call]:
    if len(written) <= MOST_CALLS:
        return [_call(each, names) for each in written]
    kept, rest = written[: MOST_CALLS - 1], written[MOST_CALLS - 1 :]
    return [*read(kept, names), _overflow(rest, names)]


def _call(written: ToolCall, names: Names) -> Call:
    tool = names.real(written.name)[:LONGEST_TOOL_NAME]
    try:
        return Call(tool, _parse(written.arguments), written.id)
    except ValueError as error:
        quote = written.arguments[:LONGEST_QUOTE]
        answer = f"Not run: the arguments must be one JSON object. {error}. You wrote: {quote}"
        return Call(tool, {}, written.id, written.arguments, answer)


def _overflow(rest: Sequence[ToolCall], names: Names) -> Call:
    """One call stands for all that a step has no room for, and keeps their text."""
    answer = (
        f"Not run, and nor were the {len(rest) - 1:,} calls after it: "
        f"a turn may make {MOST_CALLS} calls at most."
    )
    text = "\n".join(f"{each.name}({each.arguments})" for each in rest)
    return Call(names.real(rest[0].name)[:LONGEST_TOOL_NAME], {}, rest[0].id, text, answer)


def _parse(arguments: str) -> Json:
    """Many models write nothing at all for a tool that takes nothing."""
    try:
        parsed = msgspec.json.decode(arguments.strip() or "{}", type=Json)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        parsed = None
    if parsed is None or nesting.is_too_deep(parsed, DEEPEST_INPUT):
        raise ValueError(f"It may be nested {DEEPEST_INPUT} deep at most")
    return parsed
