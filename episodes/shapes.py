"""The vocabulary of an episode: what the agent does, what it sees, and what can go wrong."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from environments.variants import Tools
from inference.shapes import Usage

Json = dict[str, Any]
ModelName = Annotated[str, Meta(max_length=200, pattern=r"^[^\x00]*\Z")]


class TextBlock(Struct, tag="text"):
    text: str
    detail: Json | None = None


class ImageBlock(Struct, tag="image"):
    data: str
    mimeType: str
    detail: Json | None = None


class ReasoningBlock(Struct, tag="reasoning"):
    text: str
    signature: str | None = None
    detail: Json | None = None


class ToolCallBlock(Struct, tag="tool_call"):
    id: str
    name: str
    input: Json
    detail: Json | None = None


class ToolResultBlock(Struct, tag="tool_result"):
    tool_call_id: str
    blocks: list[TextBlock | ImageBlock]
    is_error: bool = False
    detail: Json | None = None


Block = TextBlock | ImageBlock | ReasoningBlock | ToolCallBlock | ToolResultBlock


class Message(Struct, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    blocks: list[Block]
    detail: Json | None = None
    # The rest describe the answer to a call.
    call_id: str | None = None
    metadata: Json | None = None
    reward: float | None = None
    finished: bool = False
    # Why the call was not run. This is the agent's own mistake, not a fault.
    error: str | None = None


class Call(Struct, forbid_unknown_fields=True, omit_defaults=True):
    tool: Annotated[str, Meta(max_length=1000)]
    input: Json
    id: str | None = None
    # What the model wrote for `input`, where that was no JSON object. The call is not run.
    unparsed: str | None = None
    # For a tool of the harness's own, which has answered it. The call is not run.
    answer: str | None = None

    @property
    def runs(self) -> bool:
        return self.unparsed is None and self.answer is None


class Aside(Struct, forbid_unknown_fields=True):
    """A model call that made no step, such as a summary of earlier turns."""

    purpose: Annotated[str, Meta(max_length=100)]
    text: str
    usage: Usage


class Turn(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a harness tells of the model call behind an action. No tool is given it."""

    usage: Usage
    reasoning: str = ""
    finish_reason: Annotated[str, Meta(max_length=100)] = ""
    asides: list[Aside] = []


class Action(Struct, omit_defaults=True):
    """A model's turn."""

    text: str | None
    calls: list[Call]
    turn: Turn | None = None


FaultSource = Literal["environment", "verifier", "sandbox", "model", "hub", "client"]
FaultKind = Literal["exception", "timeout", "crash", "bad_reset", "bad_transition", "bad_reward"]


class Fault(Struct):
    source: FaultSource
    kind: FaultKind
    detail: str
    provoked: bool = False
    traceback: str = ""

    def __str__(self) -> str:
        return f"The episode failed ({self.source}, {self.kind}): {self.detail}"


class Task(Struct):
    """A problem to play. One that the release does not have is custom, with no split or index."""

    spec: Json | None  # None until the episode's own process has made it.
    split: str = ""
    index: int | None = None
    # A client sent the spec, so the environment gets that JSON and not its author's own object.
    handed_back: bool = False


class Injection(Struct, omit_defaults=True):
    """Trouble that the hub made for one call: an error in its place, or a wait before it."""

    call: int  # Its place among the action's calls.
    kind: Literal["error", "delay"]
    seconds: float = 0


class ModelCall(Struct, omit_defaults=True):
    """One that the environment made through the hub. It has a reply or a fault."""

    model: str
    request: Json
    reply: Json | None = None
    text: str = ""  # Of the reply.
    usage: Usage | None = None
    fault: Fault | None = None


class Transition(Struct):
    """One step, as it is stored and acknowledged."""

    seq: int
    action: Action
    messages: list[Message]
    tools: Tools | None
    reward: float | None
    status: str
    injected: list[Injection] = []
    model_calls: list[ModelCall] = []

    @property
    def following(self) -> list[Message]:
        """What the environment said once it had answered each call, or the text."""
        return self.messages[max(1, len(self.action.calls)) :]

    @property
    def blocks(self) -> list[Block]:
        """For the doors whose steps have one answer."""
        return [block for message in self.messages for block in message.blocks]

    @property
    def metadata(self) -> Json | None:
        given = [each.metadata for each in self.messages if each.metadata is not None]
        return {key: value for each in given for key, value in each.items()} if given else None
