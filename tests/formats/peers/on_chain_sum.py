"""The question and the answer for each seed and difficulty."""

import dataclasses
import json
import sys

from reasoning_gym.factory import create_curriculum, create_dataset


def entry(seed, difficulty):
    curriculum = create_curriculum("chain_sum")
    if isinstance(difficulty, int):
        curriculum.set_global_level(difficulty)
    elif difficulty:
        curriculum.set_attr_level(*next(iter(difficulty.items())))
    settings = {} if difficulty is None else dataclasses.asdict(curriculum.generate_configuration())
    # As a trainer would get it: far into one long dataset.
    made = create_dataset("chain_sum", **settings | {"seed": 0, "size": 2**32})[seed]
    return made["question"], made["answer"]


print(json.dumps([entry(*each) for each in json.loads(sys.argv[1])]))
