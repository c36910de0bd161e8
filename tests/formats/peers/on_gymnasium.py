import json
import runpy
import sys

import gymnasium

runpy.run_path("corridor.py")


def reward(actions):
    env = gymnasium.make("Corridor-v0")
    env.reset(seed=0)
    return sum(env.step(env.unwrapped.actions[given["action"]])[1] for _, given in actions)


print(json.dumps([reward(actions) for actions in json.loads(sys.argv[1])]))
