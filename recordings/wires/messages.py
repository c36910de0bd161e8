"""Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from inference.engine import requests
from inference.engine.requests import Count, Function, Message, Stop, Tool
from inference.engine.shapes import invalid
from inference.shapes import Json
from recordings.shapes import Answer, Ask, Choice
from recordings.wires import blocks
from recordings.wires.blocks import Text, Turn
from rollyard import HubError

# Each asks for work on Anthropic's servers.
UNSUPPORTED = "container", "mcp_servers", "compaction", "thread", "resumption"
_UNKNOWN_TYPE = re.compile(r"Invalid (?:enum )?value ('.*') - at `(.+)\.type`")
# Chat templates that know of efforts refuse those above their own.
_EFFORTS: dict[str | None, str] = {"xhigh": "high", "max": "high"}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class OwnTool(Struct):
    name: Annotated[str, Meta(min_length=1)]
    input_schema: Json
    type: Literal["custom"] | None = None
    description: str | None = None
    input_examples: list[Json] | None = None


class ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str = ""
    disable_parallel_tool_use: bool | None = None


class Thinking(Struct):
    type: Literal["enabled", "adaptive", "between_tools", "disabled"]
    display: str | None = None


class Format(Struct):
    type: Literal["json_schema"]
    schema: Json


class Output(Struct):
    effort: str | None = None
    format: Format | None = None


class Edit(Struct):
    """Claude Code always sends the one edit that changes nothing."""

    type: str
    keep: Any = None

    @property
    def is_idle(self) -> bool:
        return self.type.startswith("clear_thinking") and self.keep in ("all", {"type": "all"})


class ContextManagement(Struct):
    edits: list[Edit] = field(default_factory=list)


class Request(Struct):
    messages: Annotated[list[Turn], Meta(min_length=1)]
    model: str | None = None
    system: str | list[Text] | None = None
    max_tokens: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=-1, le=2**31)] | None = None
    stop_sequences: Annotated[list[Stop], Meta(max_length=16)] | None = None
    stream: bool | None = None
    tools: list[OwnTool] | None = None
    tool_choice: ToolChoice | None = None
    thinking: Thinking | None = None
    output_config: Output | None = None
    output_format: Format | None = None
    context_management: ContextManagement | None = None

    container: Any = None
    mcp_servers: Any = None
    compaction: Any = None
    thread: Any = None
    resumption: Any = None


def read(body: bytes) -> Ask:
    request = _decode(body)
    _check_options(request)
    messages = blocks.as_messages(request.system, request.messages)
    sampling = ("model", "max_tokens", "temperature", "top_p", "top_k", "stream")
    try:
        return Ask(
            messages,
            continue_final_message=_is_prefill(messages),
            stop=request.stop_sequences,
            **{name: getattr(request, name) for name in sampling},
            **_tools(request),
            **_manner(request),
        )
    except ValueError as error:
        raise invalid(f"The request is not valid: {error}.") from None


def whole(ask: Ask, answer: Answer) -> Json:
    (choice,) = answer.choices
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": _thought(answer) + blocks.of(choice),
        **_ending(choice),
        "usage": {
            "input_tokens": len(answer.prompt),
            "output_tokens": len(choice.generation.token_ids),
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
        },
    }


def events(ask: Ask, answer: Answer) -> Iterator[bytes]:
    message, ending = whole(ask, answer), _ending(answer.choices[0])
    nothing_yet = {"content": [], "usage": message["usage"] | {"output_tokens": 0}}
    yield _event("message_start", message=message | dict.fromkeys(ending) | nothing_yet)
    for index, block in enumerate(message["content"]):
        empty, deltas = _in_deltas(block)
        yield _event("content_block_start", index=index, content_block=block | empty)
        for delta in deltas:
            yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    yield _event("message_delta", delta=ending, usage=message["usage"])
    yield _event("message_stop")


def error(error: HubError) -> Json:
    otherwise = "api_error" if error.status >= 500 else "invalid_request_error"
    # Agents know by these words that they have to compact their history.
    lead = "prompt is too long. " if error.code == "context_length_exceeded" else ""
    told = {"type": _ERRORS.get(error.status, otherwise), "message": f"{lead}{error}"}
    return {"type": "error", "error": told}


def _decode(body: bytes) -> Request:
    try:
        return requests.decode(body, Request)
    except HubError as error:
        if unknown := _UNKNOWN_TYPE.search(error.detail):
            raise _unsupported(f"`{unknown[2]}`, of the type {unknown[1]},") from None
        raise


def _check_options(request: Request) -> None:
    for name in UNSUPPORTED:
        if getattr(request, name):
            raise _unsupported(f"`{name}`")
    for edit in request.context_management.edits if request.context_management else ():
        if not edit.is_idle:
            raise _unsupported(f"The edit {edit.type[:100]!r} of `context_management`")


def _unsupported(what: str) -> HubError:
    return HubError(400, "unsupported_parameter", f"{what} cannot be recorded.", "Leave it out.")


def _is_prefill(messages: list[Message]) -> bool:
    if (last := messages[-1]).role != "assistant":
        return False
    if last.tool_calls or last.reasoning_content or len(messages) == 1:
        detail = "The last message is the assistant's, so it is the beginning of the reply."
        raise invalid(detail, "It has to be text alone, and to follow another message.")
    return True


def _tools(request: Request) -> Json:
    choice = request.tool_choice or ToolChoice("auto")
    choices = {"any": "required", "tool": Tool("function", Function(choice.name))}
    return {
        "tools": [Tool("function", _function(tool)) for tool in request.tools or ()],
        "tool_choice": choices.get(choice.type, choice.type),
        "parallel_tool_calls": not choice.disable_parallel_tool_use,
    }


def _function(tool: OwnTool) -> Function:
    examples = (json.dumps(each, ensure_ascii=False) for each in tool.input_examples or ())
    lines = [tool.description or "", *(f"Example input: {each}" for each in examples)]
    return Function(tool.name, "\n".join(lines).lstrip("\n"), tool.input_schema)


def _manner(request: Request) -> Json:
    """Whether the model thinks, how hard, and in what form it answers."""
    thinking, output = request.thinking or Thinking("disabled"), request.output_config or Output()
    thinks, form = thinking.type != "disabled", output.format or request.output_format
    schema = form and {"name": "output", "schema": form.schema}
    return {
        "chat_template_kwargs": {"enable_thinking": thinks},
        "include_reasoning": thinks and thinking.display != "omitted",
        "reasoning_effort": _EFFORTS.get(output.effort, output.effort),
        "response_format": schema and {"type": "json_schema", "json_schema": schema},
    }


def _thought(answer: Answer) -> list[Json]:
    """The signature only names the call. The recording has the ids, whatever comes back."""
    if not (reasoning := answer.choices[0].reasoning):
        return []
    return [{"type": "thinking", "thinking": reasoning, "signature": answer.id}]


def _ending(choice: Choice) -> Json:
    if choice.stopped_by and not choice.calls:
        return {"stop_reason": "stop_sequence", "stop_sequence": choice.stopped_by}
    reason = "max_tokens" if choice.was_cut_short else "tool_use" if choice.calls else "end_turn"
    return {"stop_reason": reason, "stop_sequence": None}


def _in_deltas(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a block starts without, and the deltas that fill them."""
    if block["type"] == "tool_use":
        written = msgspec.json.encode(block["input"]).decode()
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": written}]
    names = [name for name in ("text", "thinking", "signature") if name in block]
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in names]
    return dict.fromkeys(names, ""), deltas


def _event(kind: str, **fields: Any) -> bytes:
    document = msgspec.json.encode({"type": kind} | fields)
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), document)
