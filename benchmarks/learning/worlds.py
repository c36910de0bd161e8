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
WORLDS = TARGETS | OTHERS
