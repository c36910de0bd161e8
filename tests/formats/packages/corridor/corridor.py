"""Two environments of an author's own."""

import enum

import gymnasium
import numpy
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Walk to the door at cell 2. Each step costs 1, and the door pays 5.

    ## Arguments

    None that a player should read.
    """

    actions = enum.IntEnum("Actions", ["back", "on", "jump", "dig"], start=0)
    action_space = spaces.Discrete(4)
    observation_space = spaces.Dict({"cell": spaces.Discrete(11, start=-8)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return {"cell": 0}, {"combination": "swordfish"}

    def step(self, action):
        if action == self.actions.dig:
            raise RuntimeError("The floor gave way.")
        if action == self.actions.jump:
            return {"cell": self.cell}, float("nan"), False, False, {}
        self.cell += 1 if action == self.actions.on else -1
        is_out = self.cell == 2
        info = {"is_success": is_out, "combination": "swordfish"}
        return {"cell": self.cell}, 5 if is_out else -1, is_out, False, info


class Panel(gymnasium.Env):
    """It shows the action that it was given, beside a picture."""

    action_space = spaces.Dict(
        {
            "dial": spaces.Box(numpy.float32([0, -0.4]), numpy.float32([1, 0.4])),
            "gears": spaces.MultiDiscrete([2, 3], start=[1, 1]),
            "pair": spaces.Tuple((spaces.MultiBinary(2), spaces.Text(3, charset="ab-"))),
            "either": spaces.OneOf((spaces.Discrete(2), spaces.Sequence(spaces.Discrete(5)))),
        }
    )
    observation_space = spaces.Dict()

    def reset(self, *, seed=None, options=None):
        return {}, {}

    def step(self, action):
        screen = numpy.full((32, 40, 3), (255, 0, 7), "uint8")
        return {"given": action, "screen": screen}, numpy.float32(0.5), False, False, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=4)
gymnasium.register("own/Panel-v0", Panel, disable_env_checker=True)
