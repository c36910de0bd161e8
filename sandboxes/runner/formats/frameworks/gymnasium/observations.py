"""Any observation, as JSON and pictures."""

import base64
import json
import math
import struct
import zlib
from collections.abc import Mapping
from typing import Any

from ....faults import Mistake
from ....wire import Json

SMALLEST_PICTURE = 32  # A smaller array of bytes is a grid of codes.
MOST_NUMBERS = 4096
PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_COLOURS = {(): 0, (1,): 0, (3,): 2, (4,): 6}  # By what follows the height and the width.


def blocks(observation: Any) -> list[Json]:
    pictures: list[Json] = []
    shown = _plain(observation, pictures)
    text = shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)
    return [{"type": "text", "text": f"Observation: {text}"}, *pictures]


def _plain(value: Any, pictures: list[Json]) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(inner, pictures) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, pictures) for item in value]
    if hasattr(value, "dtype"):
        return _plain(_from_numpy(value, pictures), pictures)
    if isinstance(value, float) and math.isnan(value):
        raise Mistake("The observation holds NaN.")
    if value is None or isinstance(value, str | int | float):
        return value
    raise Mistake(f"The observation holds a {type(value).__name__}, which cannot be shown.")


def _from_numpy(array: Any, pictures: list[Json]) -> Any:
    if _is_picture(array):
        data = base64.b64encode(_png(array)).decode()
        pictures.append({"type": "image", "data": data, "mimeType": "image/png"})
        return f"(picture {len(pictures)})"
    if array.size > MOST_NUMBERS:
        raise Mistake(
            f"The observation holds {array.size:,} numbers that make no picture, and a model "
            f"can be shown {MOST_NUMBERS:,}. Register it with a wrapper that describes them."
        )
    # By way of text, so that a float32 has only the digits that it really holds.
    return (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()


def _is_picture(array: Any) -> bool:
    is_large = array.ndim >= 2 and min(array.shape[:2]) >= SMALLEST_PICTURE
    return is_large and array.dtype == "uint8" and array.shape[2:] in _PNG_COLOURS


def _png(pixels: Any) -> bytes:
    height, width = pixels.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8, _PNG_COLOURS[pixels.shape[2:]], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return PNG_START + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND")


def chunk(kind: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
