"""What the client sends and gets back. Fields that a newer hub adds are ignored."""

from collections import abc
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from msgspec import Struct

__all__ = [
    "Action",
    "Aside",
    "Batch",
    "BatchPhase",
    "Call",
    "ChosenTask",
    "Config",
    "CurriculumOptions",
    "CurriculumRecord",
    "Difference",
    "Fault",
    "GroupRecord",
    "HostedTasks",
    "Message",
    "OutsideTask",
    "Phase",
    "Receipt",
    "Record",
    "RecordingOptions",
    "Replay",
    "ReportedGroup",
    "Rewards",
    "Sampling",
    "Score",
    "Sequence",
    "StartOptions",
    "Step",
    "Task",
    "TerminalTool",
    "Tool",
    "Turn",
    "Usage",
]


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


class Sampling(TypedDict, total=False):
    """What holds whatever a recorded agent asks for. `max_tokens` is a ceiling."""

    temperature: float
    top_p: float
    top_k: int
    max_tokens: int


class RecordingOptions(TypedDict, total=False):
    # The id of a running episode, whose reward and advantage its sequences will carry.
    episode: str | None
    history: Literal["sampled", "template"]
    sampling: Sampling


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


class Record(Struct, frozen=True, kw_only=True):
    """An episode, as the hub has stored it."""

    id: str
    environment: str
    version: str
    variant: str
    split: str | None
    index: int | None
    seed: int
    config: dict[str, Any]
    model: str | None
    custom: bool
    held_out: bool
    group: str | None
    parent: str | None
    branched_at: int | None
    world: dict[str, Any] | None = None
    rebuilds: int
    status: str
    reward: float | None
    success: bool | None
    fault: Fault | None
    fault_recurrence: str | None
    steps: int
    page: str
    created_at: datetime
    ended_at: datetime | None
    # Since then the hub has only this summary, and reading its steps raises a 410.
    expired_at: datetime | None = None
    # Why it is not to be trained on: "flagged", "flagged_task" or "failed". Closing never says.
    quarantine: str | None = None


class Score(Struct, frozen=True):
    verifier: str
    verifier_version: str
    reward: float | None
    success: bool | None
    # Each has a `name`, a `kind` and a `reward`, and may have `parts` of its own.
    components: list[dict[str, Any]] | None
    # Only one that was added later has this. It is no part of the episode's reward.
    rescored_at: datetime | None = None
    # The components' reasoning is for the environment's writers, and is left out.
    redacted: bool = False


class Rewards(Struct, frozen=True):
    """An episode's reward, and its parts. Without a reward there are none to add up."""

    status: str
    reward: float | None
    success: bool | None
    fault: Fault | None
    # How the steps' rewards make the episode's: "sum" or "last".
    total: str
    by_step: list[float | None] | None
    scores: list[Score]
    # Since then `by_step` is None. The reward and the scores stand.
    expired_at: datetime | None = None


class GroupRecord(Struct, frozen=True):
    """How a group's episodes compare. The lists are in the order that they were started."""

    id: str
    status: str
    episodes: list[Record]
    rewards: list[float | None]
    advantages: list[float | None]
    mean: float | None
    variance: float | None
    page: str
    # Those of an ORS class's `score_group`, or why it gave none.
    group_scores: list[float | None] | None = None
    group_scores_fault: Fault | None = None
    # How many episodes are in none of the figures, by their `quarantine`.
    left_out: dict[str, int] = {}


class Difference(Struct, frozen=True):
    # None is the opening.
    seq: int | None
    field: str
    recorded: Any
    replayed: Any


class Replay(Struct, frozen=True):
    matches: bool
    steps: int
    difference: Difference | None
    # A source of chance that the environment used, and that no seed reaches.
    unseeded: str | None = None


class Sequence(Struct, frozen=True, kw_only=True):
    """Tokens exactly as a model read and wrote them, with what their episode earned."""

    recording: str
    sequence: int
    model: str
    tokenizer_sha256: str
    template_sha256: str
    # These three have one length. The mask is 1 on the sampled tokens that this one trains.
    token_ids: list[int]
    loss_mask: list[int]
    logprobs: list[float]
    # Each has a `start`, an `end` and a `version`.
    weight_versions: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    fork: dict[str, Any] | None
    images: list[dict[str, Any]] = []
    # Without an episode the rest are None.
    episode: str | None
    group: str | None
    environment: str | None
    version: str | None
    variant: str | None
    split: str | None
    index: int | None
    status: str | None
    held_out: bool
    reward: float | None
    advantage: float | None
    # Why it is not to be trained on: "flagged", "flagged_task", "failed", "pending" or "held_out".
    left_out: str | None


class HostedTasks(TypedDict):
    """Some of an environment's tasks. Its name alone means all of its training splits."""

    environment: str
    variant: NotRequired[str]
    split: NotRequired[str]
    limit: NotRequired[int]


class OutsideTask(TypedDict):
    """A task that runs elsewhere. Its vectors, if it has any, are used in place of its text."""

    id: str
    environment: str
    text: NotRequired[str]
    concrete: NotRequired[abc.Sequence[float]]
    abstract: NotRequired[abc.Sequence[float]]


class Phase(TypedDict, total=False):
    name: str
    environments: abc.Sequence[str]
    weights: dict[str, float]
    config: Config
    harness: dict[str, Any]
    # It ends with whichever of these two comes first. The rate is over `window` steps.
    steps: int
    success_rate: float
    window: int


class CurriculumOptions(TypedDict, total=False):
    environments: abc.Sequence[str | HostedTasks]
    tasks: abc.Sequence[OutsideTask]
    # Of outside tasks' rewards: one for all, or one for each environment.
    ranges: tuple[float, float] | dict[str, tuple[float, float]]
    strategy: str
    seed: int
    phases: abc.Sequence[Phase]
    model: str
    name: str
    owner: str


class CurriculumRecord(Struct, frozen=True):
    id: str
    name: str
    owner: str
    status: str
    error: str | None
    strategy: str
    seed: int
    batch_size: int
    hosted: bool
    task_count: int
    environment_count: int
    # How many batches it has given, which is also the next step.
    steps: int
    # Each as it was given, with its `first_step` once it has begun.
    phases: list[dict[str, Any]]
    created_at: datetime


class ChosenTask(Struct, frozen=True):
    id: str
    environment: str
    step: int
    # Why it was chosen, and what that rested on.
    reason: str
    figures: dict[str, float | None] = {}
    # Only a hosted task has these.
    version: str | None = None
    variant: str | None = None
    split: str | None = None
    index: int | None = None
    config: dict[str, Any] | None = None


class BatchPhase(Struct, frozen=True):
    index: int
    name: str
    first_step: int


class Batch(Struct, frozen=True):
    step: int
    tasks: list[ChosenTask]
    phase: BatchPhase | None
    # The phase's. The hub applies `config` to its own episodes, and `harness` is for the trainer.
    config: dict[str, Any]
    harness: dict[str, Any]
    # The quotas that gave way to fill it.
    relaxed: list[str]


class ReportedGroup(TypedDict):
    task: str
    # Without them, `id` is that of a group which was played on the hub.
    rewards: NotRequired[abc.Sequence[float | None]]
    # It tells several groups of one task and step apart.
    id: NotRequired[str]


class Receipt(Struct, frozen=True):
    accepted: int
    repeated: int
