from django.urls import URLPattern, URLResolver, path

from environments.api import uploads
from environments.views import publish

api: list[URLPattern | URLResolver] = [
    path("releases", uploads.publish),
    path("tables/preview", uploads.preview),
]

pages: list[URLPattern | URLResolver] = [
    path("publish/", publish.publish, name="publish"),
    path("publish/preview/", publish.preview, name="publish-preview"),
]
