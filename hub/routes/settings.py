from django.urls import URLPattern, URLResolver, path

from jobs import api as jobs

api: list[URLPattern | URLResolver] = [
    path("jobs/<uuid:id>", jobs.detail),
    path("jobs/<uuid:id>/cancel", jobs.cancel),
]

pages: list[URLPattern | URLResolver] = []
