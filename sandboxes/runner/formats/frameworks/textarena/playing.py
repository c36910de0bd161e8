"""One game being played."""

from typing import Any

from ....faults import VerifierFault
from ....wire import Json
from .. import plays
from ..plays import Outcome, Play

_SCORED_BY_COUNT = {"textarena.envs.Set.env"}  # In all others, 1 is a win.


class Game(Play):
    charges_for_quitting = True

    def __init__(self, env: Any, library: Any) -> None:
        self.env, self.library = env, library
        *wrappers, self.core = _layers(env, library.Wrapper)
        # The library's wrappers retell the game so far, which a conversation holds already.
        # An author's may hide something, and so has its say.
        is_filtered = any(not type(each).__module__.startswith("textarena.") for each in wrappers)
        self.source, self.told = env if is_filtered else self.core, ""
        self.opening = [plays.message("user", self._news())]

    def say(self, text: str) -> Outcome:
        done, _ = self.env.step(action=text)
        news = self._news()
        if not done:
            return Outcome(news or "Your move.")
        reward, details = self._result()
        said = "\n".join(filter(None, [news, details.get("reason")])) or "The game is over."
        return Outcome(said, reward, finished=True, metadata=self._verdict(reward, details))

    def settle(self) -> Outcome | None:
        """As a forfeit, which the library scores once a player has run out of invalid moves."""
        for _ in range((getattr(self.env.state, "error_allowance", 0) or 0) + 1):
            if self.env.step(action="")[0]:
                reward, details = self._result()
                if details.get("invalid_move"):
                    return Outcome("Forfeited.", reward, metadata={"success": False})
                break
        return None

    def _result(self) -> tuple[float, Json]:
        with plays.grading():
            rewards, details = self.env.close()
        if not rewards or 0 not in rewards:
            raise VerifierFault("The game ended with no reward for its player.", "bad_reward")
        return plays.finite(rewards[0]), details[0]

    def _verdict(self, reward: float, details: Json) -> Json:
        verdict = {"invalid_move": bool(details.get("invalid_move"))}
        if type(self.core).__module__ not in _SCORED_BY_COUNT:
            verdict["success"] = reward >= 1 and not verdict["invalid_move"]
        return verdict

    def _news(self) -> str:
        _, observation = self.source.get_observation()
        if isinstance(observation, str):
            news, self.told = observation.removeprefix(self.told), observation
            return news.strip("\n")
        echo = self.library.ObservationType.PLAYER_ACTION
        # Some games pass the type in the sender's place.
        said = (text for sender, text, kind in observation if echo not in (sender, kind))
        return "\n".join(str(text).strip("\n") for text in said)


def _layers(env: Any, wrapper: type) -> list[Any]:
    return [env, *_layers(vars(env)["env"], wrapper)] if isinstance(env, wrapper) else [env]
