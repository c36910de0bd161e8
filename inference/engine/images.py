"""The images in a request's messages. Each comes as a data URL, so nothing is ever fetched."""

import binascii
import hashlib
import re
from typing import NamedTuple

from inference.engine.requests import Message, Part
from inference.engine.shapes import invalid

PART = "image_url"
# By their first bytes, since the type that a URL states is anybody's word.
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}

_HEAD = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_SEND = "Send a PNG, JPEG, GIF or WebP as `data:image/png;base64,...`."


class Image(NamedTuple):
    sha256: str
    media_type: str
    content: bytes

    @property
    def url(self) -> str:
        encoded = binascii.b2a_base64(self.content, newline=False).decode()
        return f"data:{self.media_type};base64,{encoded}"


def of(messages: list[Message]) -> list[Image]:
    """In order, and as often as each occurs."""
    return [
        _read(f"`messages[{at}]`", message, part)
        for at, message in enumerate(messages)
        if isinstance(message.content, list)
        for part in message.content
        if part.type == PART
    ]


def _read(where: str, message: Message, part: Part) -> Image:
    if message.role == "assistant":
        raise invalid(f"{where} is the assistant's, and has an image.", "Send it as the user's.")
    url = part.image_url.url if part.image_url else ""
    if not (head := _HEAD.match(url)):
        raise invalid(f"{where} has an image that is no data URL. The hub fetches none.", _SEND)
    try:
        content = binascii.a2b_base64("".join(url[head.end() :].split()), strict_mode=True)
    except ValueError:
        raise invalid(f"{where} has an image that is not valid base64.", _SEND) from None
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return Image(hashlib.sha256(content).hexdigest(), media_type, content)
    raise invalid(f"{where} has an image of no known format.", _SEND)
