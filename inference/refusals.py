"""What it means when an endpoint says no, and whether to ask again."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import UTC
from typing import Any, Literal

from inference import replies

Outlook = Literal[
    "passing",  # The same request may well succeed in a moment.
    "final",  # This request will not, though others may.
    "lasting",  # None will, until someone changes something.
    "context",
    "bad_tokens",
    "no_tokens",
    "no_images",
]

_PASSING = {408, 409, 425, 429, *range(500, 600)}
_LASTING = {
    **dict.fromkeys(range(300, 400), "The hub follows no redirect. Register the final URL."),
    **dict.fromkeys((401, 403), "Check the model's key."),
    402: "Check the account's credit.",
    **dict.fromkeys(
        (404, 405, 410, 501), "Check the URL, which usually ends in /v1, and `served_as`."
    ),
}
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)[ _]exceeded"  # OpenAI, the engine
    r"|maximum (context|model|prompt) length"  # vLLM, Mistral, OpenRouter, xAI
    r"|(exceed\w*|longer than|greater than)[ _][\w' ]{0,40}context[ _](length|size|window|limit)"
    r"|context length is only"  # vLLM
    r"|(prompt|input) is too long"  # Anthropic, Bedrock
    r"|input token count.{0,40}exceeds"  # Gemini
    r"|`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",  # TGI
    re.IGNORECASE,
)
# From llama.cpp, to every call in flight, when together they fill the cache that they share.
_CROWDED = re.compile("context size has been exceeded", re.IGNORECASE)
_NO_CREDIT = re.compile("insufficient_quota|credit balance is too low")
_MODERATED = re.compile("moderation|flagged", re.IGNORECASE)
MOST_READ = 10_000


@dataclass
class Refusal(Exception):
    """Of one try."""

    what: str  # It goes on from the model's name.
    outlook: Outlook
    said: str = ""  # The endpoint's own words, which may hold the key.
    advice: str = ""
    status: int = 0
    retry_after: float | None = None
    is_timeout: bool = False


def of_reply(status: int, headers: Mapping[str, str], body: bytes) -> Refusal:
    text = body[:MOST_READ].decode(errors="replace")
    try:
        error = replies.decode(body)
    except replies.Unreadable:
        error = "" if "<" in text else text  # A proxy's page says no more than its status.
    # Some routers send 200 at once, and the real status in the body.
    match status, error:
        case 200, {"error": {"code": int(code)}} if 400 <= code < 600:
            meant = code
        case _:
            meant = 502 if status == 200 else status
    outlook, advice = _outlook(meant, text)
    what = f"answered {meant if status != 200 else 'with an error'}"
    return Refusal(what, outlook, _message(error), advice, meant, retry_after(headers))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The header holds a number of them, or a date."""
    for name, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if (then := _moment(headers.get("Retry-After", ""))) is None:
        return None
    # By the endpoint's own clock, if it says what that reads.
    return max(0, then - (_moment(headers.get("Date", "")) or time.time()))


def rewording(refusal: Refusal, fields: Set[str]) -> dict[str, str | None]:
    """Those of the fields that the endpoint knows by another name, or by none."""
    if refusal.status not in (400, 422) or refusal.outlook != "final":
        return {}
    if "max_tokens" in fields and re.search(r"[Uu]se .?max_completion_tokens", refusal.said):
        return {"max_tokens": "max_completion_tokens"}
    if "seed" in fields and re.search(r"""['"`]seed\\?['"`]|: seed\b""", refusal.said):
        return {"seed": None}
    if "return_weight_versions" in fields and "return_weight_versions" in refusal.said:
        return {"return_weight_versions": None}
    return {}


def _outlook(status: int, text: str) -> tuple[Outlook, str]:
    if status in (400, 413, 422, 500, 502):
        if _CROWDED.search(text):
            return "passing", "Give the server a larger context, or lower the model's concurrency."
        if _TOO_LONG.search(text):
            return "context", ""
    if _NO_CREDIT.search(text):
        return "lasting", _LASTING[402]
    if status in _LASTING and not _MODERATED.search(text):
        return "lasting", _LASTING[status]
    return "passing" if status in _PASSING else "final", ""


def _message(error: Any) -> str:
    match error:
        case str():
            return error
        case [first]:
            return _message(first)
        case {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return _message(inner)
    return json.dumps(error, ensure_ascii=False)


def _moment(date: str) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        parsed = email.utils.parsedate_to_datetime(date)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return None
