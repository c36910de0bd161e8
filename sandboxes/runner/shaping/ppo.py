"""Proximal policy optimisation (Schulman et al., 2017), with a separate actor and critic."""

import importlib
import itertools
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..formats.frameworks.gymnasium.bonuses import Step
from ..wire import Json
from . import arenas, spaces
from .arenas import Arena, Episode, Lane
from .networks import Adam, Network
from .payers import Payer

np: Any = importlib.import_module("numpy")

LANES, HORIZON = 16, 64
EPOCHS, MINIBATCH = 4, 256
RATE, LONGEST_GRADIENT = 1e-3, 0.5
GAMMA, LAMBDA, CLIP = 0.99, 0.95, 0.2
ENTROPY, VALUE = 0.01, 0.5
# Advantages are divided by their deviation. With no floor, a bonus of any size would be as loud.
LEAST_DEVIATION = 0.3


class Rollout(NamedTuple):
    """Each has one entry for each step, by time and then by lane."""

    inputs: Any
    drawn: Any
    steps: list[Step]
    episodes: list[Episode]
    ended: list[Episode]


class Learner:
    def __init__(self, arena: Arena, payer: Payer, seed: int, *, is_dense: bool) -> None:
        self.payer, self.steps = payer, 0
        self.chance, self.tasks = np.random.default_rng(seed), random.Random(f"tasks {seed}")
        self.numbers = itertools.count()
        self.lanes = [Lane(arena) for _ in range(LANES)]
        for lane in self.lanes:
            lane.reset(next(self.numbers), self.tasks)
        self.senses = spaces.Senses(self.lanes[0])
        self.policy = policy = spaces.policy_for(self.lanes[0].env.action_space)
        self.actor = Network(self.senses.size, policy.size, 0.01, self.chance, policy.spreads)
        self.critic = Network(self.senses.size, 1, 1, self.chance)
        self.optimiser = Adam([self.actor, self.critic], RATE, LONGEST_GRADIENT)
        # A sparse task's rewards stay as they are, since their size is what a probe is to judge.
        self.scaler = Scaler() if is_dense else None

    def train(self, episodes: int) -> Iterator[Json]:
        """After each rollout, the episodes that ended in it."""
        while episodes > 0:
            rollout = self._play()
            rewards = self._pay(rollout)
            self._update(rollout, rewards)
            yield arenas.columns(rollout.ended[:episodes])
            episodes -= len(rollout.ended)

    def draw(self, inputs: Any) -> Any:
        return self.policy.draw(self.actor(inputs), self.actor.extra, self.chance)

    def _play(self) -> Rollout:
        inputs, drawn, steps, episodes, ended = [], [], [], [], []
        for _ in range(HORIZON):
            inputs.append(self.senses.read([lane.observation for lane in self.lanes], learn=True))
            drawn.append(self.draw(inputs[-1]))
            for lane, action in zip(self.lanes, self.policy.actions(drawn[-1]), strict=True):
                steps.append(lane.step(action))
                episodes.append(lane.episode)
                if lane.episode.is_over:
                    ended.append(lane.episode)
                    lane.reset(next(self.numbers), self.tasks)
        self.steps += len(steps)
        return Rollout(np.concatenate(inputs), np.concatenate(drawn), steps, episodes, ended)

    def _pay(self, rollout: Rollout) -> Any:
        played = list(zip(rollout.episodes, rollout.steps, strict=True))
        bonuses = self.payer.pay([(episode.number, step) for episode, step in played])
        self.payer.forget([episode.number for episode in rollout.ended])
        rewards = []
        for (episode, step), bonus in zip(played, bonuses, strict=True):
            rewards.append(step.env_reward + bonus)
            episode.shaped += rewards[-1]
        return np.array(rewards).reshape(HORIZON, LANES)

    def _update(self, rollout: Rollout, rewards: Any) -> None:
        inputs, drawn = rollout.inputs, rollout.drawn
        values = self.critic(inputs).reshape(HORIZON, LANES)
        gains = self._advantages(rollout.steps, rewards, values)
        targets, gains = (gains + values).ravel(), gains.ravel()
        before = self.policy.log_chance(self.actor(inputs), self.actor.extra, drawn)
        for _ in range(EPOCHS):
            for some in self.chance.permutation(len(inputs)).reshape(-1, MINIBATCH):
                self.set_gradients(
                    *(each[some] for each in (inputs, drawn, before, gains, targets))
                )
                self.optimiser.step()

    def _advantages(self, steps: list[Step], rewards: Any, values: Any) -> Any:
        goes_on = np.array([not (step.terminated or step.truncated) for step in steps])
        goes_on = goes_on.reshape(HORIZON, LANES)
        rewards = self.scaler.scaled(rewards, goes_on) if self.scaler else rewards
        # An episode that only ran out of time is worth what would have followed.
        if cut := [at for at, step in enumerate(steps) if step.truncated and not step.terminated]:
            rewards.flat[cut] += GAMMA * self._values([steps[at].obs for at in cut])
        later = np.vstack([values[1:], self._values([lane.observation for lane in self.lanes])])
        gains = rewards + GAMMA * later * goes_on - values
        for at in reversed(range(HORIZON - 1)):
            gains[at] += GAMMA * LAMBDA * goes_on[at] * gains[at + 1]
        return gains.astype("f4")

    def _values(self, observations: list[Any]) -> Any:
        return self.critic(self.senses.read(observations))[:, 0]

    def set_gradients(self, inputs: Any, drawn: Any, before: Any, gains: Any, targets: Any) -> None:
        """Of the clipped loss, less the entropy, plus half the critic's squared error."""
        gains = (gains - gains.mean()) / max(gains.std(), LEAST_DEVIATION)
        outputs, spread = self.actor(inputs), self.actor.extra
        ratios = np.exp(self.policy.log_chance(outputs, spread, drawn) - before)
        is_free = np.where(gains > 0, ratios < 1 + CLIP, ratios > 1 - CLIP)
        weights = gains * ratios * is_free / len(gains)
        by_outputs, by_spread = self.policy.slopes(outputs, spread, drawn, weights, ENTROPY)
        self.actor.backward(-by_outputs)
        self.actor.extra_slope[:] = -by_spread
        self.critic.backward(2 * VALUE / len(gains) * (self.critic(inputs) - targets[:, None]))


class Scaler:
    """Divides rewards by the deviation of the discounted return, whatever their units."""

    def __init__(self) -> None:
        self.returns, self.moments = np.zeros(LANES), spaces.Moments(1)

    def scaled(self, rewards: Any, goes_on: Any) -> Any:
        seen = np.empty_like(rewards)
        for at in range(HORIZON):
            seen[at] = GAMMA * self.returns + rewards[at]
            self.returns = seen[at] * goes_on[at]
        self.moments.add(seen.reshape(-1, 1))
        return (rewards / self.moments.deviation).clip(-spaces.FARTHEST, spaces.FARTHEST)
