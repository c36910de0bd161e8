import contextlib
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar, cast
from uuid import UUID

import msgspec
from django.db.models import Model, QuerySet
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from accounts.models import User
from episodes.doors.http import decode
from rollyard import HubError
from training.curriculum import adopting, batches, creating, deleting, rights, summaries
from training.curriculum.models import Curriculum
from training.curriculum.requests import LARGEST_REWARD, NewBatch, NewResults

Row = TypeVar("Row", bound=Model)

_A_REWARD = re.compile(r"`groups\[(\d+)\]\.rewards\[(\d+)\]`(?=\.$)")


class Unread(BaseParser):
    """Leaves the body to the view, since Python's own parser would hold up live episodes."""

    media_type = "*/*"

    def parse(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}


@api_view(["GET", "POST"])
@parser_classes([Unread])
def curriculum_list(request: Request) -> Response:
    if request.method == "POST":
        made = creating.create(cast(User, request.user), cast(IO[bytes], request))
        return Response(_whole(made), 201)
    visible = Curriculum.objects.visible_to(request.user)
    joined = visible.select_related("owner", "created_by", "job", "model__owner")
    return page(request, joined, "-created_at", summaries.of_curriculum)


@api_view(["GET", "DELETE"])
def curriculum(request: Request, id: UUID) -> Response:
    found = rights.find(request.user, id)
    if request.method == "DELETE":
        deleting.delete(cast(User, request.user), found)
        return Response(status=204)
    return Response(_whole(found))


@api_view(["GET", "POST"])
@parser_classes([Unread])
def batch_list(request: Request, id: UUID) -> Response:
    if request.method != "POST":
        stored = rights.find(request.user, id).batches.for_lists()
        return page(request, stored, "step", summaries.of_step)
    with _training(request, id) as found:
        wanted = decode(request.read() or b"{}", NewBatch)
        return Response(msgspec.to_builtins(batches.of_step(found, wanted.step).document))


@api_view(["GET"])
def batch(request: Request, id: UUID, step: int) -> Response:
    found = rights.find(request.user, id)
    if not (stored := found.batches.filter(step=step).first()):
        detail = f"Step {step} has no batch yet. The next step is {found.steps}."
        raise HubError(404, "not_found", detail, "Name an earlier one, or ask for a new batch.")
    return Response(msgspec.to_builtins(summaries.of_batch(stored)))


@api_view(["POST"])
@parser_classes([Unread])
def report(request: Request, id: UUID) -> Response:
    with _training(request, id) as found:
        receipt = adopting.report(cast(User, request.user), found, _results(request))
        return Response(msgspec.to_builtins(receipt))


@api_view(["GET"])
def environment_list(request: Request, id: UUID) -> Response:
    sources = rights.find(request.user, id).sources.all()
    return page(request, sources, "position", summaries.of_source)


@api_view(["GET"])
def block_list(request: Request, id: UUID) -> Response:
    return page(request, rights.find(request.user, id).blocks.all(), "id", summaries.of_block)


@api_view(["GET"])
def screening_list(request: Request, id: UUID) -> Response:
    screenings = rights.find(request.user, id).screenings.all()
    return page(request, screenings, "-id", summaries.of_screening)


@contextlib.contextmanager
def _training(request: Request, id: UUID) -> Iterator[Curriculum]:
    try:
        yield rights.find_to_train(cast(User, request.user), id)
    except Curriculum.DoesNotExist:  # It was deleted meanwhile.
        raise rights.not_found(id) from None


def _results(request: Request) -> NewResults:
    body = request.read() or b"{}"
    try:
        # Mending makes text of NaN, so that the refusal can say where it is.
        return decode(body, NewResults, mend=True)
    except HubError as refusal:
        if not (place := _A_REWARD.search(refusal.detail)):
            raise
        found = _reward_at(body, int(place[1]), int(place[2]))
        detail = f"{found} at {place[0]}. A reward must be a finite number."
        hint = f"Give one within ±{LARGEST_REWARD:g}, or null for a failed episode."
        raise HubError(422, "invalid", detail, hint) from None


def _reward_at(body: bytes, group: int, episode: int) -> str:
    try:
        given = json.loads(body)["groups"][group]
        return f"The task {given['task'][:200]!r} has {json.dumps(given['rewards'][episode])[:40]}"
    except (ValueError, LookupError, TypeError, RecursionError):  # More is wrong with it.
        return "The request is not valid"


def _whole(found: Curriculum) -> dict[str, Any]:
    listed: dict[str, Any] = msgspec.to_builtins(summaries.of_curriculum(found))
    return listed | {"phases": summaries.phases(found)}


def page(
    request: Request, rows: QuerySet[Row], ordering: str, show: Callable[[Row], object]
) -> Response:
    paginator = cast(Any, api_settings.DEFAULT_PAGINATION_CLASS)()
    paginator.ordering = ordering
    some = paginator.paginate_queryset(rows, request)
    return cast(Response, paginator.get_paginated_response(msgspec.to_builtins([*map(show, some)])))
