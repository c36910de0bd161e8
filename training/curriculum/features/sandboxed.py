"""What only a release's own code can tell of a task: its prompt, its state, its tools' source."""

import functools
import uuid
from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from audits.findings import Place
from audits.lab import Lab, Probe, Trial, actions
from episodes.brokering import UNRECORDED
from episodes.runners import Faulted
from episodes.secrecy import discreet
from episodes.shapes import Fault, Json
from rollyard import HubError
from training.curriculum import labs
from training.curriculum.features import digests, syntax
from training.curriculum.features.materials import LONGEST_INSTRUCTION, Check, Material, Tool

MOST_FAILURES_IN_A_ROW = 5
_LOOKING = Probe(ungraded=True, without_models=True)


class _Makeup(Struct):
    source: str = ""
    holding: list[bool] = []


class Visit:
    """A task that fails is noted, and keeps what was known of it."""

    def __init__(self, lab: Lab, split: str, note: Callable[[str], None]) -> None:
        self._lab, self._split, self._note = lab, split, note
        self._failures = 0

    @property
    def has_given_up(self) -> bool:
        return self._failures >= MOST_FAILURES_IN_A_ROW

    async def make(self, indexes: range) -> list[Json]:
        """Raises `HubError` if it seems to make none."""
        lab = self._lab
        try:
            made = await lab.playable.make(lab.variant, self._split, indexes, uuid.uuid4().hex)
        except Faulted as faulted:
            if len(indexes) > 1:
                return [(await self.make(range(index, index + 1)))[0] for index in indexes]
            cause = self._fail(indexes[0], "made", faulted.fault)
            if self.has_given_up or faulted.fault.source != "environment":
                detail = f"{lab.playable.release} could not make its tasks: {cause}"
                raise HubError(500, "tasks_failed", detail) from None
            return [{}]
        self._failures = 0
        return made

    async def open(self, index: int, known: Material, *, prompt: bool, inside: bool) -> Material:
        """With its `prompt` for an instruction, and with what is `inside` the environment."""
        try:
            async with self._lab.open(Place(self._split, index), _LOOKING) as trial:
                if trial.fault:
                    raise Faulted(trial.fault)
                known = replace(known, instruction=_prompt(trial)) if prompt else known
                known = await _looked_into(trial, known) if inside else known
        except Faulted as faulted:
            self._fail(index, "opened", faulted.fault)
            if self.has_given_up:
                self._note("The other tasks are compared by their fields, with no episode opened.")
            return known
        self._lab.trials.clear()
        self._failures = 0
        return known

    def _fail(self, index: int, verb: str, fault: Fault) -> str:
        self._failures += 1
        cause = discreet(fault, self._lab.manifest).detail
        cause = "It needs a model, and none is called for this." if fault == UNRECORDED else cause
        self._note(f"The task {self._split}/{index} could not be {verb}: {cause}")
        return cause


def _prompt(trial: Trial) -> str:
    messages = trial.opening.messages or []
    asked = actions.text_of(message for message in messages if message.role != "system")
    return (asked or trial.prompt)[:LONGEST_INSTRUCTION]


async def _looked_into(trial: Trial, known: Material) -> Material:
    state = await labs.state_of(trial) or {}
    try:
        makeup = msgspec.convert(await trial.inquire("makeup"), _Makeup)
    except msgspec.ValidationError as error:
        raise Faulted(
            Fault("environment", "bad_reset", f"Its reply is malformed: {error}")
        ) from None
    return replace(
        known,
        state=digests.digest(state, known.instruction),
        checks=_with_results(known.checks, makeup.holding),
        tools=_with_sources(tuple(known.tools), makeup.source),
    )


def _with_results(checks: Sequence[Check], holding: list[bool]) -> tuple[Check, ...]:
    """The environment's own come first, before any that the manifest adds."""
    own = (replace(c, holds_at_reset=holds) for c, holds in zip(checks, holding, strict=False))
    return (*own, *checks[len(holding) :])


@functools.lru_cache(maxsize=4)
def _with_sources(tools: tuple[Tool, ...], source: str) -> tuple[Tool, ...]:
    sources = {name: code for name, _, code in syntax.functions(source)}
    return tuple(replace(tool, source=sources.get(tool.name, "")) for tool in tools)
