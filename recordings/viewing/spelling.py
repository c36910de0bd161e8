"""What a token's bytes are, and how to show those that a reader could not see."""

import functools
import html
import re
from typing import Any

_RAW_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_BEGUN = re.compile(rb"[\xc2-\xf4][\x80-\xbf]{0,2}\Z")
_GOES_ON = re.compile(rb"[\x80-\xbf]+")
_SYMBOLS = {"\n": "↵", "\t": "⇥", "\r": "CR"}


def _byte_level_alphabet() -> dict[str, int]:
    """Byte-level BPE writes a byte that is no visible Latin-1 as a letter from U+0100 on."""
    visible = [byte for byte in range(33, 256) if chr(byte).isprintable()]
    others = [byte for byte in range(256) if byte not in visible]
    return {chr(byte): byte for byte in visible} | {chr(256 + n): b for n, b in enumerate(others)}


_BYTE_OF = _byte_level_alphabet()


class Vocabulary:
    """Decoding a token alone would turn part of a character into U+FFFD, and lose its bytes."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.controls: dict[int, Any] = backend.get_added_tokens_decoder()
        self._is_byte_level = bool(backend.decoder) and backend.decoder.decode(["aĠa"]) == "a a"
        self.bytes_of = functools.cache(self._bytes_of)

    def _bytes_of(self, token: int) -> bytes:
        """Empty for an id that the model has weights for and the tokenizer lacks."""
        piece: str = self.backend.id_to_token(token) or ""
        if token in self.controls:
            return piece.encode()
        if self._is_byte_level and _BYTE_OF.keys() >= set(piece):
            return bytes(map(_BYTE_OF.__getitem__, piece))
        if raw := _RAW_BYTE.fullmatch(piece):
            return bytes.fromhex(raw[1])
        return piece.replace("▁", " ").encode()


def as_html(piece: bytes) -> str:
    """Spaces are dots where the token has nothing else."""
    text, shown = piece.decode(errors="surrogateescape"), []
    for character in text:
        if name := _name(character):
            shown.append(f"<small>{name}</small>")
        else:
            shown.append("·" if text.isspace() else html.escape(character))
    return "".join(shown) or "<small>none</small>"


def as_text(piece: bytes) -> str:
    text = piece.decode(errors="surrogateescape").replace(" ", "·")
    named = ((character, _SYMBOLS.get(character) or _name(character)) for character in text)
    return "".join(f"⟨{name}⟩" if len(name) > 1 else name or char for char, name in named)


def completed(before: bytes, piece: bytes) -> bytes:
    """The character that earlier tokens began and this one ends, if there is one."""
    if not ((rest := _GOES_ON.match(piece)) and (begun := _BEGUN.search(before))):
        return b""
    return (begun[0] + rest[0]).decode(errors="ignore").encode()


def _name(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"{ord(character) - 0xDC00:02X}"
    return "" if character.isprintable() else _SYMBOLS.get(character, f"U+{ord(character):04X}")
