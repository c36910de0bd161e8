"""What the Publish page starts from, when an upload is an environment's next version."""

from typing import Any, NamedTuple

from accounts.models import User
from environments import manifest, yanking
from environments.contents import files, packs
from environments.lookup import Reference
from environments.manifest import MANIFEST
from environments.models import Environment, Release
from environments.uploads.forms import NONE, UploadForm
from environments.verifiers import MATCHING

# The page has no field for these.
_NOT_ON_THE_PAGE = ("judge", "instructions")
_FIELDS = {key: name for name, key in UploadForm.KEYS.items() if name not in _NOT_ON_THE_PAGE}
_NO_OPTIONS = ("name", "version", "format", "entry")


class Carried(NamedTuple):
    fields: dict[str, list[str]]
    # The manifest's keys that the page cannot set.
    lost: list[str]


def last_release(user: User, owner: str, name: str) -> Release | None:
    """Of the environment that a form's owner and name mean, if the user may publish to it."""
    wanted = Reference.parse(name if "/" in name else f"{owner}/{name}", user.username)
    named = Environment.objects.filter(owner__name=wanted.owner, name=wanted.name)
    environment = named.visible_to(user).first()
    if environment is None or not environment.is_writable_by(user):
        return None
    return yanking.last_built(environment)


def table_options(user: User, last: Release) -> Carried:
    """As its author gave them. What was detected in one file may be untrue of the next."""
    carried = Carried({}, [])
    for key, value in _written(user, last).items():
        if key in _FIELDS and _fits_a_field(key, value):
            carried.fields[_FIELDS[key]] = _typed(key, value)
        elif key not in _NO_OPTIONS:
            carried.lost.append(key)
    return carried


def _written(user: User, release: Release) -> dict[str, Any]:
    """Its manifest's keys, as `tasks.prompt`, with their values."""
    pack = files.open_pack(user, release)
    if (entry := pack.entries.get(MANIFEST)) is None:
        return {}
    content = packs.head(pack.folder, entry, entry.size)
    written: dict[str, Any] = {}
    for name, value in manifest.parse_toml(MANIFEST, content).items():
        if isinstance(value, dict):
            written |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            written[name] = value
    return written


def _fits_a_field(key: str, value: Any) -> bool:
    if key == "verifier.kind":
        return value in (*MATCHING, "code")
    return key not in ("tasks.context", "tasks.choices") or len(value) <= 1


def _typed(key: str, value: Any) -> list[str]:
    if key in ("tasks.split", "tasks.context", "tasks.choices") and not value:
        return [NONE]
    if key == "tasks.delimiter" and value == "\t":
        return ["tab"]
    return list(map(str, value if isinstance(value, list) else [value]))
