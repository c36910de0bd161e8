from collections.abc import Callable
from typing import cast
from uuid import UUID

from django.db import transaction
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access, paging
from accounts.models import User
from accounts.parsing import read
from jobs.models import Job
from rollyard import HubError
from training.runs import rights, summaries
from training.runs.api.runs import reply
from training.runs.models import Run, Schedule
from training.runs.models.runs import RunQuerySet
from training.runs.queue import census, line, schedules, shapes, steering, workers
from training.runs.queue.shapes import QueuedRun, RunPriority, TrainingSchedule


@api_view(["POST"])
def steer(request: Request, id: UUID, change: Callable[[User, Run], None]) -> Response:
    change(user := cast(User, request.user), rights.find(user, id))
    return reply(summaries.whole(rights.find(user, id)))


@api_view(["POST"])
def priority(request: Request, id: UUID) -> Response:
    user = cast(User, request.user)
    run = _overseen(user).filter(id=id).first() or rights.find(user, id)
    wanted = read(request, shapes.NewPriority)
    if wanted.priority is None and wanted.urgent is None:
        detail = "This needs `priority` or `urgent`."
        raise HubError(422, "invalid", detail, "`priority` is from -100 to 100.")
    with transaction.atomic():
        if wanted.priority is not None:
            steering.prioritise(user, run, wanted.priority)
        if wanted.urgent is not None:
            steering.set_urgent(user, run, wanted.urgent)
    return reply(RunPriority(run.priority, run.urgent))


@api_view(["GET"])
def queue(request: Request) -> Response:
    available = workers.available()
    turns = [turn for kind in workers.KINDS for turn in line.turns(kind, available)]
    queued = _overseen(cast(User, request.user)).filter(job__status=Job.Status.QUEUED)
    shown = set(queued.values_list("id", flat=True))
    results = [_of_turn(turn) for turn in turns if turn.run.id in shown]
    return reply(paging.page(results) | {"depth": census.depths()})


@api_view(["GET"])
def devices(request: Request) -> Response:
    seen = list(census.devices())
    holders = _overseen(cast(User, request.user)).filter(id__in={each.run for each in seen})
    shown = set(holders.values_list("id", flat=True))
    results = [each._asdict() | {"run": each.run if each.run in shown else None} for each in seen]
    return reply(paging.page(results))


@api_view(["GET", "POST"])
def schedule_list(request: Request) -> Response:
    if request.method == "POST":
        made = schedules.create(cast(User, request.user), read(request, shapes.NewSchedule))
        return reply(_of_schedule(made), 201)
    visible = Schedule.objects.visible_to(request.user).select_related("owner", "created_by")
    return paging.by_cursor(request, visible, _of_schedule)


@api_view(["GET", "DELETE"])
def schedule(request: Request, id: UUID) -> Response:
    found = schedules.find(request.user, id)
    if request.method == "DELETE":
        schedules.delete(cast(User, request.user), found)
        return Response(status=204)
    return reply(_of_schedule(found))


@api_view(["POST"])
def steer_schedule(
    request: Request, id: UUID, change: Callable[[User, Schedule], None]
) -> Response:
    change(user := cast(User, request.user), schedules.find(user, id))
    return reply(_of_schedule(schedules.find(user, id)))


def _overseen(user: User) -> RunQuerySet:
    """The runs whose place in the queue the user may know."""
    return Run.objects.all() if access.is_operator(user) else Run.objects.visible_to(user)


def _of_turn(turn: line.Turn) -> QueuedRun:
    run = turn.run
    kind, each = workers.needs(run)
    return QueuedRun(
        run=run.id,
        owner=run.owner.name,
        kind=kind,
        devices=each * run.nodes,
        priority=run.priority,
        urgent=run.urgent,
        position=turn.position,
        waiting=turn.reason or "Its devices are free, and it is about to start.",
    )


def _of_schedule(schedule: Schedule) -> TrainingSchedule:
    same = "id", "name", "created_at", "cron", "timezone", "next_at", "fired_at", "problem"
    return TrainingSchedule(
        **{name: getattr(schedule, name) for name in same},
        owner=schedule.owner.name,
        created_by=schedule.created_by.username,
        run=schedule.request,
        paused=schedule.next_at is None,
        last_run=schedule.runs.order_by("created_at").values_list("id", flat=True).last(),
    )
