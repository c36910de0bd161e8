from django.urls import URLPattern, URLResolver, path

from episodes.api import trajectories as reading
from episodes.views import playground, trajectories

api: list[URLPattern | URLResolver] = [
    path("episodes/<uuid:id>", reading.episode),
    path("episodes/<uuid:id>/steps", reading.steps),
    path("episodes/<uuid:id>/download", reading.download),
]

pages: list[URLPattern | URLResolver] = [
    path("episodes/<uuid:id>/", trajectories.episode, name="episode"),
    path("episodes/<uuid:id>/steps/", trajectories.steps, name="episode-steps"),
    path("episodes/<uuid:id>/chart/", trajectories.chart, name="episode-chart"),
    path("envs/<owner>/<name>/playground/", playground.page, name="playground"),
    path("episodes/token/", playground.token, name="playground-token"),
]
