"""The proxy's own routes are in recordings/door.py."""

from django.urls import URLPattern, URLResolver, path

from recordings import api as recordings
from recordings import views

api: list[URLPattern | URLResolver] = [
    path("recordings", recordings.RecordingList.as_view()),
    path("recordings/export.<extension>", recordings.Export.as_view(), name="export-sequences"),
    path("recordings/<uuid:id>", recordings.recording),
    path("recordings/<uuid:id>/close", recordings.close),
    path("recordings/<uuid:id>/sequences", recordings.sequence_list),
    path("recordings/<uuid:id>/images/<slug:sha256>", recordings.image, name="recording-image"),
]

pages: list[URLPattern | URLResolver] = [
    path("recordings/", views.recording_list, name="recordings"),
    path("recordings/<uuid:id>/", views.recording, name="recording"),
]
