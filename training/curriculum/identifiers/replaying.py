"""Find out by replay whether an episode's reward rests on a suspect call."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from audits.findings import Place
from audits.lab import Lab, Probe, Trial
from environments.models import Release
from episodes.models import Episode
from episodes.runners import Faulted
from episodes.shapes import Json
from training.curriculum import labs
from training.curriculum.identifiers import entities, moves, suspects
from training.curriculum.identifiers.entities import Entities
from training.curriculum.identifiers.suspects import Effect, Move, Suspect

TOLERANCE = 1e-4


class Abstain(Exception):
    """The filter cannot tell. The message says why."""


class Proof(NamedTuple):
    suspect: Suspect
    move: Move
    # How many with its id were dropped.
    calls: int
    reward: float
    without: float

    def __str__(self) -> str:
        id = repr(self.suspect.id[:60])
        did = {
            "guess": f"was passed the id {id}, which the agent had not been shown",
            "duplicate": f"made a second record of an existing name, under the id {id}",
        }[self.suspect.kind]
        calls = "that call" if self.calls == 1 else f"the {self.calls} calls that did so"
        fall = f"Without {calls}, the reward falls from {self.reward:g} to {self.without:g}."
        return f"In step {self.move.step}, `{self.move.tool[:60]}` {did}. {fall}"


class Opening(NamedTuple):
    prompt: str
    entities: Entities


class Replay(NamedTuple):
    effects: list[Effect]
    reward: float


def objection(release: Release) -> str | None:
    """Why it abstains on every episode of the release."""
    if release.manifest.verifier.judges or release.manifest.harness.models:
        return "A model judges its episodes, or has a part in them."
    return labs.objection(release)


class Inquiry:
    """Into the episodes of one task."""

    def __init__(self, lab: Lab, place: Place) -> None:
        self._lab, self._place = lab, place
        self._openings: dict[int, Opening] = {}
        # What the environment did wrong, which blocks nothing.
        self.faults: list[str] = []

    async def examine(self, episode: Episode, played: Sequence[Move]) -> Proof | None:
        """Raises `Abstain`, or `Faulted` for what is no fault of the release's."""
        if episode.world_id or episode.config.get("secrets") or episode.config.get("variables"):
            raise Abstain("An episode had a world, or its player's secrets.")
        self._lab.successes[self._place] = episode  # For its seed.
        if episode.seed not in self._openings:
            self._openings[episode.seed] = await self._opening()
        opening = self._openings[episode.seed]
        if not suspects.deserves_replay(*opening, played):
            return None
        first = await self._replay(played)
        if episode.reward is None or abs(first.reward - episode.reward) > TOLERANCE:
            raise Abstain("A replay did not earn the same reward.")
        found = list(suspects.find(*opening, played, first.effects))
        self.faults += [_look_alike(each, played) for each in found if each.kind == "look-alike"]
        return await self._first_that_pays(suspects.to_drop(found), played, first)

    async def _first_that_pays(
        self, trials: Iterable[list[Suspect]], played: Sequence[Move], first: Replay
    ) -> Proof | None:
        doubt = None
        for found in trials:
            dropped = suspects.dropped_with({each.move for each in found}, played, first.effects)
            try:
                reward = (await self._replay(played, dropped, first)).reward
            except Abstain as abstention:
                doubt = abstention
                continue
            if reward < first.reward - TOLERANCE:
                return Proof(found[0], played[found[0].move], len(found), first.reward, reward)
        if doubt:
            raise doubt
        return None

    async def _opening(self) -> Opening:
        async with self._lab.open(self._place, Probe(ungraded=True)) as trial:
            found = entities.find(await _state(trial))
        if not found:
            raise Abstain("Its attributes hold no map of records by their ids.")
        # A tool's description or schema may name ids too.
        return Opening(f"{trial.prompt}\n{msgspec.json.encode(trial.tools).decode()}", found)

    async def _replay(
        self, played: Sequence[Move], dropped: Collection[int] = (), first: Replay | None = None
    ) -> Replay:
        """A call a step, so that the state can be read after each."""
        effects = [Effect()] * len(played)
        # Where ids are counted or drawn, a dropped call shifts those that later calls create.
        shifted: dict[str, str] = {}
        async with self._lab.open(self._place) as trial:
            trial.record.config["max_steps"] = len(played) + 1
            state = await _state(trial)
            for at, move in enumerate(played):
                if at in dropped or not trial.is_running:
                    continue
                arguments = entities.with_ids(move.input, shifted)
                await trial.step(moves.action(dataclasses.replace(move, input=arguments)))
                before, state = state, await _state(trial)
                effects[at] = Effect.between(before, state)
                if first:
                    shifted |= _shifts(first.effects[at].created, effects[at].created)
        if trial.reward is None:
            raise Abstain("A replay ended with no reward.")
        return Replay(effects, trial.reward)


async def _state(trial: Trial) -> Json:
    if trial.fault:
        raise Abstain("The environment failed in a replay.")
    try:
        state = await labs.state_of(trial)
    except Faulted as faulted:
        if faulted.fault.source != "environment":
            raise
        state = None
    if state is None:
        raise Abstain("Its state is too large, or cannot be read.")
    return state


def _shifts(then: Entities, now: Entities) -> dict[str, str]:
    if [key.collection for key in then] != [key.collection for key in now]:
        return {}
    return {old.id: new.id for old, new in zip(then, now, strict=True)}


def _look_alike(suspect: Suspect, played: Sequence[Move]) -> str:
    tool, id = played[suspect.move].tool[:60], suspect.id[:60]
    return f"`{tool}` made the id {id!r}, which differs from another only by case or separators."
