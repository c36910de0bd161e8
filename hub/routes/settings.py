from django.urls import URLPattern, URLResolver, path

from environments.api import settings as settings_api
from environments.views import settings
from jobs import api as jobs

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/access", settings_api.access),
    path("environments/<owner>/<name>/secrets", settings_api.secret_list),
    path("environments/<owner>/<name>/secrets/<secret_name>", settings_api.secret),
    path("jobs/<uuid:id>", jobs.detail),
    path("jobs/<uuid:id>/cancel", jobs.cancel),
]

pages: list[URLPattern | URLResolver] = [
    path("envs/<owner>/<name>/settings/", settings.settings, name="environment-settings"),
    path("envs/<owner>/<name>/settings/access/", settings.change_access, name="change-access"),
    path("envs/<owner>/<name>/settings/secrets/", settings.set_secret, name="set-secret"),
    path(
        "envs/<owner>/<name>/settings/secrets/<secret_name>/remove/",
        settings.remove_secret,
        name="remove-secret",
    ),
]
