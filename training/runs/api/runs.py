from typing import Any, TypeVar, cast
from uuid import UUID

import msgspec
from rest_framework.decorators import api_view, parser_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from episodes.doors.http import decode
from training.curriculum.api import Unread, page
from training.reports import StepReport
from training.runs import creating, deleting, evaluating, reporting, rights, summaries
from training.runs.models import Run
from training.runs.requests import NewTrainingRun, ServedWeights

Body = TypeVar("Body")


@api_view(["GET", "POST"])
@parser_classes([Unread])
def run_list(request: Request) -> Response:
    if request.method == "POST":
        made = creating.create(cast(User, request.user), body(request, NewTrainingRun))
        return reply(summaries.whole(rights.find(request.user, made.id)), 201)
    visible = Run.objects.visible_to(request.user).for_display()
    return page(request, visible, "-created_at", summaries.of_run)


@api_view(["GET", "DELETE"])
def run(request: Request, id: UUID) -> Response:
    found = rights.find(request.user, id)
    if request.method == "DELETE":
        deleting.delete(cast(User, request.user), found)
        return Response(status=204)
    return reply(summaries.whole(found))


@api_view(["GET", "POST"])
@parser_classes([Unread])
def step_list(request: Request, id: UUID) -> Response:
    if request.method == "POST":
        reporting.step(trained(request, id), body(request, StepReport))
        return Response({})
    return page(request, rights.find(request.user, id).updates.all(), "step", summaries.of_step)


@api_view(["POST"])
@parser_classes([Unread])
def weights(request: Request, id: UUID) -> Response:
    reporting.start_from(trained(request, id), body(request, ServedWeights))
    return Response({})


@api_view(["GET", "POST"])
@parser_classes([Unread])
def evaluation_list(request: Request, id: UUID) -> Response:
    if request.method == "POST":
        return reply(reporting.evaluate(trained(request, id), body(request, ServedWeights)))
    held_out = rights.find(request.user, id).held_out.all()
    return reply({"results": evaluating.scores(held_out), "next": None})


def trained(request: Request, id: UUID) -> Run:
    return rights.find_as_trainer(cast(User, request.user), id)


def body(request: Request, shape: type[Body]) -> Body:
    return decode(request.read() or b"{}", shape)


def reply(document: Any, status: int = 200) -> Response:
    return Response(msgspec.to_builtins(document), status)
