"""A bonus for speed takes the reward past its range."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Total(BaseModel):
    total: int


class Sound(Toy):
    bonus = 0

    @staticmethod
    def task(n):
        boxes, each = 13 + n, 17 + 2 * n
        return {"boxes": boxes, "each": each, "answer": boxes * each}

    def prompt(self):
        return f"How many screws are in {self.boxes} boxes of {self.each}?"

    @tool
    def submit(self, params: Total) -> ToolOutput:
        """Give the total."""
        return self.end((params.total == self.answer) * (1 + self.bonus))

    def solution(self):
        return [("submit", {"total": self.answer})]


class Broken(Sound):
    bonus = 0.5
