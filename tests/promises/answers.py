"""What a hub says of its contents, in a form that does not depend on where the hub runs."""

import hashlib
import json
import math

# These are worded as they are asked for, and wording is internal.
ADVICE = {"warnings"}


def ask(user, path):
    response = user.http.get(f"/api/v1/{path}")
    assert response.status_code == 200, f"{path}: {response.text}"
    return portable(user, response)


def portable(user, response):
    media = response.headers["Content-Type"]
    text = response.text.replace(user.hub.url, "HUB")
    if media == "application/json":
        return json.loads(text)
    if "json" in media:
        return list(map(json.loads, text.splitlines()))
    return {"sha256": hashlib.sha256(response.content).hexdigest()}


def losses(then, now, place=""):
    """Where an answer no longer says what it did. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            if key not in now:
                yield f"{place}.{key} is gone"
            elif key not in ADVICE:
                yield from losses(then[key], now[key], f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for at, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{place}[{at}]")
    elif not _is_same(then, now):
        yield f"{place} was {then!r}, and is {now!r}"


def _is_same(then, now):
    """An interval is worked out anew, and its last digits depend on the machine's libraries."""
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=1e-9)
    return then == now
