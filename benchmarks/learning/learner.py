"""An item-response model that learns by policy gradient, with advantages normalised in each group.

A task is a few goals, and each goal draws on one of the skills that all tasks share. Variance is
not taken to be progress: a task that a coin scores has plenty, and teaches nothing.
The order of the random draws is part of the benchmark. Changing it changes every figure.
"""

import numpy as np
from scipy.special import expit

from benchmarks.learning.worlds import World
from training.curriculum.scheduling.shapes import Floats, Indexes, Mask

SKILLS, GOALS = 24, 6
HELD_OUT_ENVIRONMENTS, HELD_OUT_EACH = 20, 25


def unit(*parts: Floats) -> Floats:
    rows = np.column_stack(parts)
    scaled: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled


class Learner:
    """The first `size` tasks can be trained on. The rest are of environments that are held out."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.rng = world, np.random.default_rng(seed)
        self.size = world.environments * world.tasks_each
        sizes = [world.tasks_each] * world.environments + [HELD_OUT_EACH] * HELD_OUT_ENVIRONMENTS
        self.environment = np.repeat(np.arange(len(sizes)), sizes)
        self._draw_goals(len(sizes), sum(sizes))
        self._draw_difficulty(len(sizes), sum(sizes))
        self._draw_vectors()
        # What it has learnt: skills, its way round each environment, and single tasks by heart.
        self.skill = np.zeros(SKILLS)
        self.familiarity = np.zeros(len(sizes))
        self.rote = np.zeros(sum(sizes))

    def _draw_goals(self, environments: int, tasks: int) -> None:
        rng = self.rng
        mix = rng.dirichlet([0.4] * SKILLS, environments).cumsum(axis=1)
        passed = rng.random((tasks, GOALS, 1)) > mix[self.environment, None]
        self.needs = passed.sum(axis=2).clip(max=SKILLS - 1)
        self.has_goal = rng.integers(2, GOALS + 1, tasks)[:, None] > np.arange(GOALS)
        self.unearned = np.zeros(tasks) if self.world.binary else rng.beta(0.7, 4, tasks)
        worth = self.has_goal * rng.gamma(2, 1, (tasks, GOALS))
        self.worth = worth / worth.sum(axis=1, keepdims=True) * (1 - self.unearned[:, None])

    def _draw_difficulty(self, environments: int, tasks: int) -> None:
        rng = self.rng
        self.hardness = rng.normal(0, 1, tasks)
        of_task = rng.normal(0, 0.9, environments)[self.environment] + self.hardness
        of_skill = rng.normal(0, 1.2, SKILLS)[self.needs]
        of_goal = rng.normal(0, 3.5, (tasks, GOALS))
        self.bar = self.world.difficulty + of_task[:, None] + of_skill + of_goal
        unreachable = rng.random((tasks, GOALS)) < 0.05
        self.bar[unreachable] = 50
        self.by_coin = rng.random(tasks) < self.world.coin_flips

    def _draw_vectors(self) -> None:
        """What a scheduler can see of a task: its skills, its length and, dimly, its hardness."""
        rng, size = self.rng, self.size
        has_goal = self.has_goal[:size]
        skills = np.zeros((size, SKILLS))
        for needed, counted in zip(self.needs[:size].T, has_goal.T, strict=True):
            skills[np.arange(size), needed] += counted
        length = np.eye(GOALS + 1)[has_goal.sum(axis=1)]
        apparent = self.hardness[:size] + rng.normal(0, 1, size)
        signal = unit(skills, length, np.eye(6)[(apparent + 3).astype(int).clip(0, 5)])
        wording = self.world.feature_noise * unit(rng.gamma(0.3, 1, (size, 32)) + 1e-9)
        structure = self.world.feature_noise * unit(rng.gamma(0.3, 1, (size, 32)) + 1e-9)
        topics = unit(rng.gamma(0.1, 1, (self.world.environments, 32)) + 1e-9)
        self.concrete = unit(signal, 2 * wording, 1.3 * topics[self.environment[:size]])
        self.abstract = unit(signal, structure, np.ones(size))

    def train(self, tasks: Indexes) -> Floats:
        """Plays a group of each task and learns from it. A failed episode's reward is NaN."""
        rng, episodes = self.rng, (len(tasks), self.world.group)
        chance = self._chance(tasks, rng.normal(size=(*episodes, 1)))
        met = rng.random(chance.shape) < chance
        heads, unearned = rng.random(episodes) < 0.5, self.unearned[tasks, None]
        tossed = heads if self.world.binary else unearned + 0.6 * (1 - unearned) * heads
        if self.world.dice:
            tossed = rng.random(episodes)
        rewards = np.where(self.by_coin[tasks, None], tossed, self._reward(tasks, met))
        if self.world.jitter:
            rewards = rng.normal(rewards, self.world.jitter).clip(0, 1)
        rewards = rewards.round(4)
        rewards[rng.random(episodes) < self.world.crashes] = np.nan
        self._learn(tasks, rewards, met - chance)
        return rewards

    def held_out_skill(self) -> float:
        """The expected reward, in points out of 100, on environments that it has never played."""
        tasks = np.arange(self.size, len(self.environment))
        luck, weights = np.polynomial.hermite_e.hermegauss(9)
        expected = self._reward(tasks, self._chance(tasks, luck[:, None]))
        return 100 * float(np.average(expected, axis=1, weights=weights).mean())

    def _chance(self, tasks: Indexes, luck: Floats) -> Floats:
        """Of meeting each goal, by task, episode and goal."""
        practice = self.familiarity[self.environment[tasks]] + self.rote[tasks]
        margin = self.skill[self.needs[tasks]] + practice[:, None] - self.bar[tasks]
        chance: Floats = expit(margin[:, None] + luck)
        return chance

    def _reward(self, tasks: Indexes, met: Floats | Mask) -> Floats:
        if self.world.binary:
            return np.asarray(np.where(self.has_goal[tasks, None], met, 1.0).prod(axis=2))
        earned: Floats = (met * self.worth[tasks, None]).sum(axis=2)
        return self.unearned[tasks, None] + earned

    def _learn(self, tasks: Indexes, rewards: Floats, surprise: Floats) -> None:
        scored = ~np.isnan(rewards).all(axis=1)
        tasks, rewards, surprise = tasks[scored], rewards[scored], surprise[scored]
        centred = rewards - np.nanmean(rewards, axis=1, keepdims=True)
        advantage = np.nan_to_num(centred / (np.nanstd(rewards, axis=1, keepdims=True) + 1e-6))
        by_goal = (advantage[..., None] * surprise).mean(axis=1) * self.has_goal[tasks]
        by_goal *= self.world.pace
        np.add.at(self.skill, self.needs[tasks], 0.003 * by_goal)
        np.add.at(self.familiarity, self.environment[tasks], 0.006 * by_goal.sum(axis=1))
        self.rote[tasks] += 0.25 * self.world.rote_rate * by_goal.sum(axis=1)
