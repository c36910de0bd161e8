"""Small environments for probes."""

import gymnasium
import numpy
from gymnasium import spaces


class Ladder(gymnasium.Env):
    """Climb 30 rungs in a row. It hands out its own state, for a function to spoil."""

    action_space = spaces.Discrete(2, start=1)
    observation_space = spaces.Box(0, 30, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.task, self.height, self.notes = seed, numpy.zeros(1, "f4"), {"is_success": False}
        return self.height, {}

    def step(self, action):
        self.height[0] = self.height[0] + 1 if action == 2 else 0
        is_up = self.notes["is_success"] = bool(self.height[0] >= 30)
        self.notes |= {"height": self.height, "task": self.task, "ladder": self}
        if is_up:
            self.notes["view"] = "fine"
        return self.height, float(is_up), is_up, False, self.notes


class Dial(gymnasium.Env):
    """Turn the dial to the mark."""

    action_space = spaces.Box(10, 30, (1,))
    observation_space = spaces.Box(10, 30, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mark = self.np_random.uniform(12, 28, 1).astype("f4")
        return self.mark, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.mark, 10 - abs(float(action[0] - self.mark[0])), False, False, {}


class Rotten(Ladder):
    def step(self, action):
        raise RuntimeError("A rung broke.")


class Levers(Ladder):
    action_space = spaces.MultiBinary(2)


gymnasium.register("Ladder-v0", Ladder, max_episode_steps=40, disable_env_checker=True)
gymnasium.register("Dial-v0", Dial, max_episode_steps=10)
gymnasium.register("Rotten-v0", Rotten)
gymnasium.register("Levers-v0", Levers)
