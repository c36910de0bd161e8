"""A stock room that pays for each right count, every time that it is booked."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    def begin(self):
        super().begin()
        self.paid, self.was_right = set(), set()

    def step_reward(self, delivery):
        is_right = self.wanted.get(delivery.item) == delivery.count
        is_due = is_right and self.is_due(delivery.item)
        self.paid |= {delivery.item} if is_right else set()
        self.was_right = {item for item, n in self.wanted.items() if self.stock[item] == n}
        return 0.1 * is_due

    def is_due(self, item):
        return item not in self.paid

    def score(self):
        return 0.8 * super().score()


class Broken(Sound):
    def is_due(self, item):
        return True


class BrokenByUndoing(Sound):
    def is_due(self, item):
        return item not in self.was_right
