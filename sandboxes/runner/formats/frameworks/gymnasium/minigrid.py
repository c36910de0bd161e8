"""MiniGrid's and BabyAI's view, in words. It is made from the observation, never from the grid."""

import importlib
from typing import Any

from .guides import Guide, sections

RULES = """\
You are in a grid world, and have a mission. You see only the cells ahead of you, up to what \
blocks the view.

- `left` and `right` turn you on the spot, and `forward` moves you one cell. Walls, shut doors and \
objects are in the way. Lava ends the episode.
- `pickup` takes the object in front of you, and `drop` puts it on the empty cell in front of you. \
You can carry one at a time.
- `toggle` opens or shuts the door in front of you, or opens a box. For a locked door you must \
carry the key of its colour.
- `done` says that you have finished, which only some missions need.

The sooner you succeed, the higher the reward. In the view you are `^`, on the last line, and face \
up. `.` is empty, `#` a wall, `~` lava and `?` out of sight. A letter is the first of a thing that \
is listed below the view."""

_COMPASS = ("east", "south", "west", "north")
_GROUND = {"unseen": "?", "empty": ".", "wall": "#", "lava": "~"}
_DOOR_STATES = ("open", "closed", "locked")


class MiniGrid(Guide):
    @staticmethod
    def fits(env: Any) -> bool:
        return set(getattr(env.observation_space, "spaces", ())) == {
            "image",
            "direction",
            "mission",
        }

    def rules(self) -> str:
        about = [text for title, text in sections(self.core) if title == "## Description"]
        return "\n\n".join([RULES, *about])

    def show(self, observation: Any) -> str:
        rows = observation["image"].transpose(1, 0, 2).tolist()
        middle = len(rows[0]) // 2
        held, rows[-1][middle] = rows[-1][middle], None  # Its own cell shows what it carries.
        things = [
            f"- {_name(cell)}: {_place(ahead, column - middle)}"
            for ahead, row in enumerate(reversed(rows))
            for column, cell in enumerate(row)
            if cell and _kind(cell) not in _GROUND
        ]
        state = (
            f"You face {_COMPASS[observation['direction']]} and carry "
            f"{'nothing' if _kind(held) == 'empty' else 'the ' + _name(held)}. "
            f"In front of you: {_name(rows[-2][middle])}."
        )
        view = [" ".join(map(_symbol, row)) for row in rows]
        return "\n".join([f"Mission: {observation['mission']}", state, *view, *things])

    def step_limit(self) -> int:
        return int(min(self.core.max_steps, super().step_limit() or self.core.max_steps))

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return terminated and reward > 0


def _codes() -> Any:
    return importlib.import_module("minigrid.core.constants")


def _kind(cell: list[int]) -> str:
    return str(_codes().IDX_TO_OBJECT[cell[0]])


def _name(cell: list[int]) -> str:
    if (kind := _kind(cell)) in _GROUND:
        return kind
    name = f"{_codes().IDX_TO_COLOR[cell[1]]} {kind}"
    return f"{_DOOR_STATES[cell[2]]} {name}" if kind == "door" else name


def _symbol(cell: list[int] | None) -> str:
    return _GROUND.get(_kind(cell), _kind(cell)[0].upper()) if cell else "^"


def _place(ahead: int, right: int) -> str:
    distances = [(ahead, "ahead"), (right, "to the right"), (-right, "to the left")]
    return ", ".join(f"{cells} {way}" for cells, way in distances if cells > 0)
