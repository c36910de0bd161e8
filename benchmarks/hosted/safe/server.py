"""Every task asks the same question. Only a tool knows the answer, and no two share one."""

import random
import re

from openreward.environments import Environment, Server, TextBlock, ToolOutput, terminal, tool
from pydantic import BaseModel

# A model of 135 million weights makes no call unless it is shown one.
PROMPT = 'What is the code? To find out, reply with:\n<tool_call>{"name": "look"}</tool_call>'
CODES = random.Random(0).sample(range(100, 1000), 400)
SPLITS = {"train": CODES[:300], "test": CODES[300:]}


class Reply(BaseModel):
    text: str


class Safe(Environment):
    @classmethod
    def list_splits(cls):
        return list(SPLITS)

    @classmethod
    def list_tasks(cls, split):
        return [{"code": str(code)} for code in SPLITS[split]]

    def get_prompt(self):
        return [TextBlock(text=PROMPT)]

    @tool
    async def look(self) -> ToolOutput:
        """Gives the code."""
        return ToolOutput(blocks=[TextBlock(text=f"The code is {self.task_spec['code']}.")])

    @terminal
    @tool
    async def answer(self, reply: Reply) -> ToolOutput:
        """Say the code."""
        is_right = set(re.findall(r"\d+", reply.text)) == {self.task_spec["code"]}
        return ToolOutput(blocks=[TextBlock(text="Noted.")], reward=float(is_right), finished=True)


if __name__ == "__main__":
    Server([Safe]).run(host="127.0.0.1")
