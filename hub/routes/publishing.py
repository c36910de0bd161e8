from django.urls import URLPattern, URLResolver, path

from environments.api import uploads
from environments.views import publish

api: list[URLPattern | URLResolver] = [
    path("releases", uploads.publish),
]

pages: list[URLPattern | URLResolver] = [
    path("publish/", publish.publish, name="publish"),
]
