from django.urls import URLPattern, URLResolver, path

from training.runs.api import checkpoints, runs
from training.runs.queue import api as queue
from training.runs.queue import schedules, steering

CHECKPOINT = "training/<uuid:id>/checkpoints/<int:steps>"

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

pages: list[URLPattern | URLResolver] = []
