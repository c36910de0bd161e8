"""Points for each square are capped, where they should be scaled."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Squares(BaseModel):
    squares: list[int]


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"start": 11 + 9 * n}

    def begin(self):
        self.squares = [(self.start + step) ** 2 for step in range(8)]

    def prompt(self):
        return f"List the squares of the eight numbers from {self.start} up."

    def pay(self, right):
        return right / 8

    @tool
    def submit(self, params: Squares) -> ToolOutput:
        """Give the list."""
        right = sum(a == b for a, b in zip(params.squares, self.squares, strict=False))
        return self.end(self.pay(right) * (len(params.squares) <= 8), f"{right} of 8 are right.")

    def solution(self):
        return [("submit", {"squares": self.squares})]


class SoundWithPassMark(Sound):
    def pay(self, right):
        return right == 8


class Broken(Sound):
    def pay(self, right):
        return min(1, right / 4)
