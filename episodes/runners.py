"""Ask an episode's process for something, and turn every way that can fail into a fault."""

import signal
from typing import Annotated, Literal

import msgspec
from django.conf import settings
from msgspec import Meta, Struct

from environments.variants import Tools
from episodes.secrecy import Secrecy
from episodes.shapes import Action, Fault, FaultKind, Json, Message, ModelCall
from rollyard import HubError
from sandboxes.channels import ChannelError, Garbled, TimedOut
from sandboxes.forks import Exit, Fork
from sandboxes.runner.wire import COULD_NOT_START

NOT_MADE = "The episode's sandbox could not be made."
OUT_OF_MEMORY = "The episode ran out of memory"


class Faulted(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__(str(fault))
        self.fault = fault


class Loss(Fault):
    """The sandbox went away, through nothing that the episode is known to have done."""


class _ReportedFault(Struct):
    kind: FaultKind
    detail: Annotated[str, Meta(max_length=2_000)]
    traceback: Annotated[str, Meta(max_length=20_000)] = ""
    source: Literal["environment", "verifier"] = "environment"


class GroupScore(Struct):
    reward: float
    metadata: Json | None = None


class Unstored(Struct):
    action: Action
    resume_token: str
    reply: str
    model_calls: list[ModelCall] = []


class Errand(Struct):
    """What a process wants of its gateway before it can reply."""

    number: int
    kind: Literal["open", "use", "close", "model", "give_up"]
    slot: Annotated[int, Meta(ge=0)] = 0
    request: Json = {}


class Reply(Struct):
    messages: list[Message] = []
    tools: Tools | None = None
    tasks: list[Json] = []
    scores: list[GroupScore] = []
    unstored: Unstored | None = None
    secrecy: Secrecy | None = None
    on_trial: bool = False
    unseeded: Annotated[str, Meta(max_length=100)] | None = None
    piece: bytes = b""  # Of a world.
    errand: Errand | None = None
    answer: Json = {}  # To an errand, from a sandbox for commands.
    refusal: str | None = None
    fault: _ReportedFault | None = None


_decoder = msgspec.json.Decoder(Reply)


async def ask(fork: Fork, request: Json, seconds: float) -> Reply:
    try:
        payload = await fork.channel.ask(request, seconds)
    except ChannelError:
        raise Faulted(await why_lost(fork)) from None
    is_step = request.get("during", request["op"]) == "step"
    return read(payload, "bad_transition" if is_step else "bad_reset")


def read(payload: bytes | str, malformed: FaultKind) -> Reply:
    try:
        reply = _decoder.decode(payload)
    except (ValueError, RecursionError) as error:
        detail = f"The output is malformed: {str(error)[:500]}"
        raise Faulted(Fault("environment", malformed, detail)) from None
    if fault := reply.fault:
        raise Faulted(Fault(fault.source, fault.kind, fault.detail, traceback=fault.traceback))
    if reply.refusal is not None:
        hint = "Correct that, and start another episode."
        raise HubError(400, "refused", reply.refusal[:2_000], hint)
    return reply


async def why_lost(fork: Fork) -> Fault:
    error = fork.channel.error
    if isinstance(error, TimedOut):
        return Fault("environment", "timeout", str(error))
    if isinstance(error, Garbled):
        return Fault("environment", "bad_transition", str(error))
    return _crash(await fork.cause_of_death())


def _crash(end: Exit) -> Fault:
    if end.out_of_memory:
        detail = f"{OUT_OF_MEMORY}: its limit is {settings.EPISODE_MEMORY_MB} MB."
        return Fault("sandbox", "crash", detail)
    if end.code is None:
        return Loss("sandbox", "crash", "The episode's sandbox was lost.")
    if end.code == COULD_NOT_START:
        return Fault("sandbox", "crash", NOT_MADE)
    if end.code == -signal.SIGKILL:
        return Loss("sandbox", "crash", "The episode's process was killed (SIGKILL).")
    if -end.code in signal.valid_signals():
        how = f"died of signal {-end.code} ({signal.strsignal(-end.code)})"
    else:
        how = f"exited with status {end.code}"
    return Fault("environment", "crash", f"The episode's process {how}.")
