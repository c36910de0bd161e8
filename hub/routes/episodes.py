from django.urls import URLPattern, URLResolver, path

from episodes.api import exports
from episodes.api import lists as listing
from episodes.views import lists

api: list[URLPattern | URLResolver] = [
    path("episodes", listing.episodes),
    path("episodes/export.<extension>", exports.Export.as_view(), name="export"),
]

pages: list[URLPattern | URLResolver] = [
    path("episodes/", lists.episode_list, name="episodes"),
    path("envs/<owner>/<name>/episodes/", lists.environment_episodes, name="environment-episodes"),
]
