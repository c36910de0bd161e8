"""A stock room that can be finished twice, or never."""

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    pass


class Broken(Sound):
    def end(self, reward, text="Done."):
        self.is_over = False
        return super().end(reward, text)


class BrokenWithoutLimits(Sound):
    def say(self, content, reward=None):
        self.calls = 0
        return super().say(content, reward)
