from django.urls import path, register_converter
from django.urls.converters import StringConverter

from environments.index import uploads, views


class PackagingWord(StringConverter):
    """The characters of projects' names and of their files' names."""

    regex = r"[A-Za-z0-9][A-Za-z0-9._!-]*"


register_converter(PackagingWord, "word")

urlpatterns = [
    # With and without the slash, because no uploader follows a redirect.
    *(path(f"<word:owner>{end}", uploads.upload) for end in ("", "/", "/legacy", "/legacy/")),
    path("<word:owner>/simple/", views.projects, name="index"),
    path("<word:owner>/simple/<word:name>/", views.project, name="index-project"),
    path("<word:owner>/files/<word:filename>.metadata", views.metadata),
    path("<word:owner>/files/<word:filename>", views.file, name="index-file"),
]
