"""A stock room that takes a time-out for good news."""

import contextlib

from shelves import Shelves
from toys import Toy


class Sound(Shelves, Toy):
    def put(self, item, count):
        for attempts_left in (1, 0):
            try:
                return super().put(item, count)
            except TimeoutError:
                if not attempts_left:
                    raise
        return None


class Broken(Sound):
    def score(self):
        for _ in range(3):
            try:
                return super().score()
            except TimeoutError:
                continue
        return 1


class BrokenInWriting(Sound):
    def put(self, item, count):
        with contextlib.suppress(ConnectionError):
            super().put(item, count)
