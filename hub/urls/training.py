from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.http import HttpResponse
from django.urls import URLPattern, URLResolver, path

from training.runs import deleting
from training.runs.api import checkpoints, runs
from training.runs.pages import starting, views
from training.runs.pages import steering as buttons
from training.runs.queue import api as queue
from training.runs.queue import schedules, steering

CHECKPOINT = "training/<uuid:id>/checkpoints/<int:steps>"
OF_A_RUN = steering.pause, steering.resume, steering.cancel, deleting.delete
OF_A_SCHEDULE = schedules.pause, schedules.resume, schedules.delete


def _buttons(
    route: str, view: Callable[..., HttpResponse], changes: Iterable[Any], thing: str
) -> Iterator[URLPattern]:
    for change in changes:
        verb = change.__name__
        yield path(f"{route}/{verb}/", view, {"change": change}, name=f"{verb}-{thing}")


api: list[URLPattern | URLResolver] = [
    path("training", runs.run_list),
    path("training/<uuid:id>", runs.run),
    path("training/<uuid:id>/steps", runs.step_list),
    path("training/<uuid:id>/weights", runs.weights),
    path("training/<uuid:id>/evaluations", runs.evaluation_list),
    path("training/<uuid:id>/checkpoints", checkpoints.checkpoint_list),
    path(CHECKPOINT, checkpoints.checkpoint),
    path(f"{CHECKPOINT}/files/<path:file>", checkpoints.file),
    path(f"{CHECKPOINT}/archive", checkpoints.archive),
    path(f"{CHECKPOINT}/model", checkpoints.model),
    path("training/<uuid:id>/pause", queue.steer, {"change": steering.pause}),
    path("training/<uuid:id>/resume", queue.steer, {"change": steering.resume}),
    path("training/<uuid:id>/cancel", queue.steer, {"change": steering.cancel}),
    path("training/<uuid:id>/priority", queue.priority),
    path("training/queue", queue.queue),
    path("training/devices", queue.devices),
    path("training/schedules", queue.schedule_list),
    path("training/schedules/<uuid:id>", queue.schedule),
    path("training/schedules/<uuid:id>/pause", queue.steer_schedule, {"change": schedules.pause}),
    path("training/schedules/<uuid:id>/resume", queue.steer_schedule, {"change": schedules.resume}),
]

pages: list[URLPattern | URLResolver] = [
    path("training/", views.run_list, name="training"),
    path("training/new/", starting.new, name="new-training-run"),
    path("training/<uuid:id>/", views.run, name="training-run"),
    path("training/<uuid:id>/steps/<int:step>/", views.step, name="training-step"),
    path(f"{CHECKPOINT}/model/", buttons.register, name="register-checkpoint"),
    *_buttons("training/<uuid:id>", buttons.run, OF_A_RUN, "training-run"),
    *_buttons("training/schedules/<uuid:id>", buttons.schedule, OF_A_SCHEDULE, "training-schedule"),
]
