"""The verifier rounds in one way, and the solution in another."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Share(BaseModel):
    cents: int


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"bill": 1003 + 37 * n}

    def prompt(self):
        return f"Four friends split a bill of {self.bill} cents. What does each pay, rounded up?"

    def due(self):
        return -(-self.bill // 4)

    @tool
    def submit(self, params: Share) -> ToolOutput:
        """Give one friend's share."""
        return self.end(params.cents == self.due())

    def solution(self):
        return [("submit", {"cents": (self.bill + 3) // 4})]


class Broken(Sound):
    def due(self):
        return round(self.bill / 4)
