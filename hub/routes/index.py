from django.urls import URLPattern, URLResolver, path, register_converter
from django.urls.converters import StringConverter

from environments.api import releases
from environments.index import uploads, views


class PackagingWord(StringConverter):
    """The characters of projects' names and of their files' names."""

    regex = r"[A-Za-z0-9][A-Za-z0-9._!-]*"


register_converter(PackagingWord, "word")

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/releases/<version>", releases.release),
    path("environments/<owner>/<name>/releases/<version>/yank", releases.yank),
]

pages: list[URLPattern | URLResolver] = [
    # With and without the slash, because no uploader follows a redirect.
    *(path(f"pypi/<word:owner>{end}", uploads.upload) for end in ("", "/", "/legacy", "/legacy/")),
    path("pypi/<word:owner>/simple/", views.projects, name="index"),
    path("pypi/<word:owner>/simple/<word:name>/", views.project, name="index-project"),
    path("pypi/<word:owner>/files/<word:filename>.metadata", views.metadata),
    path("pypi/<word:owner>/files/<word:filename>", views.file, name="index-file"),
]
