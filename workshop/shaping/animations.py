"""Frames from a sandbox, as an animated PNG. Nothing but their pixels gets into it."""

import struct
import zlib
from typing import Annotated

from msgspec import Meta, Struct

from sandboxes.runner.formats.frameworks.gymnasium.observations import PNG_START, chunk
from workshop.shaping.shapes import Animation, Count

MOST_FRAMES, MOST_BYTES = 100, 100_000
LAST_FRAME_SECONDS = 1

Side = Annotated[int, Meta(ge=1, le=320)]


class Frame(Struct, tag="frame"):
    width: Side
    height: Side
    pixels: bytes  # Rows of RGB, compressed by zlib.


class Film(Struct, tag="film"):
    """Follows the last frame."""

    rate: Annotated[int, Meta(ge=1, le=50)]
    steps: Count
    success: bool


class _Patch(Struct):
    """The part of a frame that differs from the one before."""

    place: tuple[int, int, int, int]  # Width, height, left and top.
    data: bytes


class Reel:
    """It ends before the first frame that is malformed, or that there is no room for."""

    def __init__(self) -> None:
        self.patches: list[_Patch] = []
        self.rows: list[bytes] = []
        self.room = MOST_BYTES

    def add(self, frame: Frame) -> None:
        if self.room <= 0 or len(self.patches) >= MOST_FRAMES:
            return
        rows = _rows(frame)
        if not rows or (self.patches and self.patches[0].place[:2] != (frame.width, frame.height)):
            self.room = 0
            return
        patch = _patch(self.rows, rows)
        self.room -= len(patch.data) + 60  # With its chunks' own bytes.
        if self.room > 0:
            self.rows = rows
            self.patches.append(patch)

    def animation(self, film: Film) -> Animation | None:
        if not self.patches:
            return None
        width, height = self.patches[0].place[:2]
        parts = [
            PNG_START,
            chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)),
            chunk(b"acTL", struct.pack(">II", len(self.patches), 0)),
        ]
        for at, patch in enumerate(self.patches):
            delay = (LAST_FRAME_SECONDS, 1) if patch is self.patches[-1] else (1, film.rate)
            control = struct.pack(">5I2H2B", max(0, 2 * at - 1), *patch.place, *delay, 0, 0)
            data = (
                (b"fdAT", struct.pack(">I", 2 * at) + patch.data) if at else (b"IDAT", patch.data)
            )
            parts += [chunk(b"fcTL", control), chunk(*data)]
        png = b"".join([*parts, chunk(b"IEND")])
        return Animation(png, width, height, film.steps, film.success)


def _rows(frame: Frame) -> list[bytes]:
    length = 3 * frame.width
    try:
        pixels = zlib.decompressobj().decompress(frame.pixels, length * frame.height + 1)
    except zlib.error:
        return []
    if len(pixels) != length * frame.height:
        return []
    return [pixels[at : at + length] for at in range(0, len(pixels), length)]


def _patch(before: list[bytes], rows: list[bytes]) -> _Patch:
    changed = [at for at, row in enumerate(rows) if not before or row != before[at]] or [0]
    band = rows[changed[0] : changed[-1] + 1]
    data = zlib.compress(b"".join(b"\0" + row for row in band))
    return _Patch((len(rows[0]) // 3, len(band), 0, changed[0]), data)
