import json
import re
import shlex
from typing import Any, NamedTuple
from uuid import UUID

from django import template

from environments.models import Release
from environments.variants import Variant
from episodes.configuration import Overrides
from episodes.models import Episode
from episodes.shapes import Block, ImageBlock, Json

register = template.Library()

OPEN_CHARACTERS, OPEN_LINES = 2_000, 40
FOLDED_CHARACTERS = 20_000
# Not SVG, which is a document that can hold scripts.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]+={0,2}\s*")
# What a player can set. The hub keeps notes of its own beside them.
SETTINGS = (*Overrides.__struct_fields__, "toolset", "variables")


class Excerpt(NamedTuple):
    head: str
    folded: str
    left_out: int


@register.filter
def excerpt(text: str) -> Excerpt:
    """What shows at once, what shows on request, and how much only the JSON has."""
    head = "".join(text[:OPEN_CHARACTERS].splitlines(keepends=True)[:OPEN_LINES])
    folded = text[len(head) : len(head) + FOLDED_CHARACTERS]
    return Excerpt(head, folded, len(text) - len(head) - len(folded))


@register.filter
def as_json(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 90 else json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


@register.filter
def arguments(input: dict[str, Any]) -> list[tuple[str, str]]:
    """Strings of several lines are mostly code, which JSON's escapes would make unreadable."""
    return [
        (name, value if isinstance(value, str) and "\n" in value else as_json(value))
        for name, value in input.items()
    ]


@register.filter
def block_type(block: Block) -> str:
    return str(block.__struct_config__.tag)


@register.filter
def data_uri(image: ImageBlock) -> str:
    kind = image.mimeType.lower()
    is_safe = kind in IMAGE_TYPES and BASE64.fullmatch(image.data)
    return f"data:{kind};base64,{''.join(image.data.split())}" if is_safe else ""


@register.filter
def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


@register.filter
def lasted(episode: Episode) -> str:
    ended = episode.ended_at
    return duration((ended - episode.created_at).total_seconds()) if ended else ""


@register.filter
def short_id(id: UUID) -> str:
    """Its end, since ids that were made together begin alike."""
    return id.hex[-8:]


@register.filter
def reconfigured(episode: Episode) -> Json:
    defaults = Overrides().applied_to(episode.release.manifest)
    return {
        name: value
        for name, value in episode.config.items()
        if name in SETTINGS and value != defaults.get(name)
    }


@register.filter
def choice_label(choice: str) -> str:
    """A choice's JSON, without the quotes around a word that could be nothing else."""
    is_word = re.fullmatch(r'"(?!(true|false|null)")[^\W\d][^\\]*"', choice)
    return choice[1:-1] if is_word else choice


@register.filter
def play_command(release: Release, variant: Variant) -> str:
    options = ["--variant", variant.name] if len(release.variants) > 1 else []
    return shlex.join(["rollyard", "play", str(release), *options])
