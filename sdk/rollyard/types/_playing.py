"""Starting an episode and taking its steps."""

from typing import Any, NotRequired, TypedDict

from msgspec import Struct


class Config(TypedDict, total=False):
    """An episode's own limits and injected trouble, over its release's defaults."""

    max_steps: int
    max_context_tokens: int
    step_timeout: float
    idle_timeout: float
    tool_error_rate: float
    tool_delay_rate: float
    tool_delay_seconds: float
    difficulty: int | dict[str, int]


class StartOptions(TypedDict, total=False):
    variant: str | None
    seed: int | None
    config: Config
    world: str
    secrets: dict[str, str]
    model: str
    # A UUID. A start that is repeated with the same one makes nothing new.
    id: str


class Call(TypedDict):
    tool: str
    input: dict[str, Any]
    id: NotRequired[str | None]
    # With either of these the call is recorded and answered, but not run: what the model wrote
    # where that was no JSON object, and the answer of a tool that is the harness's own.
    unparsed: NotRequired[str | None]
    answer: NotRequired[str | None]


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    cost: NotRequired[float | None]  # In dollars.


class Aside(TypedDict):
    """A model call that made no step, such as a summary of earlier turns."""

    purpose: str
    text: str
    usage: Usage


class Turn(TypedDict):
    """The model call behind an action. It is stored with the step, and no tool is given it."""

    usage: Usage
    reasoning: NotRequired[str]
    finish_reason: NotRequired[str]
    asides: NotRequired[list[Aside]]


class Action(Struct, frozen=True):
    """A model's turn."""

    text: str | None
    calls: list[Call]
    turn: Turn | None = None


class Task(Struct, frozen=True):
    split: str
    index: int
    task: dict[str, Any]
    # Its episodes are in quarantine, so a group of them has no advantages.
    flagged: bool = False


class Tool(Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any] | None


class TerminalTool(Struct, frozen=True):
    """The tool that gets a turn with text and no calls."""

    name: str
    arg: str | None = None
    description: str = ""


class Message(Struct, frozen=True):
    role: str
    blocks: list[dict[str, Any]]
    detail: dict[str, Any] | None = None
    # The rest describe the answer to a call.
    call_id: str | None = None
    metadata: dict[str, Any] | None = None
    reward: float | None = None
    finished: bool = False
    # Why the call was not run. That is no fault, and the episode goes on.
    error: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "text")


class Fault(Struct, frozen=True):
    source: str
    kind: str
    detail: str
    provoked: bool = False
    traceback: str = ""


class Step(Struct, frozen=True):
    seq: int
    action: Action
    messages: list[Message]
    # The episode's, as of this step.
    status: str
    reward: float | None = None
    fault: Fault | None = None
    # None unless they changed.
    tools: list[Tool] | None = None
    # Only a trajectory has these.
    seconds: float | None = None
    injected: list[dict[str, Any]] = []
    # Those that the environment made. Only its writers get them.
    model_calls: list[dict[str, Any]] | None = None

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)
