"""The structured `info` that shaping functions get in MiniGrid, whose own is empty."""

from typing import Any

from ....wire import Json

FIELDS = {
    "agent_pos": "The agent's cell, as (x, y) from the top left.",
    "carrying": "The type of what the agent holds, 'key', 'ball' or 'box', or None.",
    "event_text": (
        "What this step did, or ''. One of 'picked up yellow key', 'dropped yellow key', 'opened "
        "yellow door', 'closed yellow door', 'opened yellow box', 'reached goal' and 'stepped in "
        "lava', with any colour and any object. It comes again each time that it happens."
    ),
}
_AHEAD = ((1, 0), (0, 1), (-1, 0), (0, -1))
_ENDINGS = {"goal": "reached goal", "lava": "stepped in lava"}


def is_minigrid(core: Any) -> bool:
    lineage = (f"{kind.__module__}.{kind.__name__}" for kind in type(core).__mro__)
    return "minigrid.minigrid_env.MiniGridEnv" in lineage


class Events:
    """Made after a reset. It compares states, so it holds for wrappers that renumber actions."""

    def __init__(self, core: Any) -> None:
        self.core = core
        self._look()

    def after_step(self, terminated: bool) -> Json:
        text = self._event(terminated)
        self._look()
        carrying = self.held.type if self.held else None
        return {"agent_pos": self.place, "carrying": carrying, "event_text": text}

    def _look(self) -> None:
        core = self.core
        x, y = self.place = int(core.agent_pos[0]), int(core.agent_pos[1])
        right, down = _AHEAD[core.agent_dir]
        self.ahead = x + right, y + down
        self.held, self.faced = core.carrying, self._cell(*self.ahead)
        self.was_open = getattr(self.faced, "is_open", None)

    def _event(self, terminated: bool) -> str:
        held, faced = self.core.carrying, self.faced
        if held is not self.held:
            return f"picked up {_name(held)}" if held else f"dropped {_name(self.held)}"
        if self.was_open is not None and faced.is_open != self.was_open:
            return f"{'opened' if faced.is_open else 'closed'} {_name(faced)}"
        if faced and faced.type == "box" and self._cell(*self.ahead) is not faced:
            return f"opened {_name(faced)}"
        if terminated and (ground := self._cell(*self.core.agent_pos)):
            return _ENDINGS.get(ground.type, "")
        return ""

    def _cell(self, x: int, y: int) -> Any:
        grid = self.core.grid
        return grid.get(x, y) if 0 <= x < grid.width and 0 <= y < grid.height else None


def _name(thing: Any) -> str:
    return f"{thing.color} {thing.type}"
