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


def image_type(head: bytes) -> str | None:
    return next((kind for kind, mark in _IMAGES.items() if re.match(mark, head, re.DOTALL)), None)


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if image_type(content) or (b"\0" in content and not is_wide):
        return None
    return decode(content, "replace")
