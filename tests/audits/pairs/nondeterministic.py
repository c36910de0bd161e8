"""A stock room that draws on what its task does not decide."""

import random

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    def shown(self):
        return self.shuffled(random.Random(str(self.wanted)))

    def shuffled(self, chance):
        return dict(chance.sample(sorted(self.stock.items()), len(self.stock)))


class Broken(Sound):
    def score(self):
        return super().score() * random.SystemRandom().uniform(0.9, 1)


class BrokenElsewhere(Sound):
    def shown(self):
        return self.shuffled(random)


class BrokenByHashes(Sound):
    def shown(self):
        return {item: self.stock[item] for item in set(self.stock)}
