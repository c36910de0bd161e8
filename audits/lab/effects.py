"""Which tools only look, and which change something."""

import re
from collections.abc import Iterable, Sequence

from audits.lab import actions
from episodes.shapes import Action, Transition

_WORD = re.compile(r"\w+(?:\.\d+)?")
MANY_WORDS = 12


class Effects:
    """It goes by a tool's name until that has been tried."""

    def __init__(self) -> None:
        self._reads: dict[str, bool] = {}

    def reads(self, action: Action) -> bool:
        return self._reads.get(actions.tool_of(action), actions.sounds_like_reading(action))

    def writes(self, planned: Iterable[Action]) -> list[Action]:
        return [action for action in planned if not self.reads(action)]

    def learn(self, steps: Sequence[Transition], prompt: str, *, has_effect: bool) -> None:
        """From accepted calls of one tool. A write may not show, and a read may be counted."""
        action, is_telling = steps[0].action, _are_telling(steps, prompt)
        if actions.sounds_like_reading(action):
            self._reads[actions.tool_of(action)] = is_telling or not has_effect
        elif not actions.sounds_like_writing(action):
            self._reads[actions.tool_of(action)] = is_telling and not has_effect


def _are_telling(steps: Sequence[Transition], prompt: str) -> bool:
    """Whether the answers say more than that the call was made."""
    news = [_words(actions.heard(s)) - _words(str(actions.input_of(s.action))) for s in steps]
    has_figures = any(re.search(r"\d", word) for word in set().union(*news) - _words(prompt))
    return has_figures or len(set(map(frozenset, news))) > 1 or len(news[0]) > MANY_WORDS


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
