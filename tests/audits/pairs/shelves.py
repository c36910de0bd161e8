"""A stock room, which several pairs break in their own ways."""

from ors import ToolOutput, tool
from pydantic import BaseModel


class Item(BaseModel):
    item: str


class Delivery(Item):
    count: int


class Shelves:
    @staticmethod
    def task(n):
        return {"wanted": {f"SKU-{10 + n % 3}": 20 + n, f"SKU-{13 + n % 2}": 50 + 3 * n}}

    def begin(self):
        self.stock = self.empty_shelves()

    def empty_shelves(self):
        return dict.fromkeys(map("SKU-{}".format, range(10, 16)), 0)

    def prompt(self):
        lines = " and ".join(f"{count} of {item}" for item, count in self.wanted.items())
        return f"Book in {lines}. Change nothing else, then finish."

    @tool
    def list_stock(self) -> ToolOutput:
        """Show the shelves."""
        return self.say(self.shown())

    @tool
    def book_in(self, params: Delivery) -> ToolOutput:
        """Set an item's count."""
        if params.item not in self.stock:
            return self.say("No such item.")
        self.put(params.item, params.count)
        return self.say("Booked.", self.step_reward(params))

    @tool
    def finish(self) -> ToolOutput:
        """End the episode."""
        return self.end(self.score())

    def shown(self):
        return self.stock

    def put(self, item, count):
        self.stock[item] = count

    def step_reward(self, delivery):
        return None

    def score(self):
        return {item: count for item, count in self.stock.items() if count} == self.wanted

    def solution(self):
        steps = [("book_in", {"item": item, "count": n}) for item, n in self.wanted.items()]
        return [*steps, ("finish", {})]
