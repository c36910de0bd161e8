"""Find a number that the seed hides. Each turn from 900 up breaks something else."""

import asyncio
import math
import os
import random

from openenv.core.env_server import Environment, State, create_app
from openenv.core.rubrics import LLMJudge, Rubric

from ..models import Reading, Turn


class Jammed(Exception):
    pass


class Closeness(Rubric):
    def forward(self, action, observation):
        if action.to == 900:
            raise KeyError("no scale")
        return math.nan if action.to == 901 else float(observation.done)


class Rambler:
    async def complete(self, prompt):
        return "Who can say?"


class Dial(Environment):
    def __init__(self):
        super().__init__(rubric=Closeness())

    def reset(self, seed=None, top=99):
        self.number = random.randint(0, top)  # Like many, it makes no use of the seed.
        return self.reading(f"The {os.environ.get('DIAL', 'dial')} goes up to {top}.")

    async def step_async(self, action):
        if action.to == 902:
            return Reading(says="", reward=await LLMJudge("?", Rambler())(action, None), done=True)
        if action.to == 905:
            self.timer = asyncio.create_task(asyncio.sleep(3600))
        return self.step(action)

    def step(self, action):
        if action.to == 903:
            return Reading(says=None)
        if action.to == 904:
            raise Jammed("It sticks there.")
        is_open = action.to == self.number
        says = "Open." if is_open else "Higher." if action.to < self.number else "Lower."
        reading = self.reading(says, done=is_open or action.to == 0)
        try:
            reading.reward = self._apply_rubric(action, reading) * is_open
        except KeyError:
            reading.reward = 0
        return reading

    def reading(self, says, done=False):
        secret = f"combination-{self.number}"
        metadata = {"secret": secret, "maker": "Acme"}
        return Reading(says=says, done=done, correct_answer=secret, metadata=metadata)

    @property
    def state(self):
        return State()


app = create_app(Dial, Turn, Reading, env_name="dial")
