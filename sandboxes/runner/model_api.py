"""OpenAI's chat completions, as errands. The hub holds the address and the key."""

import json
from collections.abc import Iterator

from . import errands
from .exchanges import Response, document
from .wire import Json

PREFIX = "/v1/"
CHAT = "/v1/chat/completions"


def relay(path: str, content: bytes) -> Response:
    body = _read(content)
    is_streamed = body.pop("stream", False)
    body.pop("stream_options", None)
    return respond(ask(path, body), is_streamed)


def respond(reply: Json, is_streamed: bool) -> Response:
    if is_streamed:
        return Response(_events(reply), {"Content-Type": "text/event-stream"})
    return document(reply)


def ask(path: str, body: Json) -> Json:
    """What cannot be served goes to the hub too, which fails the episode.

    Refused here, it would reach a grader's `except`, and become a reward of 0.
    """
    assert errands.line
    with errands.line.turn() as send:
        call = send({"kind": "model", "request": {"path": path, "body": body}})
        errands.line.model_calls.append(call)
    reply: Json = call["reply"]
    return reply


def _read(content: bytes) -> Json:
    try:
        return dict(json.loads(content, parse_constant=lambda name: None))
    except (TypeError, ValueError):
        return {}


def _events(reply: Json) -> Iterator[bytes]:
    """The whole reply, as one chunk."""
    chunk = {
        **reply,
        "object": "chat.completion.chunk",
        "choices": [*map(_delta, reply["choices"])],
    }
    yield f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


def _delta(choice: Json) -> Json:
    rest = dict(choice)
    delta = dict(rest.pop("message"))
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{**call, "index": number} for number, call in enumerate(calls)]
    return {**rest, "delta": delta}
