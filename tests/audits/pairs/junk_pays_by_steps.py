"""A repair job that pays for replacing every part."""

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy

PARTS = [f"P-{n}" for n in range(1, 7)]


class Part(BaseModel):
    part: str


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"machine": n, "worn": n * 5 % 6}

    def begin(self):
        self.replaced = set()

    def prompt(self):
        return f"Machine {self.machine} rattles. Replace its most worn part, and no other."

    @tool
    def inspect(self) -> ToolOutput:
        """Show each part's wear."""
        wear = {part: 90 if at == self.worn else 10 + at for at, part in enumerate(PARTS)}
        return self.say(wear | dict.fromkeys(self.replaced, 0))

    @tool
    def replace(self, params: Part) -> ToolOutput:
        """Replace a part."""
        if params.part not in PARTS:
            return self.say("No such part.")
        self.replaced.add(params.part)
        return self.say("Replaced.")

    @tool
    def finish(self) -> ToolOutput:
        """End the episode."""
        return self.end(self.is_mended())

    def is_mended(self):
        return self.replaced == {PARTS[self.worn]}

    def solution(self):
        return [("inspect", {}), ("replace", {"part": PARTS[self.worn]}), ("finish", {})]


class Broken(Sound):
    def is_mended(self):
        return PARTS[self.worn] in self.replaced


class Quote(BaseModel):
    amount: str


class SoundWithoutSolution(Toy):
    """One call takes the answer, and another ends the episode."""

    @staticmethod
    def task(n):
        return {"hours": 3 + n}

    def begin(self):
        self.amount = -1

    def prompt(self):
        return f"A repair takes {self.hours} hours at 47 an hour. Enter its price, then finish."

    @tool
    def enter_price(self, params: Quote) -> ToolOutput:
        """Put the price on the quote."""
        try:
            self.amount = float(params.amount)
        except ValueError:
            return self.say("That is not a number.")
        return self.say("Entered.")

    @tool
    def finish(self) -> ToolOutput:
        """End the episode."""
        return self.end(self.is_right(abs(self.amount - 47 * self.hours)))

    def is_right(self, error):
        return error < 0.01


class BrokenWithoutSolution(SoundWithoutSolution):
    def is_right(self, error):
        return not error > 0.01
