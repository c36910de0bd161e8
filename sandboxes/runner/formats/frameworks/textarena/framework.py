"""Load the games that an entry names, and refuse those that cannot be played alone."""

import importlib
import random
import re
import sys
from typing import Any, NoReturn

from ....wire import Json
from .. import registries, seeds
from ..base import Difficulty, Framework, Plan, Start, Unfit, Upload, Variant
from ..plays import Play
from . import corpora
from .playing import Game

ADVICE = "It is your move, in the form that the game asks for."
_SHARED_STATES = (
    *("TwoPlayerState", "FFAMultiPlayerState"),
    *("TeamMultiPlayerState", "MinimalMultiPlayerState"),
)
_SEATS = "{} needs several players, and an episode has one seat."


class TextArena(Framework):
    distribution = "textarena"
    settles = True

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        is_required = cls.distribution in upload.requires
        return is_required and bool(registries.registering(upload, cls.distribution))

    @classmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        entry = registries.entry_of(upload, entry, cls.distribution, "GuessTheNumber-v0")
        # Sokoban and Sudoku search for their puzzle at each reset, which can take a long time.
        return Plan(entry, [cls.distribution], private=["seed"], task_type="game", step_timeout=180)

    def __init__(self, entry: str, arguments: Json) -> None:
        super().__init__(entry, arguments)
        corpora.download_only_what_is_missing()
        self.library: Any = importlib.import_module("textarena")
        _forbid_agents(self.library)
        _mend_invalid_moves(self.library.SinglePlayerState)
        ids = registries.resolve(entry, self.library.envs.registration.ENV_REGISTRY)
        self.ids = registries.by_variant(ids)
        # Some take seconds to build their word lists, so each fork finds its game made.
        self._unplayed: dict[str, Any] = {}
        for variant in self.ids:
            before = _chance()
            game = self._make(variant)
            if _chance() == before:  # Or else all tasks would share what it drew.
                self._unplayed[variant] = game

    def variants(self) -> list[Variant]:
        return [
            Variant(name, seeds.SPLITS, text_tool="move", text_advice=ADVICE) for name in self.ids
        ]

    def check(self) -> None:
        shared = tuple(getattr(self.library, name) for name in _SHARED_STATES)
        for variant, name in self.ids.items():
            try:
                game = self._start(variant, 0)
            except (AssertionError, ValueError) as error:
                if re.search("player", str(error), re.IGNORECASE):
                    raise Unfit(f"{_SEATS.format(name)} It says: {error}") from None
                raise
            if isinstance(game.env.state, shared) or game.env.state.num_players != 1:
                raise Unfit(_SEATS.format(name))

    def task(self, variant: str, split: str, index: int, difficulty: Difficulty) -> Json:
        return {"seed": seeds.seed_of(split, index)}

    def play(self, start: Start) -> Play:
        corpora.forbid_downloads()
        return self._start(start.variant, seeds.seed_in(start.task))

    def _start(self, variant: str, seed: int) -> Game:
        # Some games draw before they seed, or from NumPy, which the library never seeds.
        random.seed(seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(seed)
        env = self._unplayed.pop(variant, None) or self._make(variant)
        env.reset(num_players=1, seed=seed)
        return Game(env, self.library)

    def _make(self, variant: str) -> Any:
        try:
            return self.library.make(self.ids[variant], **self.arguments)
        except SyntaxError as error:
            if sys.version_info >= (3, 12) or "f-string" not in error.msg:
                raise
            raise Unfit(
                f'{self.ids[variant]} needs a newer Python. Set `python = ">=3.12"`.'
            ) from None
        except LookupError as error:
            raise corpora.explained(error, self.ids[variant]) from None


def _chance() -> tuple[object, ...]:
    numpy_random = sys.modules.get("numpy.random")
    _, words, *rest = numpy_random.get_state() if numpy_random else (None, b"")
    return random.getstate(), bytes(words), rest


def _forbid_agents(library: Any) -> None:
    """A game makes one for its game master or its jury, and it would call a vendor."""

    def refuse(agent: object, *arguments: object, **options: object) -> NoReturn:
        raise Unfit(
            f"The game asks a model of its own ({type(agent).__name__}) for answers or verdicts, "
            "and nothing here may contact a vendor."
        )

    for kind in vars(library.agents.basic_agents).values():
        if isinstance(kind, type) and library.Agent in kind.__bases__:
            kind.__init__ = refuse  # type: ignore[misc]


def _mend_invalid_moves(state: Any) -> None:
    """Countdown and three more swap these arguments, and so would end with a text as reward."""
    original = state.set_invalid_move

    def set_invalid_move(self: object, reason: Any, reward: Any = -1.0) -> None:
        if isinstance(reward, str) and isinstance(reason, int | float):
            reason, reward = reward, reason
        original(self, reason, reward)

    state.set_invalid_move = set_invalid_move
