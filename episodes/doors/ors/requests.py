"""What ORS clients send."""

import base64
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from episodes.shapes import Json
from rollyard import HubError

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]
VariableValue = Annotated[str, Meta(pattern=r"^[^\x00]*\Z")]


class Request(Struct, forbid_unknown_fields=True):
    pass


class CreateSession(Request):
    env: dict[VariableName, VariableValue] | None = None


class Create(Request):
    env_name: str | None = None
    task_spec: Json | None = None
    split: str | None = None
    index: int | None = None
    secrets: dict[str, str] | None = None
    toolset_name: Annotated[str, Meta(max_length=100)] | None = None

    def __post_init__(self) -> None:
        given = self.task_spec is not None, self.split is not None, self.index is not None
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("Give either `task_spec`, or both `split` and `index`")


class OfSplit(Request):
    split: str


class OfTask(OfSplit):
    index: int


class OfRange(OfSplit):
    start: int | None = None
    stop: int | None = None


class ToolCall(Request):
    name: Annotated[str, Meta(max_length=1000)]
    input: Json
    task_id: str | None = None


class ScoreGroup(Request):
    candidates: list[Json]
    task_id: str | None = None


class _Secret(Struct):
    value: str


def secrets_in(header: str) -> dict[str, str]:
    try:
        content = base64.b64decode(header, validate=True) or b"{}"
        secrets = msgspec.json.decode(content, type=dict[str, _Secret])
    except (ValueError, RecursionError):
        detail = 'X-Secrets must be base64 of JSON like {"NAME": {"value": "..."}}.'
        raise HubError(400, "bad_secrets", detail) from None
    return {name: secret.value for name, secret in secrets.items()}


class Target(NamedTuple):
    """The environment and variant that a request is about, and what its client calls them."""

    environment: str
    variant: str | None
    label: str | None


def target(deployment: str, name: str | None) -> Target | None:
    """`openreward` names the environment in a header, and only a variant in `name`.

    `ors-sdk` has one name for both: `owner/name`, or `owner/name/variant`.
    """
    parts = name.split("/", 2) if name else []
    if deployment and len(parts) < 2:
        return Target(deployment, name, name)
    if not parts:
        return None
    return Target("/".join(parts[:2]), parts[2] if len(parts) == 3 else None, name)
