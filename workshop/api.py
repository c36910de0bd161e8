from uuid import UUID

import msgspec
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from workshop import documents, lookup
from workshop.models import Run


@api_view(["GET"])
def run_list(request: Request) -> Response:
    return paging.by_cursor(request, lookup.visible(request.user), documents.of_run)


@api_view(["GET"])
def run(request: Request, id: UUID) -> Response:
    return shown(lookup.find(request.user, id))


@api_view(["GET"])
def round_list(request: Request, id: UUID) -> Response:
    rounds = lookup.find(request.user, id).rounds.all()
    return paging.by_cursor(request, rounds, documents.of_round, "id")


def shown(run: Run, status: int = 200) -> Response:
    return Response(msgspec.to_builtins(documents.of_run(run)), status)
