import contextlib
import json
import re
from collections.abc import Iterator
from typing import IO, Any, cast
from uuid import UUID

import msgspec
from rest_framework.decorators import api_view, parser_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.decoding import decode
from accounts.models import User
from accounts.parsers import Unread
from accounts.parsing import read
from rollyard import HubError
from training.curriculum import adopting, batches, creating, deleting, rights, summaries
from training.curriculum.models import Curriculum
from training.curriculum.requests import LARGEST_REWARD, NewBatch, NewResults

_A_REWARD = re.compile(r"`groups\[(\d+)\]\.rewards\[(\d+)\]`(?=\.$)")


@api_view(["GET", "POST"])
@parser_classes([Unread])
def curriculum_list(request: Request) -> Response:
    if request.method == "POST":
        made = creating.create(cast(User, request.user), cast(IO[bytes], request))
        return Response(_whole(made), 201)
    visible = Curriculum.objects.visible_to(request.user)
    joined = visible.select_related("owner", "created_by", "job", "model__owner")
    return paging.by_cursor(request, joined, summaries.of_curriculum)


@api_view(["GET", "DELETE"])
def curriculum(request: Request, id: UUID) -> Response:
    found = rights.find(request.user, id)
    if request.method == "DELETE":
        deleting.delete(cast(User, request.user), found)
        return Response(status=204)
    return Response(_whole(found))


@api_view(["GET", "POST"])
def batch_list(request: Request, id: UUID) -> Response:
    if request.method != "POST":
        stored = rights.find(request.user, id).batches.for_lists()
        return paging.by_cursor(request, stored, summaries.of_step, "step")
    with _training(request, id) as found:
        wanted = read(request, NewBatch)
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
    return paging.by_cursor(request, sources, summaries.of_source, "position")


@api_view(["GET"])
def block_list(request: Request, id: UUID) -> Response:
    blocks = rights.find(request.user, id).blocks.all()
    return paging.by_cursor(request, blocks, summaries.of_block, "id")


@api_view(["GET"])
def screening_list(request: Request, id: UUID) -> Response:
    screenings = rights.find(request.user, id).screenings.all()
    return paging.by_cursor(request, screenings, summaries.of_screening, "-id")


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
