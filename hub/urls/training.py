from django.urls import URLPattern, URLResolver, path

from training.runs.api import checkpoints, runs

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
]

pages: list[URLPattern | URLResolver] = []
