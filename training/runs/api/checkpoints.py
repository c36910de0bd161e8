from typing import cast
from uuid import UUID

from django.http import HttpResponseBase
from rest_framework.decorators import api_view, parser_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsers import Unread
from accounts.parsing import read
from training.runs import rights, summaries
from training.runs.api.runs import reply, trained
from training.runs.checkpoints import downloading, keeping, registering, storing
from training.runs.requests import CheckpointModel, NewCheckpoint


@api_view(["GET", "POST"])
def checkpoint_list(request: Request, id: UUID) -> Response:
    if request.method == "POST":
        made = storing.complete(trained(request, id), read(request, NewCheckpoint))
        return reply(summaries.of_checkpoint(made))
    stored = rights.find(request.user, id).checkpoints.select_related("model__owner")
    return paging.by_cursor(request, stored, summaries.of_checkpoint, "steps")


@api_view(["GET", "DELETE"])
def checkpoint(request: Request, id: UUID, steps: int) -> Response:
    found = downloading.find(run := rights.find(request.user, id), steps)
    if request.method == "DELETE":
        keeping.delete(cast(User, request.user), run, found)
        return Response(status=204)
    return reply(summaries.of_checkpoint(found))


@api_view(["GET", "PUT"])
@parser_classes([Unread])
def file(request: Request, id: UUID, steps: int, file: str) -> HttpResponseBase:
    if request.method == "PUT":
        size = int(request.headers.get("Content-Length") or 0)
        content = getattr(request, "scope", {}).get("body", request)  # See hub/unspooled.py.
        return reply(storing.receive(trained(request, id), steps, file, content, size))
    return downloading.file(downloading.find(rights.find(request.user, id), steps), file)


@api_view(["GET"])
def archive(request: Request, id: UUID, steps: int) -> HttpResponseBase:
    return downloading.archive(downloading.find(rights.find(request.user, id), steps))


@api_view(["POST"])
def model(request: Request, id: UUID, steps: int) -> Response:
    run, wanted = rights.find(request.user, id), read(request, CheckpointModel)
    return reply(registering.register(cast(User, request.user), run, steps, wanted), 201)
