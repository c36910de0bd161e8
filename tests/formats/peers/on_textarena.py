"""A play is its moves, which may follow a game's id and a seed."""

import json
import runpy
import sys

import textarena

runpy.run_path("riddles.py")


def reward(play):
    name, seed, moves = play if isinstance(play[-1], list) else ("Riddle-v0", 0, play)
    env = textarena.make(name)
    env.reset(num_players=1, seed=seed)
    for move in moves:
        env.get_observation()
        if env.step(move)[0]:
            break
    return env.close()[0][0]


print(json.dumps([reward(play) for play in json.loads(sys.argv[1])]))
