"""Each step's reward until the end, for each registered id and its numbered actions."""

import json
import sys

import gymnasium


def rewards(name, actions):
    env = gymnasium.make(f"minigrid:{name}")
    env.reset(seed=3)
    for action in actions:
        _, reward, terminated, truncated, _ = env.step(action)
        yield float(reward)
        if terminated or truncated:
            return


print(json.dumps([list(rewards(*play)) for play in json.loads(sys.argv[1])]))
