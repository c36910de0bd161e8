from typing import Any, cast
from uuid import UUID

import msgspec
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsing import read
from training.reports import StepReport
from training.runs import creating, deleting, evaluating, reporting, rights, summaries
from training.runs.models import Run
from training.runs.requests import NewTrainingRun, ServedWeights


@api_view(["GET", "POST"])
def run_list(request: Request) -> Response:
    if request.method == "POST":
        made = creating.create(cast(User, request.user), read(request, NewTrainingRun))
        return reply(summaries.whole(rights.find(request.user, made.id)), 201)
    visible = Run.objects.visible_to(request.user).for_display()
    return paging.by_cursor(request, visible, summaries.of_run)


@api_view(["GET", "DELETE"])
def run(request: Request, id: UUID) -> Response:
    found = rights.find(request.user, id)
    if request.method == "DELETE":
        deleting.delete(cast(User, request.user), found)
        return Response(status=204)
    return reply(summaries.whole(found))


@api_view(["GET", "POST"])
def step_list(request: Request, id: UUID) -> Response:
    if request.method == "POST":
        reporting.step(trained(request, id), read(request, StepReport))
        return Response({})
    updates = rights.find(request.user, id).updates.all()
    return paging.by_cursor(request, updates, summaries.of_step, "step")


@api_view(["POST"])
def weights(request: Request, id: UUID) -> Response:
    reporting.start_from(trained(request, id), read(request, ServedWeights))
    return Response({})


@api_view(["GET", "POST"])
def evaluation_list(request: Request, id: UUID) -> Response:
    if request.method == "POST":
        return reply(reporting.evaluate(trained(request, id), read(request, ServedWeights)))
    held_out = rights.find(request.user, id).held_out.all()
    return reply(paging.page(evaluating.scores(held_out)))


def trained(request: Request, id: UUID) -> Run:
    return rights.find_as_trainer(cast(User, request.user), id)


def reply(document: Any, status: int = 200) -> Response:
    return Response(msgspec.to_builtins(document), status)
