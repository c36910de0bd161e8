"""What a model is told of an environment, since Gymnasium has no rules text."""

import enum
import inspect
import re
from collections.abc import Sequence
from typing import Any

from .. import plays
from . import actions, observations

# A class's documentation has these for programmers.
_NOT_RULES = re.compile(r"argument|version|reference|credit|vector|regist|info|usage|example", re.I)
_LINK = re.compile(r"!?\[([^]]*)\]\([^)]*\)")
_CODE = re.compile(r"```python.*?```", re.DOTALL)


class Guide:
    """For an environment of which nothing is known. Subclasses know one each."""

    named_actions: Sequence[str] = ()

    def __init__(self, env: Any, *, is_wrapped: bool = False) -> None:
        self.env, self.core, self.is_wrapped = env, env.unwrapped, is_wrapped

    def action_names(self) -> Sequence[str]:
        """In the order of their numbers. Empty where they have none."""
        space = self.env.action_space
        if actions.kind_of(space) != "Discrete" or space is not self.core.action_space:
            return ()
        names = self.named_actions or _own_names(self.core, space)
        return names if len({name.lower() for name in names}) == len(names) == space.n else ()

    def rules(self) -> str:
        parts = [text for title, text in sections(self.core) if not _NOT_RULES.search(title)]
        if parts and self.is_wrapped:
            parts.append("Wrappers may have changed the observations, actions and rewards above.")
        if names := self.action_names():
            numbered = enumerate(names, int(self.env.action_space.start))
            parts.append("The actions are " + ", ".join(f"{n}: {name}" for n, name in numbered))
        return "\n\n".join([f"You are playing {self.env.spec.id}.", *parts])

    def show(self, observation: Any) -> plays.Content:
        return observations.blocks(observation)

    def step_limit(self) -> int | None:
        limit: int | None = self.env.spec.max_episode_steps
        return limit

    def verdict(self, info: Any, terminated: bool, reward: float, total: float) -> bool | None:
        """Whether an episode that has ended is a success. Its own word comes first."""
        success = info.get("is_success", info.get("success"))
        success = self.success(terminated, reward, total) if success is None else success
        return None if success is None else bool(success)

    def success(self, terminated: bool, reward: float, total: float) -> bool | None:
        """Asked at the end, with the last step's reward."""
        threshold = self.env.spec.reward_threshold
        return None if threshold is None else bool(total >= threshold)


def sections(core: Any) -> list[tuple[str, str]]:
    """Its class's own documentation, as each heading and the text from there to the next."""
    text = _LINK.sub(r"\1", _CODE.sub("", inspect.cleandoc(type(core).__doc__ or "")))
    parts = filter(None, map(str.strip, re.split(r"^(?=## )", text, flags=re.MULTILINE)))
    return [(part.splitlines()[0] if part.startswith("## ") else "", part) for part in parts]


def _own_names(core: Any, space: Any) -> list[str]:
    """By the two conventions that there are: Atari's method, and MiniGrid's enumeration."""
    if hasattr(core, "get_action_meanings"):
        return [str(name) for name in core.get_action_meanings()]
    members: Any = getattr(core, "actions", None)
    if not isinstance(members, enum.EnumType):
        return []
    names = {member.value: name for name, member in dict[str, Any](members.__members__).items()}
    return [names[n] for n in range(space.start, space.start + space.n) if n in names]
