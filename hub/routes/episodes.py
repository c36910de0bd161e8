from django.urls import URLPattern, URLResolver, path

from episodes.api import lists as listing
from episodes.views import lists

api: list[URLPattern | URLResolver] = [
    path("episodes", listing.episodes),
]

pages: list[URLPattern | URLResolver] = [
    path("episodes/", lists.episode_list, name="episodes"),
]
