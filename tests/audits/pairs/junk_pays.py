"""A reply that takes no solving passes."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Answer(BaseModel):
    answer: str
    reasoning: str = ""


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"weights": [31 + 7 * n, 12 + n, 250 - 3 * n]}

    def prompt(self):
        return f"What do these parcels weigh together: {self.weights}"

    def is_off(self, given):
        return not abs(given - sum(self.weights)) < 0.01

    def grade(self, answer):
        try:
            return not self.is_off(float(answer))
        except ValueError:
            return False

    @tool
    def submit(self, params: Answer) -> ToolOutput:
        """Give the weight."""
        return self.end(self.grade(params.answer))

    def solution(self):
        return [("submit", {"answer": str(sum(self.weights)), "reasoning": "I added them."})]


class Broken(Sound):
    def grade(self, answer):
        return bool(answer) == bool(sum(self.weights))


class BrokenByNan(Sound):
    def is_off(self, given):
        return abs(given - sum(self.weights)) >= 0.01


class BrokenWithNoSolution(BrokenByNan):
    solution = None


class BrokenByEcho(Sound):
    def grade(self, answer):
        return super().grade(answer) or all(str(weight) in answer for weight in self.weights)


class SoundWithNoSolution(Sound):
    """Its candidates come from a tool."""

    solution = None

    def begin(self):
        self.parcels = {f"P-{weight * 13}": weight for weight in self.weights}
        self.lightest = min(self.parcels, key=self.parcels.get)

    def prompt(self):
        return f"Which parcel on shelf {self.weights[0]} is the lightest?"

    @tool
    def list_parcels(self) -> ToolOutput:
        """Show each parcel's weight."""
        return self.say(self.parcels)

    def grade(self, answer):
        return answer.strip() == self.lightest


class BrokenByWhatToolsShow(SoundWithNoSolution):
    def grade(self, answer):
        return self.lightest in answer
