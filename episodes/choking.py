"""Tell an endpoint that is down from one that a request brings down, which an agent could learn."""

from collections.abc import Awaitable, Callable

from episodes.shapes import Json
from inference.shapes import Completion, ContextFull, ModelFailed

Send = Callable[[Json], Awaitable[Completion]]

HARMLESS = {"messages": [{"role": "user", "content": "Reply with the word OK."}]}
# Ends the detail of a fault that a wrong key or the like caused. An evaluation stops at one.
HOPELESS = "Other calls would fare no better."


class Choked(ModelFailed):
    """It failed twice on this request, and answered another after each."""


async def complete(send: Send, request: Json) -> Completion:
    """Raises `ModelFailed`, as `send` does."""
    try:
        return await send(request)
    except ModelFailed as failure:
        if not await _is_to_blame(failure, send):
            raise
    try:
        return await send(request)
    except ModelFailed as failure:
        if not await _is_to_blame(failure, send):
            raise
        raise Choked(str(failure), failure.kind) from None


def with_outlook(detail: str, failure: ModelFailed) -> str:
    return f"{detail} {HOPELESS}" if failure.lasting else detail


async def _is_to_blame(failure: ModelFailed, send: Send) -> bool:
    """Whether the request may be, as far as a harmless one shows."""
    if failure.lasting or isinstance(failure, ContextFull):
        return False
    try:
        await send(HARMLESS)
    except ModelFailed:
        return False
    return True
