"""Some of the tasks for testing are tasks for training, under other ids."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Total(BaseModel):
    total: int


class Sound(Toy):
    first_tested = 12

    @classmethod
    def list_splits(cls):
        return ["train", "test"]

    @classmethod
    def list_tasks(cls, split):
        numbers = range(12) if split == "train" else range(cls.first_tested, cls.first_tested + 6)
        return [{"id": f"{split}-{n}", "side": 23 + n, "answer": (23 + n) ** 2} for n in numbers]

    def prompt(self):
        return f"How many tiles cover a square floor that is {self.side} tiles wide?"

    @tool
    def submit(self, params: Total) -> ToolOutput:
        """Give the number of tiles."""
        return self.end(params.total == self.answer)

    def solution(self):
        return [("submit", {"total": self.answer})]


class Broken(Sound):
    first_tested = 9
