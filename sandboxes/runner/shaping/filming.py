"""Frames of one episode of a trained policy, as raw pixels. The hub makes the picture."""

import base64
import contextlib
import importlib
import math
import zlib
from collections.abc import Iterator
from typing import Any

from ..formats.frameworks.gymnasium import events
from ..wire import Json
from .arenas import Arena, Lane
from .ppo import Learner

np: Any = importlib.import_module("numpy")

MOST_FRAMES, LONGEST_SIDE = 100, 320
GRID_SIDE = 160


def film(arena: Arena, learner: Learner) -> Iterator[Json]:
    """An environment that cannot be drawn, as when pygame is missing, has lost nothing else."""
    with contextlib.suppress(Exception):
        lane = Lane(arena, render_mode="rgb_array")
        lane.reset(0, learner.tasks)
        yield _frame(lane.env)
        while not lane.episode.is_over:
            drawn = learner.draw(learner.senses.read([lane.observation]))
            lane.step(learner.policy.actions(drawn)[0])
            if lane.episode.length < MOST_FRAMES:
                yield _frame(lane.env)
        rate = min(50, max(1, int(lane.env.metadata.get("render_fps") or 10)))
        ending = {"steps": lane.episode.length, "success": bool(lane.episode.success)}
        yield {"type": "film", "rate": rate, **ending}


def _frame(env: Any) -> Json:
    if events.is_minigrid(core := env.unwrapped):  # Its tiles are drawn pixel by pixel, in Python.
        core.tile_size = max(8, min(24, GRID_SIDE // max(core.width, core.height)))
    pixels = _shrunk(np.asarray(env.render(), "u1")[:, :, :3])
    height, width, _ = pixels.shape
    packed = base64.b64encode(zlib.compress(pixels.tobytes(), 1)).decode()
    return {"type": "frame", "width": width, "height": height, "pixels": packed}


def _shrunk(pixels: Any) -> Any:
    by = math.ceil(max(pixels.shape[:2]) / LONGEST_SIDE)
    height, width = pixels.shape[0] // by * by, pixels.shape[1] // by * by
    corners = (pixels[y:height:by, x:width:by].astype("u4") for y in range(by) for x in range(by))
    return (sum(corners, np.uint32(0)) // by**2).astype("u1")
