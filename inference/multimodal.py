"""Token ids with images, by vLLM's `/inference/v1/generate`. Its completions take no images.

The prompt that is sent has one placeholder for each image. The engine expands those, and says
what it then read.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from inference import tokens
from inference.engine.images import Image
from inference.engine.shapes import invalid
from inference.models import Model
from inference.refusals import Refusal
from inference.sending import Call, Hide
from inference.shapes import Expansion, Generation, Json
from inference.tokens import Id

PATH = "/inference/v1/generate"
# How this route names an alternative.
BY_ID = re.compile(r"token_id:([0-9]{1,9})")
ADVICE = "Images need a vision model on vLLM 0.31 or later, started with --enable-scale-out."


class Alternative(Struct):
    token: str = ""
    logprob: float | None = None


class Entry(Alternative):
    top_logprobs: list[Alternative] = []


class Logprobs(Struct):
    content: list[Entry] | None = None


class Choice(tokens.Sampled):
    logprobs: Logprobs | None = None


class Range(Struct):
    offset: Id
    length: Annotated[int, Meta(ge=1)]


class Reply(Struct):
    choices: list[Choice] = []
    prompt_token_ids: list[Id] | None = None
    mm_placeholders: dict[str, list[Range]] | None = None
    model: str | None = None
    usage: Any = None
    error: Any = None


def call(
    model: Model, prompt: Sequence[int], images: Sequence[Image], settings: Json
) -> Call[Generation]:
    wanted = settings.get("logprobs") or 0

    def read(content: bytes, hide: Hide) -> Generation:
        reply = tokens.decode(content, Reply)
        choice = tokens.only_choice(reply.choices, reply.error)
        expansion = _expansion(reply, len(images))
        entries = (choice.logprobs and choice.logprobs.content) or []
        logprobs = [entry.logprob for entry in entries]
        made = tokens.generation(model, choice, logprobs, reply.model, reply.usage, hide)
        tokens.check_count(made, len(expansion.ids))
        if made.token_ids[-1] in settings.get("stop_token_ids", ()):  # This route does not say.
            made.stop_reason = made.token_ids[-1]
        made.alternatives = [_alternatives(entry, hide) for entry in entries] if wanted else []
        made.expansion = expansion
        return made

    body = {
        "token_ids": list(prompt),
        "content_parts": [{"type": "image_url", "url": image.url} for image in images],
        "sampling_params": _sampling(settings) | {"logprobs": wanted},
        "return_token_ids": True,
    }
    return Call(PATH, body, read, most_bytes=tokens.MOST_BYTES, is_from_root=True, mend=_no_route)


def _sampling(settings: Json) -> Json:
    """The route has no `response_format`, and would pass over one in silence."""
    own = dict(settings)
    match own.pop("response_format", None):
        case {"type": "json_object"}:
            own["structured_outputs"] = {"json_object": True}
        case {"type": "json_schema", "json_schema": {"schema": schema}}:
            own["structured_outputs"] = {"json": schema}
        case None | {"type": "text"}:
            pass
        case _:
            detail = "With images, `response_format` is `text`, `json_object` or a `json_schema`."
            raise invalid(detail)
    return own


def _expansion(reply: Reply, count: int) -> Expansion:
    ids, ranges = reply.prompt_token_ids, (reply.mm_placeholders or {}).get("image", [])
    if not ids or not ranges:  # An engine passes over a field that it does not know.
        raise Refusal("did not say that it read the images", "no_images", advice=ADVICE)
    spans = [(each.offset, each.offset + each.length) for each in ranges]
    if len(spans) != count:
        raise tokens.bad(f"read {len(spans):,} of {count:,} images")
    if spans != sorted(spans) or max(end for _, end in spans) > len(ids):
        raise tokens.bad("placed the images out of order, or outside the prompt")
    return Expansion(ids, spans)


def _alternatives(entry: Entry, hide: Hide) -> dict[str, float]:
    return {
        hide(each.token): tokens.IMPOSSIBLE if each.logprob is None else each.logprob
        for each in entry.top_logprobs
    }


def _no_route(refusal: Refusal) -> Refusal:
    """vLLM answers 404 for an unknown model too, which is a failure and no refusal."""
    if refusal.status in (404, 405, 501) and "does not exist" not in refusal.said:
        return Refusal("has no route for images", "no_images", advice=ADVICE)
    if "not a multimodal model" in refusal.said:
        return Refusal("is not a vision model", "no_images")
    return refusal
