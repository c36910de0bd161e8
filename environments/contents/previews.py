"""What kind of thing a file is, told from its first bytes and never from its name."""

import codecs
import re

from environments.texts import decode

# Not SVG, which can hold scripts.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_CONTROLS = bytes([*range(0x01, 0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])


def image_type(head: bytes) -> str | None:
    return next((kind for kind, mark in _IMAGES.items() if re.match(mark, head, re.DOTALL)), None)


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if image_type(content) or (_is_binary(content) and not is_wide):
        return None
    return decode(content, "replace")


def _is_binary(content: bytes) -> bool:
    controls = len(content) - len(content.translate(None, _CONTROLS))
    return b"\0" in content or controls > len(content) / 50
