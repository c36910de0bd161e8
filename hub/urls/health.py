from django.urls import URLPattern, URLResolver, path

from episodes.health import api as calls
from episodes.health import views

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/health", calls.health),
    path("environments/<owner>/<name>/health/clear", calls.clear),
]

pages: list[URLPattern | URLResolver] = [
    path("envs/<owner>/<name>/health/", views.page, name="environment-health"),
    path("envs/<owner>/<name>/health/episodes/", views.episodes, name="health-episodes"),
    path("envs/<owner>/<name>/health/clear/", views.clear, name="clear-health"),
    path("envs/<owner>/<name>/health/threshold/", views.set_threshold, name="set-threshold"),
]
