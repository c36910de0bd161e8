"""MiniGrid's observation, without the grids of objects that it builds for each one."""

import functools
import importlib
import operator
from collections.abc import Callable
from typing import Any

from ..formats.frameworks.gymnasium import events
from ..wire import Json

np: Any = importlib.import_module("numpy")

# A cell is its type, colour and state, as the three low bytes of a number.
UNSEEN, EMPTY, WALL, DOOR = 0, 1, 2, 4
OUTSIDE = WALL | 5 << 8
_AHEAD = ((1, 0), (0, 1), (-1, 0), (0, -1))


def speed_up(core: Any) -> None:
    """Only for the library's own classes. An author's may see, or change its cells, in any way."""
    if events.is_minigrid(core) and type(core).__module__.startswith("minigrid.envs."):
        core.gen_obs = View(core)


class View:
    def __init__(self, core: Any) -> None:
        self.core = core
        self.things: list[Any] = []
        self.doors: list[Any] = []
        self.door_states: list[tuple[bool, bool]] = []
        self.cells: list[int] = []

    def __call__(self) -> Json:
        core, grid = self.core, self.core.grid
        if grid.grid != self.things or self._door_states() != self.door_states:
            self._read(grid.grid)
        (x, y), size = core.agent_pos, core.agent_view_size
        window = _window(grid.width, grid.height, int(x), int(y), core.agent_dir, size)
        image = _image(window(self.cells), _code(core.carrying), size, core.see_through_walls)
        return {"image": image.copy(), "direction": core.agent_dir, "mission": core.mission}

    def _read(self, things: list[Any]) -> None:
        self.things = list(things)
        self.cells = [*map(_code, things), OUTSIDE]
        self.doors = [thing for thing in things if thing and thing.type == "door"]
        self.door_states = self._door_states()

    def _door_states(self) -> list[tuple[bool, bool]]:
        return [(door.is_open, door.is_locked) for door in self.doors]


def _code(thing: Any) -> int:
    if thing is None:
        return EMPTY
    kind, colour, state = thing.encode()
    return int(kind | colour << 8 | state << 16)


@functools.lru_cache(maxsize=8192)
def _window(
    width: int, height: int, x: int, y: int, direction: int, size: int
) -> Callable[[list[int]], Any]:
    """Picks the cells in front of an agent, row by row from the farthest."""
    dx, dy = _AHEAD[direction]
    places = (
        (x + dx * ahead - dy * right, y + dy * ahead + dx * right)
        for ahead in reversed(range(size))
        for right in range(-(size // 2), size // 2 + 1)
    )
    return operator.itemgetter(
        *(j * width + i if 0 <= i < width and 0 <= j < height else -1 for i, j in places)
    )


@functools.lru_cache(maxsize=32768)
def _image(window: tuple[int, ...], held: int, size: int, sees_through_walls: bool) -> Any:
    cells = list(window) if sees_through_walls else _in_sight(window, size)
    cells[-1 - size // 2] = held
    by_row = np.array(cells, "<u4").view("u1").reshape(size, size, 4)
    return by_row[:, :, :3].transpose(1, 0, 2).copy()


def _in_sight(window: tuple[int, ...], size: int) -> list[int]:
    """Light spreads along a row through clear cells, and from each to the three beyond it."""
    cells, lit, whole = [UNSEEN] * len(window), 1 << size // 2, (1 << size) - 1
    for start in range(len(window) - size, -1, -size):
        row = window[start : start + size]
        clear = sum(1 << at for at, cell in enumerate(row) if _is_clear(cell))
        while (spread := (lit | (passing := lit & clear) << 1 | passing >> 1) & whole) != lit:
            lit = spread
        cells[start : start + size] = [cell * (lit >> at & 1) for at, cell in enumerate(row)]
        if not (lit := (passing | passing << 1 | passing >> 1) & whole):
            break
    return cells


def _is_clear(cell: int) -> bool:
    kind = cell & 0xFF
    return kind != WALL and not (kind == DOOR and cell >> 16)
