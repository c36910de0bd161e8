"""Random play, and what it shows of an environment."""

import dataclasses
import inspect
import random
from typing import Any, NamedTuple

from ..formats.frameworks.gymnasium import events, guides
from ..formats.frameworks.gymnasium.bonuses import Step
from ..formats.frameworks.gymnasium.minigrid import MiniGrid
from ..wire import Json
from . import spaces
from .arenas import Arena, Episode, Lane

# It goes on until it has both, or has reached either of the limits.
ENOUGH_EPISODES, ENOUGH_STEPS = 12, 2_000
MOST_EPISODES, MOST_STEPS = 200, 8_000
LONGEST_EPISODE = 2_000
LONGEST_TEXT = 8_000
MOST_FIELDS = 200

_GRID_VIEW = (
    "A dict. `image` is the agent's view, an array of shape {shape}, by column and row. The agent "
    "is in the middle of its last row and faces row 0. A cell is (object, colour, state). Objects: "
    "0 unseen, 1 empty, 2 wall, 3 floor, 4 door, 5 key, 6 ball, 7 box, 8 goal, 9 lava. States: 0 "
    "open, 1 closed, 2 locked. `direction` is 0 east, 1 south, 2 west or 3 north. `mission` is "
    "text."
)


class Walk(NamedTuple):
    episode: Episode
    steps: list[Step]


class Survey:
    """The same for every probe of a release."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.lane = Lane(
            dataclasses.replace(arena, max_steps=min(arena.max_steps, LONGEST_EPISODE))
        )
        spaces.require_fit(self.lane)
        self.walks = _walk(self.lane)
        self.steps = [step for walk in self.walks for step in walk.steps]
        self.fields = {key: value for step in self.steps for key, value in step.info.items()}
        self.is_dense = sum(step.env_reward != 0 for step in self.steps) > len(self.steps) / 2

    def description(self) -> Json:
        guide, most = self.lane.guide, self.arena.max_steps
        has_success = any(walk.episode.success is not None for walk in self.walks)
        return {
            "id": self.lane.env.spec.id,
            "rules": self._rules()[:LONGEST_TEXT],
            "observation": self._observation()[:LONGEST_TEXT],
            "action": self._action()[:LONGEST_TEXT],
            "info": {str(key): self._field(key) for key in list(self.fields)[:MOST_FIELDS]},
            "step_limit": min(guide.step_limit() or most, most),
            "has_success": has_success or any(map(self.may_have, ("is_success", "success"))),
            "is_dense": self.is_dense,
        }

    def may_have(self, field: str) -> bool:
        """Random play misses a field that comes only with success, so the source is asked too."""
        if field in self.fields:
            return True
        if events.is_minigrid(core := self.lane.env.unwrapped):
            return False
        if field == "event_text" and self.arena.hide_event_text:
            return False
        try:
            source = inspect.getsource(type(core))
        except (OSError, TypeError):
            return False
        return f'"{field}"' in source or f"'{field}'" in source

    def _rules(self) -> str:
        """The hub's own rules are about the words that players see. A function sees the numbers."""
        guide = self.lane.guide
        if not isinstance(guide, MiniGrid):
            return guides.Guide.rules(guide)
        wanted = ("## Description", "## Rewards", "## Termination")
        about = [text for title, text in guides.sections(guide.core) if title in wanted]
        return "\n\n".join([f"A grid world. A mission: {self.steps[0].obs['mission']}.", *about])

    def _observation(self) -> str:
        space = self.lane.env.observation_space
        if isinstance(self.lane.guide, MiniGrid):
            return _GRID_VIEW.format(shape=space["image"].shape)
        return f"{_kind(self.steps[0].obs)} in {space}."

    def _action(self) -> str:
        space = self.lane.env.action_space
        if not (names := self.lane.guide.action_names()):
            return f"{_kind(self.steps[0].action)} in {space}."
        numbered = (f"{number} {name}" for number, name in enumerate(names, int(space.start)))
        return f"An int: {', '.join(numbered)}."

    def _field(self, key: str) -> str:
        """Never by its value, which may be privileged."""
        if key in events.FIELDS and events.is_minigrid(self.lane.env.unwrapped):
            return events.FIELDS[key]
        is_always_there = all(key in step.info for step in self.steps)
        return f"{_kind(self.fields[key])}{'' if is_always_there else ', on some steps only'}."


def _walk(lane: Lane) -> list[Walk]:
    walks: list[Walk] = []
    chance, taken, space = random.Random("survey"), 0, lane.env.action_space
    space.seed(0)
    while len(walks) < MOST_EPISODES and taken < MOST_STEPS:
        lane.reset(len(walks), chance)
        walks.append(walk := Walk(lane.episode, []))
        while not lane.episode.is_over:
            action = space.sample()
            walk.steps.append(lane.step(action if action.shape else action.item()))
        taken += len(walk.steps)
        if len(walks) >= ENOUGH_EPISODES and taken >= ENOUGH_STEPS:
            break
    return walks


def _kind(value: Any) -> str:
    if shape := getattr(value, "shape", None):
        return f"An array of shape {shape}"
    name = type(value.item() if hasattr(value, "dtype") else value).__name__
    return f"{'An' if name[0] in 'aeiou' else 'A'} {name}"
