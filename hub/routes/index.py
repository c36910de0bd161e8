from django.urls import URLPattern, URLResolver, path

from environments.api import releases

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/releases/<version>", releases.release),
]

pages: list[URLPattern | URLResolver] = []
