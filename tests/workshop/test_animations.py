import random
import struct
import zlib

import pytest

from workshop.shaping.animations import MOST_BYTES, MOST_FRAMES, Film, Frame, Reel

BLACK = bytes(3 * 4 * 5)


def frame(pixels, width=4, height=5):
    return Frame(width, height, zlib.compress(pixels))


def animated(*frames):
    reel = Reel()
    for each in frames:
        reel.add(each)
    return reel.animation(Film(10, 7, success=True))


def pictures(png):
    """What a viewer shows, frame after frame."""
    shown, canvas, numbers, at = [], {}, [], 8
    while at < len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        data, at = png[at + 8 : at + 8 + length], at + 12 + length
        assert zlib.crc32(kind + data).to_bytes(4) == png[at - 4 : at]
        numbers += [int.from_bytes(data[:4])] * (kind in (b"fcTL", b"fdAT"))
        if kind == b"fcTL":
            width, height, _, top = struct.unpack_from(">4I", data, 4)
        elif kind in (b"IDAT", b"fdAT"):
            rows, size = zlib.decompress(data[4 * (kind == b"fdAT") :]), 3 * width + 1
            canvas |= {top + y: rows[y * size + 1 : (y + 1) * size] for y in range(height)}
            shown.append(b"".join(canvas.values()))
    assert numbers == list(range(2 * len(shown) - 1))
    return shown


def test_each_frame_is_shown_as_it_was_sent():
    sent = [BLACK, BLACK[:30] + b"\xff" + BLACK[31:], BLACK, BLACK, bytes(range(60))]
    animation = animated(*map(frame, sent))
    assert pictures(animation.png) == sent
    assert (animation.width, animation.height, animation.steps) == (4, 5, 7)


@pytest.mark.parametrize(
    "bad",
    [Frame(4, 5, b"<svg onload=1>"), frame(BLACK[1:]), frame(bytes(10**6)), frame(BLACK, 5, 4)],
)
def test_it_ends_before_a_malformed_frame(bad):
    assert pictures(animated(frame(BLACK), bad, frame(BLACK)).png) == [BLACK]


def test_it_stays_small():
    chance = random.Random(0)
    noise = [frame(chance.randbytes(3 * 80 * 80), 80, 80) for _ in range(9)]
    assert MOST_BYTES / 2 < len(animated(*noise).png) < MOST_BYTES + 100
    assert len(pictures(animated(*[frame(BLACK)] * 300).png)) == MOST_FRAMES
    assert animated(frame(chance.randbytes(3 * 320 * 320), 320, 320)) is None
