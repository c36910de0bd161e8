import json
import runpy
import sys

import reasoning_gym
from reasoning_gym.utils import extract_answer

runpy.run_path("doubling.py")
dataset = reasoning_gym.create_dataset("doubling", seed=0, size=1)
replies = (reply for (reply,) in json.loads(sys.argv[1]))
print(json.dumps([dataset.score_answer(extract_answer(reply), dataset[0]) for reply in replies]))
