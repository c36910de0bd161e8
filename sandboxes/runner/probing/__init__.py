"""What an audit or a curriculum may ask of an episode's process. No door sends these requests."""

import os
import re
import sys
from types import CodeType
from typing import TYPE_CHECKING, Any

from .. import seeding
from ..wire import Json
from . import states
from .failing import Saboteur

if TYPE_CHECKING:
    from ..episode import Episode

_INTERPRETER = re.compile(r"(\b(ba|da|z)?sh|python[\d.]*|node|perl|ruby)\Z")


class Prober:
    def __init__(self, episode: "Episode") -> None:
        self.episode = episode
        self.saboteur: Saboteur | None = None
        self.ran_marker = False
        self._seats: dict[int, tuple[Any, int]] = {}
        self._seat = 0

    def prepare(self, request: Json) -> Json:
        """Before the start."""
        os.nice(request["nice"])
        if request["unseeded"]:
            seeding.withhold()
        if marker := request["marker"]:
            sys.addaudithook(lambda event, arguments: self._hear(marker, event, arguments))
        return {}

    def solution(self, request: Json) -> Json:
        """The actions that solve the task, where its author or its format knows them."""
        solve = getattr(self.episode.session, "solution", None)
        return {"actions": solve and solve()}

    def state(self, request: Json) -> Json:
        """The attributes of the author's instance, where its format has one."""
        instance = getattr(self.episode.session, "instance", None)
        return {"state": None if instance is None else states.read(instance)}

    def makeup(self, request: Json) -> Json:
        """The `source` of its class, and which of its checks are `holding`, as far as known."""
        makeup: Json = getattr(self.episode.session, "makeup", dict)()
        return makeup

    def switch(self, request: Json) -> Json:
        """Turn to another of the episodes that share this process.

        Each request gets its own seed, so that one's draws do not shift another's.
        """
        episode = self.episode
        self._seats[self._seat] = getattr(episode, "session", None), episode.steps
        self._seat = request["seat"]
        episode.session, episode.steps = self._seats.get(self._seat, (None, 0))
        episode.started = episode.session is not None
        seeding.seed(request["seed"] + episode.steps)
        return {}

    def tear_down(self, request: Json) -> Json:
        self.episode.session.close()
        return {}

    def sabotage(self, request: Json) -> Json:
        """From now on, note the guarded calls that run, and make the one at `site` fail."""
        self.saboteur = Saboteur(request["site"])
        return {}

    def report(self, request: Json) -> Json:
        return {"ran_marker": self.ran_marker, "sites": self.saboteur and self.saboteur.take()}

    def _hear(self, marker: str, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self.ran_marker |= _holds(arguments[0], marker)
        elif event == "os.system":
            self.ran_marker |= marker in os.fsdecode(arguments[0])
        elif event == "subprocess.Popen":
            self.ran_marker |= marker in _script(arguments[1])


def _script(command: Any) -> str:
    """What an interpreter is told to run. Its other arguments are data, as is `grep -c`'s."""
    words = [os.fsdecode(word) for word in command] if isinstance(command, list | tuple) else []
    for at, word in enumerate(words[:-1]):
        if re.fullmatch("-[a-z]*[ce]", word) and any(map(_INTERPRETER.search, words[:at])):
            return words[at + 1]
    return ""


def _holds(code: object, marker: str) -> bool:
    if not isinstance(code, CodeType):
        return marker in str(code)
    return any(_holds(each, marker) for each in (*code.co_consts, *code.co_names))
