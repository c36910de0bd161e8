from django.urls import URLPattern, URLResolver, path

from episodes.api import trajectories as reading
from episodes.views import trajectories

api: list[URLPattern | URLResolver] = [
    path("episodes/<uuid:id>", reading.episode),
    path("episodes/<uuid:id>/steps", reading.steps),
]

pages: list[URLPattern | URLResolver] = [
    path("episodes/<uuid:id>/", trajectories.episode, name="episode"),
]
