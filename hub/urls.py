from django.urls import URLPattern, include, path

from environments import api as environments
from episodes import api as episodes
from jobs import api as jobs

# Those that play an episode are in episodes/doors/, and never reach Django.
api: list[URLPattern] = [
    path("environments", environments.EnvironmentList.as_view()),
    path("environments/<owner>/<name>", environments.environment),
    path("environments/<owner>/<name>/tasks", environments.tasks),
    path("environments/<owner>/<name>/releases/<version>", environments.release),
    path("releases", environments.publish),
    path("jobs/<uuid:id>", jobs.detail),
    path("jobs/<uuid:id>/cancel", jobs.cancel),
    path("episodes", episodes.episodes),
    path("episodes/<uuid:id>", episodes.episode),
    path("episodes/<uuid:id>/steps", episodes.steps),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("", lambda r: None, name="home"),
    path("envs/<owner>/<name>/", lambda r: None, name="environment"),
    path("envs/<owner>/<name>/releases/<version>/", lambda r: None, name="release"),
    path("episodes/<uuid:id>/", lambda r: None, name="episode"),
]

handler400 = "hub.errors.bad_request"
handler404 = "hub.errors.not_found"
handler500 = "hub.errors.server_error"
