"""As little as an environment can do, so that what is measured is the server around it."""

import os

from ors import Environment, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel


class Amount(BaseModel):
    amount: int


class Counter(Environment):
    total = 0

    @classmethod
    def list_splits(cls):
        return ["train"]

    @classmethod
    def list_tasks(cls, split):
        return [{"goal": 5}, {"goal": -1}]

    def get_prompt(self):
        return [TextBlock(text=f"Count to {self.task_spec['goal']}.")]

    @tool
    async def add(self, wanted: Amount) -> ToolOutput:
        """Add to the total."""
        self.total += wanted.amount
        done = self.total == self.task_spec["goal"]
        blocks = [TextBlock(text=str(self.total))]
        return ToolOutput(blocks=blocks, reward=float(done), finished=done)


if __name__ == "__main__":
    Server([Counter]).run(host="127.0.0.1", port=int(os.environ.get("PORT", 8080)))
