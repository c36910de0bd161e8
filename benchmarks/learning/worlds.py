"""The worlds: three that set the targets, and others that show whether a strategy travels."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class World:
    environments: int = 51
    tasks_each: int = 50
    # All or nothing, in place of partial credit.
    binary: bool = False
    difficulty: float = 0.2
    # The share of tasks that a coin scores, and of episodes that fail.
    coin_flips: float = 0.03
    crashes: float = 0.015
    # Such a task gets any reward at all, not one of two. And the noise on every reward.
    dice: bool = False
    jitter: float = 0
    # How fast a repeated task is memorised, and how fast everything is learnt.
    rote_rate: float = 0.25
    pace: float = 1
    feature_noise: float = 0.7
    batch: int = 64
    group: int = 8
    # What a scheduler is told: vectors or none, rewards in this range, and so many steps late.
    vectors: bool = True
    rewards: tuple[float, float] = (0, 1)
    delay: int = 0


PARTIAL = World()
BINARY = World(binary=True, difficulty=-2.2)
TARGETS = {"partial": PARTIAL, "binary": BINARY, "coin-flips": World(coin_flips=0.15)}
OTHERS = {
    "hard": World(difficulty=3),
    "easy": World(difficulty=-3),
    "binary-hard": replace(BINARY, difficulty=0.5),
    "binary-easy": replace(BINARY, difficulty=-6),
    "binary-coin-flips": replace(BINARY, coin_flips=0.15),
    "one-environment": World(environments=1, tasks_each=2550),
    "5000-environments": replace(BINARY, environments=5000, tasks_each=4),
    "small": World(environments=8, tasks_each=25, batch=16),
    "groups-of-4": replace(BINARY, group=4),
    "crashes": World(crashes=0.3),
    "no-vectors": replace(BINARY, vectors=False),
    "other-range": World(rewards=(-50, 200)),
    "late": replace(BINARY, delay=5),
    "fast-rote": replace(BINARY, rote_rate=4),
    "fast-learner": replace(BINARY, pace=10),
}
# No constant of any strategy was chosen with these in view.
UNSEEN = {
    "slow-learner": World(pace=0.2),
    "fast-partial": World(pace=10),
    "groups-of-2": World(group=2),
    "groups-of-32": replace(BINARY, group=32),
    "batches-of-256": replace(BINARY, batch=256),
    "200-environments": World(environments=200, tasks_each=100),
    "3-environments": replace(BINARY, environments=3, tasks_each=100, batch=32),
    "useless-vectors": replace(BINARY, feature_noise=100),
    "very-late": World(delay=30),
    "noisy-judge": World(jitter=0.05),
    "dice": World(coin_flips=0.15, dice=True),
}
WORLDS = TARGETS | OTHERS | UNSEEN
