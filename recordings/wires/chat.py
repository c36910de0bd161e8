"""OpenAI's Chat Completions."""

import time
from collections.abc import Iterator

import msgspec

from inference.engine import replies, requests
from inference.shapes import Json
from recordings.shapes import Answer, Ask, Choice
from rollyard import HubError


def read(body: bytes) -> Ask:
    return requests.decode(body, Ask)


def whole(ask: Ask, answer: Answer) -> Json:
    choices = [
        {"index": index, "message": _message(choice)} | _ending(ask, choice)
        for index, choice in enumerate(answer.choices)
    ]
    return _head(ask, answer, "chat.completion") | {"choices": choices, "usage": _usage(answer)}


def events(ask: Ask, answer: Answer) -> Iterator[bytes]:
    head = _head(ask, answer, "chat.completion.chunk")
    for index, choice in enumerate(answer.choices):
        for delta in _deltas(choice):
            part = {"index": index, "delta": delta, "logprobs": None, "finish_reason": None}
            yield _event(head | {"choices": [part]})
            head.pop("prompt_token_ids", None)
        yield _event(head | {"choices": [{"index": index, "delta": {}} | _ending(ask, choice)]})
    if ask.stream_options and ask.stream_options.include_usage:
        yield _event(head | {"choices": [], "usage": _usage(answer)})
    yield b"data: [DONE]\n\n"


def error(error: HubError) -> Json:
    return replies.error(error)


def _head(ask: Ask, answer: Answer, kind: str) -> Json:
    head = {"id": f"chatcmpl-{answer.id}", "object": kind, "model": answer.model}
    ids = {"prompt_token_ids": answer.prompt} if ask.return_token_ids else {}
    return head | {"created": int(time.time())} | ids


def _message(choice: Choice) -> Json:
    message: Json = {"role": "assistant", "content": choice.content}
    if choice.reasoning:
        message["reasoning_content"] = choice.reasoning
    if choice.calls:
        message |= {"content": choice.content or None, "tool_calls": choice.calls}
    return message


def _deltas(choice: Choice) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if choice.calls else ""}
    for name, text in ("reasoning_content", choice.reasoning), ("content", choice.content):
        if text:
            yield {name: text}
    for index, call in enumerate(choice.calls):
        yield {"tool_calls": [{"index": index} | call]}


def _ending(ask: Ask, choice: Choice) -> Json:
    reason = "length" if choice.was_cut_short else "tool_calls" if choice.calls else "stop"
    ids = {"token_ids": choice.generation.token_ids} if ask.return_token_ids else {}
    logprobs = {"content": _logprobs(choice, ask.top_logprobs or 0)} if ask.logprobs else None
    return {"logprobs": logprobs, "finish_reason": reason} | ids


def _logprobs(choice: Choice, most: int) -> list[Json]:
    generation, entries = choice.generation, []
    for at, text in enumerate(choice.spellings):
        others = generation.alternatives[at].items() if most else ()
        likeliest = sorted(others, key=lambda other: -other[1])[:most]
        top = [replies.logprob_entry(*other) for other in likeliest]
        entries.append(replies.logprob_entry(text, generation.logprobs[at]) | {"top_logprobs": top})
    return entries


def _usage(answer: Answer) -> Json:
    written = sum(len(choice.generation.token_ids) for choice in answer.choices)
    return replies.usage(len(answer.prompt), written)


def _event(document: Json) -> bytes:
    return b"data: %s\n\n" % msgspec.json.encode(document)
