"""Ask a model for something that a program must read."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from inference.shapes import Completion, Json

Value = TypeVar("Value")


class Unusable(Exception):
    """What is wrong with a reply. The message is for the model, and never quotes the reply."""


async def ask(
    send: Callable[[list[Json]], Awaitable[Completion]],
    messages: list[Json],
    read: Callable[[Completion], Value],
    reminder: str,
) -> Value:
    """A reply that is `Unusable` is sent back once, with what is wrong. A second one raises."""
    first = await send(messages)
    try:
        return _read_whole(first, read)
    except Unusable as flaw:
        correction = [
            {"role": "assistant", "content": first.text or "(Nothing.)"},
            {"role": "user", "content": f"Your reply cannot be used. {flaw} {reminder}"},
        ]
    return _read_whole(await send(messages + correction), read)


def _read_whole(completion: Completion, read: Callable[[Completion], Value]) -> Value:
    if completion.finish_reason == "length":  # It may have stopped in a quotation.
        raise Unusable("It was cut off, so be briefer.")
    return read(completion)
