import hashlib
import random
from pathlib import Path

from ors import Environment, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel

TOTAL = Path("total.txt")


def total():
    return int(TOTAL.read_text()) if TOTAL.exists() else 0


class Amount(BaseModel):
    amount: int


class Tally(Environment):
    def __init__(self, task_spec, secrets):
        super().__init__(task_spec, secrets)
        self.secrets = secrets

    @classmethod
    def list_splits(cls):
        return ["train"]

    @classmethod
    def list_tasks(cls, split):
        return [{"target": target} for target in (3, 5)]

    def get_prompt(self):
        seal = hashlib.sha256(self.secrets.get("SEAL", "").encode()).hexdigest()[:8]
        text = f"Add {self.task_spec['target']} to {total()}. The seal is {seal}."
        return [TextBlock(text=text)]

    @tool
    def roll(self) -> ToolOutput:
        return ToolOutput(blocks=[TextBlock(text=str(random.randrange(10**9)))])

    @tool
    def add(self, given: Amount) -> ToolOutput:
        if given.amount < 0:
            raise ValueError("The total only grows.")
        TOTAL.write_text(str(total() + given.amount))
        reward = float(given.amount == self.task_spec["target"])
        return ToolOutput(blocks=[TextBlock(text=str(total()))], reward=reward, finished=True)


if __name__ == "__main__":
    Server([Tally]).run(host="127.0.0.1")
