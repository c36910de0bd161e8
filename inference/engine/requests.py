"""What a request may say, and the sampling that it asks for."""

import secrets
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from inference.engine.shapes import Json, Limits, Sampling, invalid
from rollyard import HubError

Count = Annotated[int, Meta(ge=1, le=2**31)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Alternatives = Annotated[int, Meta(ge=0, le=20)]
Stop = Annotated[str, Meta(max_length=256)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Folder = Annotated[str, Meta(min_length=1, max_length=4096)]

_VLLM_NAMES = {"name": "lora_name", "path": "lora_path"}

# vLLM's default for /v1/completions, and OpenAI's.
COMPLETION_TOKENS = 16

# To ignore one of these would change the result unnoticed. Each has the values that ask nothing.
UNSUPPORTED: dict[str, list[Any]] = {
    "best_of": [1],
    "continue_final_message": [False],
    "echo": [False],
    "functions": [[]],
    "min_p": [0],
    "min_tokens": [0],
    "prompt_logprobs": [],
    "repetition_penalty": [1],
    "response_format": [{"type": "text"}],
    "structured_outputs": [],
    "suffix": [""],
    "use_beam_search": [False],
}


class StreamOptions(Struct):
    include_usage: bool | None = None


class Request(Struct, kw_only=True):
    model: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=-1, le=2**31)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    logit_bias: dict[int, Annotated[float, Meta(ge=-100, le=100)]] | None = None
    seed: int | None = None
    stop: Stop | Annotated[list[Stop], Meta(max_length=16)] | None = None
    stop_token_ids: list[int] | None = None
    ignore_eos: bool | None = None
    max_tokens: Count | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    return_token_ids: bool | None = None
    return_weight_versions: bool | None = None


class ImageUrl(Struct):
    url: str


class Part(Struct):
    type: str
    text: str | None = None
    image_url: ImageUrl | None = None


class CalledFunction(Struct):
    name: str
    arguments: str | Json = "{}"


class Call(Struct):
    function: CalledFunction
    id: str = ""


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    name: str | None = None


class Function(Struct, omit_defaults=True):
    name: Annotated[str, Meta(min_length=1)]
    description: str | None = None
    parameters: Json | None = None


class Tool(Struct):
    type: Literal["function"]
    function: Function


class ChatRequest(Request):
    messages: Annotated[list[Message], Meta(min_length=1)]
    max_completion_tokens: Count | None = None
    logprobs: bool | None = None
    top_logprobs: Alternatives | None = None
    tools: list[Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | Tool | None = None
    parallel_tool_calls: bool | None = None
    chat_template_kwargs: Json | None = None

    def __post_init__(self) -> None:
        if self.top_logprobs and not self.logprobs:
            raise ValueError("`top_logprobs` needs `logprobs` to be true")
        names = [tool.function.name for tool in self.tools or ()]
        if self.tool_choice == "required" and not names:
            raise ValueError("`tool_choice` requires a call, and there are no `tools`")
        if isinstance(self.tool_choice, Tool) and self.tool_choice.function.name not in names:
            raise ValueError("`tool_choice` names a function that is not among `tools`")


class CompletionRequest(Request):
    prompt: str | list[str | int | list[int]]
    logprobs: Alternatives | None = None

    @property
    def prompts(self) -> list[str | list[int]]:
        if isinstance(self.prompt, str):
            return [self.prompt]
        if not (several := [each for each in self.prompt if not isinstance(each, int)]):
            return [[each for each in self.prompt if isinstance(each, int)]]
        if len(several) < len(self.prompt):
            raise invalid("`prompt` mixes ids with prompts.", "Send text, ids, or a list of them.")
        return several


class Unload(Struct):
    name: Name


class Load(Unload):
    path: Folder
    load_inplace: bool = False


class UnloadAdapter(Unload, rename=_VLLM_NAMES):
    name: Name


class LoadAdapter(Load, rename=_VLLM_NAMES):
    name: Name
    path: Folder


Shape = TypeVar("Shape")


def decode(body: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError as error:
        raise invalid(
            f"The request is not valid: {str(error)[:500].replace('`$.', '`')}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise invalid(f"The body is not valid JSON: {error}.", "Send one object.") from None


def parse(body: bytes, shape: type[Shape]) -> Shape:
    request, fields = decode(body, shape), decode(body, Json)
    for name, harmless in UNSUPPORTED.items():
        if fields.get(name) not in [None, *harmless]:
            detail = f"The built-in engine does not support `{name}`."
            raise HubError(400, "unsupported_parameter", detail, "Leave it out.")
    return request


def sampling_for(
    request: ChatRequest | CompletionRequest, prompt: list[int], limits: Limits, vocabulary: int
) -> Sampling:
    if not prompt:
        raise invalid("The prompt is empty.")
    check_ids("prompt", prompt, vocabulary)
    check_ids("logit_bias", list(request.logit_bias or ()), vocabulary)
    check_ids("stop_token_ids", request.stop_token_ids or [], vocabulary)
    stops = [request.stop] if isinstance(request.stop, str) else request.stop or []
    if isinstance(request, ChatRequest):
        asked = request.max_completion_tokens or request.max_tokens
        default, alternatives = limits.max_tokens, request.top_logprobs
    else:
        asked, default, alternatives = request.max_tokens, COMPLETION_TOKENS, request.logprobs
    check_length(len(prompt), asked, limits.context)
    return Sampling(
        max_tokens=asked or min(default, limits.context - len(prompt)),
        seed=secrets.randbits(64) if request.seed is None else request.seed,
        temperature=1.0 if request.temperature is None else request.temperature,
        top_p=1.0 if request.top_p is None else request.top_p,
        top_k=max(request.top_k or 0, 0),
        frequency_penalty=request.frequency_penalty or 0.0,
        presence_penalty=request.presence_penalty or 0.0,
        logit_bias=request.logit_bias or {},
        stop=tuple(filter(None, stops)),
        stop_ids=frozenset(request.stop_token_ids or ()),
        alternatives=alternatives or 0,
    )


def check_ids(field: str, ids: list[int], vocabulary: int) -> None:
    """On a GPU, one id out of range would leave the whole process unable to compute."""
    if wrong := [each for each in ids if not 0 <= each < vocabulary]:
        detail = f"`{field}` has the token id {str(wrong[0])[:30]}."
        raise invalid(detail, f"This model's ids go from 0 to {vocabulary - 1}.")


def check_length(prompt: int, asked: int | None, context: int) -> None:
    if prompt + (asked or 1) > context:
        detail = (
            f"This model's maximum context length is {context} tokens. "
            f"The prompt has {prompt}, and the reply needs room for {asked or 1}."
        )
        hint = "Shorten the prompt." if prompt >= context else "Shorten it, or lower `max_tokens`."
        raise HubError(400, "context_length_exceeded", detail, hint)
