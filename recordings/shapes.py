"""What an agent asks of the proxy and what it is answered, whichever API it speaks."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from inference.engine.requests import ChatRequest
from inference.shapes import Generation, Json


class Ask(ChatRequest):
    """A chat completion's request, with the fields that vLLM adds."""

    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    min_tokens: Annotated[int, Meta(ge=0, le=2**31)] | None = None
    repetition_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    response_format: Json | None = None
    structured_outputs: Json | None = None
    reasoning_effort: str | None = None
    include_reasoning: bool = True
    # Renders this one's earlier turns afresh, whatever the recording does.
    history: Literal["template"] | None = None
    # It is refused if the model has been given other weights than these.
    served_as: str | None = None
    # The last message is the beginning of the reply.
    continue_final_message: bool | None = None

    # These cannot be honoured, and to ignore them would change the result unnoticed.
    functions: list[Any] | None = None
    audio: Json | None = None
    web_search_options: Json | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "functions", "audio", "web_search_options":
            if getattr(self, name):
                raise ValueError(f"`{name}` cannot be recorded")
        last = self.messages[-1]
        if self.continue_final_message and (len(self.messages) < 2 or last.role != "assistant"):
            raise ValueError("`continue_final_message` needs an assistant's message after another")
        if self.continue_final_message and (last.tool_calls or last.reasoning_content):
            raise ValueError("`continue_final_message` goes on from text alone")
        if self.reasoning_effort:
            effort = {"reasoning_effort": self.reasoning_effort}
            thinks = {"enable_thinking": self.reasoning_effort != "none"}
            self.chat_template_kwargs = effort | thinks | (self.chat_template_kwargs or {})

    @property
    def free_form(self) -> list[Any]:
        """The parts that may be any JSON, and that are hashed, rendered or exported."""
        calls = [call for message in self.messages for call in message.tool_calls or ()]
        return [
            *(self.response_format, self.structured_outputs, self.chat_template_kwargs),
            *(tool.function.parameters for tool in self.tools or ()),
            *(call.function.arguments for call in calls),
        ]


class Choice(NamedTuple):
    # Its call's number in the recording.
    number: int
    content: str
    reasoning: str
    # In OpenAI's form.
    calls: list[Json]
    # The one of the request's stop strings that ended it.
    stopped_by: str | None
    generation: Generation
    # Each token's text, if log-probabilities were asked for.
    spellings: list[str]

    @property
    def was_cut_short(self) -> bool:
        return self.generation.finish_reason == "length"


class Answer(NamedTuple):
    id: str
    model: str
    prompt: list[int]
    choices: list[Choice]
