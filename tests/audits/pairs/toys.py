"""What the pairs have in common."""

import json
import re

from ors import Environment, TextBlock, ToolOutput

MOST_CALLS = 40


class Toy(Environment):
    """A subclass has `task(n)`, `begin()`, `prompt()` and tools that answer by `say` or `end`."""

    size = 12

    def __init__(self, task_spec, secrets=None):
        super().__init__(task_spec)
        self.calls, self.is_over = 0, False
        vars(self).update(task_spec)
        self.begin()

    def begin(self):
        pass

    @classmethod
    def name(cls):
        """Such as `stale-read-sound`."""
        return re.sub(r"_|(?<=[a-z])(?=[A-Z])", "-", f"{cls.__module__}_{cls.__name__}").lower()

    @classmethod
    def list_splits(cls):
        return ["train"]

    @classmethod
    def list_tasks(cls, split):
        return [cls.task(n) for n in range(cls.size)]

    def get_prompt(self):
        return [TextBlock(text=self.prompt())]

    def say(self, content, reward=None):
        self.calls += 1
        if self.is_over or self.calls >= MOST_CALLS:
            return self.end(0, "Out of calls.")
        text = content if isinstance(content, str) else json.dumps(content)
        return ToolOutput(blocks=[TextBlock(text=text)], reward=reward)

    def end(self, reward, text="Done."):
        reward, self.is_over = None if self.is_over else float(reward), True
        return ToolOutput(blocks=[TextBlock(text=text)], reward=reward, finished=True)
