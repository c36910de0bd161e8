"""The vocabulary in which `routes/` describes a route."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

JSON = "application/json"
FORM = "multipart/form-data"

# A serializer, a form, a type that msgspec knows, a JSON Schema, or one of the two classes below.
Shape = Any

Moment = Annotated[datetime, Meta(tz=True)]
TEXT = {"type": "string"}
FILE = {"type": "string", "format": "binary"}
DOWNLOAD = {"application/octet-stream": FILE}


class ListOf(NamedTuple):
    item: Shape


class Record:
    """A named object: the fields of `base`, with these added, replaced or (by None) removed."""

    def __init__(self, name: str, base: Shape = None, /, **fields: Shape) -> None:
        self.name, self.base, self.fields = name, base, fields


def page(name: str, item: Shape, **more: Shape) -> Record:
    return Record(f"{name}Page", results=ListOf(item), next=str | None, **more)


class Parameter(NamedTuple):
    name: str
    place: str
    shape: Shape = str
    description: str = ""
    required: bool = False


@dataclass(frozen=True)
class Operation:
    route: str  # As in "GET /api/v1/me".
    id: str  # What a generated client calls it.
    summary: str
    description: str = ""
    _: KW_ONLY
    query: Sequence[Shape] = ()
    # Headers, and whatever the path or `query` leaves unsaid.
    parameters: Sequence[Parameter] = ()
    body: Shape = None
    body_type: str = JSON
    # The step path takes any body for JSON, whatever its media type.
    is_on_step_path: bool = False
    example: object = None
    status: int = 200
    reply: Shape = None
    # Replies that are not JSON, by media type.
    media: Mapping[str, Shape] = field(default_factory=dict)
    # Statuses beyond those that follow from having a token, a path, a query or a body.
    others: Mapping[int, str] = field(default_factory=dict)
    # Where a protocol has its own shape for one, by media type.
    refusal: Mapping[str, Shape] | None = None
    needs_token: bool = True

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]


class Section(NamedTuple):
    tag: str
    description: str
    operations: Sequence[Operation]
